"""Simulate a population of myocytes, then infer one cell's conductances from noisy measurements."""

import ionsight

cells = ionsight.population("lr1991", cells=300, seed=1)

for name, r2 in ionsight.regress(cells).reverse_r2_held_out.items():
    print(f"{name}: R² = {r2:.2f} from exact outputs")

# Each measurement is a value and its standard deviation.
measured = {"APD": (380, "2%"), "Vpeak": (42, 1), "Vrest": (-84.4, 1)}
for estimate in ionsight.infer(cells, measured).estimates:
    print(f"{estimate.parameter}: {estimate.value:.2f} ({estimate.low:.2f} to {estimate.high:.2f})")
