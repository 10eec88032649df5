"""glTF to M3 and M3A, judged by mdx-m3-viewer."""

import io
import zlib

import numpy as np
import pytest
from glb import Glb, turn
from m3.players import M3, Gltf, assert_plays_like
from PIL import Image
from support import EXAMPLES, assert_valid, convert, diagnostics, run, snapshot

GNOME = EXAMPLES / "gnome.glb"
Y, Z = (0, 1, 0), (0, 0, 1)
NO_RULES = [
    f"--skip-rule={code}"
    for code in ("zero-scale", "bind-pose", "too-many-influences", "sampled-keys")
]


def export(tmp_path, glb, *arguments, samples=40):
    """Writes a scene as M3, checks that it plays as reported, and returns it with the report."""
    source = glb.save(tmp_path / "scene.glb")
    report = convert(source, tmp_path / "scene.m3", *arguments)
    written = M3(tmp_path / "scene.m3", samples)
    assert_plays_like(source, written, report)
    return written, report


def spinner(**fields):
    glb = Glb()
    part = glb.node("Part", mesh=glb.box(), **fields)
    glb.clip("Stand", glb.track(part, "rotation", [0, 0.5, 1], turn(Y, [0, 100, 200])))
    return glb


def skin(glb, joints, places):
    binds = [[*np.eye(4)[:3].flat, *np.negative(place), 1] for place in places]
    return glb.add("skins", {"joints": joints, "inverseBindMatrices": glb.accessor(binds)})


def strip(glb, joints, weights):
    """A mesh with one triangle for each row of joints."""
    points = [(x + dx, 0, dz) for x in range(len(joints)) for dx, dz in ((0, 0), (0, 1), (0.5, 0))]
    repeated = {"JOINTS_0": np.repeat(joints, 3, 0), "WEIGHTS_0": np.repeat(weights, 3, 0)}
    return glb.mesh(glb.primitive(points, range(len(points)), **repeated))


@pytest.mark.parametrize("name", ["gnome", "windmill", "train", "robot_arm"])
def test_the_examples_play_in_another_viewer_as_reported(tmp_path, name):
    report = convert(EXAMPLES / f"{name}.glb", tmp_path / "out.m3")
    assert_plays_like(EXAMPLES / f"{name}.glb", M3(tmp_path / "out.m3", 24), report)
    assert sum(clip["keys_out"] for clip in report["clips"]) < sum(
        clip["keys_in"] for clip in report["clips"]
    )
    convert(tmp_path / "out.m3", tmp_path / "back.glb")
    assert_valid(tmp_path / "back.glb")
    run("diff", EXAMPLES / f"{name}.glb", tmp_path / "out.m3", "--clip=0")


def test_names_settings_and_ids_follow_the_conventions(tmp_path):
    convert(GNOME, tmp_path / "gnome.m3")
    written = M3(tmp_path / "gnome.m3")
    clips = [(clip["name"], clip["length"], clip["flags"]) for clip in written.clips]
    assert clips == [
        ("Stand", 2000, 0),
        ("Walk Forward", 1000, 0),
        ("Attack 01", 1000, 1),
        ("Death", 1500, 1),
    ]
    assert written.attachments == [["Ref_Head", "Ref_Head"]]
    assert (
        written.bones[written.bone("Hips")]["ids"][1] == zlib.crc32(b"Hips.rotation") & 0x7FFF_FFFF
    )
    assert (written.stored_vertices()["weights"].sum(1, dtype=int) == 255).all()


def test_output_is_the_same_at_any_thread_count_and_needs_no_backup(tmp_path):
    convert(GNOME, tmp_path / "gnome.m3", "--jobs=1")
    first = snapshot(tmp_path)
    convert(GNOME, tmp_path / "gnome.m3", "--jobs=3", "--tolerance=1cm")
    convert(GNOME, tmp_path / "gnome.m3", "--jobs=3")
    assert snapshot(tmp_path) == first


@pytest.mark.parametrize("name", ["GLstand", "GLDead"])
def test_a_global_loop_plays_over_other_clips(tmp_path, name):
    glb = spinner()
    glb.json["animations"][0]["name"] = name
    (clip,) = export(tmp_path, glb)[0].clips
    assert (clip["flags"] & 4, clip["sets"][0]["concurrent"], clip["sets"][0]["priority"]) == (
        4,
        1,
        12,
    )


