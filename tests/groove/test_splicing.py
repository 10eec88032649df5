"""Round trips, and exports into files that others made."""

import numpy as np
import pytest
from glb import Glb, turn
from groove import game, samples
from groove.samples import writable_copy
from support import (
    DATA,
    EXAMPLES,
    assert_valid,
    convert,
    diagnostics,
    needs_corpus,
    report,
    snapshot,
)

REAL = [
    ("c2_car/bigdump.txt", {}),
    ("c2_race/CARRIER_open.txt", {}),
    ("windmill/GROOVES.TXT", {"act": "MILL.ACT"}),
    ("windmill/GROOVES_METHOD2.TXT", {"act": "MILL.ACT"}),
    ("windmill/GROOVES.TXT", {}),
]


def names_in(path):
    return [actor.name for actor in game.root_of(path.with_suffix(".act")).walk()]


def fan(path, degrees=360, name="Fan", axis=(1, 1, 0)):
    glb, times = Glb(), np.linspace(0, 1, 33)
    node = glb.node(name, mesh=glb.box(material=glb.material(name="Steel")), translation=[1, 2, 3])
    glb.clip("Turn", glb.track(node, "rotation", times, turn(axis, degrees * times)))
    return glb.save(path)


@needs_corpus
@pytest.mark.parametrize(("name", "options"), REAL)
def test_real_files_come_back_with_the_same_grooves_and_bytes(tmp_path, name, options):
    path = writable_copy(name, tmp_path / "game")
    before = snapshot(path.parent)
    convert(path, tmp_path / "a.glb", **options)
    assert_valid(tmp_path / "a.glb")
    convert(tmp_path / "a.glb", path)
    assert snapshot(path.parent) == before
    convert(tmp_path / "a.glb", tmp_path / "new/a.txt")
    assert game.grooves_in(tmp_path / "new/a.txt") == game.grooves_in(
        path.with_name(path.name.replace("_METHOD2", ""))
    )
    fresh = snapshot(tmp_path / "new")
    convert(tmp_path / "a.glb", tmp_path / "new/a.txt")
    assert snapshot(tmp_path / "new") == fresh


@needs_corpus
@pytest.mark.parametrize(("name", "options"), REAL[:4])
def test_an_export_adds_to_a_real_file_and_keeps_its_bytes(tmp_path, name, options):
    path = writable_copy(name, tmp_path / "game")
    before = path.read_bytes().splitlines(keepends=True)
    convert(fan(tmp_path / "fan.glb"), path, **options)
    after = path.read_bytes().splitlines(keepends=True)
    first = next(
        index for index, (old, new) in enumerate(zip(before, after, strict=False)) if old != new
    )
    added = after[first : first + len(after) - len(before)]
    assert after[:first] + after[first + len(added) :] == before
    assert {line.startswith(b"@") for line in added} == {"METHOD2" in name}
    assert not diagnostics(
        report("check", path, *(f"--set=act={act}" for act in options.values())),
        "groove-unknown-actor",
    )


@needs_corpus
def test_a_part_of_a_track_goes_into_a_column(tmp_path):
    path = writable_copy("c2_race/CARRIER_open.txt", tmp_path / "game")
    convert(fan(tmp_path / "fan.glb", axis=(0, 1, 0)), path)
    (column,) = [
        it
        for it in game.root_of(path.with_suffix(".act")).walk()
        if "&FAN.ACT" in [c.name for c in it.children]
    ]
    assert column.name.replace(" ", "").isdigit()


@needs_corpus
def test_the_engines_samples_read_despite_their_chunk_lengths(tmp_path):
    (tmp_path / "empty.txt").write_text(game.section())
    files = {
        kind: DATA / "groove/brender" / name
        for kind, name in (("act", "minibody.act"), ("mat", "minibod.mat"))
    }
    convert(tmp_path / "empty.txt", tmp_path / "a.glb", **files)
    assert_valid(tmp_path / "a.glb")


def test_exporting_again_replaces_only_that_export(tmp_path):
    path = samples.fairground(tmp_path / "track")
    grooves, actors = game.grooves_in(path), names_in(path)
    convert(fan(tmp_path / "fan.glb"), path)
    convert(EXAMPLES / "windmill.glb", path)
    both = snapshot(path.parent)
    convert(tmp_path / "fan.glb", path)
    assert snapshot(path.parent) == both

    convert(fan(tmp_path / "fan.glb", 720, "Rotor", (0, 1, 0)), path)
    now = game.grooves_in(path)
    assert now[:4] == grooves
    assert [(groove[0], groove[4][2]) for groove in now[4:]] == [
        ("&SAILS.ACT", 0.375),
        ("&ROTOR.ACT", 2),
    ]
    assert names_in(path) == [*actors, "&TOWER.ACT", "&SAILS.ACT", "&ROTOR.ACT"]
    assert [name for name in game.models_in(path.with_suffix(".dat")) if "FAN" in name] == [
        "FAN_ROTOR.DAT"
    ]
    assert (
        path.with_suffix(".txt.bak").read_bytes() == (samples.FAIRGROUND / path.name).read_bytes()
    )


def test_our_own_files_get_no_backup(tmp_path):
    for degrees in (360, 720):
        convert(fan(tmp_path / "fan.glb", degrees), tmp_path / "out/fan.txt")
    assert sorted(snapshot(tmp_path / "out")) == ["fan.act", "fan.dat", "fan.mat", "fan.txt"]


@pytest.mark.parametrize(
    "change", [lambda _: None, samples.without_extras], ids=["with extras", "without"]
)
def test_unchanged_grooves_leave_every_file_alone(tmp_path, change):
    path = samples.fairground(tmp_path / "track")
    convert(path, tmp_path / "a.glb")
    convert(samples.edit_json(tmp_path / "a.glb", change), path)
    assert snapshot(path.parent) == snapshot(samples.FAIRGROUND)


