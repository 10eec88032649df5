"""The README's promises, each put to every format."""

import struct

import numpy as np
import pytest
from glb import Glb, turn
from groove import game
from players import Gltf, Track, gap, moments
from support import convert, diagnostics, report, run, snapshot
from support.scenes import CORNERS, FACES, FLAG, GAMES, fan, painted, png, shard, spin

every_game = pytest.mark.parametrize("format", GAMES)
every_format = pytest.mark.parametrize("format", [*GAMES, "gltf"])
OUTPUTS = GAMES | {"gltf": "model.glb"}
TIMES = np.arange(49) / 24
SWING = np.sin(np.pi * TIMES)


def warnings(file):
    return [it for it in file["diagnostics"] if it["severity"] == "warning"]


def error_of(source, output):
    """How far an output plays from its source, in metres.

    RVGL and grooves are played directly. The players of the other two games judge their imports in
    those formats' own tests.
    """
    gltf = Gltf(source)
    times = moments(gltf.duration(gltf.clip(0)))
    if output.name == GAMES["rvgl"]:
        played = Track(output.parent).vertices(times)
    elif output.name == GAMES["groove"]:
        played = game.vertices(output, times)
    else:
        convert(output, source.with_name("back.glb"))
        back = Gltf(source.with_name("back.glb"))
        played = back.vertices(back.clip(0) if back.clips else None, times)
    return gap(gltf.vertices(gltf.clip(0), times), played)


def swinging(glb, *nodes):
    glb.clip(
        "Stand", *(glb.track(it, "rotation", TIMES, turn([0, 0, 1], 12 * SWING)) for it in nodes)
    )


def distant_pair(glb):
    swinging(glb, *(glb.node(f"Sign{x}", mesh=shard(glb), translation=[x, 3, 0]) for x in (0, 500)))


def small_part_of_a_large_tree(glb):
    swinging(glb, glb.node("Sign", glb.node("Hill", mesh=shard(glb, 400)), mesh=shard(glb)))


def travelling_speck(glb):
    places = np.outer(SWING, [6, 0, 0])
    glb.clip(
        "Stand", glb.track(glb.node("Speck", mesh=shard(glb, 0.005)), "translation", TIMES, places)
    )


@every_game
@pytest.mark.parametrize("scene", [distant_pair, small_part_of_a_large_tree])
def test_the_default_keeps_every_motion_and_reports_its_true_error(tmp_path, format, scene):
    scene(glb := Glb())
    source, output = glb.save(tmp_path / "a.glb"), tmp_path / "out" / GAMES[format]
    (clip,) = convert(source, output)["clips"]
    assert error_of(source, output) <= min(clip["max_error"] + 1e-4, 0.01)


@pytest.mark.parametrize("format", ["rvgl", "m3", "tpf"])
def test_the_default_is_no_reason_to_refuse(tmp_path, format):
    """Grooves do refuse, since the straight pieces between these keys are no wave."""
    travelling_speck(glb := Glb())
    source, output = glb.save(tmp_path / "a.glb"), tmp_path / "out" / GAMES[format]
    convert(source, output)
    assert error_of(source, output) <= 0.01


@every_format
def test_motion_that_a_given_tolerance_erases_is_named(tmp_path, format):
    glb = Glb()
    buoy = glb.node("Buoy", mesh=shard(glb))
    glb.clip("Stand", glb.track(buoy, "translation", TIMES, np.outer(SWING, [0, 0.015, 0])))
    source, output = glb.save(tmp_path / "a.glb"), tmp_path / "out" / OUTPUTS[format]
    lost = diagnostics(convert(source, output, "--tolerance=20cm"), "motion-lost")
    is_erased = error_of(source, output) > 0.0075
    assert [it["object"] for it in lost] == ["Buoy"] * int(is_erased)


# The file to edit in each format, and bytes in it that can be swapped for eight digits.
EDITS = {
    "rvgl": ("custom_animations.txt", b'Name "', b'Name "%b'),
    "groove": ("race.txt", b"0.5\t", b"0.%b\t"),
    "m3": ("unit.m3", b"Windmill\0", b"%b\0"),
    "tpf": ("**/*.ani", b"function data", b"-- %b\nfunction data"),
}


