"""Check, Fix, Preview and Export again, and that none of them disturbs the artist's work."""

import re

import pytest
from blender import scenes
from blender.harness import distance_between, problems
from support import snapshot


def check(kit):
    return kit.succeed("keyferry.check"), kit.sidebar()


def test_check_shows_budgets_and_writes_nothing(blender, tmp_path):
    def aim(kit, folder):
        import bpy

        bpy.context.scene.keyferry_export_rvgl.directory = folder

    blender(scenes.windmill)
    blender(aim, tmp_path)
    _, sidebar = blender(check)
    assert sidebar["Budgets"][:4] == [
        "Tower, 4 s",
        "Bones: 2 of 16",
        "Keyframes: 1 of 256",
        "Models: 1 of 64",
    ]
    assert sidebar["Budgets"][4].startswith("Worst error: 0.0")
    assert sidebar["Problems"][0].startswith("Ready to export")
    assert not snapshot(tmp_path)
    blender(aim, "")
    assert blender(check)[1]["Problems"] == ["Ready to export: no problems"]


def test_an_option_without_a_default_is_passed_only_while_it_is_set(blender):
    def states(kit):
        import bpy

        saved = bpy.context.scene.keyferry_export_rvgl
        found = []
        for name, value in [
            ("use_collision", "NO"),
            ("use_slot", True),
            ("use_collision", "AUTOMATIC"),
            ("use_slot", 0),
        ]:
            setattr(saved, name, value)
            found.append(kit.addon("settings").Request.of_sidebar(bpy.context).options)
        return found

    assert blender(states) == [
        {"collision": False},
        {"collision": False, "slot": 0},
        {"slot": 0},
        {},
    ]


def test_every_problem_is_listed_with_its_object_and_frame(blender):
    def troubled(kit):
        import bpy

        bpy.context.scene.frame_start = 4
        for name, peak in (("Balloon", 12), ("Bubble", 20)):
            kit.key(kit.box(name), "scale", 0, {4: 1, peak - 2: 1, peak: 2, peak + 2: 1})

    def show(kit, index):
        import bpy

        kit.succeed("keyferry.show_problem", index=index)
        return [obj.name for obj in bpy.context.selected_objects], bpy.context.scene.frame_float

    blender(troubled)
    outcome, sidebar = blender(check)
    found = {
        problem["object"]: round(problem["frame"], 2) for problem in problems(outcome, "not-rigid")
    }
    assert found == {"Balloon": 12, "Bubble": 20}
    assert "Bubble, frame 20" in sidebar["Problems"]
    index = [problem["object"] for problem in outcome["problems"]].index("Bubble")
    assert blender(show, index) == [["Bubble"], 20]


def open_loop(kit):
    kit.key(kit.box("Door"), "location", 0, {0: 0, 24: 1})


def too_fine(kit):
    import bpy

    bpy.context.scene.keyferry_export_rvgl.tolerance = 0.00005
    kit.spin(kit.box("Far away", (3000, 0, 0)), 2, {0: 0, 24: 360})


@pytest.mark.parametrize(
    ("scene", "code"),
    [(open_loop, "open-loop"), (scenes.swelling, "not-rigid"), (too_fine, "tolerance-exceeded")],
)
def test_a_fix_removes_its_problem_and_can_be_undone(blender, scene, code):
    def fix_and_undo(kit, index):
        import bpy

        bpy.ops.ed.undo_push(message="Before")
        fixed = kit.succeed("keyferry.fix", index=index)
        bpy.ops.ed.undo()
        return fixed, kit.succeed("keyferry.check")

    blender(scene)
    outcome, _ = blender(check)
    fixed, undone = blender(fix_and_undo, outcome["problems"].index(problems(outcome, code)[0]))
    assert not problems(fixed, code)
    assert all(problem["severity"] != "error" for problem in fixed["problems"])
    assert problems(undone, code)


