"""The JSON and the data of a .gltf or .glb file."""

import io
import json
import struct
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote
from urllib.request import urlopen

import numpy as np
from PIL import Image

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class GltfFile:
    """Reads sparse, quantised and interleaved data, but neither Draco nor meshopt."""

    def __init__(self, path):
        self.path = Path(path)
        raw = self.path.read_bytes()
        chunks = glb_chunks(raw) if raw.startswith(b"glTF") else {b"JSON": raw}
        self.json = json.loads(chunks[b"JSON"], parse_float=whole_or_float)
        self._binary = chunks.get(b"BIN\0")
        self._accessors = {}
        packed = [name for name in self.json.get("extensionsRequired", []) if "compress" in name]
        assert not packed, f"{self.path.name} needs {packed}, which this player does not decode"

    @cached_property
    def buffers(self):
        return [
            self._fetch(buffer["uri"]) if "uri" in buffer else self._binary
            for buffer in self.json.get("buffers", [])
        ]

    def accessor(self, index):
        """An array [element, component]: of floats if it is normalised or float, else of ints."""
        if index not in self._accessors:
            self._accessors[index] = self._decode(self.json["accessors"][index])
        return self._accessors[index]

    def picture(self, texture):
        """A texture's pixels as bytes [row, column, RGBA]."""
        image = self.json["images"][self.json["textures"][texture]["source"]]
        raw = self._fetch(image["uri"]) if "uri" in image else self._view(image["bufferView"])
        return np.asarray(Image.open(io.BytesIO(raw)).convert("RGBA"))

    def _decode(self, accessor):
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        width = WIDTHS[accessor["type"]]
        values = np.zeros((accessor["count"], width), float if kind.kind == "f" else int)
        if "bufferView" in accessor:
            values[:] = self._elements(accessor, kind, len(values), width)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._elements(sparse["indices"], index_kind, sparse["count"], 1)[:, 0]
            values[rows] = self._elements(sparse["values"], kind, sparse["count"], width)
        if accessor.get("normalized"):
            return np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def _elements(self, place, kind, count, width):
        view = place["bufferView"]
        stride = self.json["bufferViews"][view].get("byteStride", width * kind.itemsize)
        offset = place.get("byteOffset", 0)
        return np.ndarray((count, width), kind, self._view(view), offset, (stride, kind.itemsize))

    def _view(self, index):
        view = self.json["bufferViews"][index]
        start = view.get("byteOffset", 0)
        return memoryview(self.buffers[view["buffer"]])[start : start + view["byteLength"]]

    def _fetch(self, uri):
        if uri.startswith("data:"):
            return urlopen(uri).read()
        return (self.path.parent / unquote(uri)).read_bytes()


def glb_chunks(raw):
    chunks, offset = {}, 12
    while offset < struct.unpack_from("<I", raw, 8)[0]:
        length, kind = struct.unpack_from("<I4s", raw, offset)
        chunks[kind] = raw[offset + 8 : offset + 8 + length]
        offset += 8 + length
    return chunks


def whole_or_float(text):
    """glTF allows an index to be written as `2.0`."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**32 else number
