"""Grooves play in glTF as the games play them."""

import json
import struct

import numpy as np
import pytest
from groove import game, samples
from players import Gltf
from support import DATA, assert_valid, convert, diagnostics, needs_corpus, report

TRUTH = (
    json.loads((DATA / "groove/truth.json").read_text())
    if DATA.is_dir()
    else {"cases": [], "cipher": []}
)
CASES = [pytest.param(case, id=case["name"]) for case in TRUTH["cases"]]
UNTIMED = ("absolute", "controlled", "xlollipop", "ylollipop", "zlollipop")
FAIRGROUND = samples.FAIRGROUND / "fairground.txt"


def files_of(case, folder):
    model = game.box("M", case["model_bounds"]["min"], case["model_bounds"]["max"])
    return game.save(
        folder / "case.txt",
        case["text"],
        game.Actor(case["actor"], np.array(case["rest"]), "M"),
        [model],
    )


def rows(path, actor, time=0):
    """An actor's matrix in a glTF file, as the games state it."""
    gltf = Gltf(path)
    clip = gltf.clips[0] if gltf.clips else None
    world, _ = gltf.pose(clip, np.array([time % gltf.duration(clip) if clip else 0]))
    matrix = world[[node["name"] for node in gltf.nodes].index(actor), 0].T[:, :3]
    return matrix / [[1], [1], [1], [game.UNIT]]


@needs_corpus
@pytest.mark.parametrize("case", CASES)
def test_every_pose_of_the_truth_table(tmp_path, case):
    source = files_of(case, tmp_path)
    for sample in case["samples"]:
        options = {
            "pose_at": sample["time_ms"] / 1000,
            "inputs": [f"{slot}={value}" for slot, value in sample["inputs"].items()],
        }
        options |= (
            {"camera": [game.UNIT * value for value in sample["camera"]]}
            if "camera" in sample
            else {}
        )
        for exact, expected in (
            (True, sample["expected"]),
            (False, sample.get("expected_smooth", sample["expected"])),
        ):
            convert(source, tmp_path / "pose.glb", exact=exact, **options)
            assert np.allclose(
                rows(tmp_path / "pose.glb", case["actor"]), expected, rtol=0, atol=0.001
            ), (
                sample,
                exact,
            )


@needs_corpus
@pytest.mark.parametrize(
    "case", [case for case in CASES if not set(UNTIMED) & set(case.values[0]["text"].split())]
)
def test_the_timed_cases_hold_in_a_clip(tmp_path, case):
    for exact in (True, False):
        clips = convert(files_of(case, tmp_path), tmp_path / "clip.glb", exact=exact)["clips"]
        # Ticks fall on whole milliseconds, so they repeat only with a clip that lasts a whole
        # number of those.
        repeats = not exact or all(
            abs(clip["duration"] - round(clip["duration"], 3)) < 1e-5 for clip in clips
        )
        for sample in (
            it for it in case["samples"] if repeats or it["time_ms"] / 1000 < clips[0]["duration"]
        ):
            expected = (
                sample["expected"] if exact else sample.get("expected_smooth", sample["expected"])
            )
            played = rows(tmp_path / "clip.glb", case["actor"], sample["time_ms"] / 1000)
            assert np.allclose(played, expected, rtol=0, atol=0.001), (sample["time_ms"], exact)


@needs_corpus
@pytest.mark.parametrize("scheme", ["method2", "method1", "demo"])
def test_the_cipher_vectors(tmp_path, scheme):
    start, rate, distance = (
        bytes.fromhex(it["line_hex"]) for it in TRUTH["cipher"] if it["scheme"] == scheme
    )
    path = tmp_path / "secret.txt"
    path.write_bytes(
        b"%b\r\nA\r\nno\r\nconstant\r\nstraight\r\nlinear\r\n0,0,0\r\n%b\r\n%b\r\nno\r\n"
        b"END OF GROOVE\r\n" % (start, rate, distance)
    )
    convert(path, tmp_path / "a.glb")
    convert(tmp_path / "a.glb", tmp_path / "plain.txt")
    assert game.grooves_in(tmp_path / "plain.txt")[0][3] == [
        "straight",
        "linear",
        (0, 0, 0),
        0.12,
        (0, 1, 0),
    ]
    # Lines that are changed back must be encrypted into the very same bytes.
    before = path.read_bytes()
    path.write_bytes(before.replace(distance, b"0,2,0"))
    convert(tmp_path / "a.glb", path)
    assert path.read_bytes() == before


