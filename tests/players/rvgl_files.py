"""RVGL's binary files, and where in a track they lie."""

import struct
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

QUAD, DOUBLE_SIDED, TRANSLUCENT, ADDITIVE = 0x1, 0x2, 0x4, 0x100
ANIMATED_TEXTURE, ENVIRONMENT_OFF, ENVIRONMENT_ON = 0x200, 0x400, 0x800
POLYGON = np.dtype(
    [
        ("flags", "<u2"),
        ("page", "<i2"),
        ("vertices", "<u2", 4),
        ("bgra", "u1", (4, 4)),
        ("uv", "<f4", (4, 2)),
    ]
)
OBJECT = np.dtype(
    [
        ("type", "<i4"),
        ("flags", "<i4", 4),
        ("position", "<f4", 3),
        ("up", "<f4", 3),
        ("look", "<f4", 3),
    ]
)
TRIGGER = np.dtype(
    [
        ("type", "<i4"),
        ("id", "<u2"),
        ("lap", "<i2"),
        ("centre", "<f4", 3),
        ("axes", "<f4", (3, 3)),
        ("half", "<f4", 3),
    ]
)


class Mesh(NamedTuple):
    """In the game's axes and units."""

    polygons: np.ndarray
    positions: np.ndarray
    normals: np.ndarray

    def used_positions(self):
        corners = self.polygons["vertices"]
        fourth = corners[self.polygons["flags"] & QUAD != 0, 3]
        return self.positions[np.union1d(corners[:, :3], fourth)]


def mesh_at(raw, offset=0):
    """The mesh that starts at an offset, and where it ends."""
    polygon_count, vertex_count = struct.unpack_from("<HH", raw, offset)
    polygons = np.frombuffer(raw, POLYGON, polygon_count, offset + 4)
    offset += 4 + polygons.nbytes
    vertices = np.frombuffer(raw, "<f4", 6 * vertex_count, offset).reshape(-1, 2, 3)
    return Mesh(polygons, vertices[:, 0], vertices[:, 1]), offset + vertices.nbytes


def world_meshes(raw):
    meshes, offset = [], 4
    for _ in range(struct.unpack_from("<i", raw)[0]):
        # A ball and a box of ten floats come before each mesh.
        mesh, offset = mesh_at(raw, offset + 40)
        meshes.append(mesh)
    return meshes


def records(path):
    """The records of a `.fob` or a `.tri`."""
    raw = path.read_bytes()
    found = np.frombuffer(raw, OBJECT if path.suffix.lower() == ".fob" else TRIGGER, offset=4)
    assert len(found) == struct.unpack_from("<i", raw)[0]
    return found


def page_letters(page):
    second, first = divmod(page, 26)
    return ascii_lowercase[first] + (ascii_lowercase[second - 1] if second else "")


def find(folder, *names):
    """The first of some paths that exists below a folder in any letter case, or `None`."""
    for name in names:
        path = folder
        for part in name.lower().split("/"):
            entries = path.iterdir() if path and path.is_dir() else []
            path = next((entry for entry in entries if entry.name.lower() == part), None)
        if path:
            return path
    return None
