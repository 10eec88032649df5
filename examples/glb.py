"""A small glTF writer that shares no code with Keyferry, for the examples, the tests and the
benchmarks.
"""

import json
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Json = dict[str, Any]

COMPONENTS = {"uint8": 5121, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
BOX_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def turn(axis: ArrayLike, degrees: ArrayLike) -> NDArray[np.float64]:
    """The quaternion of a right-handed turn, or one for each of several angles."""
    half = np.radians(np.asarray(degrees, float))[..., None] / 2
    unit = np.asarray(axis, float) / np.linalg.norm(np.asarray(axis, float))
    return np.concatenate([unit * np.sin(half), np.cos(half)], axis=-1)


class Glb:
    """A document under construction. Methods return the index of what they add."""

    def __init__(self) -> None:
        self.json: Json = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": []}]}
        self.binary = bytearray()

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def view(self, data: bytes) -> int:
        index = self.add(
            "bufferViews", {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)}
        )
        self.binary += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values: ArrayLike, dtype: str = "float32", bounds: bool = False) -> int:
        rows = np.asarray(values, dtype)
        rows = rows.reshape(len(rows), -1)
        accessor = {
            "bufferView": self.view(rows.tobytes()),
            "componentType": COMPONENTS[dtype],
            "count": len(rows),
        }
        limits = {"min": rows.min(0).tolist(), "max": rows.max(0).tolist()} if bounds else {}
        return self.add("accessors", {**accessor, "type": TYPES[rows.shape[1]], **limits})

    def material(
        self, color: Sequence[float] = (1, 1, 1, 1), png: bytes | None = None, **fields: Any
    ) -> int:
        surface: Json = {"baseColorFactor": list(color), "metallicFactor": 0}
        if png:
            image = self.add("images", {"bufferView": self.view(png), "mimeType": "image/png"})
            surface["baseColorTexture"] = {"index": self.add("textures", {"source": image})}
        return self.add("materials", {"pbrMetallicRoughness": surface, **fields})

    def primitive(
        self,
        points: ArrayLike,
        triangles: ArrayLike,
        material: int | None = None,
        **more: ArrayLike,
    ) -> Json:
        """A primitive for `mesh`; keywords are further attributes, such as `TEXCOORD_0`."""
        attributes = {"POSITION": self.accessor(points, bounds=True)}
        for name, values in more.items():
            attributes[name] = self.accessor(
                values, "uint16" if name.startswith("JOINTS") else "float32"
            )
        primitive = {
            "attributes": attributes,
            "indices": self.accessor(np.ravel(triangles), "uint32"),
        }
        return primitive if material is None else {**primitive, "material": material}

    def mesh(self, *primitives: Json, **fields: Any) -> int:
        return self.add("meshes", {"primitives": list(primitives), **fields})

    def box(
        self,
        size: ArrayLike = (1, 0.6, 0.3),
        at: ArrayLike = (0.2, 0.1, 0),
        material: int | None = None,
    ) -> int:
        """A mesh of one box; by default a lopsided one, so that no turn maps it onto itself."""
        corners = np.array(
            [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
        )
        triangles = [triangle for a, b, c, d in BOX_FACES for triangle in ((a, b, c), (a, c, d))]
        return self.mesh(
            self.primitive(corners * np.asarray(size) + np.asarray(at), triangles, material)
        )

    def node(self, name: str, parent: int | None = None, **fields: Any) -> int:
        plain = {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in fields.items()
        }
        index = self.add("nodes", {"name": name, **plain})
        siblings = (
            self.json["scenes"][0]["nodes"]
            if parent is None
            else self.json["nodes"][parent].setdefault("children", [])
        )
        siblings.append(index)
        return index

    def track(
        self, node: int, path: str, times: ArrayLike, values: ArrayLike, mode: str = "LINEAR"
    ) -> Json:
        """A track for `clip`. `path` is glTF's, or `visible`."""
        target: Json = {"node": node, "path": path}
        if path == "visible":
            self.json["nodes"][node].setdefault("extensions", {}).setdefault(
                "KHR_node_visibility", {"visible": True}
            )
            self.json["extensionsUsed"] = ["KHR_animation_pointer", "KHR_node_visibility"]
            pointer = {"pointer": f"/nodes/{node}/extensions/KHR_node_visibility/visible"}
            target, mode = (
                {"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}},
                "STEP",
            )
        output = self.accessor(values, "uint8" if path == "visible" else "float32")
        sampler = {
            "input": self.accessor(times, bounds=True),
            "output": output,
            "interpolation": mode,
        }
        return {"target": target, "sampler": sampler}

    def clip(self, name: str, *tracks: Json) -> int:
        channels = [
            {"sampler": index, "target": track["target"]} for index, track in enumerate(tracks)
        ]
        samplers = [track["sampler"] for track in tracks]
        return self.add("animations", {"name": name, "channels": channels, "samplers": samplers})

    def save(self, path: Path) -> Path:
        buffers = {"buffers": [{"byteLength": len(self.binary)}]} if self.binary else {}
        text = json.dumps(self.json | buffers, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        if self.binary:
            chunks += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return path
