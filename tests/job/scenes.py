"""Small scenes for the tests of the job layer, and ways to run it."""

import io
import json
import resource
import subprocess

import numpy as np
from glb import Glb, turn
from PIL import Image, ImageColor
from support import CLI, run

GIGABYTE = 1 << 30


def slider(path, to=1.0, clip="Slide", node="Box"):
    """A box that slides `to` metres along X in a second."""
    glb = Glb()
    box = glb.node(node, mesh=glb.box())
    glb.clip(clip, glb.track(box, "translation", [0, 1], [[0, 0, 0], [to, 0, 0]]))
    return glb.save(path)


def wobbler(path, keys=200, seed=0, clip="Wobble", node="Box"):
    """A box that rocks once a second, baked densely enough to give the key reduction some work."""
    glb, times = Glb(), np.arange(keys) / 60
    box = glb.node(node, mesh=glb.box())
    glb.clip(
        clip,
        glb.track(
            box, "rotation", times, turn([0, 1, seed], 40 * np.sin(times * 2 * np.pi + seed))
        ),
    )
    return glb.save(path)


def yard(path):
    """A static floor, a door that `Open` moves, and a lift that `Rise` moves."""
    glb = Glb()
    glb.node("Floor", mesh=glb.box(at=(0, -2, 0)))
    door, lift = glb.node("Door", mesh=glb.box()), glb.node("Lift", mesh=glb.box(at=(5, 0, 0)))
    glb.clip("Open", glb.track(door, "rotation", [0, 1], turn([0, 1, 0], [0, 90])))
    glb.clip("Rise", glb.track(lift, "translation", [0, 2], [[0, 0, 0], [0, 3, 0]]))
    return glb.save(path)


def loose(path, uri="data.bin", to=1.0):
    """A slider as .gltf whose buffer is at `uri`. Returns the buffer, for the caller to put
    somewhere.
    """
    glb = Glb()
    box = glb.node("Box", mesh=glb.box())
    glb.clip("Slide", glb.track(box, "translation", [0, 1], [[0, 0, 0], [to, 0, 0]]))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        json.dumps(glb.json | {"buffers": [{"uri": uri, "byteLength": len(glb.binary)}]})
    )
    return bytes(glb.binary)


def files(*arguments, status=0, cwd=None):
    """The report of every input of a command."""
    return json.loads(run(*arguments, "--json", status=status, cwd=cwd).stdout)["files"]


def codes(file):
    return [
        diagnostic["code"] for diagnostic in file["diagnostics"] if diagnostic["severity"] != "note"
    ]


def capped(*arguments, seconds=60):
    """The reports of a command that gets a gigabyte of address space, and must neither crash nor
    hang.
    """
    done = subprocess.run(
        [CLI, *map(str, arguments), "--json", "--jobs=2"],
        capture_output=True,
        text=True,
        timeout=seconds,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (GIGABYTE, GIGABYTE)),
    )
    assert done.returncode in (0, 1), done.stderr[-2000:]
    return json.loads(done.stdout)["files"]


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


def square(glb, material=None, size=1.0, at=(0, 0, 0), repeats=1.0, **attributes):
    """A mesh of one square that faces +Z, with its texture upright."""
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * size / 2 + at
    uvs = np.array([[0, 1], [1, 1], [1, 0], [0, 0]]) * repeats
    triangles = [[0, 1, 2], [0, 2, 3]]
    return glb.mesh(glb.primitive(corners, triangles, material, TEXCOORD_0=uvs, **attributes))


def painted(path, colour, size=1.0, parts=1):
    """Textured squares of different sizes, each of which turns once a second."""
    glb = Glb()
    material = glb.material(png=png(np.tile(ImageColor.getrgb(colour), (8, 8, 1))))
    tracks = []
    for part in range(parts):
        mesh = square(glb, material, size + part)
        node = glb.node(f"Fan{part}", mesh=mesh, translation=[3 * part, 0, 0])
        turns = turn([0, 0, 1], np.arange(5) * 90)
        tracks.append(glb.track(node, "rotation", np.arange(5) / 4, turns))
    glb.clip("Stand", *tracks)
    return glb.save(path)
