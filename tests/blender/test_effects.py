"""Lamps, speakers, trigger boxes and unseen meshes become RVGL's effects and collision."""

import wave

import numpy as np
import pytest
from blender.harness import problems
from players import Track


def effects(folder, kind):
    """The time, the bone and the fields of each block of a kind in slot 0."""
    found, time = [], 0
    for keyframe in Track(folder).animations.keyframes(0):
        for bone in keyframe.all("BONE"):
            found += [(time, bone.number("boneid", 0), block.fields) for block in bone.all(kind)]
        time += keyframe.number("time", 1)
    return found


def test_a_lamp_becomes_a_light_that_points_its_way_and_follows_its_keys(blender, tmp_path):
    def lighthouse(kit, folder):
        import bpy

        bpy.ops.object.light_add(type="SPOT", location=(0, 0, 1))
        lamp = bpy.context.object
        lamp.parent, lamp.data.color, lamp.data.spot_size = kit.fan("Tower"), (1, 0, 0), 0.5236
        kit.key(lamp.data, "energy", None, {0: 400, 12: 0}, "CONSTANT")
        return kit.export_track(folder)

    blender(lighthouse, tmp_path)
    (_, bone, on), (later, _, off) = effects(tmp_path, "LIGHT")
    wanted = {"type": ["3"], "color": ["255", "0", "0"], "reach": ["2000"], "conesize": ["30"]}
    assert wanted.items() <= on.items() and (later, off["type"]) == (pytest.approx(0.5), ["-1"])
    world, _ = Track(tmp_path).animations.pose(0, np.array([0.1]))[bone]
    assert world[0, :3, 2] == pytest.approx([0, 1, 0], abs=1e-3), "the game's +Y is down"


def test_a_speakers_sound_is_copied_and_starts_with_its_strip(blender, tmp_path):
    def horn(kit, source, folder):
        import bpy

        bpy.context.scene.frame_set(6)
        bpy.ops.object.speaker_add()
        speaker = bpy.context.object
        speaker.parent, speaker.data.sound = kit.fan("Truck"), bpy.data.sounds.load(source)
        assert "21.0905a" in " ".join(kit.sidebar()["RVGL Part"])
        return kit.export_track(folder)

    source = tmp_path / "Loud Horn.wav"
    with wave.open(str(source), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(200)) * 8)
    outcome = blender(horn, source, tmp_path / "farm")
    assert problems(outcome, "rvgl-version")
    assert (tmp_path / "farm/custom/loud_horn.wav").read_bytes() == source.read_bytes()
    assert list(Track(tmp_path / "farm").animations.sounds.values()) == ["loud_horn"]
    playing = [time for time, _, own in effects(tmp_path / "farm", "SFX") if own["sfxid"] == ["0"]]
    assert playing == [pytest.approx(0.25)]


def test_the_picker_and_the_spark_names_set_the_games_numbers(blender):
    def pick(kit):
        kit.select(fan := kit.fan("Fan"))
        for kind in ("spark", "light"):
            kit.succeed("keyferry.rvgl_add_effect", kind=kind)
        sparks, light = fan.keyferry_rvgl.effects
        sparks.spark_kind, light.picked_color = "SMOKE_2", (1, 0.5, 0)
        picked, light.color = list(light.color), (-510, 0, 0)
        light.picked_color = (0, 1, 0)
        return sparks.spark_type, picked, list(light.color), kit.sidebar()["RVGL Part"]

    *numbers, panel = blender(pick)
    assert numbers == [11, [255, 128, 0], [0, -510, 0]] and "Color" in panel


def test_each_new_trigger_box_takes_a_free_id_and_follows_its_object(blender, tmp_path):
    def gates(kit, folder):
        kit.select(kit.fan("Theirs", 20))
        kit.succeed("keyferry.rvgl_add_trigger_box")
        kit.export_track(folder)
        kit.clear()
        first, second = kit.fan("First", 0), kit.fan("Second", 5)
        kit.export_track(folder)
        for gate in (first, second):
            kit.select(gate)
            kit.succeed("keyferry.rvgl_add_trigger_box")
        second.keyferry_rvgl.animation.trigger_id = 9
        kit.succeed("keyferry.export_again")

    blender(gates, tmp_path)
    track = Track(tmp_path)
    assert sorted(track.boxes["id"]) == sorted(track.records["flags"][:, 3]) == [0, 1, 9]


def test_a_mesh_that_is_disabled_in_renders_serves_as_collision(blender, tmp_path):
    def lift(kit, folder):
        hull = kit.box("Hull", parent=(fan := kit.fan("Lift")), size=(4, 4, 1))
        hull.hide_render = hull.keyferry_rvgl.collision = True
        return kit.export_track(folder), kit.play([fan], step=50)

    outcome, played = blender(lift, tmp_path)
    assert not problems(outcome, "not-rendered") and len(list(tmp_path.glob("custom/*.ncp"))) == 1
    drawn = Track(tmp_path).vertices(played["times"])[:, 0]
    assert np.ptp(drawn, axis=0) == pytest.approx(np.ptp(played["vertices"][0], axis=0), abs=0.01)


@pytest.mark.parametrize("way", ["keyed", "driven", "hidden"])
def test_a_lamp_that_blinks_on_a_still_post_is_among_what_moves(blender, tmp_path, way):
    def beacon(kit, folder, way):
        import bpy

        bpy.context.scene.frame_end = 23
        bpy.ops.object.light_add(type="POINT")
        lamp = bpy.context.object
        lamp.parent = kit.box("Post")
        if way == "keyed":
            kit.key(lamp.data, "energy", None, {0: 100, 6: 0, 24: 100}, "CONSTANT")
        elif way == "driven":
            lamp.data.driver_add("energy").driver.expression = "100 * (fmod(frame, 24) < 6)"
        else:
            kit.key(lamp, "hide_viewport", None, {0: False, 6: True, 24: False}, "CONSTANT")
        kit.export_track(folder)

    blender(beacon, tmp_path, way)
    switches = [(time, fields["type"]) for time, _, fields in effects(tmp_path, "LIGHT")]
    assert switches == [(0, ["1"]), (pytest.approx(0.25, abs=2e-3), ["-1"])]


def test_a_lamp_that_turns_on_a_still_tower_is_among_what_moves(blender, tmp_path):
    def lighthouse(kit, folder):
        import bpy

        bpy.ops.object.light_add(type="SPOT", rotation=(1.5708, 0, 0))
        lamp = bpy.context.object
        lamp.parent = kit.box("Tower")
        kit.spin(lamp, 2, {0: 0, 24: 360})
        kit.export_track(folder)

    blender(lighthouse, tmp_path)
    ((_, bone, _),) = effects(tmp_path, "LIGHT")
    world, _ = Track(tmp_path).animations.pose(0, np.array([0, 0.5]))[bone]
    assert world[:, 2, 2] == pytest.approx([1, -1], abs=1e-3)


def test_the_box_of_a_duplicated_object_takes_an_id_of_its_own(blender, tmp_path):
    def two_doors(kit, folder):
        import bpy

        kit.select(door := kit.fan("Door"))
        kit.succeed("keyferry.rvgl_add_trigger_box")
        kit.select(door)
        bpy.ops.object.duplicate()
        bpy.context.object.location.y = 8
        for y in (8, 12):
            bpy.context.scene.cursor.location.y = y
            kit.succeed("keyferry.rvgl_add_trigger_box")
        kit.export_track(folder)

    blender(two_doors, tmp_path)
    track = Track(tmp_path)
    assert (sorted(track.boxes["id"]), sorted(track.records["flags"][:, 3])) == ([0, 1, 1], [0, 1])
