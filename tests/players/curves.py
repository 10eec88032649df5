"""glTF's three interpolations. Values are arrays [key, component], results [time, component]."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation


def sample(keys, values, interpolation, times, is_rotation=False):
    """A sampler's values at `times`; the first and last hold outside its keys."""
    is_cubic = interpolation == "CUBICSPLINE"
    values = values.reshape(len(keys), 3 if is_cubic else 1, -1)
    at_keys = values[:, 1 if is_cubic else 0]
    before = np.clip(np.searchsorted(keys, times, "right") - 1, 0, len(keys) - 1)
    after = np.minimum(before + 1, len(keys) - 1)
    span = (keys[after] - keys[before])[:, None]
    share = np.clip((times - keys[before])[:, None] / np.where(span > 0, span, np.inf), 0, 1)
    start, end = at_keys[before], at_keys[after]

    if interpolation == "STEP":
        result = start
    elif is_cubic:
        leaving, arriving = values[before, 2] * span, values[after, 0] * span
        result = bezier([start, start + leaving / 3, end - arriving / 3, end], share)
    elif is_rotation:
        result = shortest_turn(start, end, share)
    else:
        result = start + share * (end - start)
    return result / np.linalg.norm(result, axis=1, keepdims=True) if is_rotation else result


def bezier(points, share):
    """De Casteljau's construction. With handles a third of each tangent, it is glTF's spline."""
    while len(points) > 1:
        points = [a + share * (b - a) for a, b in pairwise(points)]
    return points[0]


def shortest_turn(start, end, share):
    first = Rotation.from_quat(start)
    whole = (first.inv() * Rotation.from_quat(end)).as_rotvec()
    return (first * Rotation.from_rotvec(whole * share)).as_quat()
