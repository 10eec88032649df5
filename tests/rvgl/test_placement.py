"""Copies, records and trigger boxes: where things stand, and that they stay there."""

import numpy as np
import pytest
from glb import Glb
from players import Gltf, Track, distance
from players.rvgl_files import OBJECT
from support import assert_valid, convert, diagnostics, edit, rvgl, snapshot
from support.props import (
    X,
    export,
    fan,
    flags,
    give_world,
    keyframes,
    messages,
    played,
    settings,
    sway,
    warnings,
    write_records,
)

BOX = {"centre": [1, 2, 3], "size": [4, 2, 6]}


def opened(track, **options):
    convert(track, track.parent / "opened.glb", **options)
    return track.parent / "opened.glb"


@pytest.mark.parametrize("parent", [False, True])
def test_copies_are_one_slot_with_a_record_each(track, parent):
    assert warnings(played(flags(17, parent), track)) == []
    assert len(keyframes(track)) == 1 and len(Track(track).records) == 17


def test_the_equal_wheels_of_one_object_stay_in_its_slot(track):
    model = Glb()
    body, wheel = model.node("Body", mesh=model.box(size=(4, 1, 2))), model.box()
    wheels = [model.node("Wheel", body, mesh=wheel, translation=[x, 0, 0]) for x in (-1, 1)]
    model.clip("Roll", *(sway(model, node) for node in wheels))
    played(model, track)
    assert len(Track(track).records) == 1


def nudged(key, value, node=3):
    model = flags(2)
    model.json["nodes"][node][key] = value
    return model


def with_other_mesh():
    model = flags(2)
    model.json["nodes"][3]["mesh"] = model.box(size=(1, 0.6, 0.31))
    return model


def with_stray_key():
    model, times = Glb(), np.arange(301) / 30
    mesh, stray = model.box(), 0.02 * (np.arange(301) == 170)
    heights = [np.sin(times * np.pi / 5) + index * stray for index in range(2)]
    nodes = [model.node(f"Buoy{index}", mesh=mesh) for index in range(2)]
    tracks = [
        model.track(node, "translation", times, np.c_[5 * node + 0 * times, up, 0 * times])
        for node, up in zip(nodes, heights, strict=True)
    ]
    model.clip("Bob", *tracks)
    return model


NEAR_COPIES = {
    "a wider sway": lambda: flags(2, degrees=lambda index: 25 + index),
    "a higher flag": lambda: nudged("translation", [0, 2.01, 0]),
    "a larger tree": lambda: nudged("scale", [1.01] * 3, node=2),
    "a mirrored tree": lambda: nudged("scale", [-1, 1, 1], node=2),
    "collision on one": lambda: nudged("extras", settings(collision=True), node=2),
    "a light on one": lambda: nudged("extras", settings(effects=[{"light": {"type": 0}}])),
    "another mesh": with_other_mesh,
    "one stray key": with_stray_key,
}


@pytest.mark.parametrize("make", NEAR_COPIES.values(), ids=NEAR_COPIES)
def test_trees_that_are_nearly_copies_are_not_taken_for_such(track, make):
    played(make(), track)
    slots = Track(track).records["flags"][:, 0]
    assert len(set(slots)) == len(slots)


def test_each_record_has_its_own_delay_and_time_trial_switch(track):
    own = [{}, {"start_delay": 1.5}, {"hide_in_time_trial": True}]
    file = export(flags(3, extras=own.__getitem__), track)
    assert Track(track).records["flags"].tolist() == [[0, 0, 0, 0], [0, 15, 0, 0], [0, 0, 1, 0]]
    assert warnings(file) == ["rvgl-unconfirmed"]
    export(flags(3), track, start_delay=2)
    assert Track(track).records["flags"][:, 1].tolist() == [20] * 3


