"""The bound as files are used: clips played together or switched, through cameras, with morphs."""

import numpy as np
import pytest
from glb import Glb, turn
from players.gltf import Gltf
from support import assert_valid, convert, diagnostics

from .documents import Document
from .figures import PACKS, SWAY, TIMES, figure, strayed, unpacked

DENSE = np.linspace(0, 2, 601)


def reduce(glb, tmp_path, tolerance="1mm", **options):
    """The source, the output as any player reads it, and the report."""
    source, output = glb.save(tmp_path / "in.glb"), tmp_path / "out.glb"
    file = convert(source, output, "--tolerance", tolerance, **options)
    return source, unpacked(output)[0] if options.get("pack") == "meshopt" else output, file


def pointer(glb, path, times, values):
    glb.json["extensionsUsed"] = ["KHR_animation_pointer"]
    target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": path}}}
    return glb.track(0, "weights", times, values) | {"target": target}


def still_channels(output):
    """Of the figure's "Idle": the turn that "Aim" moves, and a scale that no clip does."""
    keys = Document(output).keys(0)
    return [len(keys[it][0]) if it in keys else 0 for it in ((3, "rotation"), (3, "scale"))]


@pytest.mark.parametrize(("choice", "keys"), [("auto", [1, 0]), ("keep", [1, 1]), ("drop", [0, 0])])
def test_a_still_channel_keeps_one_key_if_another_clip_moves_it(tmp_path, choice, keys):
    assert still_channels(reduce(figure(), tmp_path, still_channels=choice)[1]) == keys


def test_clips_without_a_mesh_keep_every_channel_for_the_rig_that_they_are_played_on(tmp_path):
    glb = figure()
    for node in glb.json["nodes"]:
        node.pop("mesh", None)
        node.pop("skin", None)
    assert still_channels(reduce(glb, tmp_path)[1]) == [1, 1]


def crane():
    """The hook runs far out while the turret turns."""
    glb = Glb()
    turret = glb.node("Turret", mesh=glb.box([0.3] * 3))
    hook = glb.node("Hook", turret, mesh=glb.box([0.1] * 3))
    glb.clip("Turret", glb.track(turret, "rotation", TIMES, turn([0, 1, 0], 20 * SWAY)))
    glb.clip("Hook", glb.track(hook, "translation", 0.7 * TIMES, np.outer(SWAY, [6, 0, 0])))
    return glb


def popping_sign():
    """At rest the parent has scale 0, where nothing that its child does would matter."""
    glb = Glb()
    sign = glb.node("Sign", scale=[0, 0, 0])
    boom = glb.node("Boom", sign, mesh=glb.box())
    glb.clip("Sign", glb.track(sign, "scale", 0.7 * TIMES, np.outer(np.minimum(TIMES, 1), [3] * 3)))
    glb.clip("Boom", glb.track(boom, "rotation", TIMES, turn([0, 0, 1], 20 * SWAY)))
    return glb


def interleaved_chain():
    """Two clips take turns down a chain, and share its middle node."""
    glb = Glb()
    mesh = glb.box([0.1] * 3)
    links = [glb.node("Link 0", mesh=mesh)]
    for index in range(1, 5):
        scale = [0, 0, 0] if index == 2 else [1, 1, 1]
        links.append(
            glb.node(f"Link {index}", links[-1], mesh=mesh, translation=[1, 0, 0], scale=scale)
        )

    def swings(times, nodes):
        return [glb.track(it, "rotation", times, turn([0, 0, 1], 5 * SWAY)) for it in nodes]

    growth = glb.track(links[2], "scale", 0.7 * TIMES, np.outer(2 + SWAY, [1, 1, 1]))
    glb.clip("Even", *swings(TIMES, links[::2]))
    glb.clip("Odd", growth, *swings(0.7 * TIMES, links[1::2]))
    return glb


def morphing_arm():
    """One clip morphs the mesh far out while another turns it."""
    glb = Glb()
    arm = glb.node("Arm", mesh=glb.box([0.1] * 3))
    offsets = glb.accessor([[4, 0, 0]] * 8, bounds=True)
    glb.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": offsets}]
    glb.clip("Swing", glb.track(arm, "rotation", TIMES, turn([0, 1, 0], 10 * SWAY)))
    glb.clip("Stretch", glb.track(arm, "weights", 0.7 * TIMES, 0.9 + 0.1 * SWAY))
    return glb


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("scene", [crane, popping_sign, interleaved_chain, morphing_arm])
def test_clips_on_separate_channels_hold_the_bound_together(tmp_path, scene, pack):
    source, output, file = reduce(scene(), tmp_path, "1cm", pack=pack)
    # The clips differ in length, so they meet at many phases as they repeat.
    error = strayed(source, output, [0, 1], np.linspace(0, 14, 4001))
    assert 0.0005 < error <= min(clip["max_error"] for clip in file["clips"]) <= 0.01


