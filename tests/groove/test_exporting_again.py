"""Earlier exports are known again, listed and removed, and other people's work is kept."""

import shutil
from pathlib import Path

import pytest
from groove import game, samples
from players import Gltf
from support import DATA, convert, corpus, diagnostics, report, run, snapshot
from support.scenes import fan, painted

# What release 0.1.0 made of `fan`, and of that again.
RELEASED = Path(__file__).with_name("released")


def without_backups(folder):
    return {name: data for name, data in snapshot(folder).items() if not name.endswith(".bak")}


def actors_in(path):
    return [actor.name for actor in game.root_of(path.with_suffix(".act")).walk()]


@pytest.mark.parametrize("imported", [False, True])
def test_a_released_export_is_replaced_without_duplicates(tmp_path, imported):
    path = shutil.copytree(RELEASED, tmp_path / "race") / "race.txt"
    before = actors_in(path), game.grooves_in(path), list(game.models_in(path.with_suffix(".dat")))
    source = RELEASED / "fan.glb" if imported else fan(tmp_path / "fan.glb", mesh=painted)
    convert(source, path, "--strict")
    after = actors_in(path), game.grooves_in(path), list(game.models_in(path.with_suffix(".dat")))
    assert after == before
    assert len(game.materials_in(path.with_suffix(".mat"))) == 1


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        (".txt", b"// axis", b"// mine"),
        (".act", game.floats([1, 0, 0, 0, 1]), game.floats([2, 0, 0, 0, 1])),
        (".dat", game.floats([0, 0, 0]), game.floats([0, 0, 0.5])),
        (".mat", game.floats([0.1, 0.7]), game.floats([0.3, 0.7])),
    ],
)
def test_an_edit_to_any_of_the_files_is_copied_and_named(tmp_path, suffix, old, new):
    path = tmp_path / "race/race.txt"
    convert(fan(tmp_path / "fan.glb", mesh=painted), path)
    edited = path.with_suffix(suffix)
    content = new.join(edited.read_bytes().rsplit(old, 1))
    edited.write_bytes(content)
    (warning,) = diagnostics(convert(tmp_path / "fan.glb", path), "edited-output")
    assert warning["severity"] == "warning"
    assert [it.read_bytes() for it in path.parent.glob("*.bak")] == [content]


def test_someone_elses_groove_is_copied_each_time_it_is_replaced(tmp_path):
    path = samples.one_part(tmp_path / "game", "&A|no|distance|no|spin|continuous|3|0,0,0|x")
    for rate in (b"3", b"4"):
        theirs = game.section(f"&A|no|distance|no|spin|continuous|{rate.decode()}|0,0,0|x").encode()
        path.write_bytes(theirs)
        file = convert(fan(tmp_path / "fan.glb", "&A"), path)
        assert any('the groove "&A"' in it["message"] for it in diagnostics(file, "edited-output"))
        assert theirs in snapshot(path.parent).values()


def test_exports_are_listed_and_leave_nothing_behind(tmp_path):
    path = tmp_path / "race/race.txt"
    convert(fan(tmp_path / "mill.glb", "Sails", "Turn", mesh=painted), path)
    convert(fan(tmp_path / "fan.glb"), path)
    listed = report("info", path)["exports"]
    assert [(it["name"], it["clips"]) for it in listed] == [("mill", ["turn"]), ("fan", ["stand"])]
    run("remove", path, "mill")
    assert actors_in(path)[1:] == ["&FAN.ACT"] and not list(tmp_path.rglob("*.TIF"))
    run("remove", path, "fan")
    assert without_backups(path.parent) == {}


def assert_removal_restores(path, tmp_path):
    before = snapshot(path.parent)
    convert(fan(tmp_path / "fan.glb", mesh=painted), path)
    run("remove", path, "fan")
    assert without_backups(path.parent) == before


def test_removal_restores_the_fairground(tmp_path):
    assert_removal_restores(samples.fairground(tmp_path / "track"), tmp_path)


@pytest.mark.parametrize("real", corpus("groove/c2_*/*.txt"))
def test_removal_restores_a_real_file(tmp_path, real):
    copy = samples.writable_copy(real.relative_to(DATA / "groove"), tmp_path / "game")
    assert_removal_restores(copy, tmp_path)


def test_an_act_opens_with_its_grooves_or_without_any(tmp_path):
    path = samples.fairground(tmp_path / "track")
    assert len(convert(path.with_suffix(".act"), tmp_path / "a.glb")["clips"]) == 1
    path.unlink()
    assert convert(path.with_suffix(".act"), tmp_path / "b.glb", "--strict")["clips"] == []
    assert Gltf(tmp_path / "b.glb").json["meshes"] == Gltf(tmp_path / "a.glb").json["meshes"]