@every_game
def test_every_hand_edit_is_kept_and_named(tmp_path, format):
    source, folder = fan(tmp_path / "a.glb", "Windmill"), tmp_path / "out"
    pattern, old, new = EDITS[format]
    convert(source, folder / GAMES[format])
    marks = [b"12345671", b"12345672", b"12345673"]
    for mark in marks:
        (path,) = folder.glob(pattern)
        path.write_bytes(path.read_bytes().replace(old, new % mark))
        file = convert(source, folder / GAMES[format])
        assert mark in path.read_bytes() or any(
            path.name in it["message"] + it["help"] for it in warnings(file)
        )
    contents = snapshot(folder).values()
    assert [any(mark in content for content in contents) for mark in marks] == [True] * 3


@every_game
def test_our_own_untouched_files_are_replaced_without_a_copy(tmp_path, format):
    output = tmp_path / "out" / GAMES[format]
    convert(fan(tmp_path / "a.glb", mesh=painted), output)
    first = snapshot(tmp_path / "out")
    convert(fan(tmp_path / "a.glb", mesh=lambda glb: painted(glb, FLAG[::-1])), output)
    second = snapshot(tmp_path / "out")
    assert second != first and second.keys() == first.keys()


@every_game
def test_the_same_export_again_changes_nothing(tmp_path, format):
    source, output = fan(tmp_path / "a.glb", mesh=painted), tmp_path / "out" / GAMES[format]
    convert(source, output, "-j1")
    first = snapshot(tmp_path / "out")
    convert(source, output, "-j2")
    assert snapshot(tmp_path / "out") == first


@pytest.mark.parametrize("format", ["rvgl", "groove"])
def test_replacing_an_unrelated_namesake_is_a_warning(tmp_path, format):
    output = tmp_path / "out" / GAMES[format]
    convert(fan(tmp_path / "mill/scene.glb", "Sails"), output)
    assert not diagnostics(convert(tmp_path / "mill/scene.glb", output), "replaces-namesake")
    file = convert(fan(tmp_path / "boat/scene.glb", "Paddle"), output)
    assert diagnostics(file, "replaces-namesake")


def second_picture(glb):
    image = glb.add("images", {"bufferView": glb.view(png(FLAG[::-1])), "mimeType": "image/png"})
    return {"index": glb.add("textures", {"source": image})}


def wrapped(mode):
    def change(glb, material):
        glb.json["textures"][0]["sampler"] = glb.add("samplers", {"wrapS": mode, "wrapT": mode})

    return change


def extended(extension, fields):
    return lambda glb, material: material.update(extensions={extension: fields(glb)})


def fading(glb, material):
    track = glb.track(0, "pointer", [0, 2], [[1, 1, 1, 1], [1, 0, 0, 1]])
    pointer = {"pointer": "/materials/0/pbrMetallicRoughness/baseColorFactor"}
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": pointer}}
    glb.json["animations"][0]["samplers"].append(track["sampler"])
    glb.json["animations"][0]["channels"].append({"sampler": 1, "target": target})


