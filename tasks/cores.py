"""How many workers a machine gets by default."""

import os


def usable_cores() -> int:
    """A cluster's scheduler or a container may allow fewer cores than the machine has."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
