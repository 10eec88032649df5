"""RVGL's settings, and tracks that go into Blender and come out again."""

import shutil
import struct

import numpy as np
import pytest
from blender import scenes
from blender.harness import distance, problems
from players import Animations
from support import corpus

TRACK = """{
MODEL 0 "gone"
SFX 0 "creak"
ANIMATION { Slot 3  Name "Spinner"
  BONE { BoneID 0  ModelID 0  OffsetRotationAxis 0 0 1  OffsetRotationAmount 90 }
  BONE { BoneID 1  ModelID 0  Parent 0  OffsetTranslation 0 -200 0  OffsetRotationAmount 30 }
  KEYFRAME { FrameNr 0  Time 1.37
    BONE { BoneID 0  RotationAxis 0 1 0  RotationAmount 3600 }
    BONE { BoneID 1  RotationAxis 0 0.6 0.8  RotationAmount -1080 } } }
ANIMATION { Slot 5  Name "Spinner"  Mode 2  NeedsTrigger true
  BONE { BoneID 0  ModelID 0 }
  BONE { BoneID 1  ModelID 0  Parent 0  OffsetTranslation 100 0 0 }
  KEYFRAME { FrameNr 0  Time 0.5  Type 1
    BONE { BoneID 0  Translation 100 0 0  RotationAmount 90 } }
  KEYFRAME { FrameNr 1  Time 0.5  Type 2  BONE { BoneID 0  Translation 100 0 0
    SFX { SfxID 0  Range 2.5 }  LIGHT { Type 2  Color 255 -20 0 } } }
  KEYFRAME { FrameNr 2  Time 0  BONE { BoneID 0  Translation 0 -300 0  Visible false } }
  KEYFRAME { FrameNr 3  Time 0.75  Type 3
    BONE { BoneID 1  RotationAxis 0.6 0.8 0  RotationAmount 200 } }
  KEYFRAME { FrameNr 4  Time 0.5  Type 4
    BONE { BoneID 0  Translation 0 0 100  Visible true  LIGHT { Reach 700 } }
    BONE { BoneID 1  RotationAxis 0 0 1  RotationAmount 100 } } }
ANIMATION { Slot 6  Name "Still"  BONE { BoneID 0  ModelID 0 }  KEYFRAME { FrameNr 0  Time 2 } }
}
"""
DEFAULTS = {
    "translation": [0, 0, 0],
    "rotationaxis": [0, -1, 0],
    "rotationamount": [0],
    "time": [1],
}
REAL_TRACKS = corpus("rvgl/official_template.txt", "rvgl/real/*.txt")


def track_of(tmp_path, source=None):
    path = tmp_path / "track/custom_animations.txt"
    path.parent.mkdir()
    shutil.copyfile(source, path) if source else path.write_text(TRACK)
    return path


def load(kit, path):
    import bpy

    bpy.context.scene.frame_start = 1
    return kit.succeed("import_scene.keyferry", filepath=path)


def export(kit, folder):
    return kit.succeed("export_scene.keyferry_rvgl", directory=folder)


def bones_at(kit, times):
    """For each slot and bone, its world matrices at `times[slot]`, in the game's axes and units."""
    import bpy
    import numpy as np

    to_game = np.array([[100, 0, 0, 0], [0, 0, -100, 0], [0, 100, 0, 0], [0, 0, 0, 1]])
    for obj in bpy.data.objects:
        # Blender does not move what the viewport hides.
        for curve in kit.curves(obj):
            curve.mute = curve.data_path == "hide_viewport"
        obj.hide_viewport = False
    found = {}
    for root in (obj for obj in bpy.data.objects if not obj.parent):
        slot = str(root.keyferry_rvgl.animation.slot)
        bones = {
            obj: obj["keyferry"]["rvgl"].get("bone")
            for obj in root.children_recursive
            if "keyferry" in obj
        }
        for time in times[slot]:
            frame = 1 + 24 * time
            bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
            for obj, bone in bones.items():
                matrix = (
                    to_game
                    @ np.linalg.inv(root.matrix_world)
                    @ obj.matrix_world
                    @ np.linalg.inv(to_game)
                )
                found.setdefault(slot, {}).setdefault(bone, []).append(matrix)
    return found