def coloured(glb, material):
    glb.json["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = glb.accessor(np.eye(4))


FEATURES = {
    "vertex colours": coloured,
    "cut-out": lambda glb, it: it.update(alphaMode="MASK"),
    "transparency": lambda glb, it: it.update(alphaMode="BLEND"),
    "back faces": lambda glb, it: it.update(doubleSided=True),
    "glow": lambda glb, it: it.update(emissiveFactor=[1, 0.4, 0]),
    "metal": lambda glb, it: it["pbrMetallicRoughness"].update(metallicFactor=1),
    "gloss": lambda glb, it: it["pbrMetallicRoughness"].update(roughnessFactor=0.1),
    "normal map": lambda glb, it: it.update(normalTexture=second_picture(glb)),
    "occlusion map": lambda glb, it: it.update(occlusionTexture=second_picture(glb)),
    "metal map": lambda glb, it: it["pbrMetallicRoughness"].update(
        metallicRoughnessTexture=second_picture(glb)
    ),
    "specular map": extended(
        "KHR_materials_specular", lambda glb: {"specularColorTexture": second_picture(glb)}
    ),
    "unlit": extended("KHR_materials_unlit", lambda glb: {}),
    "clear coat": extended("KHR_materials_clearcoat", lambda glb: {"clearcoatFactor": 1}),
    "clamping": wrapped(33071),
    "mirroring": wrapped(33648),
    "changing colour": fading,
}


@every_game
def test_each_feature_of_a_surface_is_carried_or_reported(tmp_path, format):
    def outcome(name, change):
        glb = Glb()
        see_through = np.dstack([FLAG, FLAG[..., 0]])
        spin(glb, glb.node("Fan", mesh=painted(glb, see_through, repeats=3)))
        change(glb, glb.json["materials"][0])
        folder = tmp_path / name / "level"
        file = convert(glb.save(tmp_path / name / "a.glb"), folder / GAMES[format])
        return snapshot(folder), [it["message"] for it in file["diagnostics"]]

    plain = outcome("plain", lambda glb, material: None)
    assert plain == outcome("plain again", lambda glb, material: None)
    assert [name for name, change in FEATURES.items() if outcome(name, change) == plain] == []


@every_game
def test_a_mesh_without_normals_is_flat(tmp_path, format):
    convert(fan(tmp_path / "a.glb"), tmp_path / "out" / GAMES[format])
    convert(tmp_path / "out" / GAMES[format], tmp_path / "back.glb")
    gltf = Gltf(tmp_path / "back.glb")
    (primitive,) = gltf.json["meshes"][0]["primitives"]
    triangles = gltf.accessor(primitive["indices"]).astype(int).reshape(-1, 3)
    points, normals = (
        gltf.accessor(primitive["attributes"][it])[triangles] for it in ("POSITION", "NORMAL")
    )
    fronts = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
    fronts /= np.linalg.norm(fronts, axis=1, keepdims=True)
    assert np.abs(normals - fronts[:, None]).max() < 0.02


@every_format
@pytest.mark.parametrize(
    ("attribute", "width"), [("NORMAL", 3), ("TANGENT", 4), ("TEXCOORD_0", 2), ("COLOR_0", 4)]
)
def test_a_bad_number_in_the_look_is_named_and_never_written(tmp_path, format, attribute, width):
    values = np.tile(np.eye(width)[0], (4, 1))
    values[2, 1] = np.nan
    source = fan(tmp_path / "a.glb", mesh=lambda glb: shard(glb, **{attribute: values}))
    (warning,) = diagnostics(convert(source, tmp_path / "out" / OUTPUTS[format]), "not-finite")
    assert "vertex 2" in warning["message"]
    for content in snapshot(tmp_path / "out").values():
        assert struct.pack("<f", np.nan) not in content and struct.pack(">f", np.nan) not in content


@every_format
def test_a_bad_weight_is_refused(tmp_path, format):
    glb = Glb()
    weights = {"JOINTS_0": np.zeros((4, 4)), "WEIGHTS_0": [[1, 0, 0, 0]] * 3 + [[1, np.nan, 0, 0]]}
    skin = glb.add("skins", {"joints": [glb.node("Bone")]})
    glb.node("Body", mesh=glb.mesh(glb.primitive(CORNERS, FACES, **weights)), skin=skin)
    file = convert(
        spin(glb, 0).save(tmp_path / "a.glb"), tmp_path / "out" / OUTPUTS[format], status=1
    )
    assert (
        "bone weight that is not finite, at vertex 3"
        in diagnostics(file, "invalid-scene")[0]["message"]
    )
    assert not (tmp_path / "out").exists()


# A setting of a node in each format.
SETTINGS = {"rvgl": "collision", "groove": "trigger", "m3": "attachments", "tpf": "part"}


@every_game
def test_a_mistake_in_extras_is_a_warning_that_names_it(tmp_path, format):
    setting = SETTINGS[format]
    mistakes = {setting: 1.5, setting + "x": True}
    source = fan(tmp_path / "a.glb", extras={"keyferry": {format: mistakes}})
    file = convert(source, tmp_path / "out" / GAMES[format])
    unknown, wrong = [it for it in warnings(file) if "is ignored" in it["message"]]
    assert unknown["help"] == f'did you mean "{setting}"?'
    assert wrong["message"].startswith(f'the setting keyferry.{format}.{setting} of "Fan"')


@pytest.mark.parametrize("format", ["rvgl", "groove", "tpf"])
def test_what_is_listed_can_be_removed(tmp_path, format):
    output = tmp_path / "out" / GAMES[format]
    convert(fan(tmp_path / "mill.glb", mesh=painted), output)
    assert [it["name"] for it in report("info", output)["exports"]] == ["mill"]
    run("remove", output, "mill")
    assert [name for name in snapshot(tmp_path / "out") if not name.endswith(".bak")] == []
