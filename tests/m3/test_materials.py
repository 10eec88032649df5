"""Layers and their tracks, both ways. Pillow decodes every picture."""

import numpy as np
import pytest
from glb import Glb
from m3 import handmade
from m3.handmade import (
    ALPHA,
    DIFFUSE,
    EMISSIVE,
    EMISSIVE_2,
    MULTIPLY,
    NORMAL,
    SPECULAR,
    Bone,
    Layer,
    Material,
    TrackSet,
    layer_id,
)
from m3.players import M3, Gltf
from m3.sections import Sections
from m3.units import COLOR, GLOW, OFFSET, STRENGTH, lamp, m3_extras, material_track, texture, unit
from PIL import Image
from support import assert_valid, convert, diagnostics

TIMES = np.linspace(0, 1, 41)
FLAT = 0x4EC


def plain(*color):
    return np.full((8, 8, len(color)), color)


def write(tmp_path, glb):
    report = convert(glb.save(tmp_path / "lamp.glb"), tmp_path / "lamp.m3")
    return Sections(tmp_path / "lamp.m3"), diagnostics(report, "not-carried")


def texel(path):
    return pytest.approx(Image.open(path).convert("RGBA").getpixel((1, 1)), abs=5)


def played(file, layer, field, dtype="f4", clip="Stand"):
    """A field at `TIMES`, as rows."""
    flags, id, _ = file.layer(layer)[field]
    times, values = file.tracks(clip)[id]
    assert flags == 6
    rows = np.frombuffer(values, dtype).reshape(len(times), -1)
    return np.array([np.interp(TIMES * 1000, times, column) for column in rows.T]).T


def srgb(linear):
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def read(tmp_path, material, tracks=None, pictures=(), folder="."):
    for path, color in dict(pictures).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGBA", (8, 8), color).save(tmp_path / path)
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    clips = {"Stand": [TrackSet("full", tracks or {})]}
    model = handmade.write(
        tmp_path / folder / "unit.m3", [Bone("Body")], clips, triangle_on=0, material=material
    )
    report = convert(model, tmp_path / "unit.glb", "--root", tmp_path)
    assert_valid(tmp_path / "unit.glb")
    return Gltf(tmp_path / "unit.glb"), report


def shown(scene, info):
    return tuple(np.asarray(scene.picture(info["index"]))[1, 1])