def state(kit):
    import bpy

    def animation(obj):
        data = obj.animation_data
        return data and (
            data.action and data.action.name,
            [(t.mute, t.is_solo) for t in data.nla_tracks],
        )

    bpy.context.view_layer.update()
    kinds = (
        "objects",
        "meshes",
        "shape_keys",
        "actions",
        "materials",
        "scenes",
        "collections",
        "armatures",
    )
    return {
        "frame": bpy.context.scene.frame_float,
        "selection": [obj.name for obj in bpy.context.selected_objects],
        "active": bpy.context.object.name,
        "blocks": [
            (block.name, block.users) for kind in kinds for block in getattr(bpy.data, kind)
        ],
        "objects": [
            ([*map(list, obj.matrix_world)], obj.hide_viewport, animation(obj))
            for obj in bpy.data.objects
        ],
    }


def mid_edit(kit):
    import bpy

    bpy.context.scene.frame_set(5, subframe=0.5)
    kit.select(*bpy.data.objects)
    kit.key(bpy.context.object, "location", 2, {0: 0, 24: 1})
    bpy.context.object.location.z = 7


@pytest.mark.parametrize("clips", ["SCENE", "ACTIONS"])
@pytest.mark.parametrize("in_own_scene", [False, True])
def test_export_leaves_everything_as_it_was(blender, tmp_path, clips, in_own_scene):
    def export(kit, path, clips):
        kit.succeed("export_scene.keyferry_glb", filepath=path, clips=clips)

    for scene in [scenes.blinking, scenes.nla_strips, scenes.shape_keys, scenes.bending_skin]:
        blender(scene)
    if in_own_scene:
        blender(scenes.drivers)
    blender(mid_edit)
    before = blender(state)
    blender(export, tmp_path / "scene.glb", clips)
    assert blender(state) == before


def test_export_leaves_a_simulation_where_it_was(blender, tmp_path):
    def heights(kit, folder):
        import bpy

        for frame in range(1, 13):
            bpy.context.scene.frame_set(frame)
        before = bpy.context.object.matrix_world.translation.z
        kit.succeed("export_scene.keyferry_rvgl", directory=folder)
        return before, bpy.context.object.matrix_world.translation.z

    blender(scenes.falling_body)
    before, after = blender(heights, tmp_path)
    assert after == before < 2.5


def test_the_ghost_plays_the_export_beside_the_model_and_goes_without_trace(blender):
    def ghost(kit):
        import bpy

        model = set(bpy.data.objects)
        for _ in range(2):
            kit.succeed("keyferry.preview")
        anchor = bpy.data.objects["Keyferry Preview"]
        offset, anchor.location.x = anchor.location.x, 0
        played = kit.play(model, step=1), kit.play(set(bpy.data.objects) - model, step=1)
        budgets = kit.succeed("keyferry.check")["clips"][0]["budgets"]
        assert "Ghost Offset" in kit.sidebar()["Preview"]
        kit.succeed("keyferry.remove_preview")
        bpy.context.scene.frame_set(0)
        return offset, budgets[0]["used"], *played

    blender(scenes.windmill)
    blender(_select_tower)
    before = blender(state)
    offset, bones, model, played = blender(ghost)
    assert offset > 1
    assert bones == 2, "the ghost itself must not be exported"
    assert distance_between(model, played) <= 0.001
    assert blender(state) == before


def _select_tower(kit):
    import bpy

    kit.select(bpy.data.objects["Tower"])


def test_export_again_remembers_the_settings_and_the_selection_in_the_blend(blender, tmp_path):
    def twice(kit, folder, blend):
        import bpy

        kit.spin(other := kit.box("Other"), 2, {0: 0, 96: 360})
        kit.succeed(
            "export_scene.keyferry_rvgl",
            directory=folder,
            scope="SELECTION",
            tolerance=0.02,
            slot=7,
        )
        kit.select(other)
        bpy.ops.wm.save_as_mainfile(filepath=blend)
        kit.clear()
        bpy.ops.wm.open_mainfile(filepath=blend)
        kit.spin(bpy.data.objects["Sails"], 1, {96: 720})
        return kit.succeed("keyferry.export_again")

    blender(scenes.windmill)
    blender(_select_tower)
    outcome = blender(twice, tmp_path / "track", tmp_path / "mill.blend")
    assert [(clip["name"], clip["tolerance"]) for clip in outcome["clips"]] == [("Tower", 0.02)]
    text = (tmp_path / "track/custom_animations.txt").read_text()
    assert (text.count("ANIMATION"), text.count("Slot 7"), text.count("720")) == (1, 1, 1)