def test_clips_on_unrelated_parts_each_get_the_whole_tolerance(tmp_path):
    counts = []
    for parts in (1, 3):
        glb = Glb()
        root, mesh = glb.node("Root"), glb.box()
        for index in range(parts):
            part = glb.node(f"Part {index}", root, mesh=mesh)
            glb.clip(str(index), glb.track(part, "rotation", TIMES, turn([0, 1, 0], 9 * SWAY)))
        counts.append(reduce(glb, tmp_path / str(parts))[2]["clips"][0]["keys_out"])
    assert counts[0] == counts[1] < len(TIMES) / 2


def degrees_off(source, output, node):
    wanted, played = (
        it.pose(it.clip(0), DENSE)[0][node][:, :3, 2] for it in map(Gltf, (source, output))
    )
    return np.degrees(np.linalg.norm(wanted - played, axis=1).max())


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("zoom", [0.7, 0.2])
def test_a_camera_keeps_its_aim_to_a_pixel(tmp_path, zoom, pack):
    glb = Glb()
    lens = {"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.1}}
    rig = glb.node("Rig", glb.node("Level", mesh=glb.box([200] * 3)))
    camera = glb.node("Camera", rig, camera=glb.add("cameras", lens))
    glb.clip(
        "Pan",
        glb.track(rig, "rotation", TIMES, turn([0, 1, 0], 4 * SWAY)),
        pointer(glb, "/cameras/0/perspective/yfov", [0, 2], [0.7, zoom]),
    )
    source, output, _ = reduce(glb, tmp_path, "1cm", pack=pack)
    assert 0 < degrees_off(source, output, camera) <= np.degrees(zoom) / 1080


@pytest.mark.parametrize(("kind", "keeps_aim"), [("directional", True), ("point", False)])
def test_a_light_keeps_its_aim_if_it_has_one(tmp_path, kind, keeps_aim):
    glb, name = Glb(), "KHR_lights_punctual"
    glb.json |= {"extensionsUsed": [name], "extensions": {name: {"lights": [{"type": kind}]}}}
    sun = glb.node("Sun", extensions={name: {"light": 0}})
    glb.clip("Day", glb.track(sun, "rotation", TIMES, turn([1, 0, 0], 20 * SWAY)))
    source, output, _ = reduce(glb, tmp_path, "1cm")
    assert (degrees_off(source, output, sun) <= 0.04) == keeps_aim


@pytest.mark.parametrize(
    ("attribute", "width", "step"),
    [("COLOR_0", 3, 1 / 255), ("NORMAL", 3, 1 / 255), ("TEXCOORD_0", 2, 1 / 2048)],
)
def test_a_morph_of_anything_but_positions_keeps_its_animation(tmp_path, attribute, width, step):
    glb, values = Glb(), [np.eye(width)[0]] * 3
    triangle = glb.primitive(np.eye(3), [0, 1, 2], **{attribute: values})
    triangle["targets"] = [{attribute: glb.accessor(np.roll(values, 1, axis=1) - values)}]
    face = glb.node("Face", mesh=glb.mesh(triangle))
    glb.clip("Blush", glb.track(face, "weights", TIMES, np.clip(SWAY, 0, 0.9)))
    source, output, file = reduce(glb, tmp_path)
    wanted, played = (
        it.channels(it.clip(0), DENSE)[face, "weights"] for it in map(Gltf, (source, output))
    )
    assert np.abs(wanted - played).max() <= step
    assert file["clips"][0]["keys_out"] < len(TIMES) / 2


@pytest.mark.parametrize("path", ["/nodes/0/weights/1", "/meshes/0/weights/1"])
def test_a_pointer_to_one_morph_weight_lengthens_the_lever(tmp_path, path):
    glb = Glb()
    arm = glb.node("Arm", mesh=glb.box([0.05] * 3, [0, 0, 0]))
    offsets = [{"POSITION": glb.accessor([[x, 0, 0]] * 8, bounds=True)} for x in (0, 3)]
    glb.json["meshes"][0]["primitives"][0]["targets"] = offsets
    swing = glb.track(arm, "rotation", TIMES, turn([0, 1, 0], 3 * SWAY))
    glb.clip("Swing", swing, pointer(glb, path, [0, 2], [1, 1]))
    source, output, _ = reduce(glb, tmp_path)
    assert 0 < 3 * np.radians(degrees_off(source, output, arm)) <= 0.001


@pytest.mark.parametrize("flags", [[], ["--tolerance", "1mm"]])
def test_of_a_channel_written_twice_the_last_stays(tmp_path, flags):
    glb = Glb()
    part = glb.node("Part", mesh=glb.box())
    glb.clip("Twice", *(glb.track(part, "translation", [0, 1], [[0] * 3, [x] * 3]) for x in (1, 2)))
    file = convert(glb.save(tmp_path / "in.glb"), tmp_path / "out.glb", *flags)
    assert diagnostics(file, "gltf-repeated-channel")[0]["object"] == "Part"
    assert Document(tmp_path / "out.glb").keys()[part, "translation"][1][-1].tolist() == [2] * 3
    assert_valid(tmp_path / "out.glb")


@pytest.mark.parametrize("pack", PACKS)
def test_keys_before_time_0_are_a_warning_and_the_rest_plays_as_before(tmp_path, pack):
    glb = Glb()
    part = glb.node("Part", mesh=glb.box())
    glb.clip("Early", glb.track(part, "translation", TIMES - 0.125, np.outer(SWAY, [0.1, 0, 0])))
    source, output, file = reduce(glb, tmp_path, pack=pack)
    assert "-0.125 s" in diagnostics(file, "gltf-early-keys")[0]["message"]
    assert strayed(source, output, [0]) <= 0.001


def test_a_percentage_is_of_each_tree_and_not_of_the_gap_between_them(tmp_path):
    glb, tracks = Glb(), []
    for size, place in ((1, 0), (50, 400)):
        sign = glb.node(
            str(size), mesh=glb.box([size, 0, 0], [size / 2, 0, 0]), translation=[place, 0, 0]
        )
        tracks.append(glb.track(sign, "rotation", TIMES, turn([0, 0, 1], 10 * SWAY)))
    glb.clip("Swing", *tracks)
    source, output, _ = reduce(glb, tmp_path, "0.2%")
    for node, size in enumerate((1, 50)):
        wanted, played = (
            it.vertices(it.clip(0), DENSE, [node]) for it in map(Gltf, (source, output))
        )
        assert 0.001 < np.linalg.norm(wanted - played, axis=-1).max() / size <= 0.002


def test_motion_that_the_tolerance_swallows_is_a_warning(tmp_path):
    glb = Glb()
    buoy = glb.node("Buoy", mesh=glb.box())
    glb.clip("Bob", glb.track(buoy, "translation", TIMES, np.outer(SWAY, [0, 0.02, 0])))
    assert diagnostics(reduce(glb, tmp_path, "10cm")[2], "motion-lost")[0]["object"] == "Buoy"


@pytest.mark.parametrize("pack", PACKS)
def test_a_sampler_that_only_an_extension_names_keeps_its_number(tmp_path, pack):
    glb = figure()
    clip = glb.json["animations"][0]
    clip["samplers"].append(glb.track(0, "weights", [0, 2], [7, 8])["sampler"])
    number = len(clip["samplers"]) - 1
    glb.json["extensionsUsed"] = ["EXT_events"]
    glb.json["extensions"] = {"EXT_events": {"animation": 0, "sampler": number}}
    source, output, _ = reduce(glb, tmp_path, pack=pack)
    document = Document(output)
    sampler = document["animations"][0]["samplers"][number]
    assert document.array(sampler["output"]).ravel().tolist() == [7, 8]
    assert strayed(source, output, [0]) <= 0.001
    assert_valid(output)


def test_clips_shipped_without_meshes_keep_still_channels_and_lose_those_of_materials(tmp_path):
    glb = figure()
    glb.material()
    glb.clip(
        "Dull", pointer(glb, "/materials/0/pbrMetallicRoughness/metallicFactor", [0, 1], [1, 0])
    )
    glb.json["animations"].insert(1, glb.json["animations"].pop())
    _, output, file = reduce(glb, tmp_path, meshes=False, pack="meshopt")
    assert still_channels(output) == [1, 1]
    assert 0 < file["clips"][-1]["max_error"] <= 0.001
    assert_valid(output)