def test_a_track_that_holds_the_default_is_kept(tmp_path):
    glb = spinner()
    glb.clip("Attack", glb.track(0, "rotation", [0, 1], turn(Y, [0, 0])))
    written, _ = export(tmp_path, glb)
    assert written.clip("Attack")["sets"][0]["ids"] == [written.bones[0]["ids"][1]]


@pytest.mark.parametrize("rules", [[], NO_RULES], ids=["rules", "skipped"])
def test_a_part_that_rests_at_scale_zero_grows_with_its_child(tmp_path, rules):
    glb = Glb()
    parent = glb.node("Bubble", mesh=glb.box(), scale=[0, 0, 0], translation=[1, 0, 0])
    glb.node("Spark", parent, mesh=glb.box(), translation=[0, 2, 0], rotation=turn(Z, 30))
    glb.clip("Stand", glb.track(parent, "scale", [0, 1], [(0.5, 0.5, 0.5), (1, 2, 1)]))
    export(tmp_path, glb, *rules)


@pytest.mark.parametrize("rules", [[], NO_RULES], ids=["rules", "skipped"])
def test_two_skins_may_bind_one_joint_differently_and_away_from_its_rest(tmp_path, rules):
    glb = Glb()
    joint = glb.node("Joint", mesh=glb.box(), translation=[0, 1, 0])
    tip = glb.node("Tip", joint, translation=[1, 0, 0])
    for height in 0, 3:
        mesh = strip(glb, [(0, 1, 0, 0)], [(0.6, 0.4, 0, 0)])
        glb.node("Cloth", mesh=mesh, skin=skin(glb, [joint, tip], [(0, height, 0), (2, height, 0)]))
    glb.clip("Stand", glb.track(tip, "rotation", [0, 1], turn(Z, [0, 80])))
    export(tmp_path, glb, *rules)


def test_curves_steps_and_lines_share_a_channel_without_the_rules(tmp_path):
    glb = spinner()
    glb.clip("Walk", glb.track(0, "rotation", [0, 1 / 3, 1], turn(Y, [0, 90, 10]), "STEP"))
    curve = [(0, 0, 0), (0, 0, 0), (9, 0, 0), (0, 9, 0), (1, 0, 0), (0, 0, 0)]
    hop = glb.track(0, "scale", [0, 1 / 3, 1], [(1, 1, 1), (2, 2, 2), (1, 1, 1)], "STEP")
    glb.clip("Attack", glb.track(0, "translation", [0, 1], curve, "CUBICSPLINE"), hop)
    written, _ = export(tmp_path, glb, *NO_RULES, samples=200)
    assert written.bones[0]["linear"] == [1, 1, 0]


def test_a_mirrored_part_still_faces_outward(tmp_path):
    written, _ = export(tmp_path, spinner(scale=[-1, 1, 1]))
    stored = written.stored_vertices()
    a, b, c = stored["position"][
        np.reshape(written.mesh["regions"][0]["indices"], (-1, 3))
    ].transpose(1, 0, 2)
    assert np.sum(np.cross(a, b) * c) / 6 == pytest.approx(1 * 0.6 * 0.3)
    outward = stored["position"] - stored["position"].mean(0)
    assert (np.sum(outward * (stored["normal"][:, :3] / 127.5 - 1), 1) > 0).all()


def test_a_sheared_node_becomes_two_bones(tmp_path):
    glb = spinner()
    glb.node(
        "Slanted", 0, mesh=glb.box(), matrix=[1, 0, 0, 0, 0.7, 1, 0, 0, 0, 0, 1, 0, 2, 0, 0, 1]
    )
    assert len(export(tmp_path, glb)[0].bones) == 3


def test_regions_are_split_at_63_bones(tmp_path):
    glb = Glb()
    root = glb.node("Root")
    joints = [glb.node(f"Joint{index}", root) for index in range(100)]
    mesh = strip(glb, [(index, 0, 0, 0) for index in range(100)], [(1, 0, 0, 0)] * 100)
    glb.node("Strip", mesh=mesh, skin=skin(glb, joints, [(0, 0, 0)] * 100))
    glb.clip(
        "Stand",
        *(glb.track(joint, "translation", [0, 1], [(0, 0, 0), (0, joint, 0)]) for joint in joints),
    )
    written, _ = export(tmp_path, glb, samples=3)
    assert [len(region["bones"]) for region in written.mesh["regions"]] == [63, 37]


