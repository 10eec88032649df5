"""What the first release wrote is still ours.

`released/` holds its exports of `mods.cart` for both games, and its import of the railcar example.
"""

import shutil
from pathlib import Path

import pytest
from PIL import Image
from support import EXAMPLES, convert, diagnostics, report, run, snapshot
from tpf.game import Model, between, load
from tpf.mods import PLACES, cart, edit

RELEASED = Path(__file__).with_name("released")
RAILCAR = "content/vehicle/train/railcar/railcar.mdl"


def without_copies(folder):
    return {name: data for name, data in snapshot(folder).items() if not name.endswith(".bak")}


@pytest.mark.parametrize("game", PLACES)
def test_its_export_is_replaced_by_just_what_a_new_one_writes(tmp_path, game):
    old = shutil.copytree(RELEASED / game, tmp_path / "old")
    source = cart(tmp_path / "cart.glb", color=(0, 0, 255), size=2)
    file = convert(source, old / PLACES[game])
    convert(source, tmp_path / "new" / PLACES[game])
    assert without_copies(old) == snapshot(tmp_path / "new")
    assert not diagnostics(file, "tpf-edited-file")
    # It kept no checksum of these, so they may have been edited.
    assert {Path(name).suffixes[-2] for name in snapshot(old) if ".bak" in name} == {
        ".dds",
        ".blob",
    }
    before = snapshot(old)
    convert(cart(tmp_path / "cart.glb", color=(0, 255, 0), size=3), old / PLACES[game])
    assert snapshot(old).keys() == before.keys()


def test_edits_to_its_export_survive(tmp_path):
    path = shutil.copytree(RELEASED / "tf3", tmp_path / "mod") / PLACES["tf3"]
    edit(path, "\tmetadata = {\n", "\tmetadata = {\n\t\tcost = { price = 7 },\n")
    (texture,) = tmp_path.rglob("*albedo.dds")
    Image.new("RGB", (16, 16), "green").save(texture, pixel_format="DXT1")
    painted = texture.read_bytes()
    convert(cart(tmp_path / "cart.glb"), path, positions="body:brake_lights")
    assert load(path)["metadata"]["cost"] == {"price": 7}
    assert len(Model(path).events) == 5 and path.read_text().count("Keyferry owns") == 1
    assert painted in snapshot(tmp_path).values()


@pytest.mark.parametrize("game", PLACES)
def test_its_export_is_listed_and_removed(tmp_path, game):
    path = shutil.copytree(RELEASED / game, tmp_path / "mod") / PLACES[game]
    assert [(it["name"], it["clips"]) for it in report("info", path)["exports"]] == [
        ("cart", ["wipers"])
    ]
    run("remove", path, "cart")
    assert not without_copies(tmp_path)


def test_its_import_goes_back_unchanged_and_into_a_new_mod(tmp_path):
    mod = shutil.copytree(EXAMPLES / "railcar", tmp_path / "mod")
    before = snapshot(mod)
    assert not diagnostics(convert(RELEASED / "railcar.glb", mod / RAILCAR), "tpf-bad-setting")
    assert snapshot(mod) == before
    convert(RELEASED / "railcar.glb", tmp_path / "new" / RAILCAR)
    original, written = Model(mod / RAILCAR), Model(tmp_path / "new" / RAILCAR)
    assert (written.events, written.table["metadata"]) == (
        original.events,
        original.table["metadata"],
    )
    assert between(original, written, "open_doors_left", count=3) < 0.002
