"""Published models, and the synthetic ones beside them."""

import json
import shutil

import numpy as np
import pytest
from glb import Glb
from PIL import Image
from support import DATA, assert_valid, convert, corpus, needs_corpus, run, snapshot
from tpf.game import (
    Model,
    between,
    edit_glb,
    from_gltf,
    gltf_json,
    inserted,
    load,
    play,
    strip_extras,
)

REAL = "transport_fever/modwerkstatt/**/*.mdl"
ANIMATED = corpus(REAL, "transport_fever/synthetic/tf[23]/**/*.mdl")


@needs_corpus
def test_every_model_converts_to_valid_gltf_and_passes_the_check(tmp_path):
    folder = DATA / "transport_fever"
    run("convert", folder, "--to=glb", "-o", tmp_path, "--set=lod=all")
    outputs = sorted(tmp_path.rglob("*.glb"))
    assert len(outputs) == len(list(folder.rglob("*.mdl")))
    assert_valid(*outputs)
    assert {
        file["status"] for file in json.loads(run("check", folder, "--json").stdout)["files"]
    } == {"ok"}


@pytest.mark.parametrize("path", ANIMATED)
def test_a_model_comes_back_without_its_extras(tmp_path, path):
    convert(path, tmp_path / "model.glb")
    file = convert(edit_glb(tmp_path / "model.glb", strip_extras), tmp_path / "content/model.mdl")
    original, written = Model(path, translate=True), Model(tmp_path / "content/model.mdl")
    assert written.events == original.events == [clip["name"] for clip in file["clips"]]
    for clip in file["clips"]:
        assert between(original, written, clip["name"], count=3) <= clip["tolerance"]
    assert (
        from_gltf(original, original.events[-1], tmp_path / "model.glb", count=3)
        <= clip["tolerance"] / 5
    )


@pytest.mark.parametrize("path", corpus("transport_fever/**/br670_1.mdl"))
def test_the_railcars_doors_open_outwards(tmp_path, path):
    convert(path, tmp_path / "model.glb")
    for name in ["tuer1l", "tuer2l", "tuer1r", "tuer2r"]:
        gltf, door = play(tmp_path / "model.glb", name)
        shut, opened = gltf.pose(gltf.clip("open_all_doors"), np.array([0, 9.0]))[0][door, :, :3, 3]
        assert abs(opened[2]) > abs(shut[2]) + 0.03 and abs(opened[0]) > abs(shut[0]) + 0.5


@pytest.mark.parametrize("path", corpus(REAL))
def test_adding_a_clip_only_inserts_text_and_adding_it_again_does_nothing(tmp_path, path):
    res = next(folder for folder in path.parents if folder.name == "res")
    target = shutil.copytree(
        res, tmp_path / "res", copy_function=shutil.copyfile
    ) / path.relative_to(res)
    for folder in [tmp_path / "res", *(tmp_path / "res").rglob("*/")]:
        folder.chmod(0o755)
    convert(target, tmp_path / "model.glb")
    untouched = snapshot(tmp_path / "res")
    convert(tmp_path / "model.glb", target)
    assert snapshot(tmp_path / "res") == untouched

    document, scene = gltf_json(tmp_path / "model.glb"), Glb()
    moving = document["nodes"][document["animations"][0]["channels"][0]["target"]["node"]]
    nodes = [scene.node(node["name"]) for node in (moving, document["nodes"][1])]
    scene.clip(
        "forever",
        *(
            scene.track(node, "translation", [0, 1, 2], [(0, 0, 0), (0, 0.1, 0), (0, 0, 0)])
            for node in nodes
        ),
    )
    convert(scene.save(tmp_path / "clip.glb"), target)
    assert inserted(path.read_bytes(), target.read_bytes())

    def without_the_clip(value):
        if not isinstance(value, dict):
            return [without_the_clip(item) for item in value] if isinstance(value, list) else value
        kept = {key: without_the_clip(item) for key, item in value.items() if key != "forever"}
        return {key: item for key, item in kept.items() if item != {}}

    assert without_the_clip(load(target, translate=True)) == load(path, translate=True)
    assert (
        sum("forever" in node.get("animations", {}) for node in Model(target, translate=True).nodes)
        == 2
    )
    before = snapshot(tmp_path)
    convert(tmp_path / "clip.glb", target)
    assert snapshot(tmp_path) == before


MUST_EXPORT = [
    "gltf/khronos/BoxAnimated.glb",
    "gltf/khronos/CesiumMan.glb",
    "gltf/khronos/Fox.glb",
    "gltf/khronos/RiggedSimple.glb",
    "gltf/khronos/*/CesiumMilkTruck.gltf",
    "gltf/khronos/*/InterpolationTest.gltf",
    "gltf/characters/RobotExpressive.glb",
]


@pytest.mark.parametrize("path", corpus(*MUST_EXPORT))
def test_these_models_export_within_their_error_with_pictures_that_the_editor_takes(tmp_path, path):
    clip = convert(path, tmp_path / "content/model.mdl")["clips"][0]
    written = Model(tmp_path / "content/model.mdl")
    assert from_gltf(written, clip["name"] or path.stem, path, 0, count=2) <= clip["max_error"]
    for picture in map(Image.open, tmp_path.rglob("*.dds")):
        picture.load()
        assert set(picture.size) <= {2**power for power in range(4, 13)}