def assert_plays_alike(blender, track, refitted=None, slack=0.0):
    """Each bone, by the ends of arms 50 units long on it. In the slot `refitted`, bones may have
    new numbers.
    """
    times = {slot: track.duration(slot) * (np.arange(40) + 0.437) / 40 for slot in track.slots}
    played = blender(bones_at, {slot: own.tolist() for slot, own in times.items()})
    arms = np.c_[50 * np.eye(3), np.ones(3)].T
    for slot, own in times.items():
        shown = [
            bone.number("boneid", 0)
            for bone in track.slots[slot].all("BONE")
            if bone.number("modelid", -1) >= 0
        ]
        for bone, (world, _) in track.pose(slot, own).items():
            ours = played[str(slot)]
            if slot == refitted and bone not in shown:
                continue
            rivals = ours.values() if slot == refitted else [ours[str(bone)]]
            gap = min(np.abs((np.array(matrices) - world) @ arms).max() for matrices in rivals)
            assert gap <= slack + 0.02 + 5e-5 * np.abs(world).max(), (slot, bone)


def keyframes(track):
    """What the file says about each slot's keyframes, however it is spelled: defaults left out,
    numbers rounded.
    """

    def value(text):
        return text.lower() if text.isalpha() else round(float(text), 5)

    def plain(block):
        fields = {key: [*map(value, values)] for key, values in block.fields.items()}
        fields = {key: values for key, values in fields.items() if values != DEFAULTS.get(key)}
        if block.kind == "KEYFRAME":
            fields.setdefault("type", [0])
        if block.kind == "BONE" and "rotationamount" not in fields:
            fields.pop("rotationaxis", None)
        blocks = [
            own
            for own in map(plain, block.blocks)
            if own[0] != "BONE" or own[2] or own[1].keys() - {"boneid"}
        ]
        return (
            block.kind,
            fields,
            sorted(blocks, key=lambda own: (own[0], own[1].get("boneid", [0]))),
        )

    return {
        slot: [*map(plain, animation.all("KEYFRAME"))] for slot, animation in track.slots.items()
    }


@pytest.mark.parametrize("source", [pytest.param("", id="own"), *REAL_TRACKS])
def test_a_track_plays_as_the_game_does_and_comes_back_unchanged(blender, tmp_path, source):
    path = track_of(tmp_path, source)
    original = Animations(path)
    blender(load, path)
    blender(export, tmp_path / "copy")
    assert keyframes(Animations(tmp_path / "copy" / path.name)) == keyframes(original)
    assert_plays_alike(blender, original)


@pytest.mark.parametrize("source", [pytest.param("", id="own"), *REAL_TRACKS])
def test_the_export_follows_a_moved_key(blender, tmp_path, source):
    def move_a_key(kit):
        import bpy

        movers = ((obj, curve) for obj in bpy.data.objects for curve in kit.curves(obj))
        obj, curve = next(pair for pair in movers if not pair[1].data_path.startswith("hide"))
        curve.keyframe_points[1].co_ui.y += 0.5
        curve.update()
        return kit.addon("exporting.scope").root_of(obj).keyferry_rvgl.animation.slot

    path = track_of(tmp_path, source)
    before = keyframes(Animations(path))
    blender(load, path)
    if not any(
        "translation" in bone[1] or "rotationamount" in bone[1]
        for own in before.values()
        for k in own
        for bone in k[2]
    ):
        pytest.skip("nothing moves in this track")
    edited = blender(move_a_key)
    outcome = blender(export, path.parent)
    after = keyframes(Animations(path))
    assert [slot for slot in before if before[slot] != after[slot]] == [edited]
    assert_plays_alike(
        blender,
        Animations(path),
        edited,
        slack=100 * max(clip["tolerance"] for clip in outcome["clips"]),
    )