@pytest.mark.parametrize(
    ("operator", "properties", "message"),
    [
        ("export_scene.keyferry_rvgl", {}, "Choose the folder"),
        ("export_scene.keyferry_rvgl", {"directory": "{}/file.txt/track"}, "file.txt"),
        (
            "export_scene.keyferry_rvgl",
            {"directory": "{}", "scope": "SELECTION"},
            "Nothing is selected",
        ),
        (
            "export_scene.keyferry_rvgl",
            {"directory": "{}", "collection": "Gone"},
            'no collection called "Gone"',
        ),
        (
            "export_scene.keyferry_rvgl",
            {"directory": "{}", "effects": "[oops"},
            "Effects cannot be read",
        ),
        ("import_scene.keyferry", {}, "Choose the file"),
        ("import_scene.keyferry", {"filepath": "{}/gone.glb"}, "gone.glb"),
        ("import_scene.keyferry", {"filepath": "{}/file.txt"}, "file.txt"),
        ("keyferry.export_again", {}, "Choose the folder"),
    ],
)
def test_a_mistake_gets_a_message(blender, tmp_path, operator, properties, message):
    def call(kit, operator, properties):
        return kit.call(operator, **properties)["error"]

    (tmp_path / "file.txt").write_text("A shopping list\n")
    blender(scenes.windmill)
    assert message in blender(
        call, operator, {key: value.format(tmp_path) for key, value in properties.items()}
    )
    assert list(snapshot(tmp_path)) == ["file.txt"]


def test_every_format_has_an_operator_and_a_sidebar(blender):
    def each(kit):
        import bpy

        kit.select(kit.box("Crate"))
        drawn = {}
        for name in kit.addon("library").formats():
            bpy.context.scene.keyferry.format = name
            operator = getattr(bpy.ops.export_scene, f"keyferry_{name}").get_rna_type()
            drawn[name] = (
                list(kit.sidebar()),
                [own.identifier for own in operator.properties if not own.description],
            )
        return drawn

    drawn = blender(each)
    assert {"rvgl", "glb"} <= drawn.keys()
    assert [name for name, (panels, _) in drawn.items() if "RVGL Part" in panels] == ["rvgl"]
    without_tooltip = {name for _, names in drawn.values() for name in names}
    assert without_tooltip <= {"filepath", "directory", "filter_glob", "check_existing"}


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("rvgl", {"scale": 0.005}),
        ("groove", {"unit": 2, "parent": "HILL.ACT"}),
        ("tpf", {"front": "z", "mode": "add"}),
        ("m3a", {"base": "//mill.m3"}),
    ],
)
def test_the_ghost_matches_the_model_whatever_the_options(blender, tmp_path, target, options):
    def ghost(kit, folder, target, options):
        import bpy

        bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/mill.blend")
        kit.succeed("export_scene.keyferry_m3", filepath="//mill.m3")
        scene, model = bpy.context.scene, set(bpy.data.objects)
        scene.keyferry.format = target
        for name, value in options.items():
            setattr(getattr(scene, f"keyferry_export_{target}"), name, value)
        tolerance = kit.succeed("keyferry.preview")["clips"][0]["tolerance"]
        bpy.data.objects["Keyferry Preview"].location.x = 0
        return tolerance, kit.play(model, step=7), kit.play(set(bpy.data.objects) - model, step=7)

    blender(scenes.windmill)
    tolerance, model, played = blender(ghost, tmp_path, target, options)
    assert distance_between(model, played) <= tolerance


@pytest.mark.parametrize("scene", [scenes.windmill, scenes.rigid_skin])
def test_the_ghost_has_no_say_in_the_next_export(blender, scene):
    def around_a_preview(kit):
        import bpy

        bpy.context.scene.keyferry.format = "m3"
        before = kit.succeed("keyferry.check")
        kit.succeed("keyferry.preview")
        return before, kit.succeed("keyferry.check")

    blender(scene)
    before, after = blender(around_a_preview)
    assert after == before


