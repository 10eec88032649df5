"""Joining clips onto one timeline and splitting it again."""

import json
import struct

import numpy as np
import pytest
from glb import Glb
from players import Gltf
from support import (
    DATA,
    EXAMPLES,
    assert_valid,
    convert,
    diagnostics,
    needs_corpus,
    report,
    run,
)

GNOME = EXAMPLES / "gnome.glb"
LISTS = {
    "plain.csv": b"Stand,10,40\nAttack 01,50,65,false,25\n",
    "excel.csv": b"\xef\xbb\xbfTank;;\r\n;;\r\nName;Start;End;Frequency\r\n"
    b'"Stand";10;40;\r\nAttack 01;50;65;25\r\n;;;\r\n',
    "unicode.txt": "Stand\t10\t40\r\nAttack 01\t50\t65\r\n".encode("utf-16"),
    "tank.mdl": b"""Sequences 2 {
        Anim "Stand" { Interval { 333, 1333 }, }
        Anim "Attack - 1" { Interval { 1667, 2167 }, NonLooping, }
    }""",
}


def document(path):
    raw = path.read_bytes()
    return json.loads(raw[20 : 20 + struct.unpack_from("<I", raw, 12)[0]])


def settings(path):
    return {
        key: value
        for node in document(path)["nodes"]
        for key, value in node.get("extras", {}).get("keyferry", {}).items()
    }


def lengths(file):
    return {clip["name"]: round(clip["duration"], 4) for clip in file["clips"]}


@pytest.fixture
def slider(tmp_path):
    """A box whose x is the frame number, for 90 frames."""
    glb = Glb()
    glb.clip(
        "Scene",
        glb.track(glb.node("Box", mesh=glb.box()), "translation", [0, 3], [[0, 0, 0], [90, 0, 0]]),
    )
    return glb.save(tmp_path / "slider.glb")


def ranges(folder, text):
    (folder / "ranges.csv").write_text(text)
    return folder / "ranges.csv"


@pytest.mark.parametrize("name", LISTS)
def test_a_range_list_splits_however_it_was_saved(tmp_path, slider, name):
    (tmp_path / name).write_bytes(LISTS[name])
    file = convert(slider, tmp_path / "out.glb", ranges=tmp_path / name)
    assert lengths(file) == {"Stand": 1, "Attack 01": 0.5}
    assert [clip["name"] for clip in document(tmp_path / "out.glb")["animations"]] == [
        "Stand",
        "Attack 01",
    ]


def test_mistakes_in_a_list_come_at_once_and_nothing_is_written(tmp_path, slider):
    file = convert(
        slider, tmp_path / "out.glb", ranges=ranges(tmp_path, "A,1,x\nB,5,9\nC,7\n"), status=1
    )
    assert [problem["location"]["line"] for problem in diagnostics(file, "bad-list")] == [1, 3]
    assert not (tmp_path / "out.glb").exists()


def test_ranges_past_the_animation_hint_at_the_frame_rate(tmp_path, slider):
    listed = ranges(tmp_path, "Stand,1,180")
    assert (
        "fps"
        in diagnostics(convert(slider, tmp_path / "a.glb", ranges=listed), "bad-timeline")[0][
            "help"
        ]
    )
    assert (
        diagnostics(convert(slider, tmp_path / "b.glb", ranges=listed, fps=60), "bad-timeline")
        == []
    )


def test_a_bad_layout_fails_the_check_and_is_laid_out_again(tmp_path, slider):
    listed = ranges(tmp_path, "Stand,0,30\nWalk,30,60,true,40")
    found = report("check", slider, "--rules=sc2", f"--set=ranges={listed}", status=1)
    assert {d["code"] for d in found["diagnostics"] if d["severity"] == "error"} == {
        "non-positive-range",
        "overlapping-ranges",
    }
    convert(slider, tmp_path / "out.glb", "--rules=sc2", ranges=listed, timeline="keep")
    assert settings(tmp_path / "out.glb")["timeline"]["clips"] == [
        {"name": "Stand", "start": 10, "end": 40},
        {"name": "Walk", "start": 50, "end": 80, "looping": True, "frequency": 40},
    ]
    report("check", tmp_path / "out.glb", "--rules=sc2", "--strict")


def test_a_joined_file_is_valid_passes_the_rules_and_stays_as_it_is(tmp_path):
    joined, again = tmp_path / "joined.glb", tmp_path / "again.glb"
    convert(GNOME, joined, "--rules=sc2", timeline="join")
    assert len(document(joined)["animations"]) == 1
    assert_valid(joined)
    report("check", joined, "--rules=sc2")
    assert json.loads(run("match", joined, "Attack", "--json").stdout)["clips"] == ["Attack 01"]
    convert(joined, again, "--rules=sc2", timeline="join")
    assert again.read_bytes() == joined.read_bytes()
    assert list(lengths(convert(joined, tmp_path / "one.glb", "--clip=Death"))) == ["Death"]


@needs_corpus
@pytest.mark.parametrize("name", ["gnome", "Fox", "InterpolationTest"])
def test_join_then_split_plays_like_the_source(tmp_path, name):
    source = GNOME if name == "gnome" else next(DATA.glob(f"gltf/**/{name}.gl*"))
    convert(source, tmp_path / "joined.glb", timeline="join")
    convert(tmp_path / "joined.glb", tmp_path / "split.glb", timeline="split")
    assert_valid(tmp_path / "joined.glb", tmp_path / "split.glb")
    before, joined, after = map(Gltf, [source, tmp_path / "joined.glb", tmp_path / "split.glb"])
    world = lambda gltf, clip, times: gltf.pose(clip, np.asarray(times, float))[0]  # noqa: E731
    assert world(joined, joined.clips[0], [0]) == pytest.approx(world(before, None, [0]), abs=1e-4)
    for old, span, new in zip(
        before.clips, settings(joined.path)["timeline"]["clips"], after.clips, strict=True
    ):
        times = before.duration(old) * np.array([0.003, 0.317, 0.683, 0.997])
        wanted = world(before, old, times)
        assert world(joined, joined.clips[0], times + span["start"] / 30) == pytest.approx(
            wanted, abs=1e-3
        )
        assert world(after, new, times) == pytest.approx(wanted, abs=1e-3)
        assert new["name"] == old["name"]
