"""Small moving things to put into a track, and the check that it plays them."""

import struct

import numpy as np
from glb import Glb, turn
from players import Gltf, Track, distance
from players.rvgl_files import POLYGON

from support import convert, diagnostics, rvgl

X, Y, Z = np.eye(3)
UNIT = 0.01


def export(model, track, *arguments, file="thing", **options):
    """Exports a `Glb`, which is saved beside the track, or a file."""
    source = model.save(track.parent / f"{file}.glb") if isinstance(model, Glb) else model
    return convert(source, track, "--to", "rvgl", *arguments, **options)


def played(model, track, *arguments, **options):
    """Exports one clip, and has the player of whole tracks confirm the error on two passes."""
    file = export(model, track, *arguments, **options)
    (clip,) = file["clips"]
    source, game = Gltf(track.parent / "thing.glb"), Track(track)
    assert distance(source, game) <= clip["max_error"] <= UNIT
    assert distance(source, game, loops=1) <= UNIT
    for slot in rvgl.slots(track).values():
        assert len(slot["KEYFRAME"]) <= 256 and len(slot["BONE"]) <= 16
    return file


def keyframes(track):
    return [len(slot["KEYFRAME"]) for slot in rvgl.slots(track).values()]


def lengths(track):
    return [sum(key["Time"] for key in slot["KEYFRAME"]) for slot in rvgl.slots(track).values()]


def messages(file, code):
    return [found["message"] for found in diagnostics(file, code)]


def warnings(file):
    return [found["code"] for found in file["diagnostics"] if found["severity"] == "warning"]


def settings(**fields):
    """Extras that hold RVGL settings."""
    return {"keyferry": {"version": 1, "rvgl": fields}}


def sway(model, node, seconds=2, period=2, degrees=25, axis=Y):
    times = np.arange(round(seconds * 30) + 1) / 30
    angles = degrees * np.sin(2 * np.pi * times / period)
    return model.track(node, "rotation", times, turn(axis, angles))


def spin(model, node, seconds=2, axis=Y):
    times = np.linspace(0, seconds, 4)
    return model.track(node, "rotation", times, turn(axis, [0, 120, 240, 360]))


def fan(at=(3, 1, 0), name="Fan", **fields):
    model = Glb()
    node = model.node(name, mesh=model.box(), translation=list(at), **fields)
    model.clip("Spin", spin(model, node))
    return model


def flags(count, parent=False, degrees=lambda index: 25, extras=lambda index: {}):
    """Poles with a swaying flag each, turned every way."""
    model = Glb()
    pole, cloth = model.box(size=(0.2, 4, 0.2)), model.box()
    holder = model.node("Holder", rotation=turn(X, -90)) if parent else None
    tracks = []
    for index in range(count):
        base = model.node(
            f"Pole{index}",
            holder,
            mesh=pole,
            translation=[12 * index, 0, 20 * (index % 3)],
            rotation=turn(Y, 21 * index),
            extras=settings(**extras(index)),
        )
        flag = model.node(f"Flag{index}", base, mesh=cloth, translation=[0, 2, 0])
        tracks.append(sway(model, flag, degrees=degrees(index)))
    model.clip("Wind", *tracks)
    return model


def write_records(path, records):
    path.write_bytes(struct.pack("<i", len(records)) + records.tobytes())


def give_world(track, low=(20, 0, -60), high=(60, 10, -20)):
    """Writes a world of one triangle that spans a box, given in glTF's axes and metres."""
    corners = np.array([low, high, (low[0], low[1], high[2])]) * (100, -100, -100)
    polygon = np.zeros(1, POLYGON)
    polygon["page"], polygon["vertices"][0, :3] = -1, (0, 1, 2)
    vertices = np.c_[corners, np.zeros((3, 3))].astype("<f4")
    mesh = bytes(40) + struct.pack("<HH", 1, 3) + polygon.tobytes() + vertices.tobytes()
    (track / f"{track.name}.w").write_bytes(struct.pack("<i", 1) + mesh + bytes(8))
