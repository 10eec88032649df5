"""Textures and colours, both ways and for both games."""

import shutil

import numpy as np
import pytest
from groove import game, samples
from PIL import Image
from players import Gltf
from support import DATA, assert_valid, convert, diagnostics, needs_corpus, run, snapshot
from support.scenes import FLAG, fan, painted, shard


def pictures_of(path):
    gltf = Gltf(path)
    return [np.asarray(gltf.picture(index)) for index in range(len(gltf.json.get("textures", [])))]


def plain(color, name="Paint"):
    return lambda glb: shard(glb, material=glb.material(color, name=name))


def test_carmageddon_2_gets_a_tiff_and_gives_it_back(tmp_path):
    path = tmp_path / "race/race.txt"
    convert(fan(tmp_path / "A long windmill.glb", mesh=painted), path, "--strict", carmageddon="c2")
    (tiff,) = (path.parent / "TIFFRGB").iterdir()
    assert tiff.name == "A_LONG_PAINT.TIF"
    assert np.array_equal(Image.open(tiff), FLAG)
    (material,) = game.materials_in(path.with_suffix(".mat")).values()
    assert (material["picture"], material["color"]) == (tiff.stem, (255, 255, 255, 255))

    convert(path, tmp_path / "back.glb")
    assert np.array_equal(pictures_of(tmp_path / "back.glb")[0][..., :3], FLAG)
    before = snapshot(path.parent)
    convert(tmp_path / "back.glb", path, "--strict")
    assert snapshot(path.parent) == before


def test_a_picture_is_tinted_cut_out_and_brought_to_a_size_that_the_game_takes(tmp_path):
    pixels = np.full((600, 5, 4), 255)
    pixels[:300, :, 3] = 100

    def leaf(glb):
        mesh = painted(glb, pixels, alphaMode="MASK")
        glb.json["materials"][0]["pbrMetallicRoughness"]["baseColorFactor"] = [0, 1, 0, 1]
        return mesh

    convert(fan(tmp_path / "fan.glb", mesh=leaf), tmp_path / "race.txt")
    written = np.asarray(Image.open(tmp_path / "TIFFRGB/FAN_PAINT.TIF"))
    assert written.shape == (256, 8, 4)
    assert (written[9, 0].tolist(), written[-9, 0].tolist()) == ([0, 255, 0, 0], [0, 255, 0, 255])


def test_a_repainted_picture_stays_and_an_unused_one_goes(tmp_path):
    path, tiff = tmp_path / "race/race.txt", tmp_path / "race/TIFFRGB/FAN_PAINT.TIF"
    convert(fan(tmp_path / "fan.glb", mesh=painted), path)
    Image.fromarray(255 - FLAG).save(tiff)
    repainted = tiff.read_bytes()
    convert(tmp_path / "fan.glb", path, "--strict")
    assert tiff.read_bytes() == repainted

    file = convert(fan(tmp_path / "fan.glb"), path)
    assert diagnostics(file, "edited-output")
    assert [it.read_bytes() for it in tiff.parent.iterdir()] == [repainted] and not tiff.exists()


def test_carmageddon_1_gets_palette_entries_and_lists_its_files(tmp_path):
    path = samples.carmageddon_1(tmp_path / "game")
    data, before = path.parents[1], snapshot(tmp_path / "game")
    file = convert(fan(tmp_path / "fan.glb", mesh=painted), path)
    assert not diagnostics(file, "groove-palette") + diagnostics(file, "groove-not-loaded")

    # The car's own picture has the name that ours would get.
    name, entries = game.picture_in(data / "PIXELMAP/FAN_PA_2.PIX")
    assert np.array_equal(samples.PALETTE[entries], FLAG) and entries.min() > 0
    assert game.materials_in(data / "MATERIAL/KART.MAT")["FAN_PAINT.MAT"]["picture"] == name
    lists = f"1|{name}|1|{name}|2 // pictures|KART.PIX|{name}|1|FOG.TAB|" + 3 * "1|KART.MAT|"
    assert lists + "1 // models" in path.read_text().replace("\n", "|")

    convert(path, tmp_path / "back.glb")
    assert np.array_equal(pictures_of(tmp_path / "back.glb")[0][..., :3], FLAG)
    run("remove", path, "fan")
    after = snapshot(tmp_path / "game")
    assert {name: after[name] for name in after if not name.endswith(".bak")} == before


