"""Clips for a model that exists: in its own file, and in an .m3a."""

import json

import numpy as np
import pytest
from glb import Glb, turn
from groove.samples import edit_json
from m3.handmade import (
    DIFFUSE,
    EVENTS,
    MULTIPLY,
    OFFSET,
    ROTATION,
    TRANSLATION,
    VISIBILITY,
    Bone,
    TrackSet,
    channel,
    layer_id,
    write,
)
from m3.players import M3
from m3.sections import Sections
from m3.units import COLOR, Y, lamp, material_track, unit
from support import convert, diagnostics, report, run, snapshot

BONES = [Bone("Body"), Bone("Arm", 0, (0, 0, 1), bound_at=(0, 0, 1)), Bone("Muzzle", 1)]
LIFT = {channel(0, TRANSLATION): {0: (0, 0, 0), 1000: (0, 0, 2)}}
TURN = {channel(1, ROTATION): {0: (0, 0, 0, 1), 1000: (0, 0, 0.6, 0.8)}}
SMOKE = 77
EFFECTS = {
    SMOKE: {0: 0.0, 500: 9.0},
    channel(2, TRANSLATION): {0: (0, 0, 0), 1000: (1, 0, 0)},
    channel(1, VISIBILITY): {0: 1, 800: 0},
}


@pytest.fixture
def model(tmp_path):
    """Somebody else's unit, whose attack has two track sets, effects and a sound."""
    events = {250: "Evt_Sound", 1000: "Evt_SeqEnd"}
    attack = [TrackSet("upper", TURN, 7, 1), TrackSet("full", LIFT | EFFECTS, events=events)]
    clips = {
        "Stand": [TrackSet("full", LIFT)],
        "attack": attack,
        "Flail": [TrackSet("full", TURN, 3, 1)],
    }
    return write(tmp_path / "unit.m3", BONES, clips, triangle_on=1, particles=2)


def redo(path, clip="Attack", seconds=2, degrees=50, **settings):
    """Two of the model's bones, as an editor exports them: with no extras, and both keyed."""
    glb = Glb()
    extras = {"extras": {"keyferry": {"version": 1, "clips": {clip: settings}}}} if settings else {}
    body = glb.node("Body", **extras)
    arm = glb.node("Arm", body, translation=[0, 1, 0])
    times = [0, seconds]
    glb.clip(
        clip,
        glb.track(body, "translation", times, [(0, 0, 0)] * 2),
        glb.track(arm, "rotation", times, turn(Y, [0, degrees])),
    )
    return glb.save(path)


def written(tmp_path, model, way, source):
    output = model if way == "add" else tmp_path / "more.m3a"
    convert(source, output, **({"mode": "add"} if way == "add" else {"base": model}))
    return Sections(output)


def copies(folder):
    return sorted(path.name for path in folder.glob("*.bak"))


both_ways = pytest.mark.parametrize("way", ["add", "base"])


@both_ways
def test_a_redone_clip_keeps_its_settings_sets_events_and_effects(tmp_path, model, way):
    old = Sections(model).clips()["attack"]
    after = written(tmp_path, model, way, redo(tmp_path / "a.glb"))
    new = after.clips()["attack"]
    assert (new["length"], new["settings"]) == (2000, old["settings"])
    for name, found in old["sets"].items():
        kept = new["sets"][name]
        assert kept["plays"] == found["plays"] and kept["ids"] == kept["listed"] == sorted(
            found["ids"]
        )
    # What the scene knows nothing of is stretched to the new length.
    tracks = new["sets"]["attack_full"]["tracks"]
    for id in *EFFECTS, EVENTS:
        times, values = old["sets"]["attack_full"]["tracks"][id]
        assert tracks[id] == ([2 * time for time in times], values)
    assert after.count("PAR_") == 2 and after.unreferenced() == []


@both_ways
def test_what_the_scene_says_wins(tmp_path, model, way):
    sets = [{"name": "upper", "priority": 9, "concurrent": True, "targets": ["Body.translation"]}]
    source = redo(
        tmp_path / "a.glb", move_speed=10, looping=True, track_sets=sets, m3={"blend_ms": 5}
    )
    clip = written(tmp_path, model, way, source).clips()["attack"]
    assert clip["settings"] == (10, 2, 40, 2, 5, 5)
    upper, full = clip["sets"].values()
    assert (upper["plays"], upper["ids"]) == ((1, 9), list(LIFT))
    assert set(full["ids"]) == {*TURN, *EFFECTS, EVENTS}


