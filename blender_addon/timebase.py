"""A scene's frames in seconds, and its units in metres."""

import math
from dataclasses import dataclass
from typing import Any

END_MARKER = "end"
"""A marker of this name ends a clip and begins none."""
LAST_FRAME = 1_048_574
"""Where Blender's timeline ends."""


@dataclass(frozen=True)
class Timebase:
    start: float
    """The frame at which a clip's time is 0."""
    fps: float

    @staticmethod
    def of(scene: Any, start: float | None = None) -> "Timebase":
        # Blender keeps the base in single precision, where 1.001 is 1.00100005.
        return Timebase(
            scene.frame_start if start is None else start,
            scene.render.fps / typed(scene.render.fps_base),
        )

    def seconds(self, frame: float) -> float:
        return (frame - self.start) / self.fps

    def frame(self, seconds: float) -> float:
        return self.start + seconds * self.fps


def last_whole_frame(timebase: Timebase, seconds: float) -> int:
    """Where an import ends the scene's range, which takes no fractions."""
    return math.ceil(timebase.frame(seconds) - 1e-3)


def typed(number: float) -> float:
    """The number that was typed into a single-precision property."""
    return float(f"{number:.7g}")


def metres_per_unit(scene: Any) -> float:
    units = scene.unit_settings
    return 1.0 if units.system == "NONE" else typed(units.scale_length)
