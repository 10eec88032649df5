"""Tracks into glTF, and back."""

import shutil

import numpy as np
import pytest
from players import Gltf, gap
from support import (
    EXAMPLES,
    assert_valid,
    convert,
    diagnostics,
    edit,
    report,
    rvgl,
    snapshot,
)

MAIN = rvgl.MAIN


def imported(track, *arguments):
    path = track.parent / "opened.glb"
    convert(track, path, *arguments)
    return path


def export(source, track, *arguments, **options):
    return convert(source, track, "--to", "rvgl", *arguments, **options)


def meaning(value):
    """An animation without the fields that only repeat a default."""
    if isinstance(value, list) and isinstance(value[0], dict):
        return [meaning(item) for item in value]
    if isinstance(value, dict):
        return {
            key: meaning(item)
            for key, item in value.items()
            if (key, item) != ("RotationAxis", [0, -1, 0])
        }
    return value


def test_each_slot_is_a_tree_and_a_clip_with_its_mode_in_extras(harbour):
    path = imported(harbour)
    assert_valid(path)
    document = edit.load(path).json
    roots = [document["nodes"][index] for index in document["scenes"][0]["nodes"]]
    settings = [root["extras"]["keyferry"]["rvgl"] for root in roots]
    assert (
        [clip["name"] for clip in document["animations"]]
        == ["Crane", "Beacon"]
        == [root["name"] for root in roots]
    )
    assert [(found["slot"], found["mode"], found["needs_trigger"]) for found in settings] == [
        (0, "ping_pong", False),
        (4, "once", True),
    ]


@pytest.mark.parametrize(("clip", "slot"), [(0, 0), (1, 4)])
def test_the_clips_play_as_the_independent_player_plays_the_slots(harbour, clip, slot):
    file = convert(harbour, harbour.parent / "a.glb")
    assert (
        rvgl.distance(harbour.parent / "a.glb", harbour, [slot], clip)
        <= file["clips"][clip]["max_error"] + 2e-6
        < 0.001
    )


def test_a_round_trip_to_another_track_keeps_slots_keyframes_effects_and_meshes(harbour, track):
    export(imported(harbour), track)
    assert meaning(rvgl.read(track)) == meaning(rvgl.read(harbour))
    ours, theirs = (rvgl.mesh(folder / "custom/lamp.m")[1] for folder in (track, harbour))
    assert np.unique(ours.round(3), axis=0).tolist() == np.unique(theirs, axis=0).tolist()


def test_a_round_trip_to_the_same_track_only_places_what_was_unplaced(harbour):
    before = snapshot(harbour)
    export(imported(harbour), harbour)
    after = snapshot(harbour)
    assert rvgl.records(harbour / "harbour.fob")["flags"][:, 0].tolist() == [0, 4]
    assert after == before | {"harbour.fob": after["harbour.fob"]}


def test_an_edit_replaces_that_slot_and_no_other(harbour):
    text, beacon = (harbour / MAIN).read_text(), rvgl.slots(harbour)[4]
    model = edit.load(imported(harbour))
    next(node for node in model.json["nodes"] if node["name"].startswith("0.0"))["translation"] = [
        0,
        3,
        0,
    ]
    edited = model.save(harbour.parent / "edited.glb")
    export(edited, harbour)
    slots = rvgl.slots(harbour)
    assert (list(slots), slots[4], slots[0]["Mode"], slots[0]["BONE"][0]["OffsetTranslation"]) == (
        [0, 4],
        beacon,
        2,
        [0, -300, 0],
    )
    assert [keyframe["Type"] for keyframe in slots[0]["KEYFRAME"]] == [3, 1, 2, 4]
    assert (harbour / MAIN).read_text().endswith(text[text.rindex("ANIMATION") :])
    assert rvgl.read(harbour)["models"] == {0: "crane_base", 1: "crane_jib", 5: "lamp"}


def test_a_slot_that_outgrows_itself_is_still_replaced_whole(harbour):
    model = edit.load(imported(harbour, "--clip", "Crane"))
    clip, mesh = model.json["animations"][0], model.box()
    for index in range(16):
        track = model.track(
            model.node(f"Gull{index}", 0, mesh=mesh),
            "translation",
            [0, 3],
            [(0, 0, 0), (index, 1, 0)],
        )
        clip["channels"].append({"sampler": len(clip["samplers"]), "target": track["target"]})
        clip["samplers"].append(track["sampler"])
    edited = model.save(harbour.parent / "edited.glb")
    export(edited, harbour)
    before = snapshot(harbour)
    export(edited, harbour)
    assert sorted(rvgl.slots(harbour)) == [0, 1, 4] and snapshot(harbour) == before


def test_elsewhere_a_taken_number_is_not_replaced(harbour, track):
    export(EXAMPLES / "windmill.glb", track)
    export(imported(harbour), track)
    assert {slot: animation["Name"] for slot, animation in rvgl.slots(track).items()} == {
        0: "Spin",
        1: "Crane",
        4: "Beacon",
    }


def test_a_missing_model_is_a_placeholder_that_is_never_written(harbour, track):
    shutil.rmtree(harbour / "custom")
    assert len(diagnostics(convert(harbour, track.parent / "a.glb"), "missing-model")) == 3
    assert_valid(track.parent / "a.glb")
    export(track.parent / "a.glb", track)
    assert (
        meaning(rvgl.read(track)) == meaning(rvgl.read(harbour)) and not (track / "custom").exists()
    )


