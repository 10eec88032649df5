"""Keys for Blender's curves, from a game's moves or from a track."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np

from .. import curves
from ..timebase import Timebase
from .rotations import Vector

CLOSEST_KEYS = 0.012
"""In frames. Blender merges closer keys as soon as the artist edits the curve."""

Pace = tuple[str, str]
"""Blender's interpolation and easing."""
CONSTANT: Pace = ("CONSTANT", "AUTO")
LINEAR: Pace = ("LINEAR", "AUTO")
BEZIER: Pace = ("BEZIER", "AUTO")

_PULL = 1.70158
"""Blender multiplies it by 1.525 for a move that both backs up and overshoots."""


def _overshoot(u: float) -> float:
    v = 2 * min(u, 1 - u)
    half = v * v * ((1.525 * _PULL + 1) * v - 1.525 * _PULL) / 2
    return half if u < 0.5 else 1 - half


EASINGS: dict[str, tuple[Pace, Callable[[float], float]]] = {
    "linear": (LINEAR, lambda u: u),
    "quadratic_in": (("QUAD", "EASE_IN"), lambda u: u * u),
    "quadratic_out": (("QUAD", "EASE_OUT"), lambda u: u * (2 - u)),
    "smoothstep": (BEZIER, lambda u: u * u * (3 - 2 * u)),
    "overshoot": (("BACK", "EASE_IN_OUT"), _overshoot),
    "sine": (("SINE", "EASE_IN_OUT"), lambda u: (1 - math.cos(math.pi * u)) / 2),
}
"""The library's easings: how Blender plays each, and its formula."""


@dataclass(frozen=True)
class Move:
    """Some channels' way from one frame to another."""

    start: float
    end: float
    pace: Pace
    at: Callable[[float], Vector]
    """Their values after a share of the time."""

    def part(self, first: float, last: float, pace: Pace) -> "Move":
        length = self.end - self.start
        start, end = self.start + first * length, self.start + last * length
        return Move(start, end, pace, lambda u: self.at(first + u * (last - first)))

    def slope(self, u: float) -> Vector:
        """Per frame."""
        return (self.at(u + 1e-6) - self.at(u - 1e-6)) / (2e-6 * (self.end - self.start))

    def is_still(self) -> bool:
        return self.pace == CONSTANT or (
            _same(self.at(0), self.at(1)) and _same(self.at(0), self.at(0.3))
        )


def _same(first: Vector, second: Vector) -> bool:
    return bool(np.abs(first - second).max() < 2e-7 * max(1, np.abs(first).max()))


def _hold(start: float, end: float, value: Vector, pace: Pace = LINEAR) -> Move:
    return Move(start, end, pace, lambda _: value)


