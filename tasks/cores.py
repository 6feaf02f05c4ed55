"""How a machine's cores are shared out."""

import os

# Workers are the parallelism; threads inside one would fight, and could change a sum's order.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def usable_cores() -> int:
    """A cluster's scheduler or a container may allow fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