def test_an_armature_in_edit_mode_exports_with_its_edits_and_stays_there(blender, tmp_path):
    def rename(kit, path):
        import bpy

        kit.select(arm := bpy.data.objects["Arm"])
        bpy.ops.object.mode_set(mode="EDIT")
        arm.data.edit_bones["Tip"].name = "Nose"
        return kit.succeed("export_scene.keyferry_glb", filepath=path)["clips"][0][
            "keys_out"
        ], bpy.context.mode

    blender(scenes.bending_skin)
    keys, mode = blender(rename, tmp_path / "arm.glb")
    assert keys > 2 and mode == "EDIT_ARMATURE"
    assert b'"Nose"' in (tmp_path / "arm.glb").read_bytes()


@pytest.mark.parametrize(
    ("name", "mode"), [("Arm", "POSE"), ("Arm", "EDIT"), ("Body", "WEIGHT_PAINT")]
)
def test_a_preview_leaves_the_artist_in_their_mode(blender, name, mode):
    def preview(kit, name, mode):
        import bpy

        bpy.context.scene.keyferry.format = "glb"
        kit.select(bpy.data.objects[name])
        bpy.ops.object.mode_set(mode=mode)
        kit.succeed("keyferry.preview")
        return [[obj.name, obj.mode] for obj in bpy.data.objects if obj.mode != "OBJECT"]

    blender(scenes.bending_skin)
    assert blender(preview, name, mode) == [[name, mode]]


def test_a_file_typed_into_the_sidebar_gets_its_extension_and_needs_a_saved_blend_to_be_relative(
    blender, tmp_path
):
    def export_to(kit, path):
        import bpy

        bpy.context.scene.keyferry.format, bpy.context.scene.keyferry_export_glb.filepath = (
            "glb",
            path,
        )
        return kit.call("keyferry.export_again")["error"]

    blender(scenes.windmill)
    assert "not saved yet" in blender(export_to, "//mill.glb")
    assert not blender(export_to, tmp_path / "mill")
    assert list(snapshot(tmp_path)) == ["mill.glb"]


def test_many_clips_show_their_fullest_budgets_until_all_are_asked_for(blender):
    def budgets(kit):
        import bpy

        scene = bpy.context.scene
        scene.keyferry.format, scene.keyferry_export_glb.clips = "glb", "MARKERS"
        for number in range(6):
            scene.timeline_markers.new(f"Clip {number}", frame=16 * number)
        kit.succeed("keyferry.check")
        few, scene.keyferry.all_budgets = kit.sidebar()["Budgets"], True
        return [
            sum(text.startswith("Clip ") for text in shown)
            for shown in (few, kit.sidebar()["Budgets"])
        ]

    blender(scenes.windmill)
    assert blender(budgets) == [3, 6]


def test_a_fix_is_not_offered_once_the_sidebar_is_set_to_another_format(blender):
    def switch(kit):
        import bpy

        bpy.context.scene.keyferry.format = "glb"
        return kit.sidebar()["Problems"]

    blender(too_fine)
    assert "Fix: Raise Tolerance" in blender(check)[1]["Problems"]
    shown = blender(switch)
    assert shown[0] == "For RVGL track animations:" and "Fix: Raise Tolerance" not in shown


@pytest.mark.parametrize("target", ["m3", "m3a", "groove", "tpf", "rvgl"])
def test_advice_and_explanations_name_no_flags(blender, target):
    def said(kit, target):
        import bpy

        scene = bpy.context.scene
        kit.spin(kit.box("Door", parent=kit.empty("Holder", (1, 0, 0))), 2, {0: 0, 24: 90})
        scene.keyferry.format, getattr(scene, f"keyferry_export_{target}").clips = target, "MARKERS"
        for frame, name in enumerate(["Melee_Idle", "Look around", "open_door_left", "wipers"]):
            scene.timeline_markers.new(name, frame=6 * frame)
        found = kit.succeed("keyferry.check")["problems"]
        library = kit.addon("library")
        wording = kit.addon("games").of(library.formats()[target]).wording
        return [
            text
            for one in found
            for text in (
                one["help"],
                wording.explanation(library.explanations().get(one["code"], "")),
            )
        ]

    texts = blender(said, target)
    assert (
        texts and [text for text in texts if re.search(r"--\w|\w=\w|Drivers|Rename:", text)] == []
    )
