"""Reading glTF files without Keyferry, to tell what a conversion changed."""

import base64
import json
import struct
from urllib.parse import unquote

import numpy as np

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
PLACEMENT = ("buffer", "bufferView", "byteOffset", "byteLength", "uri", "mimeType")


def without(members, *keys):
    return {key: value for key, value in members.items() if key not in keys}


class Document:
    def __init__(self, path):
        self.path, text, self.chunk = path, path.read_bytes(), b""
        if text[:4] == b"glTF":
            (size,) = struct.unpack_from("<I", text, 12)
            text, self.chunk = text[20 : 20 + size], text[28 + size :]
        self.json = json.loads(text)
        self.buffers = [
            self.load(buffer["uri"]) if "uri" in buffer else self.chunk
            for buffer in self["buffers"]
        ]

    def __getitem__(self, key):
        return self.json.get(key, [])

    def load(self, uri):
        if uri.startswith("data:"):
            return base64.b64decode(uri.split(",")[1])
        file = self.path.parent / unquote(uri)
        return file.read_bytes() if file.exists() else uri

    def packing(self, index):
        extensions = self["bufferViews"][int(index)].get("extensions", {})
        return next((extensions[name] for name in MESHOPT if name in extensions), None)

    def view(self, index):
        """Its bytes as stored, which may be compressed."""
        view = self.packing(index) or self["bufferViews"][int(index)]
        start = int(view.get("byteOffset", 0))
        return self.buffers[int(view["buffer"])][start : start + int(view["byteLength"])]

    def array(self, index):
        accessor = self["accessors"][int(index)]
        kind, view = np.dtype(COMPONENTS[accessor["componentType"]]), int(accessor["bufferView"])
        shape = int(accessor["count"]), WIDTHS[accessor["type"]]
        strides = (
            self["bufferViews"][view].get("byteStride", kind.itemsize * shape[1]),
            kind.itemsize,
        )
        return np.ndarray(shape, kind, self.view(view), int(accessor.get("byteOffset", 0)), strides)

    def accessor(self, index):
        """Its description and content, wherever they are stored."""
        accessor = self["accessors"][int(index)]
        resolved = without(accessor, "sparse", *PLACEMENT)
        if "bufferView" in accessor and self.packing(accessor["bufferView"]):
            resolved["data"] = self.view(accessor["bufferView"]), accessor.get("byteOffset", 0)
        elif "bufferView" in accessor:
            resolved["data"] = self.array(index).tobytes()
        if sparse := accessor.get("sparse"):
            resolved["sparse"] = [
                self.view(sparse[part]["bufferView"]) for part in ("indices", "values")
            ]
        return resolved

    def keys(self, clip=0):
        """The times and values of each channel, by node and path."""
        clip = self["animations"][clip]
        samplers = {
            (c["target"].get("node"), c["target"]["path"]): c["sampler"] for c in clip["channels"]
        }
        arrays = [(self.array(s["input"])[:, 0], self.array(s["output"])) for s in clip["samplers"]]
        return {target: arrays[sampler] for target, sampler in samplers.items()}

    def content(self):
        """The JSON with the data in place of each reference to it, so that equal means nothing was
        lost.
        """
        content = without(json.loads(json.dumps(self.json)), "accessors", "bufferViews", "buffers")

        def resolve(owner, *keys):
            owner.update({key: self.accessor(owner[key]) for key in keys if key in owner})

        for primitive in (
            primitive for mesh in content.get("meshes", []) for primitive in mesh["primitives"]
        ):
            resolve(primitive, "indices")
            for attributes in (primitive["attributes"], *primitive.get("targets", [])):
                resolve(attributes, *attributes)
            if draco := primitive.get("extensions", {}).get("KHR_draco_mesh_compression"):
                draco["bufferView"] = self.view(draco["bufferView"])
        for skin in content.get("skins", []):
            resolve(skin, "inverseBindMatrices")
        for clip in content.get("animations", []):
            samplers = clip.pop("samplers")
            for sampler in samplers:
                resolve(sampler, "input", "output")
            for channel in clip["channels"]:
                channel["sampler"] = samplers[int(channel["sampler"])]
        content["images"] = [
            (
                without(image, *PLACEMENT),
                self.load(image["uri"]) if "uri" in image else self.view(image["bufferView"]),
            )
            for image in self["images"]
        ]
        return content
