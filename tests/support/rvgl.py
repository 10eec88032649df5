"""Reads what an RVGL export wrote, with code that shares nothing with Keyferry's."""

import re
import struct

import numpy as np

from support import oracle

MAIN = "custom_animations.txt"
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


class Block(dict):
    """A block's fields by keyword; its inner blocks are lists under theirs."""

    def __missing__(self, keyword):
        if keyword.isupper():
            return []
        raise KeyError(keyword)


def read(track):
    """A file in the shape that Keyferry writes, one field a line. Anything else fails the test."""
    stack = [Block(models={}, sounds={})]
    for line in (track / MAIN).read_text("ascii").splitlines():
        words = re.findall(r'"[^"]*"|\S+', line.split(";")[0])
        values = [parse(word) for word in words[1:]]
        if words == ["}"]:
            stack = stack[:-1] or stack
        elif words[1:] == ["{"]:
            stack[-1].setdefault(words[0], []).append(Block())
            stack.append(stack[-1][words[0]][-1])
        elif words[:1] in (["MODEL"], ["SFX"]):
            stack[0]["models" if words[0] == "MODEL" else "sounds"][values[0]] = values[1]
        elif values:
            stack[-1][words[0]] = values[0] if len(values) == 1 else values
    assert len(stack) == 1
    return stack[0]


def parse(word):
    if re.fullmatch(r"-?\d+(\.\d+)?", word):
        return float(word)
    assert word in ("true", "false", "{") or re.fullmatch(r'"[^"]*"', word), word
    return {"true": True, "false": False}.get(word, word.strip('"'))


def slots(track):
    return {animation["Slot"]: animation for animation in read(track)["ANIMATION"]}


def mesh(path):
    """Polygons, positions and normals."""
    raw = path.read_bytes()
    polygons, count = struct.unpack_from("<HH", raw)
    assert len(raw) == 4 + 60 * polygons + 24 * count
    vertices = np.frombuffer(raw, "<f4", offset=4 + 60 * polygons).reshape(count, 2, 3)
    return np.frombuffer(raw, POLYGON, polygons, 4), vertices[:, 0], vertices[:, 1]


def records(path):
    raw = path.read_bytes()
    found = np.frombuffer(raw, OBJECT if path.suffix.lower() == ".fob" else TRIGGER, offset=4)
    assert len(found) == struct.unpack_from("<i", raw)[0]
    return found


def give_stand_ins(track):
    """Writes a small lopsided mesh for every model that a track's text names."""
    points = np.array([[40, 0, 0], [0, -30, 5], [0, 0, 50], [-10, 8, -12]], "<f4")
    polygons = np.zeros(4, POLYGON)
    polygons["page"], polygons["bgra"] = -1, 255
    polygons["vertices"][:, :3] = [[0, 1, 2], [0, 3, 1], [1, 3, 2], [0, 2, 3]]
    vertices = np.c_[points, points / np.linalg.norm(points, axis=1, keepdims=True)]
    (track / "custom").mkdir(exist_ok=True)
    for name in re.findall(
        r'(?im)^\s*MODEL\s+\d+\s+"([^"]+)"', (track / MAIN).read_text("latin-1")
    ):
        (track / "custom" / f"{name}.m").write_bytes(
            struct.pack("<HH", 4, 4) + polygons.tobytes() + vertices.tobytes()
        )


def distance(source, track, slots=(0,), clip=0):
    """How far the independent players find some slots from a clip, in metres."""
    return oracle("compare").compare(
        f"{source}#{clip}", f"{track / MAIN}#{','.join(str(int(slot)) for slot in slots)}"
    )[0]
