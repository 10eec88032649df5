"""A small file of every format, with its side files: what the mutation test damages and the fuzzers
start from.
"""

import io
from pathlib import Path

import numpy as np
from glb import Glb, turn
from m3.units import unit
from PIL import Image
from support import EXAMPLES, run

# By name: the main file, the source, and the flags that make one from the other.
SAMPLES = {
    "glb": ("a.glb", "skinned", []),
    "gltf": ("a.gltf", "skinned", ["--set=timeline=join"]),
    "rvgl": ("custom_animations.txt", "rigid", []),
    "groove": ("a.txt", "spinning", []),
    "m3": ("a.m3", "unit", []),
    "m3a": ("a.m3a", "unit", []),
    "tpf": ("res/models/model/a.mdl", "rigid", []),
}


# Examples that use more of their format's syntax than an export does: the format, and the main
# file's pattern.
FIXTURES = {"fairground": ("groove", "*.txt"), "railcar": ("tpf", "**/*.mdl")}


def textured_box(glb, **attributes):
    png = io.BytesIO()
    Image.new("RGB", (4, 4), "teal").save(png, "PNG")
    corners = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0.5]]
    triangles = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    uvs = [[0, 0], [1, 0], [0, 1], [1, 1]]
    return glb.mesh(
        glb.primitive(
            corners, triangles, glb.material(png=png.getvalue()), TEXCOORD_0=uvs, **attributes
        )
    )


def spinning(glb, *more_tracks):
    hub = glb.node("Hub", mesh=textured_box(glb))
    arm = glb.node("Arm", hub, mesh=glb.box(), translation=[2, 0, 0])
    spin = glb.track(hub, "rotation", np.arange(5) / 4, turn([0, 1, 0], 90 * np.arange(5)))
    glb.clip("Spin", spin, *(track(arm) for track in more_tracks))


def rigid(glb):
    spinning(
        glb,
        lambda arm: glb.track(arm, "translation", [0, 0.5, 1], [[2, 0, 0], [2, 1, 0], [2, 0, 0]]),
    )


def skinned(glb):
    root = glb.node("Root")
    tip = glb.node("Tip", root, translation=[0, 1, 0])
    weights = {"JOINTS_0": [[0, 1, 0, 0]] * 4, "WEIGHTS_0": [[0.75, 0.25, 0, 0]] * 4}
    glb.node(
        "Body", mesh=textured_box(glb, **weights), skin=glb.add("skins", {"joints": [root, tip]})
    )
    glb.clip("Stand", glb.track(tip, "rotation", [0, 0.5, 1], turn([1, 0, 0], [0, 40, 0])))
    glb.clip("Walk", glb.track(root, "translation", [0, 1], [[0, 0, 0], [0, 0, 1]]))


def make(name, folder: Path):
    """Writes a sample into `folder`. Returns its files by relative path, the main one first."""
    main, source, flags = SAMPLES[name]
    glb = Glb()
    {"spinning": spinning, "rigid": rigid, "skinned": skinned, "unit": unit}[source](glb)
    run("convert", glb.save(folder / "source.glb"), "-o", folder / name / main, *flags)
    return bundle(folder / name, folder / name / main)


def fixture(name):
    return bundle(EXAMPLES / name, min((EXAMPLES / name).glob(FIXTURES[name][1])))


def bundle(root, main):
    paths = [main, *sorted(path for path in root.rglob("*") if path.is_file())]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
