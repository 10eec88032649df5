"""`info` and `remove` on outputs that several exports share, and the copies of hand edits."""

import pytest
from glb import Glb, turn
from job.scenes import codes, painted, yard
from support import convert, report, run, snapshot

MAINS = {"rvgl": "level/custom_animations.txt", "groove": "level/race.txt"}


def exports(path):
    return {it["name"].lower(): it["clips"] for it in report("info", path).get("exports", [])}


def without_backups(folder):
    return {path: data for path, data in snapshot(folder).items() if not path.endswith(".bak")}


@pytest.mark.parametrize("main", MAINS.values(), ids=MAINS)
def test_removing_an_export_leaves_what_was_there_before_it(tmp_path, main):
    main = tmp_path / main
    convert(painted(tmp_path / "mill.glb", "red"), main)
    before = without_backups(main.parent)
    convert(painted(tmp_path / "fan.glb", "blue", size=2), main)
    assert list(exports(main)) == ["mill", "fan"]

    both = snapshot(main.parent)
    rehearsed = report("remove", main, "FAN", "--dry-run")
    assert snapshot(main.parent) == both
    done = report("remove", main, "FAN")
    assert all(done.get(field) == rehearsed.get(field) for field in ("outputs", "removed"))
    assert list(exports(main)) == ["mill"]
    assert without_backups(main.parent) == before


def test_one_clip_of_an_export_can_go_alone(tmp_path):
    track = tmp_path / "level"
    convert(yard(tmp_path / "yard.glb"), track, "--to=rvgl")
    assert codes(report("remove", track, "yard", "--clip=Fall", status=1)) == ["unknown-clip"]
    run("remove", track, "yard", "--clip=open")
    assert exports(track) == {"yard": ["Rise"]}
    run("remove", track, "yard", "--clip=0")
    assert without_backups(track) == {} and not (track / "custom").exists()


def test_a_wrong_name_or_destination_changes_nothing(tmp_path):
    source = painted(tmp_path / "windmill.glb", "red")
    convert(source, tmp_path / "level", "--to=rvgl")
    before = snapshot(tmp_path)
    (problem,) = report("remove", tmp_path / "level", "windmil", status=1)["diagnostics"]
    assert problem["code"] == "unknown-export" and '"windmill"' in problem["help"]
    assert codes(report("remove", source, "windmill", status=1)) == ["unknown-export"]
    assert codes(report("remove", tmp_path, "windmill", status=1)) == ["unknown-export"]
    run("remove", tmp_path / "nowhere", "windmill", status=2)
    assert snapshot(tmp_path) == before and not (tmp_path / "nowhere").exists()


def test_every_edit_gets_a_numbered_copy_that_its_warning_names(tmp_path):
    source, track = painted(tmp_path / "fan.glb", "red"), tmp_path / "level"
    convert(source, track, "--to=rvgl")
    (mesh,) = track.glob("custom/*.m")
    original = mesh.read_bytes()
    for edit, copy in [(1, ".bak"), (2, ".2.bak"), (2, ".2.bak"), (3, ".3.bak")]:
        edited = original[:-1] + bytes([original[-1] ^ edit])
        mesh.write_bytes(edited)
        assert "strict" in codes(convert(source, track, "--to=rvgl", "--strict", status=1))
        assert mesh.read_bytes() == edited
        messages = [it["message"] for it in convert(source, track, "--to=rvgl")["diagnostics"]]
        assert any(f"{mesh}{copy}" in message for message in messages)
        assert mesh.with_name(mesh.name + copy).read_bytes() == edited
    assert len(list(track.rglob("*.bak"))) == 3


def test_a_track_has_budgets_before_its_first_export(tmp_path):
    (tmp_path / "Farm").mkdir()
    (tmp_path / "Farm/farm.INF").write_text("NAME 'Farm'")
    painted(tmp_path / "Farm/source.glb", "red")
    file = report("info", tmp_path / "Farm")
    assert file["format"] == "rvgl" and "exports" not in file
    assert len(file["budgets"]) >= 5 and not any(budget["used"] for budget in file["budgets"])


def test_budgets_show_when_an_export_would_fail(tmp_path):
    glb = Glb()
    box = glb.box()
    glb.clip(
        "Fits", glb.track(glb.node("One", mesh=box), "rotation", [0, 1], turn([0, 1, 0], [0, 9]))
    )
    glb.clip("Grows", glb.track(glb.node("Two", mesh=box), "scale", [0, 1], [[1] * 3, [3] * 3]))
    source = glb.save(tmp_path / "a.glb")
    fits, _ = report("info", source, "--to=rvgl", status=1)["clips"]
    assert fits["budgets"]
    convert(source, tmp_path / "level", "--to=rvgl", "--clip=Fits")
    refused = convert(source, tmp_path / "level", "--to=rvgl", status=1)
    assert refused["budgets"] == report("info", tmp_path / "level")["budgets"]
