"""Players that share no code with Keyferry: mdx-m3-viewer for M3, and a small one for
.glb files.
"""

import json
import struct
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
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
    """Positions [time, vertex, 3], given matrices [joint, time, 4, 4]."""
    blend = np.einsum(
        "vk,vktij->tvij", weights / weights.sum(1, keepdims=True), palette[joints][..., :3, :]
    )
    return np.einsum("tvij,vj->tvi", blend, np.c_[points, np.ones(len(points))])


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
        """Positions [time, vertex, 3] in glTF's axes."""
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
        return np.concatenate(parts, axis=1) @ TO_GLTF.T


class Gltf:
    """A .glb file without sparse or compressed data."""

    def __init__(self, path):
        raw = Path(path).read_bytes()
        (length,) = struct.unpack_from("<I", raw, 12)
        self.json, self.binary = json.loads(raw[20 : 20 + length]), raw[28 + length :]
        self.nodes, self.clips = self.json["nodes"], self.json.get("animations", [])
        self.parents = {
            child: index for index, n in enumerate(self.nodes) for child in n.get("children", [])
        }

    def node(self, name):
        return [node.get("name") for node in self.nodes].index(name)

    def clip(self, name):
        (clip,) = (clip for clip in self.clips if clip["name"] == name)
        return clip

    def properties(self, name):
        """The settings of a clip, from whichever node holds them."""
        (clips,) = filter(
            None, (node.get("extras", {}).get("keyferry", {}).get("clips") for node in self.nodes)
        )
        return clips[name]

    def accessor(self, index):
        accessor = self.json["accessors"][index]
        view = self.json["bufferViews"][accessor["bufferView"]]
        kind = np.dtype({5121: "u1", 5123: "u2", 5125: "u4", 5126: "f4"}[accessor["componentType"]])
        width = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}[accessor["type"]]
        offset = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        strides = (view.get("byteStride", kind.itemsize * width), kind.itemsize)
        return np.ndarray((accessor["count"], width), kind, self.binary, offset, strides).astype(
            float
        )

    def duration(self, clip):
        return max(self.accessor(sampler["input"])[-1, 0] for sampler in clip["samplers"])

    def sample(self, sampler, times, turns):
        keys, values = self.accessor(sampler["input"])[:, 0], self.accessor(sampler["output"])
        key = np.clip(np.searchsorted(keys, times, "right") - 1, 0, len(keys) - 1)
        following = np.minimum(key + 1, len(keys) - 1)
        span = (keys[following] - keys[key])[:, None]
        u = np.clip((times - keys[key])[:, None] / np.where(span > 0, span, np.inf), 0, 1)
        match sampler.get("interpolation", "LINEAR"):
            case "STEP":
                return values[key]
            case "CUBICSPLINE":
                a, leaving, arriving, b = (
                    values[i] for i in (3 * key + 1, 3 * key + 2, 3 * following, 3 * following + 1)
                )
                return (
                    a
                    + u * u * (3 - 2 * u) * (b - a)
                    + span * u * (1 - u) * ((1 - u) * leaving - u * arriving)
                )
        if not turns:
            return values[key] + u * (values[following] - values[key])
        start, end = Rotation.from_quat(values[key]), Rotation.from_quat(values[following])
        return (start * Rotation.from_rotvec((start.inv() * end).as_rotvec() * u)).as_quat()

    def local(self, clip, index, times):
        """Rows of translation, rotation and scale, one for each time."""
        parts = {
            path: np.tile(self.nodes[index].get(path, rest), (len(times), 1))
            for path, rest in REST.items()
        }
        for channel in clip["channels"]:
            path = channel["target"]["path"]
            if channel["target"].get("node") == index and path in REST:
                parts[path] = self.sample(
                    clip["samplers"][channel["sampler"]], np.asarray(times), path == "rotation"
                )
        return np.hstack(list(parts.values())).astype(float)

    def vertices(self, clip, times):
        """Positions [time, vertex, 3]."""
        local = [
            np.reshape(node["matrix"], (1, 4, 4)).mT
            if "matrix" in node
            else matrices(self.local(clip, index, times))
            for index, node in enumerate(self.nodes)
        ]

        def world(index):
            return (
                world(self.parents[index])
                if index in self.parents
                else np.tile(np.eye(4), (len(times), 1, 1))
            ) @ local[index]

        parts = []
        for index, placed in enumerate(self.nodes):
            for primitive in (
                self.json["meshes"][placed["mesh"]]["primitives"] if "mesh" in placed else []
            ):
                attributes = {
                    name: self.accessor(accessor)
                    for name, accessor in primitive["attributes"].items()
                }
                points = attributes["POSITION"]
                if "skin" in placed:
                    skin = self.json["skins"][placed["skin"]]
                    binds = self.accessor(skin["inverseBindMatrices"]).reshape(-1, 1, 4, 4).mT
                    palette = np.array([world(joint) for joint in skin["joints"]]) @ binds
                    moved = skinned(
                        points, palette, attributes["JOINTS_0"].astype(int), attributes["WEIGHTS_0"]
                    )
                else:
                    ones = np.ones((len(points), 1), int)
                    moved = skinned(points, world(index)[None], 0 * ones, ones)
                drawn = (
                    np.unique(self.accessor(primitive["indices"])).astype(int)
                    if "indices" in primitive
                    else slice(None)
                )
                parts.append(moved[:, drawn])
        return np.concatenate(parts, axis=1)


def distance(one, other):
    """The farthest that a vertex of either side lies from the other side, over all times."""
    pairs = [pair for a, b in zip(one, other, strict=True) for pair in ((a, b), (b, a))]
    return max(KDTree(a).query(b)[0].max() for a, b in pairs)


def assert_plays_like(source, written, report):
    """Each clip, as mdx-m3-viewer plays it, is no farther from the source than the report says."""
    source = Gltf(source)
    assert written.clips
    for wanted, clip, reported in zip(source.clips, written.clips, report["clips"], strict=True):
        expected = source.vertices(wanted, np.array(clip["times"]) / 1000)
        # The viewer computes in single precision.
        blur = 2e-6 * max(1, np.abs(expected).max())
        assert distance(expected, written.vertices(clip)) <= reported["max_error"] + blur, clip[
            "name"
        ]
        assert reported["max_error"] <= reported["tolerance"]
