"""Real models, and real characters written as M3."""

import json
import shutil

import numpy as np
import pytest
from glb import Glb
from m3.players import M3, TO_GLTF, Gltf, assert_plays_like
from m3.sections import Sections
from PIL import Image
from support import DATA, assert_valid, convert, corpus, diagnostics, needs_corpus, run

# Every one of these must convert, so that a new refusal, or a file gone missing, fails a test.
NAMES = [
    "Creep@SCBWGlaze.m3",
    "HighTemplar_Nerazim.m3",
    "HighTemplar_Nerazim_Portrait.m3",
    "Marine_Mengsk_COOP.m3",
    "PsiStorm_Cripple_Impact.m3",
    "SMX1_EvolutionMaster.m3",
    "SMX1_EvolutionMaster_FacialAnims.m3a",
    "SiegeTankVoidAnimsBlackOps.m3a",
    "ValkyrieSCBW.m3",
    "Zergling_SCR.m3",
    "kerriganheroglow.m3",
    "minimal.m3",
    "minimal.m3a",
    "nova_snipe_beam.m3",
]
MODELS = [pytest.param(DATA / "sc2/m3" / name, id=name, marks=needs_corpus) for name in NAMES]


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


def hop(path, model, *clips):
    """The model's skeleton, whose first bone rises by 0.5 in one second in each of `clips`."""
    glb = Glb()
    convert(model, path.with_suffix(".whole.glb"))
    whole = Gltf(path.with_suffix(".whole.glb"))
    file = Sections(model)
    for index, node in enumerate(whole.nodes[: len(file.records(file.model + 80))]):
        parent = whole.parents[index]
        pose = {key: node[key] for key in ("translation", "rotation", "scale") if key in node}
        glb.node(node.get("name", ""), parent if parent < index else None, **pose)
    rest = np.array(whole.nodes[0].get("translation", [0, 0, 0]))
    for clip in clips:
        glb.clip(clip, glb.track(0, "translation", [0, 1], [rest, rest + np.array([0, 0.5, 0])]))
    return glb.save(path), rest


@pytest.mark.parametrize("path", [model for model in MODELS if model.id.endswith(".m3")])
def test_clips_go_into_a_real_model_and_all_else_stays(tmp_path, path):
    shutil.copyfile(path, model := tmp_path / "unit.m3")
    before = Sections(path)
    old_clips = before.clips()
    redone = list(old_clips)[:1]
    source, rest = hop(tmp_path / "hop.glb", path, *redone, "Dance 42")
    convert(source, model, mode="add")

    after = Sections(model)
    clips = after.clips()
    # A bone is told of its first track, and the mesh's bounds grow to hold the hop.
    assert before.changed_besides_clips(after) <= {"BONE", "MSEC"}
    assert list(clips) == [*old_clips, "Dance 42"] and after.unreferenced() == []
    assert all(clips[name] == clip for name, clip in old_clips.items() if name not in redone)
    bone_ids = {
        before.get("I", at + id)[0]
        for at in before.records(before.model + 80)
        for id in (28, 64, 108)
    }
    for name in redone:
        assert clips[name]["settings"] == old_clips[name]["settings"]
        assert set(before.tracks(name)) - bone_ids <= set(after.tracks(name))

    played = M3(model, 3, lenient=True)
    for clip, original in zip(played.clips[1:], M3(path, 3, lenient=True).clips[1:], strict=False):
        assert clip == original
    for name in *redone, "Dance 42":
        clip = played.clip(name)
        wanted = rest + np.outer(clip["times"], [0, 0.5 / 1000, 0])
        assert np.array(clip["poses"][0])[:, :3] @ TO_GLTF.T == pytest.approx(wanted, abs=2e-3)

    run("remove", model, "Dance 42")
    assert list(Sections(model).clips()) == list(old_clips) and Sections(model).unreferenced() == []


@pytest.mark.parametrize("path", [model for model in MODELS if model.id.endswith(".m3")])
def test_a_real_models_own_clips_do_not_change_it(tmp_path, path):
    shutil.copyfile(path, model := tmp_path / "unit.m3")
    if convert(model, tmp_path / "unit.glb")["clips"]:
        convert(tmp_path / "unit.glb", model, mode="add")
    assert model.read_bytes() == path.read_bytes()


@needs_corpus
def test_an_m3a_for_a_real_unit_keeps_the_owners_of_its_effect_tracks(tmp_path):
    path = DATA / "sc2/m3/ValkyrieSCBW.m3"
    source, _ = hop(tmp_path / "hop.glb", path, "Walk")
    convert(source, tmp_path / "more.m3a", base=path)
    before, after = Sections(path), Sections(tmp_path / "more.m3a")
    assert after.count("PAR_") == before.count("PAR_") > 0 and after.count("REGN") == 0
    assert after.unreferenced() == [] and len(after.bytes) < len(before.bytes) / 3
    assert after.bones().keys() == before.bones().keys()


@needs_corpus
def test_a_real_units_maps_survive_gltf(tmp_path):
    shutil.copytree(DATA / "sc2/textures/AP", tmp_path / "mod/AP")
    shutil.copyfile(DATA / "sc2/m3/ValkyrieSCBW.m3", model := tmp_path / "mod/unit.m3")
    convert(model, tmp_path / "unit.glb")
    convert(tmp_path / "unit.glb", tmp_path / "unit.m3")
    written = Sections(tmp_path / "unit.m3")
    for layer, name, channels in (
        ("diffuse", "Dif", slice(4)),
        ("normal", "Norm", [1, 3]),
        ("specular", "Spec", slice(3)),
        ("emissive", "Emis", slice(3)),
    ):
        paths = (
            tmp_path / written.layer(layer)["path"],
            tmp_path / f"mod/AP/Assets/Textures/ValkyrieSCBW@{name}.dds",
        )
        ours, theirs = (
            np.array(Image.open(it).convert("RGBA"), float)[..., channels] for it in paths
        )
        assert np.abs(ours - theirs).mean() < 2, layer
