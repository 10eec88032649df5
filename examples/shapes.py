"""Simple solids with normals and texture coordinates, and pictures to put on them."""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from glb import Glb, Json
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
X, Y, Z = np.eye(3)


@dataclass(frozen=True)
class Shape:
    points: Floats
    normals: Floats
    uvs: Floats
    triangles: NDArray[np.int64]

    def __add__(self, other: "Shape") -> "Shape":
        return Shape(
            np.vstack([self.points, other.points]),
            np.vstack([self.normals, other.normals]),
            np.vstack([self.uvs, other.uvs]),
            np.vstack([self.triangles, other.triangles + len(self.points)]),
        )

    def at(self, x: float, y: float, z: float) -> "Shape":
        return replace(self, points=self.points + np.array([x, y, z]))

    def turned(self, axis: Floats, degrees: float) -> "Shape":
        cross, angle = np.cross(axis, np.eye(3)), np.radians(degrees)
        rotation = np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
        return replace(self, points=self.points @ rotation, normals=self.normals @ rotation)

    def around(self, axis: Floats, count: int) -> "Shape":
        """Copies spread evenly around an axis."""
        return sum((self.turned(axis, 360 * copy / count) for copy in range(1, count)), self)

    def primitive(self, glb: Glb, material: int, **more: ArrayLike) -> Json:
        attributes = {"NORMAL": tidy(self.normals), "TEXCOORD_0": tidy(self.uvs), **more}
        return glb.primitive(tidy(self.points), self.triangles, material, **attributes)


def tidy(values: ArrayLike) -> Floats:
    """Rounds away the last digits and the sign of zero, in which maths libraries differ."""
    return np.asarray(np.round(np.asarray(values, float), 7) + 0.0)


def box(width: float, height: float, depth: float) -> Shape:
    corners = np.array([(-1.0, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)])
    uvs = np.array([(0.0, 1), (1, 1), (1, 0), (0, 0)])
    face = Shape(corners, np.tile(Z, (4, 1)), uvs, np.array([(0, 1, 2), (0, 2, 3)]))
    cube = face.around(Y, 4) + face.turned(X, 90) + face.turned(X, -90)
    return replace(cube, points=cube.points * np.array([width, height, depth]) / 2)


def smooth(profile: Sequence[tuple[float, float]], sides: int = 12) -> Shape:
    """A surface of revolution about Y. The profile's (radius, height) pairs go upward along the
    outside.
    """
    radius, height = np.array(profile, float).T
    angle = np.linspace(0, 2 * np.pi, sides + 1)
    outward = np.stack([np.sin(angle), 0 * angle, np.cos(angle)], axis=1)

    def rings(out: Floats, up: Floats) -> Floats:
        return np.vstack([outward * a + Y * b for a, b in zip(out, up, strict=True)])

    normals = rings(np.gradient(height), -np.gradient(radius))
    uvs = [(u, v) for v in np.linspace(1, 0, len(profile)) for u in np.linspace(0, 1, sides + 1)]
    triangles = []
    for ring in range(len(profile) - 1):
        for low in range(ring * (sides + 1), ring * (sides + 1) + sides):
            high = low + sides + 1
            triangles += [(low, low + 1, high + 1)] if radius[ring] else []
            triangles += [(low, high + 1, high)] if radius[ring + 1] else []
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return Shape(rings(radius, height), normals, np.array(uvs), np.array(triangles))


def lathe(profile: Sequence[tuple[float, float]], sides: int = 12) -> Shape:
    """As `smooth`, with a sharp edge at every point of the profile."""
    bands = [smooth(profile[index : index + 2], sides) for index in range(len(profile) - 1)]
    return sum(bands[1:], bands[0])


def cylinder(radius: float, length: float, sides: int = 12) -> Shape:
    return lathe(
        [(0, -length / 2), (radius, -length / 2), (radius, length / 2), (0, length / 2)], sides
    )


def ball(radius: float, sides: int = 10) -> Shape:
    angles = np.linspace(0, np.pi, sides // 2 + 2)
    return smooth(
        [(round(radius * np.sin(angle), 9), -radius * np.cos(angle)) for angle in angles], sides
    )


def paint(glb: Glb, name: str, srgb: int) -> int:
    """A matt material of one colour, given as 0xRRGGBB."""
    linear = [round((channel / 255) ** 2.2, 4) for channel in srgb.to_bytes(3, "big")]
    return glb.material([*linear, 1], name=name)


def picture(glb: Glb, name: str, palette: Sequence[int], indices: NDArray[np.int64]) -> int:
    """A matt material whose texture shows a grid of indices into 0xRRGGBB colours."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = b"".join(
        b"\0" + b"".join(palette[index].to_bytes(3, "big") for index in row) for row in indices
    )
    header = struct.pack(">IIBBBBB", indices.shape[1], indices.shape[0], 8, 2, 0, 0, 0)
    # Level 0 stores the rows as they are: compressors differ between builds of Python.
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")
    material = glb.material(png=b"\x89PNG\r\n\x1a\n" + chunks, name=name)
    glb.json["images"][-1]["name"] = name
    return material
