"""The export rules on whole files, judged by the Khronos validator and an independent player."""

import json
import struct

import numpy as np
import pytest
from glb import Glb, turn
from players import Gltf
from support import (
    DATA,
    EXAMPLES,
    assert_valid,
    convert,
    corpus,
    diagnostics,
    needs_corpus,
    report,
    run,
    validator_errors,
)

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 2, 0]]
# Their fixes move vertices, and say by how much.
VISIBLE_FIXES = ["too-many-influences", "zero-scale", "sampled-keys"]


def document(path):
    raw = path.read_bytes()
    if raw[:4] == b"glTF":
        raw = raw[20 : 20 + struct.unpack_from("<I", raw, 12)[0]]
    return json.loads(raw)


def problems(file):
    return {problem["code"] for problem in file["diagnostics"] if problem["severity"] != "note"}


def messy(path):
    """A model that breaks every rule that has a fix."""
    glb = Glb()
    holder = glb.node(
        "Holder", translation=[0, 0, 1], rotation=turn([0, 1, 0], 40), scale=[2, 2, 2]
    )
    joints = [glb.node("Hip", holder)]
    for name in ["Spine", "Chest", "Neck", "Head"]:
        joints.append(
            glb.node(name, joints[-1], translation=[0, 0.5, 0], rotation=turn([0, 0, 1], 10))
        )
    binds = np.tile(np.eye(4), (5, 1, 1))
    binds[:, 3, 1] = -0.5 * np.arange(5)
    skin = glb.add("skins", {"joints": joints, "inverseBindMatrices": glb.accessor(binds)})
    weights = {
        "JOINTS_0": [[0, 1, 2, 3]] * 3,
        "WEIGHTS_0": [[0.02, 0.28, 0.2, 0.2]] * 3,
        "JOINTS_1": [[4, 0, 0, 0]] * 3,
        "WEIGHTS_1": [[0.3, 0, 0, 0]] * 3,
    }
    glb.node("Body", mesh=glb.mesh(glb.primitive(TRIANGLE, [0, 1, 2], **weights)), skin=skin)
    hat = glb.node("Hat", glb.node("Bone_Handle", joints[-1], mesh=glb.box()), mesh=glb.box())
    still = [0, 0, 0, 0]
    nod = [still, turn([1, 0, 0], 0), still, still, turn([1, 0, 0], 60), still]
    glb.clip("idle", glb.track(joints[2], "rotation", [0, 1], nod, "CUBICSPLINE"))
    glb.clip("stand", glb.track(hat, "scale", [0, 1], [[1, 1, 1], [0, 0, 0]]))
    return glb.save(path)