@pytest.mark.parametrize(("count", "status"), [(65_536, 0), (65_537, 1)])
def test_the_vertex_limit(tmp_path, count, status):
    glb = Glb()
    points = np.random.default_rng(1).random((count, 3))
    glb.node("Cloud", mesh=glb.mesh(glb.primitive(points, np.arange(65_538) % count)))
    report = convert(glb.save(tmp_path / "cloud.glb"), tmp_path / "cloud.m3", status=status)
    assert [problem["object"] for problem in diagnostics(report, "m3-over-limit")] == [
        "Cloud"
    ] * status


def test_the_error_counts_8_bit_weights(tmp_path):
    glb = Glb()
    still = glb.node("Still")
    flying = glb.node("Flying", still)
    # Halfway between two bytes, so that 1/510 of the flight is lost.
    glb.node(
        "Cloth",
        mesh=strip(glb, [(0, 1, 0, 0)], [(0.5, 0.5, 0, 0)]),
        skin=skin(glb, [still, flying], [(0, 0, 0)] * 2),
    )
    glb.clip("Stand", glb.track(flying, "translation", [0, 1], [(0, 0, 0), (0, 5.1, 0)]))
    _, report = export(tmp_path, glb, "--tolerance=2cm")
    assert report["clips"][0]["max_error"] == pytest.approx(0.01, rel=0.02)
    refused = convert(tmp_path / "scene.glb", tmp_path / "refused.m3", "--tolerance=9mm", status=1)
    assert (
        diagnostics(refused, "tolerance-exceeded")[0]["object"] == "Cloth"
        and not (tmp_path / "refused.m3").exists()
    )
    _, report = export(tmp_path, glb)
    (widened,) = diagnostics(report, "tolerance-widened")
    assert widened["distance"] == pytest.approx(0.01, rel=0.02) and "weight" in widened["help"]


def snap(metres):
    """A part that flies out and back at 30 frames per second, turning a third of a millisecond off
    the clock.
    """
    glb = Glb()
    part = glb.node("Sword", mesh=glb.box())
    glb.clip(
        "Stand",
        glb.track(
            part, "translation", [0, 1 / 30, 0.1], [(0, 0, 0), (metres, 0, 0), (-metres, 0, 0)]
        ),
    )
    return glb


def test_the_error_counts_whole_milliseconds(tmp_path):
    # The speed changes by 60 m/s; the best line across the millisecond misses by a ninth of 60 mm.
    _, report = export(tmp_path, snap(1), "--tolerance=7mm", samples=1000)
    assert report["clips"][0]["max_error"] == pytest.approx(0.06 / 9, rel=0.02)
    refused = convert(tmp_path / "scene.glb", tmp_path / "refused.m3", "--tolerance=6mm", status=1)
    assert diagnostics(refused, "tolerance-exceeded")[0]["time"] == pytest.approx(1 / 30, abs=1e-3)


@pytest.mark.parametrize("metres", [1, 30])
def test_the_default_aim_gives_way_to_the_clock(tmp_path, metres):
    _, report = export(tmp_path, snap(metres))
    (warning,) = diagnostics(report, "m3-between-milliseconds")
    assert warning["distance"] == pytest.approx(report["clips"][0]["max_error"], rel=1e-3)


def test_a_mesh_hidden_by_two_nodes_gets_one_switch(tmp_path):
    glb = Glb()
    parent = glb.node("Parent")
    child = glb.node("Child", parent, mesh=glb.box())
    glb.clip(
        "Stand",
        glb.track(parent, "visible", [0, 0.25, 1], [0, 1, 1]),
        glb.track(child, "visible", [0, 0.75], [1, 0]),
    )
    convert(glb.save(tmp_path / "blink.glb"), tmp_path / "blink.m3")
    convert(tmp_path / "blink.m3", tmp_path / "back.glb")
    back = Gltf(tmp_path / "back.glb")
    switch = back.parents[next(index for index, node in enumerate(back.nodes) if "mesh" in node)]
    shown = back.channels(back.clips[0], [0.1, 0.5, 0.9])[switch, "visible"]
    assert shown.ravel().tolist() == [0, 1, 0]