def test_each_map_gets_its_layer_in_the_games_encoding(tmp_path):
    glb = Glb()
    maps = {
        "normalTexture": texture(glb, plain(200, 60, 220), wrapS=33071),
        "emissiveTexture": texture(glb, plain(255, 255, 0)),
        "emissiveFactor": [1, 0.5, 1],
        "extensions": {
            "KHR_materials_specular": {"specularColorTexture": texture(glb, plain(0, 0, 255))},
            "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        },
    }
    file, lost = write(tmp_path, lamp(None, glb=glb, **maps))
    assert not lost and M3(tmp_path / "lamp.m3").materials[0]["texture"] == ""
    for layer, color, kind in (
        ("normal", (255, 195, 0, 200), b"DXT5"),
        ("emissive", (255, 188, 0, 255), b"DXT1"),
        ("specular", (0, 0, 255, 255), b"DXT1"),
    ):
        path = tmp_path / file.layer(layer)["path"]
        assert color == texel(path) and path.read_bytes()[84:88] == kind
        assert file.layer(layer)["flags"] & 0xC == 0x8
    strength = file.get("f", file.records(file.model + 312)[0] + 48)[0]
    assert strength * file.layer("emissive")["multiply"][2][0] == 4


@pytest.mark.parametrize(
    ("settings", "alpha", "channels"), [({"team_color": True}, 40, 1), ({}, 255, 0)]
)
def test_alpha_is_the_teams_colour_only_where_that_is_said(tmp_path, settings, alpha, channels):
    file, _ = write(tmp_path, lamp(plain(255, 0, 0, 40), extras=m3_extras(**settings)))
    diffuse = file.layer("diffuse")
    assert (255, 0, 0, alpha) == texel(tmp_path / diffuse["path"]) and diffuse[
        "channels"
    ] == channels


def test_a_flat_colour_fades_and_changes_hue(tmp_path):
    glb = lamp(None, alphaMode="BLEND")
    glb.clip("Stand", material_track(glb, COLOR, [0, 1], [(1, 0, 0.2, 1), (0, 1, 0.2, 0)]))
    file, lost = write(tmp_path, glb)
    blue_green_red = srgb(np.c_[np.full(len(TIMES), 0.2), TIMES, 1 - TIMES])
    assert not lost and played(file, "diffuse", "color", "u1")[:, :3] == pytest.approx(
        blue_green_red, abs=2.5
    )
    assert played(file, "alpha", "multiply")[:, 0] == pytest.approx(1 - TIMES, abs=0.003)


def test_a_texture_dims_and_a_change_of_its_hue_is_reported(tmp_path):
    for end, warnings in ((0.25, 0.125, 0, 1), 0), ((0, 0, 0.25, 1), 1):
        glb = lamp(plain(255, 255, 255), (1, 0.5, 0, 1))
        glb.clip("Stand", material_track(glb, COLOR, [0, 1], [(1, 0.5, 0, 1), end]))
        file, lost = write(tmp_path, glb)
        assert len(lost) == warnings and played(file, "diffuse", "multiply")[
            [0, -1], 0
        ].tolist() == [1, 0.25]


def test_a_light_that_is_off_at_rest_pulses(tmp_path):
    glb = lamp(None)
    glow = material_track(glb, GLOW, [0], [(1, 0, 0)])
    glb.clip("GLStand", glow, material_track(glb, STRENGTH, [0, 1 / 3, 1], [0, 6, 0]))
    file, _ = write(tmp_path, glb)
    strength = file.get("f", file.records(file.model + 312)[0] + 48)[0]
    pulse = strength * played(file, "emissive", "multiply", clip="GLStand")[:, 0]
    assert pulse == pytest.approx(np.interp(TIMES, [0, 1 / 3, 1], [0, 6, 0]), abs=0.02)
    assert file.layer("emissive")["color"][2][:3] == (0, 0, 0)
    assert played(file, "emissive", "color", "u1", "GLStand")[0].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize("mode", ["LINEAR", "STEP"])
def test_a_scrolling_texture_changes_sign_and_keeps_only_its_corners(tmp_path, mode):
    glb, frames = lamp(), np.arange(31) / 30
    offsets = np.c_[frames, -2 * frames] if mode == "LINEAR" else np.c_[frames > 0.51, 0 * frames]
    glb.clip("Stand", material_track(glb, OFFSET, frames, offsets, mode))
    file, _ = write(tmp_path, glb)
    wanted = np.c_[TIMES, -2 * TIMES] if mode == "LINEAR" else np.c_[TIMES > 16 / 30, 0 * TIMES]
    assert played(file, "diffuse", "offset") == pytest.approx(-wanted, abs=3e-4)
    assert len(file.tracks("Stand")[file.layer("diffuse")["offset"][1]][0]) <= 4


def test_an_m3a_without_a_base_drives_the_materials_of_the_same_scene(tmp_path):
    source = unit(Glb()).save(tmp_path / "unit.glb")
    convert(source, tmp_path / "unit.m3", "--clip=Stand")
    convert(source, tmp_path / "more.m3a", "--clip=Death")
    assert Sections(tmp_path / "unit.m3").layer("alpha")["multiply"][1] in Sections(
        tmp_path / "more.m3a"
    ).tracks("Death")


def test_layers_are_found_at_their_game_path_and_read_as_gltf_means_them(tmp_path):
    layers = {
        DIFFUSE: Layer("Assets\\Textures\\HULL.dds", flags=0xE4),
        ALPHA: Layer("Mods/Old/Assets/Textures/mask.dds", channels=4, flags=0xFC),
        NORMAL: Layer("Assets/Textures/bumps.dds"),
        SPECULAR: Layer("beside.dds"),
        EMISSIVE_2: Layer("Assets/Textures/mask.dds", multiply=0.5),
    }
    pictures = {
        "Mod/Assets/Textures/hull.dds": (10, 20, 30, 0),
        "Mod/Assets/Textures/mask.dds": (1, 55, 3, 4),
        "Mod/Assets/Textures/bumps.dds": (255, 51, 0, 128),
        "Mod/Assets/Units/beside.dds": (7, 8, 9, 255),
    }
    scene, report = read(
        tmp_path, Material(layers, blend=1, glow=6), pictures=pictures, folder="Mod/Assets/Units"
    )
    (material,) = scene.json["materials"]
    color = material["pbrMetallicRoughness"]["baseColorTexture"]
    assert not diagnostics(report, "m3-texture-elsewhere")
    assert shown(scene, color) == (10, 20, 30, 200)
    assert shown(scene, material["normalTexture"])[:3] == pytest.approx((128, 204, 229), abs=1)
    assert shown(scene, material["emissiveTexture"])[:3] == (1, 55, 3)
    extensions = material["extensions"]
    assert shown(scene, extensions["KHR_materials_specular"]["specularColorTexture"])[:3] == (
        7,
        8,
        9,
    )
    assert extensions["KHR_materials_emissive_strength"]["emissiveStrength"] == 3
    sampler = scene.json["samplers"][scene.json["textures"][color["index"]]["sampler"]]
    assert (sampler["wrapS"], sampler["wrapT"]) == (10497, 33071)


def test_tiling_and_tracks_are_read(tmp_path):
    layers = {
        DIFFUSE: Layer("hull.dds", tiling=(3, 2), offset=(0.25, 0)),
        ALPHA: Layer(flags=FLAT, channels=2, color=(0, 0, 0, 255)),
        EMISSIVE: Layer(flags=FLAT, color=(0, 0, 255, 255)),
    }
    tracks = {
        layer_id(DIFFUSE, handmade.OFFSET): {0: (0.25, 0), 1000: (1.25, 1)},
        layer_id(ALPHA, MULTIPLY): {0: 1.0, 1000: 0.0},
        layer_id(EMISSIVE, MULTIPLY): {0: 0.0, 1000: 1.0},
    }
    scene, report = read(
        tmp_path, Material(layers, blend=1, glow=2), tracks, {"hull.dds": (9, 9, 9, 255)}
    )
    assert not diagnostics(report, "not-carried")
    uvs = scene.accessor(scene.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"])
    assert uvs[:2].tolist() == [[-1.75, -0.5], [1.25, -0.5]]
    channels = scene.channels(scene.clips[0], [0.25])
    assert channels[f"/materials/0/{OFFSET}"][0] == pytest.approx([-0.75, -0.5])
    assert channels[f"/materials/0/{COLOR}"][0] == pytest.approx([1, 1, 1, 0.75])
    assert channels[f"/materials/0/{STRENGTH}"][0] == pytest.approx([0.5])
    assert scene.json["materials"][0]["emissiveFactor"] == [1, 0, 0]


def test_layers_whose_pictures_stay_in_the_game_are_written_back(tmp_path):
    layers = {
        DIFFUSE: Layer("a/diffuse.dds", channels=1),
        NORMAL: Layer("a/normal.dds"),
        EMISSIVE: Layer("a/team.dds", channels=2),
        EMISSIVE_2: Layer("a/glow.dds", multiply=0.5),
        ALPHA: Layer("a/mask.dds", channels=3),
    }
    scene, _ = read(tmp_path, Material(layers, blend=3, glow=3, modes=(5, 2)))
    assert "emissiveFactor" not in scene.json["materials"][0]
    convert(tmp_path / "unit.glb", tmp_path / "again.m3")
    file = Sections(tmp_path / "again.m3")
    found = [file.layer(name) for name in ("diffuse", "normal", "emissive2", "emissive", "alpha")]
    assert [(it["path"], it["channels"]) for it in found] == [
        (it.path, it.channels) for it in layers.values()
    ]
    material = file.records(file.model + 312)[0]
    assert (file.get("I", material + 20), file.get("3I", material + 212)) == ((3,), (2, 2, 5))
    assert file.get("f", material + 48)[0] * found[3]["multiply"][2][0] == 1.5
    assert found[0]["offset"][1] == layer_id(DIFFUSE, handmade.OFFSET)
