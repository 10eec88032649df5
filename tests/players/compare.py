"""How far apart two animations are, judged by where their vertices stand."""

import numpy as np
from scipy.spatial import KDTree

GOLDEN_RATIO = (1 + 5**0.5) / 2
# A jump may take 1 ms, and a triggered object may start that much late.
LENGTH_SLACK = 0.002


def moments(length, count=61):
    """Rising times within `length`, one in each of `count` equal spans.

    They follow no grid, so they neither fall on keys nor keep step with a spin.
    """
    spans = np.arange(count)
    within = 0.05 + 0.9 * ((spans + 1) * GOLDEN_RATIO % 1)
    return length * (spans + within) / count


def gap(first, second):
    """The Hausdorff distance of two arrays [vertex, time, 3], at the time when it is largest.

    Vertices need not correspond, so parts may have been merged, split or reordered. The figure
    is infinite if one side shows something while the other shows nothing.
    """
    assert first.shape[1] == second.shape[1], "the two were sampled at different times"
    worst = 0.0
    for ours, theirs in zip(first.swapaxes(0, 1), second.swapaxes(0, 1), strict=True):
        ours, theirs = shown(ours), shown(theirs)
        if len(ours) and len(theirs):
            worst = max(worst, reach(ours, theirs), reach(theirs, ours))
        elif len(ours) or len(theirs):
            return np.inf
    return worst


def distance(gltf, other, clip=0, *, loops=0, count=61):
    """How far `other` plays from a clip of `gltf`, in metres.

    `other` is a `Track`, of which the clip's repeat number `loops` is looked at, or a second
    `Gltf`, whose clip of the same name or index must be as long.
    """
    length = gltf.duration(gltf.clip(clip))
    times = moments(length, count)
    wanted = gltf.vertices(gltf.clip(clip), times)
    if not isinstance(other, type(gltf)):
        return gap(wanted, other.vertices(times + loops * length))
    if abs(other.duration(other.clip(clip)) - length) > LENGTH_SLACK:
        return np.inf
    return gap(wanted, other.vertices(other.clip(clip), times))


def shown(points):
    return points[~np.isnan(points[:, 0])]


def reach(points, targets):
    """How far the loneliest of `points` is from its nearest target."""
    return float(KDTree(targets).query(points)[0].max())
