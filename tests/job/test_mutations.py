"""Damaged copies of a file of every format get a diagnostic: no crash, no hang, no gigabyte.

`KEYFERRY_MUTANTS` raises the number of copies for a longer search.
"""

import json
import os
import random
import re
import struct

import pytest
from groove.samples import car_with_door
from job import pictures, samples
from job.scenes import capped, codes
from rvgl import surfaces
from support import diagnostics, run
from support.scenes import fan

MUTANTS = int(os.environ.get("KEYFERRY_MUTANTS", 150))
NUMBERS = [
    b"-1",
    b"0",
    b"1e-40",
    b"255",
    b"65536",
    b"4294967295",
    b"1e38",
    b"1e400",
    b"nan",
    b"9" * 30,
    b"[]",
    b'""',
]
WORDS = [
    struct.pack("<I", word)
    for word in (0, 1, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F7FFFFF, 0x7FC00000, 0x01000000)
]


def truncate(content, dice):
    return content[: dice.randrange(len(content))]


def overwrite_word(content, dice):
    at = dice.randrange(len(content)) // 4 * 4
    return content[:at] + dice.choice([*WORDS, dice.randbytes(4)]) + content[at + 4 :]


def replace_number(content, dice):
    numbers = list(re.finditer(rb"-?\d+\.?\d*", content))
    if not numbers:
        return overwrite_word(content, dice)
    number = dice.choice(numbers)
    return content[: number.start()] + dice.choice(NUMBERS) + content[number.end() :]


def drop_or_repeat(content, dice):
    start = dice.randrange(len(content))
    end = start + dice.randrange(1, 80)
    return content[:start] + content[start:end] * dice.choice([0, 2, 50]) + content[end:]


def write_mutant(files, folder, dice, victim=None):
    """Damages `victim`. Without one it is the main file half of the time, and else any."""
    victim = victim or dice.choice(
        [next(iter(files)), dice.choice([path for path in files if files[path]])]
    )
    mutate = dice.choice(
        [truncate, overwrite_word, overwrite_word, replace_number, replace_number, drop_or_repeat]
    )
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(mutate(content, dice) if path == victim else content)
    return folder / next(iter(files))


def test_every_format_has_a_sample():
    assert {
        format["name"] for format in json.loads(run("formats", "--json").stdout)["formats"]
    } == set(samples.SAMPLES)


def assert_read_or_refused(files, format, targets, folder):
    dice = random.Random(format)
    mutants = [write_mutant(files, folder / f"mutants/{index}", dice) for index in range(MUTANTS)]
    for to in targets:
        reports = capped("check", *mutants, "--from", format, "--to", to, seconds=60 + MUTANTS)
        assert [
            (file["input"], file["diagnostics"][-1])
            for file in reports
            if "internal-error" in codes(file)
        ] == []
        assert {file["status"] for file in reports} == {"ok", "failed"}


@pytest.mark.parametrize("format", samples.SAMPLES)
def test_damaged_exports_are_read_or_refused(format, tmp_path):
    assert_read_or_refused(
        samples.make(format, tmp_path), format, sorted({"glb", format}), tmp_path
    )


@pytest.mark.parametrize("name", samples.FIXTURES)
def test_damaged_examples_are_read_or_refused(name, tmp_path):
    assert_read_or_refused(samples.fixture(name), samples.FIXTURES[name][0], ["glb"], tmp_path)


@pytest.mark.parametrize("name", pictures.SAMPLES)
def test_damaged_pictures_and_archives_are_read_or_reported(name, tmp_path):
    format, make, endings = pictures.SAMPLES[name]
    files, dice = make(tmp_path), random.Random(name)
    victims = [path for path in files if path.endswith(endings)]
    mutants = [
        write_mutant(files, tmp_path / f"mutants/{index}", dice, dice.choice(victims))
        for index in range(MUTANTS)
    ]
    reports = capped("check", *mutants, "--from", format, "--to=glb", seconds=60 + MUTANTS)
    assert [file["input"] for file in reports if "internal-error" in codes(file)] == []
    assert {bool(diagnostics(file, "unreadable-texture")) for file in reports} == {True, False}


def test_a_damaged_car_of_carmageddon_1_is_read_or_refused(tmp_path):
    assert_read_or_refused(pictures.palette_and_pix(tmp_path), "groove", ["glb"], tmp_path)


def test_an_export_copes_with_damaged_crush_data(tmp_path):
    files = samples.bundle(tmp_path / "car", car_with_door(tmp_path / "car"))
    source, dice = fan(tmp_path / "door.glb", "&A"), random.Random("crush")
    for index in range(MUTANTS // 10):
        car = write_mutant(files, tmp_path / f"mutants/{index}", dice, "KART.WAM")
        (file,) = capped("convert", source, "-o", car)
        assert file["status"] == "ok", car


def furnished_track(folder):
    """The files of a track with a world and a page of ours, the world first."""
    track = surfaces.write_furnished_track(folder / "demo")
    surfaces.export(surfaces.sign(surfaces.plain((200, 0, 0))), track)
    files = {f"demo/{path}": data for path, data in samples.bundle(track, track / "demo.w").items()}
    return {path: data for path, data in files.items() if not path.endswith(".bak")}


def test_damaged_worlds_are_read_or_refused(tmp_path):
    files, dice = furnished_track(tmp_path), random.Random("world")
    worlds = [write_mutant(files, tmp_path / f"mutants/{index}", dice) for index in range(MUTANTS)]
    tracks = [world.parent for world in worlds]
    reports = capped("check", *tracks, "--to=glb", "--set=world=true", seconds=60 + MUTANTS)
    assert [file["input"] for file in reports if "internal-error" in codes(file)] == []
    assert {file["status"] for file in reports} == {"ok", "failed"}


def test_an_export_copes_with_a_damaged_track(tmp_path):
    files, dice = furnished_track(tmp_path), random.Random("destination")
    source = surfaces.sign(surfaces.plain((0, 0, 200))).save(tmp_path / "other.glb")
    for index in range(MUTANTS // 15):
        track = write_mutant(files, tmp_path / f"mutants/{index}", dice).parent
        (file,) = capped("convert", source, "--to=rvgl", "-o", track)
        assert "internal-error" not in codes(file), track


@pytest.mark.parametrize("way", ["add", "base"])
def test_clips_go_into_a_damaged_model_or_leave_it_alone(tmp_path, way):
    files, dice = samples.make("m3", tmp_path), random.Random(way)
    for index in range(MUTANTS // 3):
        model = tmp_path / f"{index}.m3"
        damaged = files["a.m3"]
        for _ in range(12):
            damaged = overwrite_word(damaged, dice)
        model.write_bytes(damaged)
        output, option = {"add": (model, "mode=add"), "base": (f"{model}a", f"base={model}")}[way]
        (file,) = capped("convert", tmp_path / "source.glb", "-o", output, "--set", option)
        assert "internal-error" not in codes(file), model
        assert file["status"] == "ok" or model.read_bytes() == damaged
