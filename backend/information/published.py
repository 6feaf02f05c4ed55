"""Values from Jennings et al. (2024), to stand beside ours. No result of ours depends on them."""

# MI in nats, for P1 to P8.
TABLE_3_MI = {
    "pr1": (0.52, 0.13, 0.27, 0.24, 0.11, 0.01, 0.67, 0.03),
    "pr2": (0.20, 0.22, 0.03, 0.28, 0.25, 0.28, 0.22, 0.39),
    "pr3": (0.15, 0.13, 0.16, 0.24, 0.16, 0.20, 0.24, 0.31),
    "pr4": (0.23, 0.14, 0.11, 0.06, 0.26, 0.43, 0.23, 0.53),
    "pr5": (0.14, 0.19, 0.10, 0.19, 0.22, 0.35, 0.21, 0.52),
    "pr6": (0.26, 0.12, 0.19, 0.08, 0.26, 0.38, 0.43, 0.21),
    "pr7": (0.20, 0.16, 0.18, 0.17, 0.26, 0.20, 0.18, 0.36),
}

# EEV, for P1 to P8.
TABLE_4_EEV = {
    "pr1": (0.43, 3.30, 1.30, 1.57, 2.87, 82.3, 0.33, 19.5),
    "pr2": (1.62, 1.84, 14.2, 1.28, 1.11, 1.40, 1.66, 0.90),
    "pr3": (2.18, 3.35, 2.38, 1.58, 1.93, 2.14, 1.48, 1.22),
    "pr4": (1.33, 3.25, 7.01, 1.02, 0.76, 1.57, 0.55, 0.90),
    "pr5": (2.30, 2.18, 3.98, 2.10, 1.28, 1.03, 1.77, 0.57),
    "pr6": (1.11, 3.82, 1.99, 5.81, 1.04, 0.92, 0.66, 2.02),
    "pr7": (1.61, 2.69, 2.17, 2.43, 1.02, 2.11, 2.13, 1.01),
}

# S1 to S4.
TABLE_5_CRITERIA = {
    "pr1": (-0.06, 0.21, -0.27, 82.3),
    "pr2": (-0.16, 0.10, -0.26, 14.2),
    "pr3": (-0.14, 0.06, -0.20, 3.35),
    "pr4": (-0.20, 0.15, -0.35, 7.01),
    "pr5": (-0.21, 0.13, -0.34, 3.98),
    "pr6": (-0.17, 0.12, -0.29, 5.81),
    "pr7": (-0.14, 0.07, -0.21, 2.69),
}

# Seconds to simulate so many samples, on one core of an Intel Core i9-13900K, for Pr1 to Pr7.
# The table gives one sample's time, and scales the others from it.
TABLE_2_SECONDS = {
    1_000: tuple(1_000 * one for one in (0.27, 0.26, 0.46, 0.38, 0.76, 0.10, 0.07)),
    10_000: tuple(60.0 * minutes for minutes in (44, 43, 77, 63, 127, 16, 11)),
    250_000: tuple(3600 * hours for hours in (18.4, 18.5, 31.9, 26.6, 52.8, 6.9, 4.7)),
}

# The share of the variance in three modes: the mean over the protocols, and Pr7's, the lowest.
MEAN_VARIANCE_EXPLAINED, PR7_VARIANCE_EXPLAINED = 0.98, 0.954