def test_in_a_world_the_record_stands_at_its_object(track):
    give_world(track)
    assert warnings(played(fan(at=(40, 2, -45)), track)) == []
    assert Track(track).records["position"].tolist() == [[4020, -180, 4500]]


def test_an_object_or_an_origin_outside_the_world_is_a_warning(track):
    give_world(track)
    (outside,) = diagnostics(export(fan(at=(90, 2, -45)), track), "rvgl-outside-world")
    assert outside["object"] == "Fan" and outside["distance"] == pytest.approx(30, abs=0.3)
    file = export(fan(at=(40, 2, -45)), track, placement="origin")
    assert "placement=centre" in diagnostics(file, "rvgl-outside-world")[0]["help"]

    model = Glb()
    route = np.outer([40, 80, 40], X) + np.array([0, 2, -45])
    model.clip(
        "Go", model.track(model.node("Car", mesh=model.box()), "translation", range(3), route)
    )
    assert diagnostics(export(model, track), "rvgl-outside-world")[0]["time"] == 1


def test_an_import_shows_every_copy_and_box_and_goes_back_unchanged(track):
    export(flags(5, extras=lambda index: {"start_delay": index / 10}), track, triggers=[BOX])
    export(fan(), track, file="fan", needs_trigger=False, trigger_id=9, triggers=[BOX])
    before, path = snapshot(track), opened(track)
    assert_valid(path)
    back = Gltf(path)
    assert len([node for node in back.nodes if node["name"].startswith("Wind")]) == 5
    boxes = [node for node in back.nodes if node["name"].startswith("Trigger")]
    assert [node["scale"] for node in boxes] == [pytest.approx([2, 1, 3])] * 2
    assert warnings(export(path, track)) == [] and snapshot(track) == before

    export(path, track.parent / "other")
    assert Track(track.parent / "other").records["flags"][:5, 1].tolist() == list(range(5))


def test_an_import_plays_as_the_copies_did(track):
    export(flags(4), track)
    assert distance(Gltf(track.parent / "thing.glb"), Gltf(opened(track))) < 0.005


def test_imported_copies_and_boxes_can_be_moved_and_deleted(track):
    export(flags(3), track, triggers=[BOX])
    text, before = (track / rvgl.MAIN).read_bytes(), Track(track).records
    model = edit.load(opened(track))
    nodes = {node["name"]: node for node in model.json["nodes"]}
    nodes["Wind #2"]["translation"] = [7, 0, 0]
    nodes["Trigger 0"]["scale"] = [5, 5, 5]
    for _ in range(2):
        export(model, track, file="edited")
        after = Track(track)
        assert after.records["position"][1].tolist() == [700, 0, 0]
        assert after.records[[0, 2]].tobytes() == before[[0, 2]].tobytes()
        assert after.boxes["half"].tolist() == [[500] * 3]
    assert (track / rvgl.MAIN).read_bytes() == text

    third = model.json["nodes"].index(nodes["Wind #3"])
    model.json["nodes"] = [*model.json["nodes"][:third], nodes["Trigger 0"]]
    nodes["Wind"]["children"][-1] = third
    model.json["scenes"][0]["nodes"].remove(third)
    clip = model.json["animations"][0]
    clip["channels"] = [it for it in clip["channels"] if it["target"]["node"] < third]
    export(model, track, file="edited", id="a selection")
    assert len(Track(track).records) == 3
    export(model, track, file="edited")
    assert Track(track).records.tobytes() == after.records[:2].tobytes()


def test_only_the_chosen_slots_are_imported(harbour):
    assert [clip["name"] for clip in Gltf(opened(harbour, slots=[4])).clips] == ["Beacon"]
    file = convert(harbour, harbour.parent / "a.glb", slots=[3], status=2)
    assert "no slot 3" in file["diagnostics"][-1]["message"]


