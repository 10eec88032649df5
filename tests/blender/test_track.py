"""A track follows its .blend through a week of edits, and the Track panel shows what it holds."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from blender.harness import distance, problems
from players import Track, rvgl_files
from support import snapshot

RELEASED = Path(__file__).with_name("released")


def names(folder):
    slots = Track(folder).animations.slots.values()
    return sorted(slot.fields["name"][0].strip('"') for slot in slots)


def save(kit, path):
    import bpy

    bpy.ops.wm.save_as_mainfile(filepath=path)


def reopen(kit, path):
    import bpy

    bpy.ops.wm.open_mainfile(filepath=path)


def three_fans(kit):
    for place, name in enumerate(("Door", "Mill", "Spare")):
        kit.fan(name, 5 * place)


def export(kit, folder, options):
    return kit.export_track(folder, **options)


def again(kit):
    return kit.succeed("keyferry.export_again"), kit.play(end=24, step=5)


@pytest.fixture
def harbour(tmp_path):
    """A track whose world is one sloping square."""
    square = np.zeros(1, rvgl_files.POLYGON)
    square[0] = (rvgl_files.QUAD, -1, range(4), 200, 0)
    corners = [(x, -x / 4, z, 0, -1, 0) for x, z in ((0, 0), (0, 900), (800, 900), (800, 0))]
    mesh = struct.pack("<10fHH", *[0] * 10, 1, 4) + square.tobytes() + np.float32(corners).tobytes()
    (folder := tmp_path / "harbour").mkdir()
    (folder / "harbour.w").write_bytes(struct.pack("<i", 1) + mesh + struct.pack("<ii", 0, 0))
    return folder


@pytest.mark.parametrize("clips", ["OBJECTS", "SCENE"])
def test_renames_copies_deletions_and_save_as_leave_nothing_behind(blender, tmp_path, clips):
    def edit(kit):
        import bpy

        objects = bpy.data.objects
        objects["Mill"].name = "Windmill"
        kit.select(objects["Door"])
        bpy.ops.object.duplicate()
        bpy.context.object.name, bpy.context.object.location.y = "Back door", 9
        objects.remove(objects["Spare"])

    track = tmp_path / "farm"
    blender(three_fans)
    blender(save, tmp_path / "v1.blend")
    blender(export, track, {"clips": clips})
    blender(edit)
    blender(save, tmp_path / "v2.blend")
    blender(reopen, tmp_path / "v2.blend")
    _, played = blender(again)
    assert distance(played, Track(track).vertices) <= 0.01
    assert len(Track(track).vertices([0])) == len(played["vertices"][0]) * 3


def test_an_export_that_was_never_saved_is_found_again(blender, tmp_path):
    blender(three_fans)
    blender(save, tmp_path / "anim.blend")
    for _ in range(2):
        blender(reopen, tmp_path / "anim.blend")
        blender(export, tmp_path / "farm", {})
    assert names(tmp_path / "farm") == ["Door", "Mill", "Spare"]


def test_a_new_file_in_the_place_of_a_renamed_one_keeps_its_own(blender, tmp_path):
    def start(kit, name):
        kit.clear()
        kit.fan(name, len(name))

    for name in ("Mill", "Crane"):
        blender(start, name)
        blender(save, tmp_path / "anim.blend")
        for _ in range(2):
            blender(reopen, tmp_path / "anim.blend")
            blender(export, tmp_path / "farm", {})
        blender(save, tmp_path / f"{name}.blend")
    assert names(tmp_path / "farm") == ["Crane", "Mill"]


def test_a_tree_that_joins_another_leaves_a_collections_export(blender, tmp_path):
    def join(kit, folder):
        import bpy

        whole = {"scope": "COLLECTION", "collection": bpy.context.scene.collection.name}
        kit.export_track(folder, **whole)
        bpy.data.objects["Spare"].parent = bpy.data.objects["Mill"]
        kit.export_track(folder, **whole)

    blender(three_fans)
    blender(join, tmp_path)
    assert names(tmp_path) == ["Door", "Mill"]


def test_a_selection_takes_back_the_branches_that_its_trees_no_longer_have(blender, tmp_path):
    def two_houses(kit, folder):
        for x, name in ((0, "House"), (9, "Barn")):
            house = kit.box(name, (x, 0, 0))
            for part, frames in (("fan", 48 + x), ("vane", 37 + x)):
                spun = kit.box(f"{name} {part}", (0, frames / 9, 2), house)
                kit.spin(spun, 2, {0: 0, frames: 360}).modifiers.new("CYCLES")
        kit.export_track(folder)

    def without_the_vane(kit, folder):
        import bpy

        bpy.data.objects.remove(bpy.data.objects["House vane"])
        kit.succeed("keyferry.rvgl_select", item="House vane")
        kit.export_track(folder, scope="SELECTION")

    blender(two_houses, tmp_path)
    assert names(tmp_path) == ["Barn", "Barn vane", "House", "House vane"]
    blender(without_the_vane, tmp_path)
    assert names(tmp_path) == ["Barn", "Barn vane", "House"]


def test_deleting_the_last_object_empties_the_track(blender, harbour):
    def delete_all(kit):
        import bpy

        bpy.data.batch_remove(bpy.data.objects)
        kit.succeed("keyferry.export_again")
        return kit.call("keyferry.export_again")["error"]

    before = snapshot(harbour)
    blender(three_fans)
    blender(export, harbour, {})
    assert "Nothing in this scene moves" in blender(delete_all)
    assert {name for name in snapshot(harbour) if not name.endswith(".bak")} == before.keys()


def test_a_selection_leaves_the_rest_alone_and_survives_a_rename(blender, tmp_path):
    def only_the_mill(kit, folder):
        import bpy

        bpy.data.objects.remove(bpy.data.objects["Spare"])
        kit.select(mill := bpy.data.objects["Mill"])
        kit.export_track(folder, scope="SELECTION")
        mill.name = "Windmill"
        kit.succeed("keyferry.export_again")

    blender(three_fans)
    blender(export, tmp_path, {})
    blender(only_the_mill, tmp_path)
    assert names(tmp_path) == ["Door", "Spare", "Windmill"]


def test_files_of_one_name_scenes_and_detached_copies_keep_their_own(blender, tmp_path):
    def fan(kit, x):
        kit.clear()
        kit.fan("Cube", x)

    def second_scene(kit, folder):
        import bpy

        with bpy.context.temp_override(scene=bpy.context.scene):
            bpy.ops.scene.new(type="FULL_COPY")
        copy = bpy.data.scenes["Scene.001"]
        copy.objects[0].location.y = 20
        with bpy.context.temp_override(scene=copy, view_layer=copy.view_layers[0]):
            kit.export_track(folder)

    def detach(kit, folder):
        kit.succeed("keyferry.rvgl_detach")
        kit.export_track(folder)

    track = tmp_path / "farm"
    for x in (0, 9):
        (tmp_path / str(x)).mkdir()
        blender(fan, x)
        blender(save, tmp_path / f"{x}/anim.blend")
        blender(export, track, {})
    assert len(Track(track).records) == 2
    blender(second_scene, track)
    assert len(Track(track).records) == 3
    blender(detach, track)
    assert len(Track(track).records) == 4


def test_a_blend_of_the_first_release_opens_whole(blender):
    def lost(kit):
        import json

        import bpy

        found = {}
        for scene in (scene for scene in bpy.data.scenes if "stored" in scene):
            for path, value in json.loads(scene["stored"]).items():
                group, name = path.split(".")
                if (now := getattr(getattr(scene, group), name, None)) != value:
                    found[f"{path} = {value}"] = now
        sails, door = (bpy.data.objects[name].keyferry_rvgl for name in ("Sails", "Door"))
        return found, sails.surface, door.animation.needs_trigger, door.effects[0].spark_kind

    blender(reopen, RELEASED / "mill.blend")
    assert blender(lost) == [{}, "wood", True, "SPARK"]


@pytest.mark.parametrize("clips", [None, "OBJECTS"])
def test_what_the_first_release_exported_is_adopted(blender, tmp_path, clips):
    def rename(kit, clips):
        import bpy

        bpy.data.objects["Tower"].name = "Windmill"
        if clips:
            bpy.context.scene.keyferry_export_rvgl.clips = clips

    folder = shutil.copytree(RELEASED, tmp_path / "work")
    before = Track(folder / "farm").vertices([0.1])
    blender(reopen, folder / "mill.blend")
    blender(save, folder / "mill 2.blend")
    blender(rename, clips)
    for _ in range(2):
        outcome, _ = blender(again)
        track = Track(folder / "farm")
        assert len({clip["name"] for clip in outcome["clips"]}) == (3 if clips else 2)
        assert (track.vertices([0.1]).shape, len(track.boxes)) == (before.shape, 1)
    assert not list(folder.glob("farm/custom/*.bak"))


def test_the_panel_lists_selects_imports_and_removes(blender, tmp_path):
    def use(kit, folder):
        import bpy

        kit.fan("Other", 20)
        kit.export_track(folder)
        kit.clear()
        kit.fan("Door", 0), kit.fan("Mill", 5)
        kit.export_track(folder)
        listed = kit.sidebar()["Track"]
        bpy.data.objects["Mill"].name = "Renamed"
        kit.succeed("keyferry.rvgl_select", item="Mill")
        selected = [obj.name for obj in bpy.context.selected_objects]
        kit.succeed("keyferry.rvgl_remove", item="Door")
        kit.clear()
        bpy.context.scene.keyferry_export_rvgl.directory = folder
        kit.succeed("keyferry.rvgl_import", item="Other")
        return listed, selected, kit.play(step=50)["vertices"][0][:, 0].min()

    listed, selected, x = blender(use, tmp_path)
    assert {"Other (Other)", "Door", "Mill", "Slots: 3 of 256", "Models: 3 of 64"} <= set(listed)
    assert (selected, names(tmp_path)) == (["Renamed"], ["Mill", "Other"])
    assert x > 19


def test_the_backdrop_shows_the_world_and_is_never_exported(blender, harbour):
    def open_track(kit, folder):
        import bpy

        before = [len(getattr(bpy.data, kind)) for kind in ("objects", "materials", "images")]
        kit.succeed("keyferry.rvgl_open_track", directory=folder)
        kinds = {(obj.type, obj.hide_select) for obj in bpy.data.objects}
        shown = kit.play(step=50)
        refusal = kit.call("export_scene.keyferry_rvgl", directory=folder)["error"]
        kit.succeed("keyferry.rvgl_remove_backdrop")
        after = [len(getattr(bpy.data, kind)) for kind in ("objects", "materials", "images")]
        return sorted(kinds), shown, refusal, before == after

    before = snapshot(harbour)
    kinds, shown, refusal, is_gone = blender(open_track, harbour)
    assert kinds == [["CURVES", True]] and "holds nothing" in refusal and is_gone
    assert snapshot(harbour) == before
    meshes = rvgl_files.world_meshes((harbour / "harbour.w").read_bytes())
    world = np.concatenate([mesh.used_positions() for mesh in meshes]) * (0.01, -0.01, -0.01)
    assert distance(shown, lambda _: world[:, None]) < 1e-4


@pytest.mark.parametrize("action", ["export", "preview"])
def test_esc_at_any_step_writes_nothing_and_leaves_the_scene(blender, tmp_path, action):
    def stop_everywhere(kit, folder, action):
        import itertools
        from pathlib import Path

        import bpy

        work, settings = kit.addon("work"), kit.addon("settings")
        kit.fan("Fan"), kit.box("Flag").modifiers.new("Wave", "WAVE")
        kit.box("Rotor").driver_add("rotation_euler", 2).driver.expression = "round(frame, 9) / 2"
        scene = bpy.context.scene
        scene.keyferry_export_rvgl.directory = folder
        scene.frame_set(7)

        def state():
            kinds = ("objects", "scenes", "collections", "meshes", "node_groups")
            ids = [obj.keyferry_tree.id for obj in scene.objects]
            files = list(Path(folder).rglob("*"))
            return [getattr(bpy.data, one).keys() for one in kinds], scene.frame_float, ids, files

        before, stopped = state(), set()
        for count in itertools.count(1, 9):
            request = settings.Request.of_sidebar(bpy.context)
            steps = kit.addon("exporting").Export(bpy.context, request).write(action, folder)
            *_, last = itertools.islice(
                itertools.takewhile(lambda at: at.share <= 0.8, steps), count
            )
            try:
                steps.throw(work.Stopped())
            except work.Stopped:
                assert state() == before, last
            if last.doing in stopped and last.share >= 0.79:
                return sorted(stopped)
            stopped.add(last.doing)
        raise AssertionError

    stopped = blender(stop_everywhere, tmp_path, action)
    assert {'Playing "Fan"', 'Playing "Flag"', 'Playing "Rotor"'} <= set(stopped)


def test_messages_give_frames_and_names(blender):
    def troubled(kit):
        import bpy

        bpy.context.scene.frame_start = 4
        kit.key(kit.box("Balloon"), "scale", 0, {4: 1, 16: 2, 28: 1})
        return kit.succeed("keyferry.check")

    (problem,) = problems(blender(troubled), "not-rigid")
    assert "at frame 16" in problem["message"] and " s " not in problem["message"]
    assert "(Deform: Flipbook)" in problem["help"]