def test_imported_curves_are_what_an_artist_would_have_keyed(blender, tmp_path):
    def describe(kit):
        import math

        import bpy

        found = {}
        for obj in (obj for obj in bpy.data.objects if obj.animation_data):
            slot = kit.addon("exporting.scope").root_of(obj).keyferry_rvgl.animation.slot
            for curve in kit.curves(obj):
                unit = math.tau if curve.data_path.startswith("rotation") else 1
                keys = [
                    (round(key.co.x, 2), round(key.co.y / unit, 3), key.interpolation)
                    for key in curve.keyframe_points
                ]
                bone = obj.get("keyferry", {}).get("rvgl", {}).get("bone")
                found[f"{slot} {bone} {curve.data_path}[{curve.array_index}]"] = (
                    keys,
                    curve.modifiers[0].mode_after,
                )
        return found

    blender(load, track_of(tmp_path))
    curves = blender(describe)
    assert [name for name in curves if name.startswith("3")] == [
        "3 0 rotation_euler[0]",
        "3 1 rotation_axis_angle[0]",
    ]
    assert curves["3 0 rotation_euler[0]"] == [[[1, 0, "LINEAR"], [33.88, -10, "LINEAR"]], "REPEAT"]
    assert curves["3 1 rotation_axis_angle[0]"][0][1][:2] == [33.88, 3]
    keys, repeat = curves["5 0 location[0]"]
    assert (keys[0], keys[-2][2], repeat) == ([1, 0, "QUAD"], "BACK", "MIRROR")


def test_the_sidebars_settings_reach_the_track(blender, tmp_path):
    def set_up(kit, folder):
        import bpy

        scene, sails = bpy.context.scene, bpy.data.objects["Sails"]
        scene.keyferry_rvgl.slot, scene.keyferry_rvgl.mode, scene.keyferry_rvgl.trigger_id = (
            9,
            "once",
            4,
        )
        sails.keyferry_rvgl.collision, sails.keyferry_rvgl.surface = True, "wood"
        kit.select(sails)
        scene.frame_set(48)
        for kind in ("sound", "spark", "light"):
            kit.succeed("keyferry.rvgl_add_effect", kind=kind)
            assert "Frame" in kit.sidebar()["RVGL Part"]
        sails.keyferry_rvgl.effects[0].sound = "creak"
        scene.cursor.location = (1, 2, 3)
        kit.succeed("keyferry.rvgl_add_trigger_box")
        bpy.context.object.scale, bpy.context.object.empty_display_size = (1, 2, 3), 2
        assert "Lap" in kit.sidebar()["RVGL Part"]
        codes = [problem["code"] for problem in kit.succeed("keyferry.check")["problems"]]
        kit.succeed("keyferry.fix", index=codes.index("trigger-box-size"))
        return kit.succeed("export_scene.keyferry_rvgl", directory=folder, scope="MOVING")

    folder = tmp_path / "farm"
    blender(scenes.windmill)
    outcome = blender(set_up, folder)
    assert not problems(outcome, "trigger-box-size")
    count, kind, trigger, lap, *box = struct.unpack("<iiHh15f", (folder / "farm.tri").read_bytes())
    assert (count, kind, trigger, lap) == (1, 9, 4, 0)
    assert np.allclose([*box[:3], *sorted(box[12:])], [100, -300, 200, 200, 400, 600])
    (collision,) = folder.glob("custom/*.ncp")
    assert struct.unpack_from("<I", collision.read_bytes(), 6) == (3,)
    track = Animations(folder / "custom_animations.txt")
    assert (track.slots[9].fields["mode"], track.slots[9].fields["needstrigger"]) == (
        ["1"],
        ["true"],
    )
    # A part that turns with collision is bone 0 of a slot of its own.
    *earlier, last = track.slots[10].all("KEYFRAME")
    assert sum(keyframe.number("time", 1) for keyframe in earlier) == pytest.approx(2)
    assert sorted(block.kind for bone in last.blocks for block in bone.blocks) == [
        "LIGHT",
        "SFX",
        "SPARK",
    ]


def test_separate_animations_take_a_slot_each(blender, tmp_path):
    def door_beside_the_mill(kit):
        kit.key(door := kit.box("Door", (5, 0, 0)), "location", 2, {0: 0, 6: 1, 12: 0})
        door.keyferry_tree.own_clip = True
        kit.box("Fence", (9, 0, 0))
        return kit.play([door], end=12)

    blender(scenes.windmill)
    door = blender(door_beside_the_mill)
    outcome = blender(export, tmp_path)
    assert [(clip["name"], clip["duration"]) for clip in outcome["clips"]] == [
        ("Door", 0.5),
        ("Tower", 4),
    ]
    track = Animations(tmp_path / "custom_animations.txt")
    assert distance(door, lambda times: track.vertices(0, times)) <= 0.002