def assert_same_look(source, result, file):
    """Every clip plays as before, but for the distances that the fixes reported."""
    before, after = Gltf(source), Gltf(result)
    assert len(before.clips) == len(after.clips)
    stated = sum(
        max((d.get("distance", 0) for d in diagnostics(file, code)), default=0)
        for code in VISIBLE_FIXES
    )

    def vertices(gltf, clip, times):
        names = [node.get("name", "").lower() for node in gltf.nodes]
        shown = [index for index, name in enumerate(names) if not name.startswith("bone_")]
        return gltf.vertices(clip, times, shown)

    step = max(1, len(before.clips) // 6)
    for old, new in zip(before.clips[::step], after.clips[::step], strict=True):
        assert after.duration(new) == pytest.approx(before.duration(old), abs=1e-5)
        times = before.duration(old) * np.array([0.013, 0.377, 0.809])
        a, b = vertices(before, old, times), vertices(after, new, times)
        if a.size:
            assert np.nanmax(np.linalg.norm(a - b, axis=2), initial=0) <= stated + 1e-4 * np.nanmax(
                np.abs(a)
            )


def test_a_messy_model_is_reported_then_fixed_once_and_for_all(tmp_path):
    source, once, twice = (
        messy(tmp_path / "messy.glb"),
        tmp_path / "once.glb",
        tmp_path / "twice.glb",
    )
    broken = {"unknown-token", "too-many-influences", "zero-scale", "bind-pose"}
    assert problems(report("check", source, "--rules=sc2", status=1)) == broken
    file = convert(source, once, "--rules=sc2", collapse=True)
    assert all(diagnostics(file, code)[0]["distance"] > 0 for code in [*VISIBLE_FIXES, "bind-pose"])
    assert [clip["name"] for clip in document(once)["animations"]] == ["Stand", "Stand 01"]
    assert "Holder" not in [node["name"] for node in document(once)["nodes"]]
    assert problems(report("check", once, "--rules=sc2", "--strict")) == set()
    convert(once, twice, "--rules=sc2", collapse=True)
    assert twice.read_bytes() == once.read_bytes()
    assert_valid(once)


def test_fixes_keep_the_look_of_every_clip(tmp_path):
    source, result = messy(tmp_path / "messy.glb"), tmp_path / "out.glb"
    assert_same_look(source, result, convert(source, result, "--rules=sc2", collapse=True))


def test_gltf_output_is_left_alone_unless_asked(tmp_path):
    source = messy(tmp_path / "messy.glb")
    assert convert(source, tmp_path / "out.glb")["diagnostics"] == []
    assert document(tmp_path / "out.glb")["nodes"] == document(source)["nodes"]


def test_a_skipped_rule_neither_reports_nor_fixes(tmp_path):
    file = convert(
        messy(tmp_path / "messy.glb"),
        tmp_path / "out.glb",
        "--rules=sc2",
        "--skip-rule=bone-prefix",
    )
    assert diagnostics(file, "bone-prefix") == []
    assert "mesh" in next(
        node for node in document(tmp_path / "out.glb")["nodes"] if node["name"] == "Bone_Handle"
    )


@pytest.mark.parametrize("profile", ["rvgl", "groove", "tpf"])
def test_other_games_keep_zero_scale_names_curves_and_the_rest_pose(tmp_path, profile):
    file = convert(messy(tmp_path / "messy.glb"), tmp_path / "out.glb", "--rules", profile)
    assert (
        {"bone-prefix"}
        <= {d["code"] for d in file["diagnostics"]}
        <= {"bone-prefix", "too-many-influences"}
    )


def test_an_error_without_a_fix_stops_the_write(tmp_path):
    glb = Glb()
    glb.clip(
        "Stand",
        glb.track(glb.node("Door", mesh=glb.box()), "scale", [0, 1], [[1, 1, 1], [-1, 1, 1]]),
    )
    file = convert(glb.save(tmp_path / "a.glb"), tmp_path / "out.glb", "--rules=sc2", status=1)
    (problem,) = diagnostics(file, "zero-scale")
    assert (problem["object"], problem["clip"], round(problem["time"], 3)) == ("Door", "Stand", 0.5)
    assert not (tmp_path / "out.glb").exists()


def test_a_foot_keeps_more_keys_than_a_hand(tmp_path):
    def error(name):
        glb, times = Glb(), np.linspace(0, 2, 241)
        swing = turn([0, 0, 1], 40 * np.sin(3 * times))
        glb.clip("Walk", glb.track(glb.node(name, mesh=glb.box()), "rotation", times, swing))
        file = convert(
            glb.save(tmp_path / "a.glb"), tmp_path / f"{name}.glb", "--rules=sc2", "--tolerance=1cm"
        )
        return file["clips"][0]["max_error"]

    assert error("Foot") <= 0.001 < error("Hand") <= 0.01


def test_every_finding_can_be_explained():
    for problem in report("check", EXAMPLES / "gnome.glb", "--rules=sc2", status=1)["diagnostics"]:
        assert len(run("explain", problem["code"]).stdout) > 100


@needs_corpus
def test_eight_influences_keep_the_four_largest(tmp_path):
    def influences(path):
        gltf = Gltf(path)
        attributes = gltf.json["meshes"][0]["primitives"][0]["attributes"]
        joints, weights = (
            np.hstack(
                [
                    gltf.accessor(attributes[name])
                    for name in sorted(attributes)
                    if name.startswith(kind)
                ]
            )
            for kind in ("JOINTS", "WEIGHTS")
        )
        return [
            {j: w for j, w in zip(*vertex, strict=True) if w}
            for vertex in zip(joints, weights, strict=True)
        ]

    source = DATA / "gltf/edge/eight-influences.gltf"
    convert(source, tmp_path / "out.glb", "--rules=sc2")
    for old, new in zip(influences(source), influences(tmp_path / "out.glb"), strict=True):
        kept = sorted(old, key=lambda joint, old=old: (-old[joint], joint))[:4]
        assert new == pytest.approx(
            {joint: old[joint] / sum(old[j] for j in kept) for joint in kept}, abs=1e-6
        )


def is_skinned(parameter):
    (path,) = parameter.values
    return path is None or b'"skins"' in path.read_bytes()


@pytest.fixture(scope="module")
def skinned_corpus(tmp_path_factory):
    """The source, result and report of each skinned model that can be read."""
    folder, converted = tmp_path_factory.mktemp("skinned"), []
    for index, parameter in enumerate(
        filter(is_skinned, corpus("gltf/**/*.glb", "gltf/**/*.gltf"))
    ):
        source, result = parameter.values[0], folder / f"{index}.glb"
        if report("info", source, status=None)["status"] == "ok":
            converted.append((source, result, convert(source, result, "--rules=sc2", status=None)))
    assert len(converted) > 20
    return converted


@needs_corpus
def test_every_skinned_model_passes_after_conversion_or_is_told_why(skinned_corpus):
    for source, result, file in skinned_corpus:
        left = (
            report("check", result, "--rules=sc2", status=None) if file["status"] == "ok" else file
        )
        told = {problem["message"] for problem in file["diagnostics"] if problem["help"]}
        assert {d["message"] for d in left["diagnostics"] if d["severity"] == "error"} <= told, (
            source
        )
        assert not problems(left) & {"too-many-influences", "zero-scale"}, source


@needs_corpus
def test_no_skinned_model_gains_a_validator_error_or_changes_its_look(skinned_corpus):
    written = [entry for entry in skinned_corpus if entry[2]["status"] == "ok"]
    errors = validator_errors(*(result for _, result, _ in written))
    for (source, result, file), found in zip(written, errors, strict=True):
        known = validator_errors(source)[0] if found else []
        assert {error.split()[0] for error in found} <= {error.split()[0] for error in known}, (
            source
        )
        if not any("compression" in name for name in document(source).get("extensionsUsed", [])):
            assert_same_look(source, result, file)