def test_the_fairground_plays_within_the_reported_error(tmp_path):
    file = convert(FAIRGROUND, tmp_path / "a.glb")
    assert_valid(tmp_path / "a.glb")
    assert (file["diagnostics"], file["clips"][0]["duration"]) == ([], 4)
    gltf, times = Gltf(tmp_path / "a.glb"), np.linspace(0, 4, 57)
    assert (
        game.distance(gltf.vertices(gltf.clip(0), times), game.vertices(FAIRGROUND, times))
        <= file["clips"][0]["max_error"]
        < 0.003
    )


def test_the_committed_fairground_is_what_its_script_writes(tmp_path):
    samples.write_fairground(tmp_path)
    assert all(
        path.read_bytes() == (samples.FAIRGROUND / path.name).read_bytes()
        for path in tmp_path.iterdir()
    )


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\r\n", "\n").encode(),
        lambda text: text.replace("\r\n", "\r").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.upper().encode(),
        lambda text: text.replace("\r\n", " \r\n\t").encode() + b"\x1a",
    ],
    ids=["lf", "cr", "bom", "utf-16", "capitals", "spaces"],
)
def test_a_resaved_file_reads_alike_and_is_left_as_it_is(tmp_path, resave):
    path = samples.fairground(tmp_path / "track")
    saved = resave(path.read_bytes().decode())
    path.write_bytes(saved)
    convert(FAIRGROUND, tmp_path / "clean.glb")
    convert(path, tmp_path / "a.glb")
    assert (tmp_path / "a.glb").read_bytes() == (tmp_path / "clean.glb").read_bytes()
    convert(tmp_path / "a.glb", path)
    assert path.read_bytes() == saved


def archive():
    files = {
        path.name.upper().encode(): path.read_bytes()
        for path in sorted(samples.FAIRGROUND.iterdir())
    }
    body = b"".join(struct.pack("<I52s", len(data), name) for name, data in files.items())
    body += b"".join(data + bytes(-len(data) % 4) for data in files.values())
    return struct.pack("<II", 8 + len(body), len(files)) + body


def test_an_archive_reads_like_its_files(tmp_path):
    (tmp_path / "fair.twt").write_bytes(archive())
    assert not convert(tmp_path / "fair.twt", tmp_path / "a.glb")["diagnostics"]
    assert convert(tmp_path / "a.glb", tmp_path / "a.txt")["clips"][0]["keys_out"] == 4
    assert game.grooves_in(tmp_path / "a.txt") == game.grooves_in(FAIRGROUND)


def test_each_slot_becomes_a_clip_named_by_the_header(tmp_path):
    groove = "&A|no|constant|straight|absolute|0,0,0|14|0,1,0|spin|controlled|19|0,0,0|x"
    file = convert(
        samples.one_part(tmp_path, groove, before=samples.CAR_HEADER), tmp_path / "a.glb"
    )
    assert [clip["name"] for clip in file["clips"]] == [
        "suspension front right (slot 14)",
        "wheel spin driven (slot 19)",
    ]
    assert np.allclose(rows(tmp_path / "a.glb", "&A", 0.5), game.at(0.3, 0.22, -0.4))


def test_a_capped_clip_reports_its_seam(tmp_path):
    source = samples.one_part(
        tmp_path, "&A|no|distance|straight|harmonic|0,0,0|0.12|1,0,0|spin|continuous|0.14|0,0,0|y"
    )
    assert convert(source, tmp_path / "a.glb")["clips"][0]["duration"] == 50
    file = convert(source, tmp_path / "a.glb", max_length=20)
    ends = game.vertices(source, [0, file["clips"][0]["duration"]])
    assert diagnostics(file, "groove-seam")[0]["distance"] == pytest.approx(
        np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).max(), 0.01
    )


@pytest.mark.parametrize("extension", [".txt", ".act", ".dat", ".mat", ".twt"])
def test_damaged_files_give_a_diagnostic(tmp_path, extension):
    chance, inputs = np.random.default_rng(6), []
    whole = archive() if extension == ".twt" else FAIRGROUND.with_suffix(extension).read_bytes()
    for index in range(40):
        path = samples.fairground(tmp_path / str(index)).with_suffix(extension)
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[chance.integers(len(whole), size=3)] = chance.choice([0, 0x2A, 0x39, 0x7F, 0xFF], 3)
        path.write_bytes(damaged.tobytes() if index % 2 else whole[: len(whole) * index // 41 + 1])
        inputs.append(path if extension == ".twt" else path.with_suffix(".txt"))
    for index, path in enumerate(inputs):
        file = report("check", path, "--from", "groove", status=None)
        assert not diagnostics(file, "internal-error")
        assert (
            file["diagnostics"]
            if file["status"] == "failed"
            else index % 2
            or diagnostics(file, "groove-marker")
            or diagnostics(file, "groove-placeholder")
        )
