"""Design an 8 s hERG protocol, compare it with two published ones, and export it for a rig."""

import ionsight

design = ionsight.optimise(8000, rig="syncropatch", restarts=20, seed=1)

for score in ionsight.score([design.protocol, "pr7", "staircase"]):
    print(f"{score.name}: the worst parameter is fitted to {score.s4**0.5:.2%}, in simulation")

for note in ionsight.convert(design.protocol, "design.eph"):
    print(note)