@both_ways
def test_a_clip_for_the_arm_does_not_come_to_freeze_the_body(tmp_path, model, way):
    after = written(tmp_path, model, way, redo(tmp_path / "a.glb", "Flail"))
    assert (
        channel(0, TRANSLATION) not in after.tracks("Flail")
        and TURN.keys() <= after.tracks("Flail").keys()
    )


def test_a_new_clip_plays_beside_the_old_and_no_other_section_changes(tmp_path, model):
    before, played = Sections(model), M3(model, lenient=True)
    assert not diagnostics(
        convert(redo(tmp_path / "a.glb", "Walk"), model, mode="add"), "edited-output"
    )
    assert before.changed_besides_clips(Sections(model)) == set()
    *old, new = M3(model, lenient=True).clips
    assert old == played.clips
    wanted = turn((0, 0, 1), np.array(new["times"]) / 2000 * 50)
    assert np.array(new["poses"][1])[:, 3:7] == pytest.approx(wanted, abs=1e-5)


def test_a_week_of_edits_neither_grows_the_file_nor_piles_up_copies(tmp_path, model):
    original, states = model.read_bytes(), {}
    for clip, degrees in [("Walk", 170), ("Dance", 10), ("Walk", 10), ("Dance", 170)] * 3:
        convert(redo(tmp_path / "a.glb", clip, degrees=degrees), model, mode="add")
        states.setdefault((clip, degrees), []).append(model.read_bytes())
    assert all(second == third for _, second, third in states.values())
    assert (
        copies(tmp_path) == ["unit.m3.bak"] and (tmp_path / "unit.m3.bak").read_bytes() == original
    )


def test_a_clip_that_is_not_ours_or_was_edited_is_copied_first(tmp_path, model):
    def warnings():
        found = diagnostics(convert(redo(tmp_path / "a.glb"), model, mode="add"), "edited-output")
        return [it["message"] for it in found]

    assert "not written by Keyferry" in warnings()[0] and warnings() == []
    file = Sections(model)
    time = file.records(file.records(file.records(file.model + 28)[1] + 48 + 36)[0])[1]
    model.write_bytes(edited := file.bytes[:time] + b"\1" + file.bytes[time + 1 :])
    assert "edited by hand" in warnings()[0] and (tmp_path / "unit.m3.2.bak").read_bytes() == edited


def test_a_channel_that_nothing_animated_is_told_of_its_track(tmp_path):
    convert(unit(Glb()).save(tmp_path / "unit.glb"), model := tmp_path / "unit.m3", "--clip=Stand")
    before = Sections(model)
    assert before.get("I", before.bones()["Hips"] + 16)[0] & 0x200 == 0
    convert(tmp_path / "unit.glb", model, "--clip=Death", mode="add")
    after = Sections(model)
    hips = after.bones()["Hips"]
    assert after.get("I", hips + 16)[0] & 0x200 and after.get("HH", hips + 24) == (1, 6)
    flags, id, _ = after.layer("alpha")["multiply"]
    assert flags == 6 and np.frombuffer(after.tracks("Death")[id][1], "f4").tolist() == [1, 0]
    # The fall takes the mesh down to where it never was.
    assert after.get("3f", after.model + 136)[2] < before.get("3f", before.model + 136)[2] - 0.9
    assert copies(tmp_path) == []


def test_a_channel_that_other_clips_step_gets_small_steps(tmp_path):
    bones = [Bone("Body"), Bone("Arm", 0, (0, 0, 1), bound_at=(0, 0, 1), linear=0)]
    model = write(tmp_path / "unit.m3", bones, {"Stand": [TrackSet("full", TURN)]}, triangle_on=1)
    stand = M3(model, lenient=True).clips[0]
    (clip,) = convert(redo(tmp_path / "a.glb", "Walk"), model, mode="add")["clips"]
    old, new = M3(model, lenient=True).clips
    assert old == stand
    angles = 2 * np.arcsin(np.array(new["poses"][1])[:, 5])
    # The farthest vertex is 1 m from the axis.
    assert np.abs(angles - np.radians(new["times"]) / 40).max() <= clip["max_error"] < 0.002


