"""Real models, and real characters written as M3."""

import json

import numpy as np
import pytest
from m3.players import M3, TO_GLTF, Gltf, assert_plays_like
from support import DATA, assert_valid, convert, corpus, diagnostics, needs_corpus

MODELS = corpus("sc2/m3/*.m3", "sc2/m3/*.m3a")


def in_gltf_axes(t, r, s):
    return np.array([*TO_GLTF @ t, *TO_GLTF @ r[:3], r[3], *np.abs(TO_GLTF) @ s])


def assert_same_poses(got, expected, within):
    """Rows of translation, rotation and scale; a rotation may have either sign."""
    got, expected = np.array(got, float).reshape(-1, 10), np.reshape(expected, (-1, 10))
    got[:, 3:7] *= np.sign(np.sum(got[:, 3:7] * expected[:, 3:7], 1, keepdims=True))
    assert np.abs(got - expected).max() <= within


@pytest.mark.parametrize("path", MODELS)
def test_a_real_model_reads_to_the_expected_values(tmp_path, path):
    expected = json.loads((DATA / "sc2/m3_expected.json").read_text())[path.name]
    convert(path, tmp_path / "out.glb")
    assert_valid(tmp_path / "out.glb")
    scene = Gltf(tmp_path / "out.glb")
    assert (
        sum("m3" in node.get("extras", {}).get("keyferry", {}) for node in scene.nodes)
        == expected["bones"]
    )
    for clip, wanted in zip(scene.clips, expected["clips"], strict=True):
        settings = scene.properties(clip["name"])
        assert clip["name"] == wanted["name"]
        assert scene.duration(clip) * 1000 == pytest.approx(
            wanted["end_ms"] - wanted["start_ms"], abs=0.01
        )
        assert settings["m3"]["flags"] | (not settings["looping"]) == wanted["flags"]
        assert settings["frequency"] == wanted["frequency"]
        assert settings["move_speed"] == pytest.approx(wanted["move_speed"], abs=1e-4)
        moved = {channel["target"].get("node") for channel in clip["channels"]} & set(
            range(expected["bones"])
        )
        assert len(moved) == wanted["animated_bones"]
        for sample in wanted["samples"]:
            assert scene.nodes[sample["bone"]]["name"] == sample["bone_name"]
            got = scene.local(clip, sample["bone"], [sample["ms"] / 1000])
            assert_same_poses(got, in_gltf_axes(*(sample[key] for key in "trs")), 1e-4)


@pytest.mark.parametrize("path", MODELS)
def test_a_real_model_survives_gltf(tmp_path, path):
    convert(path, tmp_path / "out.glb")
    convert(tmp_path / "out.glb", tmp_path / path.name)
    before, after = M3(path, 3, lenient=True), M3(tmp_path / path.name, 3, lenient=True)
    assert sorted(after.attachments) == sorted(before.attachments)
    for bone, original in zip(after.bones, before.bones, strict=True):
        assert [bone[key] for key in ("name", "parent", "ids")] == [
            original[key] for key in ("name", "parent", "ids")
        ]
    for clip, original in zip(after.clips, before.clips, strict=True):
        assert_same_poses(clip.pop("poses"), original.pop("poses"), 1e-4)
        assert clip == original


@needs_corpus
def test_a_real_pair_reads_together_and_its_clips_are_written_again(tmp_path):
    model, clips = (
        DATA / "sc2/m3/SMX1_EvolutionMaster.m3",
        DATA / "sc2/m3/SMX1_EvolutionMaster_FacialAnims.m3a",
    )
    convert(clips, tmp_path / "pair.glb", base=model)
    assert_valid(tmp_path / "pair.glb")
    report = convert(tmp_path / "pair.glb", tmp_path / "again.m3a", base=model)
    assert not diagnostics(report, "m3-other-bind-pose")
    before, after = (
        M3(path, 5, base=model, lenient=True) for path in (clips, tmp_path / "again.m3a")
    )
    for clip, original in zip(after.clips, before.clips, strict=True):
        assert_same_poses(clip["poses"], original["poses"], 1e-4)


@pytest.mark.parametrize("path", corpus("gltf/khronos/Fox.glb", "gltf/characters/Knight.glb"))
def test_a_real_character_plays_in_another_viewer_as_reported(tmp_path, path):
    report = convert(path, tmp_path / "out.m3")
    assert_plays_like(path, M3(tmp_path / "out.m3", 40 if path.stem == "Fox" else 3), report)