def test_records_that_a_tool_rounded_and_reordered_are_still_ours(track):
    export(flags(4), track, triggers=[BOX])
    ours = Track(track)
    records, boxes = ours.records[::-1].copy(), ours.boxes.copy()
    records["look"], records["position"] = records["look"].round(2), records["position"].round()
    boxes["centre"] += 0.001
    write_records(track / "demo.fob", records)
    write_records(track / "demo.tri", boxes)
    assert warnings(export(flags(3), track, triggers=[BOX])) == []
    assert Track(track).records[::-1].tobytes() == ours.records[:3].tobytes()
    assert Track(track).boxes.tobytes() == ours.boxes.tobytes()


def test_a_tilted_box_is_restored_and_a_moved_one_stays(track):
    export(fan(), track, triggers=[BOX])
    ours = Track(track).boxes
    tilted, moved = ours.copy(), ours.copy()
    tilted["axes"] = [[0, 1, 0], [-1, 0, 0], [0, 0, 1]]
    moved["centre"] += 500
    for found, wanted in [(tilted, ours), (moved, moved)]:
        write_records(track / "demo.tri", found)
        export(fan(), track, triggers=[BOX])
        assert Track(track).boxes.tobytes() == wanted.tobytes()


def test_any_export_restores_the_records_that_a_tool_dropped(track):
    export(flags(3), track, triggers=[BOX])
    ours = Track(track)
    for name in ("demo.fob", "demo.tri"):
        (track / name).write_bytes(bytes(4))
    file = export(fan(), track, file="fan")
    assert Track(track).records[1:].tobytes() == ours.records.tobytes()
    assert Track(track).boxes.tobytes() == ours.boxes.tobytes()
    assert sum("restored" in text for text in messages(file, "rvgl-track")) == 2


def test_a_copy_moved_or_added_by_hand_stays_beside_ours(track):
    export(flags(3), track)
    records = Track(track).records[[0, 1, 2, 2]]
    records["position"][1] += 300
    records["position"][3] += 9000
    write_records(track / "demo.fob", records)
    export(flags(4), track)
    assert Track(track).records[:4].tobytes() == records.tobytes()
    assert len(Track(track).records) == 5


def test_a_stale_record_does_not_place_the_next_export(track):
    export(fan(), track, placement="centre")
    (track / rvgl.MAIN).unlink()
    export(fan(at=(50, 0, 0)), track, file="other", placement="centre")
    assert list(rvgl.slots(track)) == [1]


@pytest.mark.parametrize(("free", "records"), [(3, 3), (2, 1)])
def test_copies_are_bones_where_the_track_has_too_few_objects_left(track, free, records):
    write_records(track / "demo.fob", np.zeros(1024 - free, OBJECT))
    for _ in range(2):
        played(flags(3), track)
        assert len(Track(track).records) == records


def test_more_objects_than_the_game_takes_are_refused_with_the_budget(track):
    write_records(track / "demo.fob", np.zeros(1024, OBJECT))
    before = snapshot(track)
    (error,) = diagnostics(export(flags(3), track, file="flags", status=1), "rvgl-track-full")
    assert "1024" in error["message"] and snapshot(track) == before


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("levels", '"levels/demo"'),
        (".", '"levels/demo"'),
        ("levels/demo/custom", '"demo"'),
    ],
)
def test_a_folder_that_is_no_tracks_own_is_a_warning_that_names_the_right_one(track, folder, words):
    source = fan().save(track / "fan.glb")
    file = export(source, track.parents[1] / folder)
    (warning,) = diagnostics(file, "rvgl-wrong-folder")
    assert words in warning["help"]


def test_an_export_with_nothing_to_see_is_a_warning_unless_it_has_an_effect(track):
    model = Glb()
    model.clip("Go", sway(model, model.node("Empty")))
    assert warnings(export(model, track)) == ["rvgl-nothing-to-see"]
    file = export(model, track, effects=[{"light": {"type": 0}}])
    assert warnings(file) == [] and "21.0905a" in messages(file, "rvgl-version")[0]