def test_a_material_track_is_kept_unless_the_scene_changes_it(tmp_path):
    dim, scroll = layer_id(DIFFUSE, MULTIPLY), layer_id(DIFFUSE, OFFSET)
    tracks = {dim: {0: 1.0, 333: 0.25}, scroll: {0: (0, 0), 1000: (1, 0)}}
    model = write(tmp_path / "unit.m3", BONES, {"Stand": [TrackSet("full", tracks)]}, triangle_on=1)
    old = Sections(model).tracks("Stand")
    convert(model, tmp_path / "same.glb")
    convert(tmp_path / "same.glb", model, mode="add")
    assert old.items() <= Sections(model).tracks("Stand").items()

    glb = lamp()
    glb.json["materials"][0]["name"], glb.json["nodes"][0]["name"] = "Hull", "Body"
    glb.clip("Stand", material_track(glb, COLOR, [0, 1], [(0.5, 0.5, 0.5, 1), (1, 1, 1, 1)]))
    convert(glb.save(tmp_path / "other.glb"), model, mode="add")
    new = Sections(model).tracks("Stand")
    assert np.frombuffer(new[dim][1], "f4").tolist() == [0.5, 1] and new[scroll] == old[scroll]


def test_an_added_clip_is_listed_and_can_be_removed(tmp_path, model):
    clips = Sections(model).clips()
    for name in "Walk", "Dance":
        convert(redo(tmp_path / "a.glb", name), model, mode="add")
    assert [found["name"] for found in report("info", model)["exports"]] == ["Dance", "Walk"]
    dance = Sections(model).clips()["Dance"]
    run("remove", model, "Walk")
    assert (
        Sections(model).clips() == clips | {"Dance": dance} and Sections(model).unreferenced() == []
    )


def test_replacing_a_whole_model_names_the_way_to_keep_it(tmp_path, model):
    for _ in range(2):
        (warning,) = diagnostics(convert(redo(tmp_path / "a.glb"), model), "edited-output")
        assert "mode=add" in warning["help"]
        convert(redo(tmp_path / "b.glb", "Walk"), model, mode="add")
    assert '"Walk"' in warning["message"] and len(copies(tmp_path)) == 2


@pytest.mark.parametrize(("content", "code"), [(None, "unreadable-file"), (b"43DM", "m3-damaged")])
def test_there_must_be_a_model_to_add_to(tmp_path, content, code):
    source = redo(tmp_path / "a.glb")
    if content:
        (tmp_path / "unit.m3").write_bytes(content)
    before = snapshot(tmp_path)
    (error,) = diagnostics(convert(source, tmp_path / "unit.m3", mode="add", status=1), code)
    assert "unit.m3" in error["message"] and snapshot(tmp_path) == before


def test_clips_of_one_name_in_two_files_are_reported(tmp_path, model):
    found = convert(redo(tmp_path / "a.glb"), more := tmp_path / "more.m3a", base=model)
    assert "mode=add" in json.dumps(diagnostics(found, "m3-same-clip-name"))
    (warning,) = diagnostics(
        convert(model, tmp_path / "all.glb", animations=more), "m3-same-clip-name"
    )
    assert (warning["severity"], warning["clip"]) == ("warning", "attack")


def test_clips_that_come_back_unchanged_are_left_alone(tmp_path, model):
    convert(model, source := tmp_path / "all.glb")
    before = snapshot(tmp_path)
    convert(source, model, "--strict", mode="add")
    assert snapshot(tmp_path) == before

    old = Sections(model).clips()
    edit_json(
        source, lambda document: document["animations"][0]["channels"][0]["target"].update(node=1)
    )
    (warning,) = diagnostics(convert(source, model, mode="add"), "edited-output")
    new = Sections(model).clips()
    assert '"Stand"' in warning["message"]
    assert [name for name in old if new[name] != old[name]] == ["Stand"]
