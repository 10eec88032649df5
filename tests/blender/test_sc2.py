"""StarCraft II in Blender: the clip list, the Fix buttons, and M3 in and out."""

import json

import pytest
from blender.harness import distance, problems
from glb import Glb
from players import Gltf
from support import DATA, EXAMPLES, convert, needs_corpus, report, run


def turret(kit, markers):
    """Turns from frame 0 to 10, and shrinks to nothing from 12 to 24."""
    import bpy

    body = kit.box("Turret")
    kit.empty("Ref_Weapon", (0, -1, 0), body)
    kit.spin(body, 2, {0: 0, 10: 30})
    for axis in range(3):
        kit.key(body, "scale", axis, {12: 1, 24: 0}, "BEZIER")
    for name, frame in markers:
        bpy.context.scene.timeline_markers.new(name, frame=frame)
    bpy.context.scene.keyferry.format = "m3"


def check(kit):
    return kit.succeed("keyferry.check")


def export(kit, path):
    return kit.succeed("export_scene.keyferry_m3", filepath=path)


def press_fix(kit, code):
    codes = [problem["code"] for problem in kit.succeed("keyferry.check")["problems"]]
    return kit.succeed("keyferry.fix", index=codes.index(code))


def lengths(path):
    return {clip["name"]: round(clip["duration"], 3) for clip in report("info", path)["clips"]}


def as_gltf(path):
    convert(path, path.with_suffix(".gltf"))
    return json.loads(path.with_suffix(".gltf").read_text(encoding="utf-8"))


def test_markers_become_clips_with_token_names_and_attachment_points_come_along(blender, tmp_path):
    blender(turret, [("idle", 0), ("die", 12)])
    outcome = blender(export, tmp_path / "turret.m3")
    assert lengths(tmp_path / "turret.m3") == {"Stand": 0.417, "Death": 0.5}
    (problem,) = problems(outcome, "zero-scale")
    assert (problem["object"], problem["frame"]) == ("Turret", pytest.approx(24, abs=0.2))
    assert "Ref_Weapon" in [node["name"] for node in as_gltf(tmp_path / "turret.m3")["nodes"]]


def test_two_markers_of_one_name_are_the_ends_of_one_clip(blender):
    blender(turret, [("Stand", 0), ("Stand", 6), ("Walk", 8), ("Walk", 20)])
    assert [(clip["name"], clip["duration"]) for clip in blender(check)["clips"]] == [
        ("Stand", 0.25),
        ("Walk", 0.5),
    ]


def test_the_list_names_weighs_and_leaves_out_clips(blender, tmp_path):
    def fill_in(kit):
        import bpy

        kit.call("keyferry.sc2_find_clips")
        settings = bpy.context.scene.keyferry_sc2
        settings.clips["Look"].tokens, settings.clips["Look"].frequency = "Stand 01", 300
        settings.clips["Look"].looping, settings.clips["Test"].use = "NO", False
        bpy.context.scene.timeline_markers.new("idle", frame=20)
        kit.call("keyferry.sc2_find_clips")
        return [entry.name for entry in settings.clips], kit.sidebar()

    blender(turret, [("Look", 0), ("Test", 12)])
    listed, sidebar = blender(fill_in)
    assert listed == ["Look", "Test", "idle"]
    assert sidebar["Try a Request"][1:3] == ["Stand (25%)", "Stand 01 (75%)"]
    blender(export, tmp_path / "a.m3")
    found = json.loads(run("match", tmp_path / "a.m3", "Stand", "--json").stdout)
    assert (found["clips"], found["odds"]) == (["Stand", "Stand 01"], [0.25, 0.75])
    settings = [
        node.get("extras", {}).get("keyferry", {}) for node in as_gltf(tmp_path / "a.m3")["nodes"]
    ]
    (clips,) = (own["clips"] for own in settings if "clips" in own)
    assert {name: clip["looping"] for name, clip in clips.items()} == {
        "Stand": True,
        "Stand 01": False,
    }


