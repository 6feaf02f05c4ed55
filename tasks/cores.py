"""How a machine's cores are shared out."""

import os

from backend.errors import InputError

# Workers are the parallelism; threads inside one would fight, and could change a sum's order.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def usable_cores() -> int:
    """A cluster's scheduler or a container may allow fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def cores_for(workers: int | None) -> int:
    """The number asked for, or else every usable core."""
    if workers is not None and not workers >= 1:  # NaN too, for which no worker would start
        raise InputError(f"The number of workers must be at least 1, not {workers}.")
    return workers or usable_cores()
