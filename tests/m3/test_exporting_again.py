"""What an export does to the files that are already there, those of the first release included."""

import shutil
from pathlib import Path

import pytest
from m3.players import M3
from PIL import Image
from support import EXAMPLES, convert, diagnostics, snapshot

GNOME = EXAMPLES / "gnome.glb"
# The gnome as the first release wrote it, and its import of that model.
RELEASED = Path(__file__).with_name("released")


def copies(folder):
    return sorted(path.name for path in folder.rglob("*.bak"))


def warnings(report):
    return [found for found in report["diagnostics"] if found["severity"] != "note"]


def test_every_edit_of_a_model_is_kept_in_a_copy(tmp_path):
    convert(GNOME, model := tmp_path / "gnome.m3")
    for name, copy in (b"Hip1", "gnome.m3.bak"), (b"Hip2", "gnome.m3.2.bak"):
        model.write_bytes(edited := model.read_bytes().replace(b"Hips", name))
        (warning,) = diagnostics(convert(GNOME, model), "edited-output")
        assert warning["severity"] == "warning" and (tmp_path / copy).read_bytes() == edited


def test_a_repainted_texture_stays(tmp_path):
    convert(GNOME, model := tmp_path / "gnome.m3")
    (texture,) = tmp_path.rglob("*.dds")
    Image.new("RGB", (8, 8), "red").save(texture, pixel_format="DXT1")
    painted = texture.read_bytes()
    for clip in "idle", "attack_01":
        assert not diagnostics(convert(GNOME, model, "--clip", clip), "edited-output")
    assert texture.read_bytes() == painted and not copies(tmp_path)


def test_a_strangers_texture_of_the_same_name_is_copied(tmp_path):
    convert(GNOME, model := tmp_path / "gnome.m3")
    model.unlink()
    (texture,) = tmp_path.rglob("*.dds")
    Image.new("RGB", (8, 8), "red").save(texture, pixel_format="DXT1")
    assert diagnostics(convert(GNOME, model), "edited-output")
    assert copies(tmp_path) == [f"{texture.name}.bak"]


@pytest.mark.parametrize("name", ["gnome.m3", "more.m3a"])
def test_a_file_of_the_first_release_is_known_as_ours(tmp_path, name):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    textures = list(tmp_path.rglob("*.dds"))
    report = convert(GNOME, tmp_path / name)
    # That release kept no checksum, so an edit cannot be ruled out.
    assert {found["severity"] for found in diagnostics(report, "edited-output")} == {"note"}
    assert list(tmp_path.rglob("*.dds")) == textures and f"{name}.bak" in copies(tmp_path)
    before = snapshot(tmp_path)
    assert not diagnostics(convert(GNOME, tmp_path / name), "edited-output")
    assert snapshot(tmp_path) == before


def test_an_import_of_the_first_release_gives_its_model_again(tmp_path):
    assert not warnings(convert(RELEASED / "imported.glb", tmp_path / "gnome.m3"))
    before, after = M3(RELEASED / "gnome.m3"), M3(tmp_path / "gnome.m3")
    assert after.bones == before.bones and after.attachments == before.attachments
    for clip, original in zip(after.clips, before.clips, strict=True):
        assert after.vertices(clip) == pytest.approx(before.vertices(original), abs=1e-5)
        assert clip | {"poses": None} == original | {"poses": None}
