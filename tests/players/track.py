"""Plays a whole RVGL track: every record of the `.fob`, with its slot's mode and its delay."""

from pathlib import Path

import numpy as np
from PIL import Image

from players import rvgl_files
from players.rvgl import METRES_PER_UNIT, TO_GLTF, Animations

ANIMATED_OBJECT, ANIMATION_TRIGGER = 76, 9
SLOT, DELAY, NOT_IN_TIME_TRIAL, TRIGGER_ID = range(4)


class Track:
    """`records` and `boxes` are those of animated objects alone; `animations` is the text file."""

    def __init__(self, folder, *, reverse=False, scale=METRES_PER_UNIT):
        self.folder, self.scale = Path(folder), scale
        self.name = self.folder.name
        self._places = ["custom/reversed/", "reversed/"] * reverse + ["custom/", ""]
        model_folders = [rvgl_files.find(self.folder, "custom/reversed")] * reverse
        model_folders.append(rvgl_files.find(self.folder, "custom"))
        self.animations = Animations(self.file("custom_animations.txt"), model_folders)
        self.records = self._records("fob", rvgl_files.OBJECT, ANIMATED_OBJECT)
        self.boxes = self._records("tri", rvgl_files.TRIGGER, ANIMATION_TRIGGER)

    def file(self, name):
        """The copy of a file that the game takes, or `None`."""
        return rvgl_files.find(self.folder, *(place + name for place in self._places))

    def vertices(self, times, slots=None, *, triggered_at=0.0, time_trial=False):
        """Positions [vertex, time, 3] of every placed copy of `slots`, by default of all.

        Times count from the start of the race. Every trigger fires at `triggered_at`.
        """
        times = np.asarray(times, float)
        clouds, played = [np.empty((0, len(times), 3))], {}
        for record in self.records:
            slot = int(record["flags"][SLOT])
            is_absent = time_trial and record["flags"][NOT_IN_TIME_TRIAL]
            if is_absent or (slots is not None and slot not in slots):
                continue
            assert slot in self.animations.slots, f"a record places the empty slot {slot}"
            start = record["flags"][DELAY] / 10
            if self.animations.slots[slot].flag("needstrigger", False):
                start += triggered_at
            if (slot, start) not in played:
                clock = self.animations.clock(slot, times - start)
                played[slot, start] = self.animations.points(slot, clock)
            up, look = record["up"].astype(float), record["look"].astype(float)
            axes = np.array([np.cross(up, look), up, look])
            clouds.append(played[slot, start] @ axes + record["position"])
        return np.concatenate(clouds) * TO_GLTF * self.scale

    def meshes(self):
        """The mesh of each `MODEL` line, in order of id."""
        return [self.animations.mesh(model) for model in sorted(self.animations.models)]

    def world(self):
        """The meshes of the `.w`."""
        return rvgl_files.world_meshes(self.file(f"{self.name}.w").read_bytes())

    def page(self, number):
        """A texture page as bytes [row, column, RGBA]."""
        name = f"{self.name}{rvgl_files.page_letters(int(number))}.bmp"
        path = self.file(name)
        assert path, f"the track has no {name}"
        return np.asarray(Image.open(path).convert("RGBA"))

    def texels(self, polygon, weights):
        """The RGBA texels at points of a polygon, given as weights [point, corner] of its first
        corners. UVs clamp, black is a hole with alpha 0, and a polygon without a page is white.
        """
        weights = np.atleast_2d(weights)
        if polygon["page"] < 0:
            return np.full((len(weights), 4), 255)
        page = self.page(polygon["page"])
        size = np.array(page.shape[1::-1])
        uv = weights @ polygon["uv"][: weights.shape[1]]
        columns, rows = np.clip(np.floor(uv * size).astype(int), 0, size - 1).T
        texels = page[rows, columns].astype(int)
        texels[~texels[:, :3].any(axis=1), 3] = 0
        return texels

    def colours(self, polygon, weights):
        """What the game draws there without lights: the texel times the corners' colour, as RGB."""
        weights = np.atleast_2d(weights)
        tint = weights @ polygon["bgra"][: weights.shape[1], 2::-1]
        return self.texels(polygon, weights)[:, :3] * tint / 255

    def _records(self, extension, layout, kind):
        path = self.file(f"{self.name}.{extension}")
        found = rvgl_files.records(path) if path else np.zeros(0, layout)
        return found[found["type"] == kind]