def test_names_complete_token_by_token(blender):
    def complete(kit, *texts):
        return [
            [text for text, _ in kit.addon("games.sc2.names").completions(typed)] for typed in texts
        ]

    empty, started, second, whole = blender(complete, "", "sta", "attack le", "stand")
    assert "Walk" in empty and "Left" not in empty
    assert started[:2] == ["Stand", "Standup"]
    assert second == ["Attack Left", "Attack Leg", "Attack Level"]
    assert (
        whole[0] == "Stand"
        and {"Stand Work", "Stand 01"} <= set(whole)
        and "Stand Stand" not in whole
    )


def test_fix_buttons_name_clips_and_raise_the_scale(blender):
    blender(turret, [("Melee_Idle", 0), ("Running", 12)])
    for code in ["zero-scale", "run-without-walk", "unknown-token"]:
        outcome = blender(press_fix, code)
    assert [clip["name"] for clip in outcome["clips"]] == ["Stand", "Walk"]
    assert [problem for problem in outcome["problems"] if problem["severity"] != "note"] == []


def test_a_scale_through_zero_stops_the_export_and_has_no_button(blender, tmp_path):
    def flip(kit, path):
        import bpy

        kit.key(kit.box("Door"), "scale", 0, {0: 1, 23: -1.5})
        bpy.context.scene.keyferry.format = "m3"
        return kit.call("export_scene.keyferry_m3", filepath=path), kit.sidebar()

    outcome, sidebar = blender(flip, tmp_path / "door.m3")
    assert "passes through scale 0" in outcome["error"]
    assert not (tmp_path / "door.m3").exists() and "Fix: Raise the Scale" not in sidebar["Problems"]


def test_fix_buttons_show_a_skinned_mesh_limit_its_weights_and_collapse(blender):
    def rig(kit):
        import bpy

        bones = {f"B{i}": ((0, 0, i), (0, 0, i + 1), f"B{i - 1}" if i else None) for i in range(5)}
        armature = kit.armature("Rig", bones)
        armature.parent = kit.empty("Holder", (1, 0, 0))
        body = kit.box("Bone_Armor", parent=armature)
        body.modifiers.new("Armature", "ARMATURE").object = armature
        for name, weight in {
            "B0": 0.1,
            "B1": 0.4,
            "B2": 0.2,
            "B3": 0.2,
            "B4": 0.2,
            "Mask": 0.05,
        }.items():
            body.vertex_groups.new(name=name).add(range(8), weight, "REPLACE")
        kit.spin(armature.pose.bones["B2"], 0, {0: 0, 24: 30})
        bpy.context.scene.keyferry.format = "m3"

    def weights(kit):
        import bpy

        body = bpy.data.objects["Armor"]
        return {
            body.vertex_groups[use.group].name: round(use.weight, 3)
            for use in body.data.vertices[0].groups
        }

    blender(rig)
    for code in ["bone-prefix", "too-many-influences", "needless-transform"]:
        outcome = blender(press_fix, code)
    assert blender(weights) == {"B1": 0.4, "B2": 0.2, "B3": 0.2, "B4": 0.2, "Mask": 0.05}
    assert not problems(outcome, "too-many-influences")
    assert problems(outcome, "needless-transform")[0]["message"].startswith("collapsed")


def round_trip(kit, source, result):
    import bpy

    kit.succeed("import_scene.keyferry", filepath=source)
    listed = [entry.name for entry in bpy.context.scene.keyferry_sc2.clips]
    return listed, kit.succeed("export_scene.keyferry_m3", filepath=result)


def test_a_model_goes_through_blender_with_its_clips(blender, tmp_path):
    source, result = tmp_path / "gnome.m3", tmp_path / "again.m3"
    convert(EXAMPLES / "gnome.glb", source)
    listed, _ = blender(round_trip, source, result)
    assert listed == ["Stand", "Walk Forward", "Attack 01", "Death"]
    assert lengths(result) == lengths(source)
    run("diff", source, result, "--tolerance=0.2%")


