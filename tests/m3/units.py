"""Small units as an artist would export them."""

import numpy as np
from glb import Glb, turn
from support.scenes import CORNERS, FLAG, png, shard

X, Y, Z = np.eye(3)
COLOR = "pbrMetallicRoughness/baseColorFactor"
GLOW = "emissiveFactor"
STRENGTH = "extensions/KHR_materials_emissive_strength/emissiveStrength"
OFFSET = "pbrMetallicRoughness/baseColorTexture/extensions/KHR_texture_transform/offset"


def texture(glb, pixels, **sampler):
    """What a material holds to use a picture."""
    image = glb.add("images", {"bufferView": glb.view(png(pixels)), "mimeType": "image/png"})
    return {
        "index": glb.add("textures", {"source": image, "sampler": glb.add("samplers", sampler)})
    }


def material_track(glb, path, times, values, mode="LINEAR", material=0):
    """A track for `Glb.clip`."""
    track = glb.track(0, "translation", times, values, mode)
    pointer = {"KHR_animation_pointer": {"pointer": f"/materials/{material}/{path}"}}
    glb.json["extensionsUsed"] = sorted({*pointer, *glb.json.get("extensionsUsed", [])})
    return track | {"target": {"path": "pointer", "extensions": pointer}}


def m3_extras(**settings):
    return {"keyferry": {"version": 1, "m3": settings}}


def lamp(pixels=FLAG, color=(1, 1, 1, 1), glb=None, **material):
    """One mesh with one material, which has a picture unless `pixels` is `None`."""
    glb = glb or Glb()
    paint = glb.material(color, None if pixels is None else png(pixels), name="Paint", **material)
    glb.node("Lamp", mesh=shard(glb, material=paint, TEXCOORD_0=CORNERS[:, :2]))
    return glb


def unit(glb):
    """A little of all that M3 carries: a skin, a volume, maps, and clips that change a material."""
    hips = glb.node("Hips", translation=[0, 1, 0])
    arm = glb.node("Arm", hips, translation=[0.5, 0, 0])
    glb.node("Vol_Target", hips, mesh=glb.box())
    maps = {name: texture(glb, FLAG[::4, ::4]) for name in ("normalTexture", "emissiveTexture")}
    paint = glb.material(
        png=png(FLAG[::4, ::4]), name="Paint", alphaMode="BLEND", emissiveFactor=[1, 1, 1], **maps
    )
    weights = {"JOINTS_0": [[0, 1, 0, 0]] * 4, "WEIGHTS_0": [[1, 0, 0, 0], [0, 1, 0, 0]] * 2}
    binds = glb.accessor([[*np.eye(4)[:3].flat, x, -1, 0, 1] for x in (0, -0.5)])
    skin = glb.add("skins", {"joints": [hips, arm], "inverseBindMatrices": binds})
    glb.node(
        "Body", mesh=shard(glb, material=paint, TEXCOORD_0=CORNERS[:, :2], **weights), skin=skin
    )
    wave = glb.track(arm, "rotation", [0, 0.5, 1], turn(X, [0, 40, 0]))
    glb.clip("Stand", wave, material_track(glb, OFFSET, [0, 1], [(0, 0), (1, 0)]))
    fall = glb.track(hips, "translation", [0, 1], [(0, 1, 0), (0, 0, 0)])
    glb.clip("Death", fall, material_track(glb, COLOR, [0, 1], [(1, 1, 1, 1), (1, 1, 1, 0)]))
    return glb