def test_grooves_return_unchanged_to_a_text_without_its_actors(tmp_path):
    path = samples.fairground(tmp_path / "track")
    convert(path, tmp_path / "a.glb")
    alone = path.rename(tmp_path / "alone.txt")
    convert(tmp_path / "a.glb", alone)
    assert alone.read_bytes() == (samples.FAIRGROUND / path.name).read_bytes()


def test_curves_win_over_a_stale_hint_and_only_their_line_changes(tmp_path):
    path = samples.fairground(tmp_path / "track")
    original = path.read_bytes()
    edited = original.replace(b"35\t", b"50\t")
    path.write_bytes(edited)
    convert(path, tmp_path / "a.glb")
    path.write_bytes(original)
    data = (tmp_path / "a.glb").read_bytes()
    assert data.count(rb"z\n50") == 1
    (tmp_path / "a.glb").write_bytes(data.replace(rb"z\n50", rb"z\n35"))
    convert(tmp_path / "a.glb", path)
    assert path.read_bytes() == edited
    assert (
        path.with_suffix(".act").read_bytes()
        == (samples.FAIRGROUND / "fairground.act").read_bytes()
    )


def test_an_existing_actor_gets_its_dummies_and_loses_them_again(tmp_path):
    path = samples.one_part(tmp_path / "game", "&A|no|distance|no|no")
    convert(fan(tmp_path / "fan.glb", name="&A"), path)
    assert (len(names_in(path)), names_in(path)[-1]) == (4, "&A")
    convert(fan(tmp_path / "fan.glb", name="&A", axis=(0, 0, 1)), path)
    assert (names_in(path), [groove[0] for groove in game.grooves_in(path)]) == (
        ["ROOT", "&A"],
        ["&A"],
    )


@pytest.mark.parametrize("gone", [".act", ".dat"])
def test_placeholders_are_never_written(tmp_path, gone):
    path = samples.fairground(tmp_path / "track")
    path.with_suffix(gone).unlink()
    assert diagnostics(convert(path, tmp_path / "a.glb"), "groove-placeholder")
    convert(tmp_path / "a.glb", tmp_path / "out/a.txt")
    assert sorted(snapshot(tmp_path / "out")) == ["a.act", "a.txt"][gone == ".act" :]
    assert game.grooves_in(tmp_path / "out/a.txt") == game.grooves_in(path)
    assert gone == ".act" or game.root_of(tmp_path / "out/a.act").model == "GROUND.DAT"


def test_what_curves_cannot_say_survives_a_round_trip(tmp_path):
    grooves = (
        "&A|ylollipop|constant|straight|texturebits|0,0,0|BV|0,1,0|shear|absolute|"
        "0,5,0|0.3,0,0|0,1,0",
        "&A|no|distance|no|no",
    )
    source = samples.one_part(tmp_path, *grooves)
    convert(source, tmp_path / "a.glb")
    convert(tmp_path / "a.glb", tmp_path / "out/a.txt")
    assert game.grooves_in(tmp_path / "out/a.txt") == game.grooves_in(source)


def test_a_name_in_extras_cannot_add_lines(tmp_path):
    def forge(document):
        for node in document["nodes"]:
            if actor := node.get("extras", {}).get("keyferry", {}).get("groove", {}).get("actor"):
                actor.update(name="A\r\nEND OF GROOVE", placeholder=True)

    convert(samples.FAIRGROUND / "fairground.txt", tmp_path / "a.glb")
    convert(samples.edit_json(tmp_path / "a.glb", forge), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text().count("END OF GROOVE") == 1
    assert [groove[0] for groove in game.grooves_in(tmp_path / "a.txt")].count("&SWING.ACT") == 1


def kart(path, corners=("FL", "FR", "RL", "RR")):
    glb = Glb()
    body = glb.node("Body", mesh=glb.box())
    for corner in corners:
        place = [0.6 if corner[1] == "R" else -0.6, 0, 1 if corner[0] == "R" else -1]
        glb.node(
            f"Wheel.{corner}", body, mesh=glb.box(), translation=place, rotation=turn((0, 0, 1), 90)
        )
    return glb.save(path)


def test_the_car_preset_takes_its_slots_from_the_header(tmp_path):
    host = samples.CAR_HEADER + game.section() + "START OF MECHANICS STUFF\r\n"
    path = game.save(tmp_path / "kart.txt", host, game.Actor("ROOT"), [])
    convert(kart(tmp_path / "kart.glb"), path, preset="car")
    assert {
        name: (moves and moves[3], turns[:3]) for name, _, _, moves, turns in game.grooves_in(path)
    } == {
        "FLPIVOT.ACT": (13, ["rock", "absolute", 12]),
        "FRPIVOT.ACT": (14, ["rock", "absolute", 11]),
        "FLWHEEL.ACT": (None, ["spin", "controlled", 17]),
        "FRWHEEL.ACT": (None, ["spin", "controlled", 18]),
        "RLWHEEL.ACT": (15, ["spin", "controlled", 19]),
        "RRWHEEL.ACT": (16, ["spin", "controlled", 20]),
    }
    assert not report("check", path)["diagnostics"]
    once = snapshot(tmp_path)
    convert(tmp_path / "kart.glb", path, preset="car")
    assert snapshot(tmp_path) == once


def test_the_car_preset_names_a_missing_wheel(tmp_path):
    file = convert(
        kart(tmp_path / "kart.glb", ("FL", "FR", "RL")),
        tmp_path / "kart.txt",
        preset="car",
        status=1,
    )
    assert "rear right" in diagnostics(file, "groove-setting")[0]["message"]
