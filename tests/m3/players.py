"""M3 as mdx-m3-viewer plays it, which shares no code with Keyferry."""

from pathlib import Path

import numpy as np
import players
from scipy.spatial.transform import Rotation
from support import node

# From M3's axes to glTF's.
TO_GLTF = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
VERTEX = np.dtype(
    [
        ("position", "3f4"),
        ("weights", "4u1"),
        ("slots", "4u1"),
        ("normal", "4u1"),
        ("uv", "2i2"),
        ("tangent", "4u1"),
    ]
)
REST = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def matrices(poses):
    """Rows of translation, rotation and scale as matrices."""
    result = np.tile(np.eye(4), (len(poses), 1, 1))
    result[:, :3, :3] = Rotation.from_quat(poses[:, 3:7]).as_matrix() * poses[:, None, 7:]
    result[:, :3, 3] = poses[:, :3]
    return result


def skinned(points, palette, joints, weights):
    """Positions [vertex, time, 3], given matrices [joint, time, 4, 4]."""
    blend = np.einsum(
        "vk,vktij->tvij", weights / weights.sum(1, keepdims=True), palette[joints][..., :3, :]
    )
    return np.einsum("tvij,vj->vti", blend, np.c_[points, np.ones(len(points))])


class M3:
    """A file as mdx-m3-viewer reads it. With `lenient`, sections that it cannot parse are hidden
    from it.
    """

    def __init__(self, path, samples=12, base=None, lenient=False):
        paths = [f"{'!' * lenient}{file}" for file in (path, base) if file]
        self.__dict__ = node(Path(__file__).with_name("viewer.js"), paths[0], samples, *paths[1:])

    def clip(self, name):
        (clip,) = (clip for clip in self.clips if clip["name"] == name)
        return clip

    def bone(self, name):
        return [bone["name"] for bone in self.bones].index(name)

    def stored_vertices(self):
        return np.frombuffer(bytes.fromhex(self.mesh["vertices"]), VERTEX)

    def vertices(self, clip):
        """Positions [vertex, time, 3] in glTF's axes."""
        world = []
        for bone, poses in zip(self.bones, clip["poses"], strict=True):
            local = matrices(np.array(poses))
            world.append(local if bone["parent"] < 0 else world[bone["parent"]] @ local)
        palette = np.array(world) @ np.array(
            [np.reshape(b["inverse_bind"], (1, 4, 4)).mT for b in self.bones]
        )
        parts = []
        for region in self.mesh["regions"]:
            stored = self.stored_vertices()[region["first"] :][: region["count"]]
            joints = np.array(region["bones"])[stored["slots"]]
            parts.append(skinned(stored["position"], palette, joints, stored["weights"]))
        return np.concatenate(parts) @ TO_GLTF.T


class Gltf(players.Gltf):
    """With the two views of a clip that M3 has a use for."""

    def properties(self, name):
        """The settings of a clip, from whichever node holds them."""
        (clips,) = filter(
            None, (node.get("extras", {}).get("keyferry", {}).get("clips") for node in self.nodes)
        )
        return clips[name]

    def local(self, clip, index, times):
        """Rows of translation, rotation and scale, one for each time."""
        channels, node = self.channels(clip, times), self.nodes[index]
        parts = (
            channels.get((index, path), np.tile(node.get(path, rest), (len(times), 1)))
            for path, rest in REST.items()
        )
        return np.hstack(list(parts)).astype(float)

    def whole(self, clip, times):
        """Positions [vertex, time, 3] of every mesh, since an M3 clip shows the whole model."""
        return self.vertices(clip, times, range(len(self.nodes)))


def assert_plays_like(source, written, report):
    """Each clip, as mdx-m3-viewer plays it, is no farther from the source than the report says."""
    source = Gltf(source)
    assert written.clips
    for wanted, clip, reported in zip(source.clips, written.clips, report["clips"], strict=True):
        expected = source.whole(wanted, np.array(clip["times"]) / 1000)
        # The viewer computes in single precision.
        blur = 2e-6 * max(1, np.abs(expected).max())
        error = players.gap(expected, written.vertices(clip))
        assert error <= reported["max_error"] + blur, clip["name"]
        assert reported["max_error"] <= reported["tolerance"]
