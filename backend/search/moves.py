"""Where restarts begin: random steps, or a good design with a part of it changed.

A descent cannot add, drop or reorder steps, and these moves do. Steps are (levels, durations).
"""

import numpy as np

from backend.records import Array, Random
from backend.search.layout import Layout


def random_steps(layout: Layout, rng: Random) -> Array:
    return layout.steps(layout.coordinates(_drawn(layout, layout.count, rng)))


def changed(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    """`steps` after one move, within one stretch. `other` is a design to borrow from."""
    sizes = np.array([stretch.stop - stretch.start for stretch in layout.stretches])
    stretch = layout.stretches[rng.choice(len(sizes), p=sizes / sizes.sum())]
    steps = steps.copy()
    own = steps[:, stretch]
    count = own.shape[1]
    if count < 4:
        own[:] = random_steps(layout, rng)[:, stretch]
    else:
        move = _MOVES[rng.integers(len(_MOVES))]
        own[:] = move(layout, own, other, rng)
    return steps


def _drawn(layout: Layout, count: int, rng: Random) -> Array:
    """Durations span all time scales. Half of the levels are at an end of the range, where the
    driving force is largest."""
    heights = np.where(
        rng.random(count) < 0.5, rng.choice([-1, 1], count), rng.uniform(-1, 1, count)
    )
    levels = layout.centres_mV[layout.reaches_mV.argmax()] + layout.reaches_mV.max() * heights
    longest = max(2 * layout.free_ms / layout.count / layout.shortest_ms, 1.5)
    return np.array([levels, layout.shortest_ms * longest ** rng.random(count)])


def _window(count: int, size: int, rng: Random) -> slice:
    first = int(rng.integers(count - size + 1))
    return slice(first, first + size)


def _size(count: int, most: int, rng: Random) -> int:
    return int(rng.integers(1, min(most, count // 2) + 1))


def _put_in(steps: Array, new: Array, rng: Random) -> Array:
    """Put `new` anywhere, perhaps inside a long step, and drop as many steps as that adds."""
    count = steps.shape[1]
    if rng.random() < 0.3:
        at = rng.choice(count, p=steps[1] / steps[1].sum())
        parts = np.repeat(steps[:, at : at + 1], 2, axis=1)
        share = rng.uniform(0.1, 0.9)
        parts[1] *= share, 1 - share
        grown = np.hstack([steps[:, :at], parts[:, :1], new, parts[:, 1:], steps[:, at + 1 :]])
    else:
        at = rng.integers(count + 1)
        grown = np.hstack([steps[:, :at], new, steps[:, at:]])
    while grown.shape[1] > count:
        alike = np.abs(np.diff(grown[0]))
        i = int(alike.argmin())
        if alike[i] < rng.exponential(5):
            grown[1, i + 1] += grown[1, i]
            grown = np.delete(grown, i, axis=1)
        else:
            grown = np.delete(grown, _window(grown.shape[1], grown.shape[1] - count, rng), axis=1)
    return grown


def _insert(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    return _put_in(steps, _drawn(layout, _size(steps.shape[1], 2, rng), rng), rng)


def _repeat(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    count = steps.shape[1]
    return _put_in(steps, steps[:, _window(count, _size(count, 5, rng), rng)], rng)


def _redraw(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    size = _size(steps.shape[1], 6, rng)
    steps[:, _window(steps.shape[1], size, rng)] = _drawn(layout, size, rng)
    return steps


def _relevel(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    size = _size(steps.shape[1], 3, rng)
    steps[0, rng.choice(steps.shape[1], size)] = _drawn(layout, size, rng)[0]
    return steps


def _shift(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    count = steps.shape[1]
    part = steps[:, _window(count, int(rng.integers(2, count + 1)), rng)]
    part[:] = np.roll(part, rng.integers(1, part.shape[1]), axis=1)
    return steps


def _borrow(layout: Layout, steps: Array, other: Array, rng: Random) -> Array:
    size = _size(steps.shape[1], 16, rng)
    steps[:, _window(steps.shape[1], size, rng)] = other[:, _window(other.shape[1], size, rng)]
    return steps


_MOVES = (_insert, _repeat, _redraw, _relevel, _shift, _borrow)
