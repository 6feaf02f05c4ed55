"""Values from Sarkar and Sobie (2010), to stand beside ours. No result of ours depends on them."""

# By model: the R² that the paper counts above, how many parameters exceed it, and of how many.
REVERSE_COUNTS = {"tnnp2004": (0.7, 12, 16), "bernus2002": (0.7, 6, 8), "lr1991": (0.85, 5, 6)}
FORWARD_COUNT = (0.9, 27, 32)  # of ten Tusscher's outputs
POORLY_RECOVERED = ("GNab", "GKr", "KpCa", "Krel2")

# From the captions of Figures 6 and S1, in each output's unit.
OUTPUTS = {
    "APD": "295 to 298",
    "Vrest": "−85.02 to −84.96",
    "Vpeak": "37.05 to 37.81",
    "Ithresh": "15.9",
    "BCLalt": "280 to 285",
}