@dataclass
class Keys:
    """The keys of a property's channels: a row for each key, a column for each channel."""

    frames: Vector
    values: Vector
    paces: list[Pace]
    slopes: list[Vector] = field(default_factory=list)
    """Per frame, into and out of each key, where there are Bezier keys."""

    @staticmethod
    def of_moves(moves: list[Move], first: float, last: float) -> "Keys":
        """One key where each move begins and ends, and one at either end of the clip."""
        path, value = _unbroken(moves, first, last)
        frames = np.array([move.start for move in path] + [last if path else first], np.float64)
        values = np.array([move.at(0) for move in path] + [value])
        still = [np.zeros_like(value)]
        slopes = [
            still + [move.slope(1) for move in path],
            [move.slope(0) for move in path] + still,
        ]
        return Keys(
            frames,
            values,
            [move.pace for move in path] + [LINEAR],
            [np.array(own) for own in slopes],
        )

    @staticmethod
    def of_track(times: Any, values: Vector, interpolation: str, timebase: Timebase) -> "Keys":
        """`values` has a row for each key, or for a cubic track three: slope in, value and slope
        out.
        """
        frames = timebase.start + np.asarray(times, np.float64) * timebase.fps
        frames = np.where(
            np.isclose(frames, frames.round(), rtol=2e-7, atol=0), frames.round(), frames
        )
        if interpolation == "cubic":
            slopes = [values[0::3] / timebase.fps, values[2::3] / timebase.fps]
            slopes[0][0] = slopes[1][-1] = 0
            return Keys(frames, values[1::3], [BEZIER] * len(frames), slopes)
        return Keys(frames, values, [CONSTANT if interpolation == "step" else LINEAR] * len(frames))

    def spanning(self, first: float, last: float) -> "Keys":
        """With keys at both ends of the clip, so that it repeats as a whole and its
        length shows.
        """
        before, after = (
            int(self.frames[0] > first + CLOSEST_KEYS),
            int(self.frames[-1] < last - CLOSEST_KEYS),
        )
        rows = [0] * before + list(range(len(self.frames))) + [-1] * after
        frames = np.array([first] * before + self.frames.tolist() + [last] * after)
        paces = [CONSTANT] * before + self.paces[:-1] + [CONSTANT] * (1 + after)
        return Keys(frames, self.values[rows], paces, [own[rows] for own in self.slopes])

    def changes(self, channel: int, rest: float) -> bool:
        has_slope = any(np.abs(own[:, channel]).max() > 1e-7 for own in self.slopes)
        return has_slope or bool(
            np.abs(self.values[:, channel] - rest).max() > 2e-7 * max(1, abs(rest))
        )

    def write(self, owner: Any, path: str, index: int, channel: int) -> Any:
        """Makes one channel a curve of the action that `owner` plays."""
        curve = curves.new_curve(owner, path, index)
        points, values = curve.keyframe_points, self.values[:, channel]
        points.add(len(self.frames))
        points.foreach_set("co", _pairs(self.frames, values))
        points.foreach_set(
            "interpolation", _numbers("interpolation", [pace[0] for pace in self.paces])
        )
        points.foreach_set("easing", _numbers("easing", [pace[1] for pace in self.paces]))
        points.foreach_set("back", np.full(len(values), _PULL, np.float32))
        if not self.slopes:
            points.handles_recalc()
            return curve
        # Handles a third of the way along make a Bezier curve the cubic that has these slopes.
        thirds = np.diff(self.frames) / 3 if len(values) > 1 else np.ones(1)
        reaches = (
            -np.r_[thirds[:1], thirds][: len(values)],
            np.r_[thirds, thirds[-1:]][: len(values)],
        )
        for side, reach, slopes in zip(("left", "right"), reaches, self.slopes, strict=True):
            points.foreach_set(
                f"handle_{side}_type", _numbers("handle_left_type", ["FREE"] * len(values))
            )
            points.foreach_set(
                f"handle_{side}", _pairs(self.frames + reach, values + reach * slopes[:, channel])
            )
        return curve


def _pairs(frames: Vector, values: Vector) -> Any:
    return np.column_stack([frames, values]).astype(np.float32).ravel()


def _numbers(enumeration: str, names: list[str]) -> Any:
    numbers = {
        item.identifier: item.value
        for item in bpy.types.Keyframe.bl_rna.properties[enumeration].enum_items
    }
    return np.array([numbers[name] for name in names], np.int32)


def _unbroken(moves: list[Move], first: float, last: float) -> tuple[list[Move], Vector]:
    """Moves that follow one another from `first` to `last`, with holds and jumps spelled out, and
    the last value.
    """
    path: list[Move] = []
    value = moves[0].at(0)
    for move in [*moves, None]:
        reached = path[-1].end if path else first
        is_jump = move is not None and move.end - move.start < CLOSEST_KEYS
        start = last if move is None else move.end if is_jump else move.start
        if start - reached >= CLOSEST_KEYS:
            path.append(_hold(reached, start, value))
            reached = start
        if move is None:
            break
        if path and not _same(value, move.at(is_jump)):
            path[-1:] = _ending_in_a_jump(path[-1])
        if not is_jump:
            path.append(replace(move, start=reached))
        value = move.at(1)
    return path, value


def _ending_in_a_jump(move: Move) -> list[Move]:
    """Two keys cannot share a frame, so the move stops just short, and its last moment
    is a step.
    """
    if move.is_still() or move.end - move.start < 2 * CLOSEST_KEYS:
        return [_hold(move.start, move.end, move.at(0), CONSTANT)]
    share = 1 - CLOSEST_KEYS / (move.end - move.start)
    short = move.part(0, share, BEZIER if move.pace == EASINGS["quadratic_out"][0] else move.pace)
    return [short, _hold(short.end, move.end, short.at(1), CONSTANT)]
