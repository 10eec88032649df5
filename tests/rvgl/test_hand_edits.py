"""What the track's maker has done by hand since the last export or import is kept, or its loss is
told.
"""

import struct

import numpy as np
import pytest
from glb import Glb, turn
from support import convert, diagnostics, edit, report, rvgl, snapshot

MAIN = rvgl.MAIN


def export(source, track, *arguments, **options):
    return convert(source, track, "--to", "rvgl", *arguments, **options)


def fan(track, size=1.0, clips=("Spin",), **fields):
    model = Glb()
    node = model.node("Fan", mesh=model.box(size=(size, 0.2, 0.1)), translation=[3, 1, 0], **fields)
    for name in clips:
        model.clip(
            name, model.track(node, "rotation", range(4), turn((0, 0, 1), [0, 120, 240, 360]))
        )
    return model.save(track.parent / "fan.glb")


def change(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def set_record(track, **fields):
    (path,) = track.glob("*.fob")
    records = rvgl.records(path).copy()
    for name, value in fields.items():
        records[name][0] = value
    path.write_bytes(struct.pack("<i", len(records)) + records.tobytes())


def conflicts(file):
    return [found["message"] for found in diagnostics(file, "rvgl-track-conflict")]


def test_collision_made_by_hand_stays_and_a_repainted_mesh_is_backed_up(track):
    export(fan(track), track)
    (mesh,) = track.glob("custom/*.m")
    change(mesh, b"\xbf\xbf\xbf\xff", b"\x80\x80\x80\xff")
    painted = mesh.read_bytes()
    mesh.with_suffix(".ncp").write_bytes(b"\0\0")
    (message,) = conflicts(export(fan(track, size=2), track))
    assert mesh.name in message and mesh.with_suffix(".m.bak").read_bytes() == painted
    assert mesh.with_suffix(".ncp").read_bytes() == b"\0\0"


def test_an_edited_block_is_replaced_aloud_and_backed_up(track):
    export(fan(track), track)
    change(track / MAIN, b"Mode 0", b"Mode 2")
    edited = (track / MAIN).read_bytes()
    assert "edited by hand" in conflicts(export(fan(track), track))[0]
    assert (track / f"{MAIN}.bak").read_bytes() == edited
    assert not conflicts(export(fan(track), track))


def test_a_copy_of_our_block_in_another_slot_is_its_makers(track):
    export(fan(track), track)
    text = (track / MAIN).read_bytes()
    block = text[text.index(b"ANIMATION") : text.rindex(b"}")]
    copy = block.replace(b"Slot 0", b"Slot 7")
    change(track / MAIN, block, block + copy)
    assert not conflicts(export(fan(track, size=2), track))
    assert list(rvgl.slots(track)) == [0, 7] and copy in (track / MAIN).read_bytes()
    assert len(list(track.glob("custom/*.m"))) == 2


def test_an_object_whose_record_was_edited_keeps_its_origin(track):
    export(fan(track), track, placement="centre")
    set_record(track, flags=[0, 20, 0, 0])
    before = snapshot(track)
    export(fan(track), track)
    assert rvgl.records(track / "demo.fob")["position"].any()
    assert report("diff", fan(track), track)["clips"][0]["max_error"] < 1e-4
    assert (track / "demo.fob").read_bytes() == before["demo.fob"]


def test_an_import_does_not_undo_a_later_move_of_its_record(track):
    export(fan(track), track)
    convert(track, track.parent / "opened.glb")
    set_record(track, position=[5000, 0, 0])
    export(track.parent / "opened.glb", track)
    assert rvgl.records(track / "demo.fob")["position"].tolist() == [[5000, 0, 0]]


def test_an_import_tells_when_it_replaces_later_edits_to_its_slot(harbour):
    convert(harbour, harbour.parent / "opened.glb")
    assert not conflicts(export(harbour.parent / "opened.glb", harbour))
    change(harbour / MAIN, b'"Crane"', b'"Hoist"')
    assert "edited since" in conflicts(export(harbour.parent / "opened.glb", harbour))[0]


@pytest.mark.parametrize("options", [{}, {"scale": 0.005}])
def test_an_untouched_import_changes_nothing_and_places_nothing(harbour, options):
    (harbour / "harbour.fob").write_bytes(struct.pack("<ii52x", 1, 30))
    before = snapshot(harbour)
    convert(harbour, harbour.parent / "opened.glb", **options)
    file = export(harbour.parent / "opened.glb", harbour)
    assert snapshot(harbour) == before
    assert sum("does not appear" in found["message"] for found in file["diagnostics"]) == 2


def test_collision_that_is_more_than_its_mesh_is_reported_on_import(track):
    export(fan(track), track, surface="wood")
    assert not diagnostics(convert(track, track.parent / "opened.glb"), "not-carried")
    (path,) = track.glob("custom/*.ncp")
    faces = bytearray(path.read_bytes())
    faces[2 + 112 + 4] = 10
    path.write_bytes(faces)
    assert (
        path.name
        in diagnostics(convert(track, track.parent / "opened.glb"), "not-carried")[0]["message"]
    )


def test_clips_that_would_stand_in_each_other_are_pointed_out(track):
    source = fan(track, clips=["Slow", "Fast"])
    assert diagnostics(export(source, track), "rvgl-overlap")[0]["object"] == "Fan"
    assert not diagnostics(export(source, track, "--clip=Slow"), "rvgl-overlap")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"colision": True}, 'did you mean "collision"'),
        ({"mode": "once"}, "only on a node without a parent"),
        ({"effects": [{"light": {"reach": 500}}]}, "light without a type"),
    ],
)
def test_a_setting_that_does_nothing_is_pointed_out(track, settings, words):
    model = edit.load(fan(track))
    model.node("Lamp", 0, extras={"keyferry": {"rvgl": settings}})
    (warning,) = diagnostics(
        export(model.save(track.parent / "fan.glb"), track), "rvgl-bad-setting"
    )
    assert words in warning["message"] + warning["help"]


def test_an_imported_spin_has_keys_close_enough_to_be_blended_number_by_number(track):
    export(fan(track), track)
    (clip,) = convert(track, track.parent / "opened.glb")["clips"]
    assert clip["keys_out"] == len(np.arange(0, 361, 15))