def test_materials_keep_colour_texture_and_cutout(tmp_path):
    png = io.BytesIO()
    Image.new("RGBA", (30, 16), (255, 255, 255, 100)).save(png, "PNG")
    glb = spinner()
    leaf = glb.material(
        (1, 0.5, 0, 1), png.getvalue(), name="Leaf", alphaMode="MASK", doubleSided=True
    )
    glb.json["images"][0]["name"] = "../Leaf:1.png"
    corners = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
    glb.node(
        "Leaf",
        mesh=glb.mesh(
            glb.primitive(corners, [0, 1, 2], leaf, TEXCOORD_0=[(40, 0), (41, 0), (40, 0.25)])
        ),
    )
    glb.node("Plum", mesh=glb.box(material=glb.material((0.5, 0, 1, 1), name="Plum")))
    written, _ = export(tmp_path, glb)
    _, leaf, plum = written.materials
    path = "Assets/Textures/scene_leaf_1.dds"
    assert [leaf[key] for key in ("texture", "alpha_texture", "cutout", "flags")] == [
        path,
        path,
        128,
        8,
    ]
    assert (plum["texture"], plum["color"]) == ("", [255, 0, 188, 255])
    picture = Image.open(tmp_path / path)
    assert picture.size == (32, 16) and picture.getpixel((3, 3)) == pytest.approx(
        (255, 188, 0, 100), abs=4
    )
    uvs = written.stored_vertices()["uv"][written.mesh["regions"][1]["first"] :][:3] / 2048
    assert (uvs - uvs[0]).tolist() == [[0, 0], [1, 0], [0, 0.25]] and uvs[0, 0] % 1 == 0


def arm(names=("Shoulder", "Hand"), hand_at=(1, 0, 0), ids=None):
    glb = Glb()
    hints = [
        {"extras": {"keyferry": {"version": 1, "m3": {"ids": [f"{id + n:x}" for n in range(4)]}}}}
        for id in ids or []
    ]
    shoulder = glb.node(names[0], **(hints or [{}])[0])
    hand = glb.node(names[1], shoulder, translation=list(hand_at), **(hints or [{}])[-1])
    mesh = strip(glb, [(0, 0, 0, 0), (1, 0, 0, 0)], [(1, 0, 0, 0)] * 2)
    glb.node("Skin", mesh=mesh, skin=skin(glb, [shoulder, hand], [(0, 0, 0), (1, 0, 0)]))
    glb.clip(
        "Attack",
        *(glb.track(bone, "rotation", [0, 1], turn(Z, [0, 50])) for bone in (shoulder, hand)),
    )
    return glb


@pytest.fixture
def base(tmp_path):
    """A model whose ids do not follow from its names."""
    convert(arm(ids=[0xA000_0000, 0x500]).save(tmp_path / "base.glb"), tmp_path / "base.m3")
    return tmp_path / "base.m3"


def test_clips_take_their_ids_from_the_base_and_hold_their_own_rest_pose(tmp_path, base):
    source = arm(names=("SHOULDER", "hand"), hand_at=(1, 0.5, 0)).save(tmp_path / "clips.glb")
    report = convert(source, tmp_path / "clips.m3a", *NO_RULES, base=base)
    played = M3(tmp_path / "clips.m3a", base=base)
    assert_plays_like(source, played, report)
    assert set(played.clips[0]["sets"][0]["ids"]) == {0xA000_0001, 0x500, 0x501}
    assert M3(tmp_path / "clips.m3a").mesh["vertices"] == ""


def test_clips_without_a_base_fit_the_model_of_the_same_scene(tmp_path):
    convert(GNOME, tmp_path / "gnome.m3", "--clip=idle")
    report = convert(GNOME, tmp_path / "more.m3a")
    assert diagnostics(report, "m3-no-base")
    # The model's 8-bit weights are no part of the clips' error.
    loose = {
        "clips": [
            clip | {"max_error": 2 * clip["tolerance"], "tolerance": 1} for clip in report["clips"]
        ]
    }
    assert_plays_like(GNOME, M3(tmp_path / "more.m3a", base=tmp_path / "gnome.m3"), loose)


def test_a_bone_that_the_base_lacks_is_named(tmp_path, base):
    report = convert(
        arm(names=("Shoulder", "Hands")).save(tmp_path / "clips.glb"),
        tmp_path / "clips.m3a",
        base=base,
    )
    (problem,) = diagnostics(report, "m3-missing-bone")
    assert problem["object"] == "Hands" and '"Hand"' in problem["help"]
    assert diagnostics(
        convert(GNOME, tmp_path / "clips.m3a", base=base, status=1), "m3-missing-bone"
    )


def test_a_copied_bone_gets_ids_of_its_own_and_a_bad_hint_is_reported(tmp_path):
    glb = arm(ids=[0x500, 0x500])
    glb.node("Odd", extras={"keyferry": {"version": 1, "m3": {"ids": "many"}}})
    written, report = export(tmp_path, glb)
    assert (
        len({id for bone in written.bones for id in bone["ids"]}) == 9
        and written.bones[0]["ids"][0] == 0x500
    )
    assert '"Odd"' in diagnostics(report, "not-carried")[0]["message"]