def test_a_plain_colour_is_the_nearest_entry_that_is_no_hole(tmp_path):
    (tmp_path / "game.pal").write_bytes(samples.palette_file())
    for color, entry in (((0, 0, 0, 1), 1), ((1, 0, 0.001, 1), 181)):
        source = fan(tmp_path / "fan.glb", mesh=plain(color))
        convert(source, tmp_path / "a.txt", carmageddon="c1", palette=tmp_path / "game.pal")
        assert game.materials_in(tmp_path / "a.mat")["FAN_PAINT.MAT"]["palette"] == (entry, 0)


def test_without_the_palette_no_entries_are_guessed(tmp_path):
    file = convert(fan(tmp_path / "fan.glb", mesh=painted), tmp_path / "a/a.txt", carmageddon="c1")
    (warning,) = diagnostics(file, "groove-palette")
    assert (warning["severity"], warning["advice"][0]["option"]) == ("warning", "palette")
    assert sorted(snapshot(tmp_path / "a")) == ["a.act", "a.dat", "a.mat", "a.txt"]


@pytest.mark.parametrize(
    ("kind", "pixel", "color"),
    [
        (5, 0xF81F, (255, 0, 255, 255)),
        (4, 0x03E0, (0, 255, 0, 255)),
        (18, 0x8F01, (255, 0, 17, 136)),
    ],
)
@pytest.mark.parametrize("archive", ["airport1.TWT", "AIRP.twt"])
def test_a_race_finds_its_pictures_in_archives(tmp_path, archive, kind, pixel, color):
    path = tmp_path / "made/airport1.txt"
    path.parent.mkdir()
    path.write_text(samples.RACE_HEADER + game.section() + "START OF OPPONENT PATHS", newline="")
    convert(fan(tmp_path / "fan.glb", mesh=painted), path)
    own = {it.name: it.read_bytes() for it in path.parent.glob("airport1.???")}
    archives = {"airport1.TWT": own, "AIRP.twt": {}}
    archives[archive]["PIXIES.P16"] = game.pix("fan_paint", kind, np.full((8, 8), pixel, ">u2"))
    for name, files in archives.items():
        (tmp_path / name).write_bytes(game.twt(files))
    convert(tmp_path / "airport1.TWT", tmp_path / "a.glb")
    shown = Image.fromarray(pictures_of(tmp_path / "a.glb")[0].astype("u1")).convert("RGBA")
    assert shown.getpixel((3, 3)) == color


def test_a_damaged_picture_file_costs_only_its_pictures(tmp_path):
    path = samples.fairground(tmp_path / "track")
    (path.parent / "PIXIES.P16").write_bytes(game.pix("a", 5, np.ones((8, 8), ">u2"))[:-30])
    (warning,) = diagnostics(convert(path, tmp_path / "a.glb"), "unreadable-texture")
    assert "PIXIES.P16" in warning["message"] and "cut short" in warning["message"]


@pytest.mark.parametrize("name", ["RED.MAT", "red.mat"])
def test_a_new_material_does_not_become_the_tracks_namesake(tmp_path, name):
    path = samples.fairground(tmp_path / "track")
    convert(fan(tmp_path / "fan.glb", mesh=plain((0, 0, 1, 1), name)), path)
    colors = {name: it["color"] for name, it in game.materials_in(path.with_suffix(".mat")).items()}
    assert (colors["RED.MAT"], colors["FAN_RED.MAT"]) == ((200, 50, 40, 255), (0, 0, 255, 255))


def test_nor_does_a_material_that_was_imported_from_another_track(tmp_path):
    convert(samples.FAIRGROUND / "fairground.txt", tmp_path / "fair.glb")
    path = samples.one_part(tmp_path / "other", "&A|no|distance|no|no")
    theirs = (samples.FAIRGROUND / "fairground.mat").read_bytes()
    path.with_suffix(".mat").write_bytes(theirs.replace(bytes([200, 50, 40]), bytes([1, 2, 3])))
    convert(tmp_path / "fair.glb", path)
    colors = [it["color"] for it in game.materials_in(path.with_suffix(".mat")).values()]
    assert len(colors) == 4 and {(1, 2, 3, 255), (200, 50, 40, 255)} <= set(colors)


@needs_corpus
def test_a_real_car_shows_its_pictures_and_goes_back_unchanged(tmp_path):
    path = samples.writable_copy("c2_car/bigdump.txt", tmp_path / "bigdump")
    shutil.copyfile(DATA / "groove/c2_car_extras/pixies.P16", path.with_name("pixies.P16"))
    before = snapshot(path.parent)
    convert(path, tmp_path / "car.glb")
    assert_valid(tmp_path / "car.glb")
    assert len(pictures_of(tmp_path / "car.glb")) >= 12
    convert(tmp_path / "car.glb", path)
    assert snapshot(path.parent) == before
