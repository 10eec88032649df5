"""A node's motion as the channels an artist would have keyed: as few keys as play it right."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ..library import keyferry
from ..timebase import Timebase
from . import rotations
from .keys import BEZIER, CLOSEST_KEYS, EASINGS, Keys, Move
from .rotations import IDENTITY, Vector

_SAME_ROTATION = 2e-6
_QUATERNION_ERROR = 1e-5
"""Radians that keyed quaternions may stray from a turn."""
_LARGEST_LINEAR_TURN = math.radians(12)
"""Blender blends quaternions number by number, which over this angle strays 0.002 degrees from a
steady turn.
"""


@dataclass
class Playing:
    """What one clip does to one node."""

    timebase: Timebase
    seconds: float
    tracks: dict[str, keyferry.Track] = field(default_factory=dict)
    segments: list[keyferry.Segment] = field(default_factory=list)

    @property
    def span(self) -> tuple[float, float]:
        return self.timebase.start, self.timebase.frame(self.seconds)

    @property
    def turning(self) -> list[keyferry.Segment]:
        """The segments, if they state the rotation. A game may state a spin so, and leave a path to
        a track.
        """
        return self.segments if any(segment.turns for segment in self.segments) else []

    @property
    def sliding(self) -> list[keyferry.Segment]:
        return self.segments if any(any(segment.translation) for segment in self.segments) else []

    def move(self, segment: keyferry.Segment, at: Callable[[float], Vector]) -> Move:
        """`at` gives the values after a share of the way, not of the time."""
        pace, ease = EASINGS[segment.easing]
        start, end = (
            self.timebase.frame(segment.start),
            self.timebase.frame(segment.start + segment.duration),
        )
        return Move(start, end, pace, lambda u: at(ease(u)))

    def straight(self, segment: keyferry.Segment, first: Vector, change: Vector) -> Move:
        return self.move(segment, lambda share: first + share * change)

    def keys(
        self, name: str, convert: Callable[[Vector], Vector] = lambda values: values
    ) -> Keys | None:
        """The keys of a track, if there is one. `convert` must be linear, since it is applied to
        slopes too.
        """
        if not (track := self.tracks.get(name)):
            return None
        rows = len(track.times) * (3 if track.interpolation == "cubic" else 1)
        values = convert(np.asarray(track.values, np.float64).reshape(rows, -1))
        return Keys.of_track(track.times, values, track.interpolation, self.timebase).spanning(
            *self.span
        )


@dataclass
class Basis:
    """How a node's pose in its parent becomes Blender's channels, which start from a fixed rigid
    frame.
    """

    mode: str = "XYZ"
    origin: Vector = field(default_factory=lambda: np.zeros(3))
    turn: Vector = field(default_factory=lambda: IDENTITY)
    axis: Vector = field(default_factory=lambda: np.eye(3)[2])
    """In the mode AXIS_ANGLE."""

    @property
    def rotation_path(self) -> str:
        return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(
            self.mode, "rotation_euler"
        )

    def choose_mode(self, node: keyferry.Node, clips: list[Playing], can_turn_frame: bool) -> None:
        """Euler angles where every turn is one angle's, else one angle about a fixed axis, else
        quaternions.
        """
        rotating = [clip for clip in clips if clip.turning or "rotation" in clip.tracks]
        if not all(clip.turning for clip in rotating):
            self.mode = "QUATERNION"
            return
        for self.mode in rotations.EULER_ORDERS:
            if all(self._euler_moves(clip) for clip in rotating):
                return
        turn = self.turn
        self.mode, self.axis = (
            "AXIS_ANGLE",
            next(np.array(one.axis) for one in rotating[0].turning if one.turns),
        )
        if can_turn_frame:
            self.turn = rotations.unit(rotations.from_xyzw(node.rotation))
        if not all(self._angle_moves(clip) for clip in rotating):
            self.mode, self.turn = "QUATERNION", turn

    def location(self, translation: object) -> Vector:
        return (np.asarray(translation, np.float64) - self.origin) @ rotations.matrix(self.turn)

    def _quaternion(self, xyzw: object) -> Vector:
        return rotations.product(rotations.inverse(self.turn), rotations.from_xyzw(xyzw))

    def rotation(self, xyzw: object) -> Vector:
        """The rotation channels of a pose."""
        quaternion = rotations.unit(self._quaternion(xyzw))
        if self.mode == "AXIS_ANGLE":
            return np.array([2 * math.atan2(quaternion[1:] @ self.axis, quaternion[0]), *self.axis])
        return (
            quaternion if self.mode == "QUATERNION" else rotations.to_euler(quaternion, self.mode)
        )

    def channels(self, clip: Playing) -> Iterator[tuple[str, Keys]]:
        found = {
            "location": self._slide(clip),
            self.rotation_path: self._spin(clip),
            "scale": clip.keys("scale"),
        }
        return ((path, keys) for path, keys in found.items() if keys)

    def _slide(self, clip: Playing) -> Keys | None:
        turn = rotations.matrix(self.turn)
        if clip.sliding:
            starts = ((one, self.location(one.from_translation)) for one in clip.sliding)
            moves = [
                clip.straight(one, start, np.array(one.translation) @ turn) for one, start in starts
            ]
            return Keys.of_moves(moves, *clip.span)
        if keys := clip.keys("translation", lambda values: values @ turn):
            keys.values = keys.values - self.origin @ turn
        return keys

    def _spin(self, clip: Playing) -> Keys | None:
        if clip.turning:
            find = {"QUATERNION": self._quaternion_moves, "AXIS_ANGLE": self._angle_moves}
            return Keys.of_moves(find.get(self.mode, self._euler_moves)(clip), *clip.span)
        keys = clip.keys("rotation", self._quaternion)
        return (
            _along_short_arcs(keys)
            if keys and clip.tracks["rotation"].interpolation == "linear"
            else keys
        )

    def _euler_moves(self, clip: Playing) -> list[Move]:
        """Empty if some turn is not the change of a single angle."""
        moves, angles = [], self.rotation(clip.turning[0].from_rotation)
        for segment in clip.turning:
            stated = self._quaternion(segment.from_rotation)
            if (
                rotations.angle_between(rotations.from_euler(angles, self.mode), stated)
                > _SAME_ROTATION
            ):
                angles = self.rotation(segment.from_rotation)
            change = (
                rotations.euler_channel(angles, self.mode, np.array(segment.axis))
                if segment.turns
                else np.zeros(3)
            )
            if change is None:
                return []
            moves.append(clip.straight(segment, angles, change * segment.turns * math.tau))
            angles = moves[-1].at(1)
        return moves

    def _angle_moves(self, clip: Playing) -> list[Move]:
        """Empty if some turn is about another axis."""
        moves, values = [], self.rotation(clip.turning[0].from_rotation)
        for segment in clip.turning:
            stated, axis = self._quaternion(segment.from_rotation), np.array(segment.axis)
            is_elsewhere = (
                rotations.angle_between(rotations.about(self.axis, values[0]), stated)
                > _SAME_ROTATION
            )
            if is_elsewhere or (
                segment.turns and np.linalg.norm(np.cross(axis, self.axis)) > _SAME_ROTATION
            ):
                return []
            angle = np.sign(axis @ self.axis) * segment.turns * math.tau
            moves.append(clip.straight(segment, values, np.array([angle, 0, 0, 0])))
            values = moves[-1].at(1)
        return moves

    def _quaternion_moves(self, clip: Playing) -> list[Move]:
        moves: list[Move] = []
        for segment in clip.turning:
            start = self.rotation(segment.from_rotation)
            if moves and moves[-1].at(1) @ start < 0:
                start = -start
            turn = clip.move(
                segment, _turning(start, np.array(segment.axis), segment.turns * math.tau)
            )
            moves += _cubic_pieces(turn, math.ceil(4 * abs(segment.turns)) or 1)
        return moves


def _turning(start: Vector, axis: Vector, angle: float) -> Callable[[float], Vector]:
    return lambda share: rotations.product(start, rotations.about(axis, share * angle))


def _cubic_pieces(turn: Move, count: int) -> list[Move]:
    """A turn as Bezier pieces: `count` of them, each halved until Blender plays it right."""
    if turn.end - turn.start < 2 * CLOSEST_KEYS * count:
        return [turn.part(0, 1, BEZIER)]
    pieces = [turn.part(piece / count, (piece + 1) / count, BEZIER) for piece in range(count)]
    return [
        part
        for piece in pieces
        for part in (_cubic_pieces(piece, 2) if _strays(piece) else [piece])
    ]


def _strays(piece: Move) -> bool:
    first, last, length = piece.at(0), piece.at(1), piece.end - piece.start
    leaving, arriving = piece.slope(0) * length, piece.slope(1) * length

    def played(u: float) -> Vector:
        return (
            first
            + u * u * (3 - 2 * u) * (last - first)
            + u * (1 - u) * ((1 - u) * leaving - u * arriving)
        )

    return any(
        rotations.angle_between(piece.at(u), played(u)) > _QUATERNION_ERROR
        for u in (0.28, 0.5, 0.72)
    )


def _along_short_arcs(keys: Keys) -> Keys:
    """Linear quaternion keys as Blender needs them: on one side of the sphere, and
    close together.
    """
    values = rotations.unit(keys.values)
    if len(values) < 2:
        return keys
    dots = (values[:-1] * values[1:]).sum(axis=1)
    values[1:] *= np.cumprod(np.where(dots < 0, -1, 1))[:, None]
    arcs, gaps = np.arccos(np.abs(dots).clip(0, 1)), np.diff(keys.frames)
    counts = (
        np.minimum(np.ceil(2 * arcs / _LARGEST_LINEAR_TURN), gaps // CLOSEST_KEYS)
        .clip(1)
        .astype(int)
    )
    rows = np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)) / counts[rows]
    arc = np.maximum(arcs[rows], 1e-9)
    blended = (
        np.sin((1 - shares) * arc)[:, None] * values[rows]
        + np.sin(shares * arc)[:, None] * values[rows + 1]
    )
    return Keys(
        np.r_[keys.frames[rows] + shares * gaps[rows], keys.frames[-1]],
        np.vstack([blended / np.sin(arc)[:, None], values[-1]]),
        [keys.paces[row] for row in rows] + keys.paces[-1:],
    )
