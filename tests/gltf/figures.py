"""Scenes as exporters bake them, and other tools' readings of what Keyferry makes of them."""

import subprocess
from pathlib import Path

import numpy as np
from glb import Glb, turn
from players.gltf import Gltf
from support import TOOLS, node

TIMES = np.arange(61) / 30
SWAY = np.sin(np.pi * TIMES)
PACKS = ["none", "quantize", "meshopt"]
JOINTS = 6
BONE = 0.25


def figure():
    """A skinned limb with every channel baked into "Idle", "Walk" and "Aim", and on its end a lamp
    with a clip of its own, "Lamp". Only "Aim" bends the fourth joint.
    """
    glb, joints = Glb(), []
    rest = turn([1, 0, 0], 5)
    for index in range(JOINTS):
        parent = joints[-1] if joints else None
        joints.append(glb.node(f"Joint{index}", parent, translation=[0, BONE, 0], rotation=rest))
    lamp = glb.node("Lamp", joints[-1], mesh=glb.box([0.1, 0.3, 0.05]), translation=[0, BONE, 0])

    heights, angles = np.meshgrid(
        np.linspace(1, JOINTS, 31), np.arange(8) * np.pi / 4, indexing="ij"
    )
    heights, angles = heights.ravel(), angles.ravel()
    points = np.c_[0.08 * np.cos(angles), BONE * heights, 0.08 * np.sin(angles)]
    triangles = [(i, i + 1, i + 8) for i in range(len(points) - 8)]
    lower = np.minimum(heights.astype(int) - 1, JOINTS - 2)
    share, nothing = heights - 1 - lower, 0 * heights
    weights = np.c_[1 - share, share, nothing, nothing]
    slots = np.c_[lower, lower + 1, nothing, nothing] * (weights > 0)
    binds = np.tile(np.eye(4), (JOINTS, 1, 1))
    binds[:, 3, 1] = -BONE * np.arange(1, JOINTS + 1)
    skin = glb.add("skins", {"joints": joints, "inverseBindMatrices": glb.accessor(binds)})
    mesh = glb.mesh(glb.primitive(points, triangles, JOINTS_0=slots, WEIGHTS_0=weights))
    glb.node("Body", mesh=mesh, skin=skin)

    for name, degrees in {"Idle": 4, "Walk": 25, "Aim": 15}.items():
        tracks = []
        for index, joint in enumerate(joints):
            swing = turn([1, index - 2, 2], degrees * np.sin(np.pi * TIMES + index))
            is_still = index == 3 and name != "Aim"
            bob = np.outer(SWAY * (index == 0), [0.004 * degrees, 0.002 * degrees, 0])
            values = {
                "translation": bob + np.array([0, BONE, 0]),
                "rotation": np.tile(rest, (len(TIMES), 1)) if is_still else swing,
                "scale": np.ones((len(TIMES), 3)),
            }
            tracks += [glb.track(joint, path, TIMES, rows) for path, rows in values.items()]
        glb.clip(name, *tracks)
    reach = np.outer(1 - np.cos(np.pi * TIMES), [0.5, 0.2, 0])
    glb.clip(
        "Lamp",
        glb.track(lamp, "translation", TIMES, reach),
        glb.track(lamp, "rotation", TIMES, turn([0, 1, 1], 70 * SWAY)),
    )
    return glb


def transform(command, source, output):
    """Runs a command of gltf-transform."""
    subprocess.run(
        [TOOLS / "node/node_modules/.bin/gltf-transform", command, source, output], check=True
    )
    return output


def unpacked(*paths):
    """Copies of GLB files that meshoptimizer's own decoder has decompressed."""
    copies = [path.with_suffix(".plain.glb") for path in paths]
    pairs = (path for pair in zip(paths, copies, strict=True) for path in pair)
    node(Path(__file__).with_name("unpack.js"), *pairs)
    return copies


def strayed(source, output, clips, times=None):
    """The farthest that a vertex strays while the clips of these indices play at once."""
    times = np.linspace(0, 8, 1201) if times is None else times
    wanted, played = (
        gltf.vertices([gltf.clips[index] for index in clips], times)
        for gltf in (Gltf(source), Gltf(output))
    )
    assert np.array_equal(np.isnan(wanted), np.isnan(played))
    return np.nan_to_num(np.linalg.norm(wanted - played, axis=-1)).max(initial=0)