@pytest.mark.parametrize("lift", [0, 1])
def test_a_clip_that_moves_nothing_survives_blender(blender, tmp_path, lift):
    glb = Glb()
    node = glb.node("Glow", mesh=glb.box())
    for name, seconds, height in [("Birth", 0.5, 0), ("Stand", 1, lift)]:
        glb.clip(name, glb.track(node, "translation", [0, seconds], [[0, 0, 0], [0, height, 0]]))
    convert(glb.save(tmp_path / "glow.glb"), tmp_path / "glow.m3")
    blender(round_trip, tmp_path / "glow.m3", tmp_path / "again.m3")
    assert lengths(tmp_path / "again.m3") == {"Birth": 0.5, "Stand": 1}
    run("diff", tmp_path / "glow.m3", tmp_path / "again.m3")


@needs_corpus
def test_marker_clips_exports_four_named_clips_with_its_zero_scale_fixed(blender, tmp_path):
    def open_and_play(kit, blend):
        import bpy

        bpy.ops.wm.open_mainfile(filepath=blend)
        bpy.context.scene.keyferry.format = "m3"
        shown = [
            obj for obj in bpy.context.scene.objects if not obj.name.lower().startswith("bone_")
        ]
        return [kit.play(shown, *frames) for frames in [(10, 40), (50, 80), (90, 105), (110, 130)]]

    played = blender(open_and_play, DATA / "blender/marker_clips.blend")
    outcome = blender(export, tmp_path / "tank.m3")
    assert lengths(tmp_path / "tank.m3") == {
        "Stand": 1,
        "Walk": 1,
        "Attack 01": 0.5,
        "Death": 0.667,
    }
    (problem,) = problems(outcome, "zero-scale")
    assert (problem["severity"], problem["clip"], round(problem["frame"])) == (
        "warning",
        "Death",
        130,
    )
    report("check", tmp_path / "tank.m3", "--rules=sc2")

    as_gltf(tmp_path / "tank.m3")
    gltf = Gltf(tmp_path / "tank.gltf")
    for own, clip, written in zip(played, gltf.clips, outcome["clips"], strict=True):
        measured = distance(own, lambda times, clip=clip: gltf.vertices(clip, times))
        assert measured <= written["tolerance"] + problem["distance"]
    assert not problems(blender(press_fix, "zero-scale"), "zero-scale")


@needs_corpus
def test_a_real_model_keeps_its_names_settings_and_motion(blender, tmp_path):
    def settings(path):
        nodes = as_gltf(path)["nodes"]
        (clips,) = filter(
            None, (node.get("extras", {}).get("keyferry", {}).get("clips") for node in nodes)
        )
        return {
            name: [clip[key] for key in ("looping", "frequency", "move_speed")]
            for name, clip in clips.items()
        }

    source, result = tmp_path / "source.m3", tmp_path / "result.m3"
    source.write_bytes((DATA / "sc2/m3/ValkyrieSCBW.m3").read_bytes())
    _, outcome = blender(round_trip, source, result)
    assert [problem for problem in outcome["problems"] if problem["distance"]] == []
    assert settings(result) == settings(source)
    run("diff", source, result, "--tolerance=0.2%")


def test_the_settings_of_a_unit_reach_the_model_and_come_back(blender, tmp_path):
    def unit(kit, path):
        import bpy

        body = kit.fan("Body")
        *_, shader = kit.material(body)
        kit.key(shader.inputs["Alpha"], "default_value", None, {0: 1, 12: 0.25, 24: 1})
        body.active_material.keyferry_sc2.additive = True
        bpy.context.scene.keyferry.clip_name = "Stand"
        options = {"height": 3, "facing": "-z", "attachments": True}
        kit.succeed("export_scene.keyferry_m3", filepath=path, **options)
        kit.clear()
        kit.succeed("import_scene.keyferry", filepath=path)
        (material,) = bpy.data.materials
        (fade,) = kit.curves(material.node_tree)
        bones = [bone.name for armature in bpy.data.armatures for bone in armature.bones]
        heights = kit.play(step=50)["vertices"][0][:, 1]
        return (
            material.keyferry_sc2.additive,
            round(fade.evaluate(12), 2),
            round(float(heights.max() - heights.min()), 2),
            "Ref_Origin" in bones + bpy.data.objects.keys(),
        )

    assert blender(unit, tmp_path / "unit.m3") == [True, 0.25, 3, True]
