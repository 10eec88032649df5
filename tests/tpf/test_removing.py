"""Listing the exports in a model, and taking them out."""

import shutil

import pytest
from support import EXAMPLES, convert, diagnostics, report, run, snapshot
from tpf.game import Model, save
from tpf.mods import PLACES, cart, edit, export, sliding

RAILCAR = "content/vehicle/train/railcar/railcar.mdl"


def exports(path):
    return {export["name"]: export["clips"] for export in report("info", path).get("exports", [])}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_added_clips_go_and_leave_the_mod_byte_for_byte(tmp_path, encoding, newline):
    path = shutil.copytree(EXAMPLES / "railcar", tmp_path / "mod") / RAILCAR
    path.write_bytes(path.read_text().replace("\n", newline).encode(encoding))
    before, name = snapshot(tmp_path / "mod"), 'Tür "2"'
    convert(EXAMPLES / "railcar/fan.glb", path)
    convert(sliding(tmp_path / f"{name}.glb", "wischer ü", "drive", node="door_left"), path)
    convert(sliding(tmp_path / "body.glb", "forever", node="body"), path)
    assert exports(path) == {"body": ["forever"], name: ["drive", "wischer ü"], "fan": ["forever"]}
    run("remove", path, name, "--clip=drive")
    assert exports(path)[name] == ["wischer ü"]
    for each in ("fan", name, "body"):
        assert not report("remove", path, each)["diagnostics"]
    after = snapshot(tmp_path / "mod")
    assert after.pop(RAILCAR + ".bak") == before[RAILCAR] and after == before


@pytest.mark.parametrize("game", PLACES)
def test_a_model_goes_with_all_its_files_and_no_others(tmp_path, game):
    source = cart(tmp_path / "cart.glb")
    path = tmp_path / "mod" / PLACES[game]
    convert(source, path.with_name("other.mdl"))
    before = snapshot(tmp_path / "mod")
    export(source, tmp_path, game=game)
    run("remove", path, "cart")
    assert snapshot(tmp_path / "mod") == before


def test_what_was_edited_is_copied_before_it_goes(tmp_path):
    path, _ = export(cart(tmp_path / "cart.glb"), tmp_path)
    (material,), (texture,) = tmp_path.rglob("*.mtl"), tmp_path.rglob("*albedo.dds")
    edit(material, "order = 0", "order = 7")
    edit(path, "version = 2,", "version = 2, -- mine")
    texture.write_bytes(texture.read_bytes()[:-1] + b"!")
    edited = {file.read_bytes() for file in (path, material, texture)}
    assert len(diagnostics(report("remove", path, "cart"), "tpf-edited-file")) == 3
    assert set(snapshot(tmp_path / "mod").values()) == edited


def test_one_clip_goes_from_our_own_model_which_stays_ours(tmp_path):
    path, _ = export(sliding(tmp_path / "in.glb", "drive", "forever"), tmp_path)
    run("remove", path, "in", "--clip=forever")
    assert Model(path).events == ["drive"] and len(list(tmp_path.rglob("*.ani"))) == 1
    export(tmp_path / "in.glb", tmp_path)
    assert Model(path).events == ["drive", "forever"] and not list(tmp_path.rglob("*.bak"))


def test_an_entry_that_code_makes_is_left_to_the_user(tmp_path):
    path, _ = export(sliding(tmp_path / "in.glb", "drive"), tmp_path)
    save(
        path,
        """function data()
        local door = { name = "door", animations = {} }
        door.animations.drive = { type = "FILE_REF", params = { id = "ani/thing/door_drive.ani" } }
        return { version = 2, lods = { { node = door } } } end""",
    )
    before = snapshot(tmp_path)
    assert diagnostics(report("remove", path, "in", status=1), "tpf-not-editable")
    assert snapshot(tmp_path) == before
