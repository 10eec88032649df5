"""Plays glTF 2.0: node motion, skins, morph targets, visibility and animation pointers."""

import re

import numpy as np
from scipy.spatial.transform import Rotation

from players import curves
from players.gltf_file import GltfFile

AT_REST = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
NODE_POINTER = re.compile(
    r"/nodes/(\d+)/(?:extensions/KHR_node_visibility/)?(translation|rotation|scale|weights|visible)"
)


class Gltf(GltfFile):
    """Wherever a method takes `clip`, that is one of `clips`, `None` for the rest pose, or a
    list of clips that play at once. In a list, each repeats with its own length.
    """

    def __init__(self, path):
        super().__init__(path)
        self.nodes = self.json.get("nodes", [])
        self.clips = self.json.get("animations", [])
        self.parents = {
            child: index
            for index, node in enumerate(self.nodes)
            for child in node.get("children", [])
        }

    def clip(self, key):
        """The clip of an index, or the only one of a name."""
        if not isinstance(key, str):
            return self.clips[key]
        (found,) = (clip for clip in self.clips if clip.get("name") == key)
        return found

    def node(self, name):
        """The index of the first node of a name."""
        return [node.get("name") for node in self.nodes].index(name)

    def duration(self, clip):
        if isinstance(clip, list):
            return max(map(self.duration, clip))
        return max(float(self.accessor(sampler["input"])[-1, 0]) for sampler in clip["samplers"])

    def channels(self, clip, times):
        """Values [time, component] by (node, property), or by its pointer for anything else."""
        times = np.asarray(times, float)
        if isinstance(clip, list):
            merged = {}
            for one in clip:
                merged |= self.channels(one, times % (self.duration(one) or np.inf))
            return merged
        found = {}
        for channel in clip["channels"] if clip else []:
            if target := target_of(channel):
                sampler = clip["samplers"][channel["sampler"]]
                found[target] = curves.sample(
                    self.accessor(sampler["input"])[:, 0],
                    self.accessor(sampler["output"]).astype(float),
                    sampler.get("interpolation", "LINEAR"),
                    times,
                    is_rotation=target[1] == "rotation",
                )
        return found

    def pose(self, clip, times):
        """World matrices [node, time, 4, 4], and whether each node is visible [node, time]."""
        return self._pose(self.channels(clip, times), len(times))

    def nodes_of(self, clip):
        """The scene's nodes that a clip shows: of the trees that it animates, or that none does.

        A skin makes one tree of its mesh and its joints.
        """
        trees = self._trees()

        def animated(clips):
            targets = (target_of(channel) for one in clips for channel in one["channels"])
            return {trees[target[0]] for target in targets if isinstance(target, tuple)}

        own = self.clips if clip is None else clip if isinstance(clip, list) else [clip]
        left_out = animated(self.clips) - animated(own)
        scenes = self.json.get("scenes")
        roots = scenes[self.json.get("scene", 0)].get("nodes", []) if scenes else None
        return [
            index
            for index in range(len(self.nodes))
            if trees[index] not in left_out and (roots is None or self._line(index)[0] in roots)
        ]

    def vertices(self, clip, times, nodes=None):
        """World positions [vertex, time, 3] of the meshes on `nodes`, by default `nodes_of(clip)`.

        Vertices that no face uses are left out. One that is scaled to nothing counts as hidden.
        """
        channels = self.channels(clip, times)
        world, visible = self._pose(channels, len(times))
        clouds = [np.empty((0, len(times), 3))]
        for index in self.nodes_of(clip) if nodes is None else nodes:
            node = self.nodes[index]
            if "mesh" not in node:
                continue
            mesh = self.json["meshes"][node["mesh"]]
            still_weights = [node.get("weights", mesh.get("weights", []))]
            weights = channels.get((index, "weights"), np.array(still_weights, float))
            for primitive in mesh["primitives"]:
                if "POSITION" not in primitive["attributes"]:
                    continue
                if "skin" in node and "JOINTS_0" in primitive["attributes"]:
                    matrices = self._blended(node["skin"], primitive, world)
                else:
                    matrices = world[index][None, :, :3]
                points = self._morphed(primitive, weights)
                cloud = (matrices[..., :3] @ points[..., None])[..., 0] + matrices[..., 3]
                has_size = matrices[..., :3].any(axis=(2, 3))
                cloud = np.where((visible[index] & has_size)[..., None], cloud, np.nan)
                clouds.append(cloud[self._used(primitive)])
        return np.concatenate(clouds)

    def _pose(self, channels, count):
        world = np.empty((len(self.nodes), count, 4, 4))
        visible = np.empty((len(self.nodes), count), bool)
        for index in sorted(range(len(self.nodes)), key=lambda index: len(self._line(index))):
            world[index] = self._local(index, channels, count)
            switch = self.nodes[index].get("extensions", {}).get("KHR_node_visibility", {})
            shown = channels.get((index, "visible"), np.array([[switch.get("visible", True)]]))
            visible[index] = shown[:, 0] != 0
            if index in self.parents:
                world[index] = world[self.parents[index]] @ world[index]
                visible[index] &= visible[self.parents[index]]
        return world, visible

    def _local(self, index, channels, count):
        node = self.nodes[index]
        if "matrix" in node and not any((index, name) in channels for name in AT_REST):
            return np.reshape(node["matrix"], (4, 4)).T
        translation, rotation, scale = (
            channels.get((index, name), np.array([node.get(name, rest)], float))
            for name, rest in AT_REST.items()
        )
        local = np.tile(np.eye(4), (count, 1, 1))
        local[:, :3, :3] = Rotation.from_quat(rotation).as_matrix() * scale[:, None, :]
        local[:, :3, 3] = translation
        return local

    def _morphed(self, primitive, weights):
        """Positions [vertex, time or 1, 3] in the mesh's own space."""
        points = self.accessor(primitive["attributes"]["POSITION"])[:, None].astype(float)
        for target, weight in zip(primitive.get("targets", []), weights.T, strict=False):
            if "POSITION" in target:
                points = points + self.accessor(target["POSITION"])[:, None] * weight[:, None]
        return points

    def _blended(self, skin_index, primitive, world):
        """Each vertex's own matrices [vertex, time, 3, 4]."""
        skin, attributes = self.json["skins"][skin_index], primitive["attributes"]
        palette = world[skin["joints"]]
        if "inverseBindMatrices" in skin:
            inverse = self.accessor(skin["inverseBindMatrices"])[: len(palette)]
            palette = palette @ inverse.reshape(-1, 1, 4, 4).swapaxes(2, 3)
        count = len(self.accessor(attributes["POSITION"]))
        shares = np.zeros((count, len(palette)))
        for name in attributes:
            if name.startswith("JOINTS_"):
                joints = self.accessor(attributes[name])
                weights = self.accessor(attributes[name.replace("JOINTS", "WEIGHTS")])
                np.add.at(shares, (np.arange(count)[:, None], joints * (weights != 0)), weights)
        totals = shares.sum(axis=1, keepdims=True)
        return np.tensordot(shares / np.where(totals > 0, totals, 1), palette[:, :, :3], 1)

    def _used(self, primitive):
        if "indices" in primitive:
            return np.unique(self.accessor(primitive["indices"]))
        return slice(None)

    def _line(self, index):
        """A node's ancestors from the root down, and then itself."""
        line = [index]
        while line[-1] in self.parents:
            line.append(self.parents[line[-1]])
        return line[::-1]

    def _trees(self):
        """For each node, a number that it shares with the rest of its tree."""
        trees = np.array([self._line(index)[0] for index in range(len(self.nodes))], int)
        for index, node in enumerate(self.nodes):
            if "skin" in node:
                joined = trees[self.json["skins"][node["skin"]]["joints"]]
                trees[np.isin(trees, joined)] = trees[index]
        return trees


def target_of(channel):
    """(node, property), or a pointer to something other than a node, or `None`."""
    target = channel["target"]
    if target["path"] != "pointer":
        return (target["node"], target["path"]) if "node" in target else None
    pointer = target["extensions"]["KHR_animation_pointer"]["pointer"]
    match = NODE_POINTER.fullmatch(pointer)
    return (int(match[1]), match[2]) if match else pointer
