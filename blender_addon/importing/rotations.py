"""Quaternions (w, x, y, z) in double precision. Blender's own are single, too coarse to tell
whether two axes agree.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
EULER_ORDERS = ("XYZ", "YZX", "ZXY", "XZY", "YXZ", "ZYX")


def from_xyzw(numbers: Any) -> Vector:
    return np.roll(np.asarray(numbers, np.float64), 1, axis=-1)


def unit(quaternions: Vector) -> Vector:
    lengths = np.linalg.norm(quaternions, axis=-1, keepdims=True)
    return np.where(lengths > 0, quaternions / np.maximum(lengths, 1e-300), IDENTITY)


def product(left: Vector, right: Vector) -> Vector:
    """`left` is one quaternion; `right` may be many."""
    w, x, y, z = left
    return np.asarray(
        right @ np.array([[w, x, y, z], [-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])
    )


def inverse(quaternion: Vector) -> Vector:
    return np.array([quaternion[0], *-quaternion[1:]])


def about(axis: Vector, angle: float) -> Vector:
    return np.array([math.cos(angle / 2), *(math.sin(angle / 2) * axis)])


def matrix(quaternion: Vector) -> Vector:
    w, x, y, z = quaternion
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def angle_between(first: Vector, second: Vector) -> float:
    turn = product(inverse(first), second)
    return 2 * math.atan2(np.linalg.norm(turn[1:]), abs(turn[0]))


def _axes(order: str) -> list[int]:
    return ["XYZ".index(letter) for letter in order]


def from_euler(angles: Vector, order: str) -> Vector:
    rotation = IDENTITY
    for axis in _axes(order):
        rotation = product(about(np.eye(3)[axis], angles[axis]), rotation)
    return rotation


def to_euler(quaternion: Vector, order: str) -> Vector:
    """The first angle takes up whatever the other two leave, so it is exact in gimbal lock too."""
    first, second, third = _axes(order)
    sign = 1 if (second - first) % 3 == 1 else -1
    column, angles = matrix(quaternion)[:, first], np.zeros(3)
    level = math.hypot(column[first], column[second])
    angles[third] = math.atan2(sign * column[second], column[first]) if level > 1e-7 else 0
    angles[second] = math.atan2(-sign * column[third], level)
    rest = product(inverse(from_euler(angles, order)), quaternion)
    angles[first] = math.remainder(2 * math.atan2(rest[1 + first], rest[0]), math.tau)
    return angles.round(9) + 0.0


def euler_channel(angles: Vector, order: str, axis: Vector) -> Vector | None:
    """The change of one Euler angle that turns by a radian about an axis of the object's own, if
    there is one.
    """
    inner = IDENTITY
    for channel in _axes(order):
        along = matrix(inner)[channel]
        if np.linalg.norm(np.cross(along, axis)) < 2e-6:
            return np.asarray(np.eye(3)[channel] * np.sign(along @ axis))
        inner = product(about(np.eye(3)[channel], angles[channel]), inner)
    return None
