"""A small skinned figure, and files of clips for it."""

import numpy as np
from glb import Glb, turn

TIMES = np.arange(31) / 15
SWAY = np.sin(np.pi * TIMES)


class Figure(Glb):
    """Hips with a spine and a leg, under an armature that is turned and in centimetres.

    The skin is 1.8 m tall.
    """

    def __init__(self, prefix="", skin=True, spine_degrees=0):
        super().__init__()
        upright = turn([1, 0, 0], 90)
        armature = self.node("Armature", rotation=upright, scale=[0.01] * 3)
        self.hips = self.node(prefix + "Hips", armature, translation=[0, 0, -100])
        self.spine = self.node(
            prefix + "Spine",
            self.hips,
            translation=[0, 0, -20],
            rotation=turn([0, 1, 0], spine_degrees),
        )
        self.leg = self.node(prefix + "Leg", self.hips, translation=[10, 0, 0])
        if skin:
            self._skin()

    def _skin(self):
        points = [[0, 0, 0], [0.2, 0, 0.1], [0, 1, 0], [0.3, 1, 0], [0, 1.8, 0], [0, 1.8, 0.2]]
        joints = np.repeat([[2, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]], 2, axis=0)
        weights = [[1, 0, 0, 0]] * 6
        primitive = self.primitive(
            points, [[0, 1, 2], [2, 3, 4], [3, 4, 5]], JOINTS_0=joints, WEIGHTS_0=weights
        )
        binds = []
        for origin in ([0, 1, 0], [0, 1.2, 0], [0.1, 1, 0]):
            world = np.eye(4)
            world[:3, :3] = 0.01 * np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
            world[:3, 3] = origin
            binds.append(np.linalg.inv(world).T.ravel())
        skin = {"joints": [self.hips, self.spine, self.leg]}
        skin["inverseBindMatrices"] = self.accessor(binds)
        self.node("Body", mesh=self.mesh(primitive), skin=self.add("skins", skin))

    def bow(self, name, degrees=40):
        rotations = turn([1, 0, 0], degrees * SWAY)
        self.clip(name, self.track(self.spine, "rotation", TIMES, rotations))
        return self

    def walk(self, name="Walk"):
        """3 m along +Z in 2 s, swaying 5 cm sideways and bobbing 4 cm."""
        hips = np.c_[5 * SWAY, 150 * TIMES, -100 - 4 * SWAY**2]
        leg = turn([1, 0, 0], 30 * SWAY)
        self.clip(
            name,
            self.track(self.hips, "translation", TIMES, hips),
            self.track(self.leg, "rotation", TIMES, leg),
        )
        return self
