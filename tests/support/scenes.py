"""Small scenes that the tests of several formats share."""

import io

import numpy as np
from glb import Glb, turn
from PIL import Image

# The main file of each game, in a folder of its own.
GAMES = {
    "rvgl": "custom_animations.txt",
    "groove": "race.txt",
    "m3": "unit.m3",
    "tpf": "content/asset/model.mdl",
}
# No turn or mirror maps this onto itself.
CORNERS = np.array([[0, 0, 0], [0.9, 0, 0], [0.1, 0.7, 0], [0.2, 0.1, 0.4]])
FACES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
QUARTERS = np.array([[(255, 0, 0), (255, 255, 255)], [(0, 204, 0), (0, 51, 255)]], "u1")
FLAG = QUARTERS.repeat(8, axis=0).repeat(8, axis=1)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, "u1")).save(file, "PNG")
    return file.getvalue()


def shard(glb, size=1, material=None, **attributes):
    """A mesh of four faces, without normals."""
    return glb.mesh(glb.primitive(CORNERS * size, FACES, material, **attributes))


def painted(glb, pixels=FLAG, repeats=1, **fields):
    material = glb.material(png=png(pixels), **{"name": "Paint", **fields})
    return shard(glb, material=material, TEXCOORD_0=CORNERS[:, :2] * repeats)


def spin(glb, node, clip="Stand"):
    times = np.arange(9) / 4
    glb.clip(clip, glb.track(node, "rotation", times, turn([0, 1, 0], 180 * times)))
    return glb


def fan(path, node="Fan", clip="Stand", mesh=shard, **fields):
    """One spinning mesh, which `mesh` makes in the document that it is given."""
    glb = Glb()
    return spin(glb, glb.node(node, mesh=mesh(glb), **fields), clip).save(path)