@pytest.mark.parametrize("placement", ["origin", "centre"])
def test_our_own_export_comes_back_textured_and_in_place_and_goes_home_unchanged(track, placement):
    export(EXAMPLES / "windmill.glb", track, placement=placement, collision=True)
    before, path = snapshot(track), imported(track)
    assert_valid(path)
    assert edit.load(path).json["images"]
    export(path, track)
    assert snapshot(track) == before
    source, back, times = Gltf(EXAMPLES / "windmill.glb"), Gltf(path), np.linspace(0, 3.9, 14)
    assert gap(source.vertices(source.clips, times), back.vertices(back.clips, times)) < 1e-4


def test_going_home_keeps_trigger_boxes_and_going_elsewhere_takes_them_along(track):
    export(EXAMPLES / "windmill.glb", track, triggers=[{"centre": [0, 0, 0], "size": [1, 1, 1]}])
    before, path = snapshot(track), imported(track)
    export(path, track)
    assert snapshot(track) == before
    export(path, track.parent / "other")
    assert (track.parent / "other/other.tri").read_bytes() == before["demo.tri"]


def test_going_home_leaves_a_reversed_race_that_differs(harbour):
    (harbour / "reversed").mkdir()
    (harbour / "reversed" / MAIN).write_text(
        (harbour / MAIN).read_text().replace("200 -50 0", "-200 -50 0").replace("Slot 4", "Slot 9")
    )
    (harbour / "reversed/harbour.fob").write_bytes(bytes(4))
    before = snapshot(harbour / "reversed")
    export(imported(harbour), harbour)
    assert snapshot(harbour / "reversed") == before
    assert diagnostics(
        export(EXAMPLES / "windmill.glb", harbour / "reversed", status=1), "rvgl-track-conflict"
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"Visible true": "Visible false"},
        {"Time 1.5": "Time 40", "Time 0.75\n    Type 2": "Time 0.001\n    Type 0"},
    ],
    ids=["never visible", "two turns in a late millisecond"],
)
def test_odd_slots_go_home_unchanged(harbour, changes):
    text = (harbour / MAIN).read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    (harbour / MAIN).write_text(text)
    export(imported(harbour), harbour)
    assert (harbour / MAIN).read_text() == text


def test_an_old_import_does_not_replace_what_has_moved_in_since(track):
    export(EXAMPLES / "windmill.glb", track)
    path = imported(track)
    export(EXAMPLES / "robot_arm.glb", track, slot=0, easing=True)
    export(path, track)
    assert [animation["Name"] for animation in rvgl.slots(track).values()] == ["Work", "Spin"]


def test_a_remodelled_placeholder_is_written_and_a_scaled_one_is_reported(harbour):
    shutil.rmtree(harbour / "custom")
    model = edit.load(imported(harbour, "--clip", "Crane"))
    nodes = {node["name"].split()[0]: node for node in model.json["nodes"]}
    nodes["0.0"]["mesh"], nodes["0.3"]["scale"] = model.box(), [3, 3, 3]
    model.json["nodes"] = model.json["nodes"][:4]
    model.json["scenes"][0]["nodes"] = [0]
    file = export(model.save(harbour.parent / "edited.glb"), harbour)
    assert [(path.name[:3], len(rvgl.mesh(path)[0])) for path in harbour.glob("custom/*")] == [
        ("kf_", 12)
    ]
    assert diagnostics(file, "not-carried")[0]["distance"] == pytest.approx(1)


def test_twenty_thousand_turns_in_a_day_stay_small_and_come_back(track):
    step = "BONE {\nBoneID 0\nRotationAxis 0 1 0\nRotationAmount 7500000\n}"
    (track / MAIN).write_text(
        f'MODEL 0 "fan"\nANIMATION {{\nBONE {{\nModelID 0\n}}\nKEYFRAME {{\nFrameNr 0\n'
        f"Time 86400\n{step}\n}}\n}}"
    )
    path = imported(track)
    assert path.stat().st_size < 1_500_000
    export(path, track.parent / "other")
    (keyframe,) = rvgl.slots(track.parent / "other")[0]["KEYFRAME"]
    assert (keyframe["Time"], keyframe["BONE"][0]["RotationAmount"]) == (86400, 7500000)

    (track / MAIN).write_text((track / MAIN).read_text().replace("7500000", "750000000000"))
    assert diagnostics(convert(track, path, status=1), "too-large")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-16"),
        lambda text: f"\ufeff{text}".encode("utf-16-be"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("harbour", "Häfen").encode("cp1252"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: (
            text.lower().replace('"crane"', '"Crane"').replace('"beacon"', '"Beacon"').encode()
        ),
    ],
)
def test_files_read_alike_however_they_were_saved(harbour, save):
    clean = imported(harbour).read_bytes()
    (harbour / MAIN).write_bytes(save((harbour / MAIN).read_text()))
    assert imported(harbour).read_bytes() == clean


def test_utf_16_without_its_mark_is_named_as_no_text(harbour):
    (harbour / MAIN).write_bytes((harbour / MAIN).read_text().encode("utf-16-be"))
    (error,) = report("check", harbour, status=1)["diagnostics"]
    assert error["code"] == "rvgl-damaged-file" and "UTF-8" in error["help"]


def test_every_decimal_comma_is_named_with_its_line(harbour):
    (harbour / MAIN).write_text((harbour / MAIN).read_text().replace(".5", ",5"))
    errors = diagnostics(report("check", harbour, status=1), "rvgl-syntax")
    assert [
        (error["location"]["line"], "decimal comma" in error["message"]) for error in errors
    ] == [
        (34, True),
        (43, True),
        (147, True),
    ]


@pytest.mark.parametrize("name", ["custom/lamp.m", "harbour.fob"])
def test_a_damaged_side_file_is_named(harbour, name):
    (harbour / name).write_bytes(b"\x09\0\0\0 too short")
    (error,) = diagnostics(
        convert(harbour, harbour.parent / "a.glb", status=1), "rvgl-damaged-file"
    )
    assert error["message"].startswith(f"{name} is cut short")
