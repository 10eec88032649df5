"""Reads what an RVGL export wrote, with code that shares nothing with Keyferry's."""

import re
import struct

import numpy as np
from players import Gltf, Track, gap, moments, rvgl_files
from players.compare import LENGTH_SLACK
from players.rvgl import TO_GLTF

MAIN = "custom_animations.txt"
records = rvgl_files.records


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
    """Polygons, positions and normals of a file that holds nothing else."""
    raw = path.read_bytes()
    found, end = rvgl_files.mesh_at(raw)
    assert end == len(raw)
    return found


def give_stand_ins(track):
    """Writes a small lopsided mesh for every model that a track's text names."""
    points = np.array([[40, 0, 0], [0, -30, 5], [0, 0, 50], [-10, 8, -12]], "<f4")
    polygons = np.zeros(4, rvgl_files.POLYGON)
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


def distance(source, track, slots=(0,), clip=0, scale=0.01):
    """How far the independent players find some slots from a clip, in metres.

    A slot that no record places stands at the origin. The figure is infinite unless each slot's
    length goes evenly into the clip's, or is that of the clip played there and back.
    """
    gltf, game = Gltf(source), Track(track, scale=scale)
    length = gltf.duration(gltf.clip(clip))
    times = moments(length, 97)
    played = [game.vertices(times, slots)]
    for slot in slots:
        period = game.animations.duration(slot)
        repeats = max(1, round(length / period)) if period else 1
        if min(abs(repeats * period - length), abs(period / 2 - length)) > LENGTH_SLACK:
            return np.inf
        if slot not in game.records["flags"][:, 0]:
            played.append(game.animations.points(slot, times) * TO_GLTF * scale)
    return gap(gltf.vertices(gltf.clip(clip), times), np.concatenate(played))
