"""Samples of parts as arrays, and those that several clips of the same frames can share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .parts import Part
from .playback import Playback, Watch


@dataclass
class Samples:
    """Each array has a row for each time."""

    world: Any
    visible: Any
    weights: Any

    @staticmethod
    def blank(times: int, parts: list[Part]) -> "Samples":
        weights = sum(len(part.shape_keys.key_blocks) - 1 for part in parts if part.shape_keys)
        return Samples(
            np.empty((times, len(parts), 4, 4), np.float32),
            np.ones((times, len(parts)), np.uint8),
            np.empty((times, weights), np.float32),
        )

    def take(self, row: int, watch: Watch) -> None:
        self.world[row] = watch.world()
        if watch.has_switches:
            self.visible[row] = watch.visible()
        if self.weights.size:
            self.weights[row] = watch.weights()


class SharedSamples:
    """Going to a frame costs far more than reading one more object there. So trees whose loops
    take the same frames have those played once, for all of them.
    """

    def __init__(self, parts: list[Part]) -> None:
        """None of `parts` has shape keys."""
        self.parts = parts
        self._columns = {part: column for column, part in enumerate(parts)}
        self._rows: dict[float, int] = {}
        self._samples = Samples.blank(0, parts)

    @property
    def is_empty(self) -> bool:
        return not self._rows

    def record(self, playback: Playback, frames: list[float]) -> Iterator[float]:
        """Yields the share that is done."""
        watch = Watch(playback, self.parts)
        self._samples = Samples.blank(len(frames), self.parts)
        for row, frame in enumerate(frames):
            playback.go_to(frame)
            self._samples.take(row, watch)
            self._rows[frame] = row
            yield row / len(frames)

    def fill(self, samples: Samples, parts: list[Part], frames: list[float]) -> list[int]:
        """Copies what it has of these frames, and returns the rows that are still to be taken."""
        rows = np.array([self._rows.get(frame, -1) for frame in frames])
        columns = np.array([self._columns[part] for part in parts], int)
        known = np.ix_(rows[rows >= 0], columns)
        samples.world[rows >= 0] = self._samples.world[known]
        samples.visible[rows >= 0] = self._samples.visible[known]
        return list(np.flatnonzero(rows < 0).tolist())
