"""Small mods and scenes for the tests."""

import io

import numpy as np
from glb import Glb
from PIL import Image
from support import convert
from tpf.game import save, save_leaf, transf

PLACES = {"tf3": "content/things/thing.mdl", "tf2": "res/models/model/things/thing.mdl"}
STOCK = "::/vehicle/train/shared/default_train.trf"
DOOR_REST = [-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0, 2, 1.4, 0.5, 1]
DOOR_OPEN = [0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0.8, -0.1, 0, 1]
HINGE = {
    "type": "KEYFRAME",
    "params": {
        "origin": [0.4, 0, 0],
        "keyframes": [
            {"time": 0, "rot": [0, 0, 0], "transl": [0, 0, 0]},
            {"time": 1000, "rot": [90, 0, 0], "transl": [0, 0, 0.1]},
        ],
    },
}


def leaf(name, at=(0, 0, 0), **fields):
    return {
        "name": name,
        "mesh": "leaf.msh",
        "materials": ["a.mtl"],
        "transf": transf(at),
        **fields,
    }


def level(*children, start=0):
    return {
        "node": {"name": "root", "children": list(children)},
        "visibleFrom": start,
        "visibleTo": start + 100,
    }


def model(folder, *children, lods=None, name="model", **metadata):
    """A Transport Fever 3 model that passes every check, unless the arguments spoil it."""
    home = folder / "content/things"
    save_leaf(home / "leaf.msh")
    save(home / "a.mtl", {"type": "PHYSICAL", "params": {}})
    metadata = {
        "transformatorConfig": {"skipFromLod": -1, "transformator": {"name": STOCK}}
    } | metadata
    metadata = {key: value for key, value in metadata.items() if value is not None}
    return save(
        home / f"{name}.mdl",
        {"version": 2, "lods": lods or [level(*children)], "metadata": metadata},
    )


def tf2_model(folder, *children, lods=None, **metadata):
    models = folder / "res/models"
    save_leaf(models / "mesh/leaf.msh")
    save(models / "material/a.mtl", {"type": "PHYSICAL", "params": {}})
    return save(
        models / "model/model.mdl",
        {"version": 1, "lods": lods or [level(*children)], "metadata": metadata},
    )


def sliding(path, *clips, node="door", to=(1, 0, 0), **fields):
    """A box that slides from the origin in each of the clips."""
    scene = Glb()
    box = scene.node(node, mesh=scene.box(), **fields)
    for clip in clips:
        scene.clip(clip, scene.track(box, "translation", [0, 1], [(0, 0, 0), to]))
    return scene.save(path)


def position(cases):
    return {"keyferry": {"version": 1, "tpf": {"position": cases}}}


def export(source, folder, *arguments, game="tf3", **options):
    """Writes into the mod `folder`/mod. Returns the model's path and the report."""
    path = folder / "mod" / PLACES[game]
    return path, convert(source, path, *arguments, game=game, **options)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, "u1")).save(file, "PNG")
    return file.getvalue()


def plain(color, side=16):
    return png(np.tile(color, (side, side, 1)))


def cart(path, color=(200, 0, 0), size=1):
    """A painted box with a lamp, and a clip that only a script can play."""
    scene = Glb()
    paint = scene.material(png=plain(color), name="paint")
    body = scene.node("body", mesh=scene.box((size, 1, 1), material=paint))
    lamp = scene.node(
        "lamp", body, mesh=scene.box(material=paint), extras=position("front_forward")
    )
    scene.clip("wipers", scene.track(lamp, "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]))
    return scene.save(path)
