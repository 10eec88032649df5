"""Plays the slots of a `custom_animations.txt`, each in its own space."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from players import rvgl_files, rvgl_text

METRES_PER_UNIT = 0.01
# The game's Y points down and its Z forward: glTF's axes after half a turn about X.
TO_GLTF = np.array([1, -1, -1])
LOOP, ONCE, BACK_AND_FORTH = 0, 1, 2


class Animations:
    """`slots` holds each `ANIMATION` block, and `models` and `sounds` each name, by number."""

    def __init__(self, path, model_folders=None):
        self.path = Path(path)
        raw = self.path.read_bytes()
        text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "latin-1")
        file, self.models, self.sounds = rvgl_text.parse(text.removeprefix("\xef\xbb\xbf"))
        self.slots = file.by_id("ANIMATION", "slot")
        self._model_folders = model_folders or [rvgl_files.find(self.path.parent, "custom")]
        self._meshes = {}

    def bones(self, slot):
        return self.slots[slot].by_id("BONE", "boneid")

    def keyframes(self, slot):
        numbered, number = {}, -1
        for keyframe in self.slots[slot].all("KEYFRAME"):
            number = keyframe.number("framenr", number + 1)
            numbered[number] = keyframe
        return [numbered[number] for number in sorted(numbered)]

    def duration(self, slot):
        """The length of one forward pass."""
        return sum(keyframe.number("time", 1) for keyframe in self.keyframes(slot))

    def mesh(self, model):
        """The mesh of a model's id."""
        if model not in self._meshes:
            name = f"{self.models[model]}.m"
            paths = [rvgl_files.find(folder, name) for folder in self._model_folders]
            assert any(paths), f"the track has no {name}"
            raw = next(filter(None, paths)).read_bytes()
            self._meshes[model], _ = rvgl_files.mesh_at(raw)
        return self._meshes[model]

    def clock(self, slot, elapsed):
        """Where in its forward pass a slot is, `elapsed` seconds after its start, by its mode."""
        elapsed, length = np.maximum(elapsed, 0), self.duration(slot)
        mode = self.slots[slot].number("mode", LOOP)
        if mode == ONCE or length == 0:
            return np.minimum(elapsed, length)
        if mode == BACK_AND_FORTH:
            return length - np.abs(elapsed % (2 * length) - length)
        return elapsed % length

    def pose(self, slot, times):
        """For each bone, matrices [time, 4, 4] in game units, and whether it shows [time].

        The times lie within one forward pass; `clock` gives such times.
        """
        keyframes = self.keyframes(slot) or [rvgl_text.Block("KEYFRAME")]
        current, progress = locate(keyframes, np.asarray(times, float))
        steps = [keyframe.by_id("BONE", "boneid") for keyframe in keyframes]
        idle = rvgl_text.Block("BONE")
        posed = {}
        for number, bone in self.bones(slot).items():
            own = [step.get(number, idle) for step in steps]
            matrices = walk(bone, own, current, progress)
            parent = int(bone.number("parent", 0))
            if above := posed.get(parent, posed.get(0)):
                matrices = above[0] @ matrices
            shown = [bone.flag("visible", True)]
            for step in own:
                shown.append(step.flag("visible", shown[-1]))
            posed[number] = matrices, np.array(shown[1:])[current]
        return posed

    def points(self, slot, times):
        """Vertices [vertex, time, 3] in the game's axes and units; NaN while hidden."""
        clouds = [np.empty((0, len(times), 3))]
        bones = self.bones(slot)
        for number, (matrices, shown) in self.pose(slot, times).items():
            model = int(bones[number].number("modelid", -1))
            if model in self.models:
                positions = self.mesh(model).used_positions().astype(float)
                cloud = np.einsum("tij,vj->vti", matrices[:, :3, :3], positions)
                clouds.append(np.where(shown[:, None], cloud + matrices[:, :3, 3], np.nan))
        return np.concatenate(clouds)

    def vertices(self, slot, times):
        """The same in glTF's axes and metres, as if the slot were placed at the origin."""
        return self.points(slot, times) * TO_GLTF * METRES_PER_UNIT


def locate(keyframes, times):
    """For each time, the keyframe that is playing, and how much of its step is done."""
    lengths = np.array([keyframe.number("time", 1) for keyframe in keyframes])
    ends = np.cumsum(lengths)
    current = np.minimum(np.searchsorted(ends, times, "right"), len(ends) - 1)
    left = np.divide(
        ends[current] - times, lengths[current], np.zeros(len(times)), where=lengths[current] > 0
    )
    share = np.clip(1 - left, 0, 1)
    easings = np.array([int(keyframe.number("type", 0)) for keyframe in keyframes])
    return current, np.choose(easings[current], eased(share))


def eased(share):
    """The progress at a share of a keyframe's time, under each of the Types 0 to 4."""
    overshoot = 2.5949095
    nearer_end = 2 * np.minimum(share, 1 - share)
    backing = nearer_end**2 * ((overshoot + 1) * nearer_end - overshoot) / 2
    return [
        share,
        share**2,
        1 - (1 - share) ** 2,
        3 * share**2 - 2 * share**3,
        np.where(share < 0.5, backing, 1 - backing),
    ]


def walk(bone, steps, current, progress):
    """A bone's matrices in its parent's frame. Each step starts in the axes that the last left."""
    slides = np.array([step.vector("translation", (0, 0, 0)) for step in steps])
    turns = np.array([turn_of(step, "rotation") for step in steps])
    rest = rigid(bone.vector("offsettranslation", (0, 0, 0)), turn_of(bone, "offsetrotation"))
    starts = [rest]
    for whole_step in rigid(slides, turns)[:-1]:
        starts.append(starts[-1] @ whole_step)
    progress = progress[:, None]
    return np.array(starts)[current] @ rigid(slides[current] * progress, turns[current] * progress)


def turn_of(block, name):
    """A right-handed rotation vector in radians. The game's angles are left-handed degrees."""
    axis = block.vector(f"{name}axis", (0, -1, 0))
    return axis * -np.radians(block.number(f"{name}amount", 0)) / (np.linalg.norm(axis) or np.inf)


def rigid(translation, rotation_vector):
    matrices = np.zeros((*translation.shape[:-1], 4, 4))
    matrices[..., :3, :3] = Rotation.from_rotvec(rotation_vector).as_matrix()
    matrices[..., :3, 3] = translation
    matrices[..., 3, 3] = 1
    return matrices
