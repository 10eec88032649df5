"""`pack=quantize` and `pack=meshopt`, read back by other tools' decoders."""

import zlib

import numpy as np
import pytest
from glb import Glb, turn
from support import assert_valid, convert, diagnostics

from .documents import Document, without
from .figures import PACKS, SWAY, TIMES, figure, strayed, transform, unpacked

MESHOPT = "EXT_meshopt_compression"
SHORT, FLOAT = 5122, 5126


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return figure().save(tmp_path_factory.mktemp("packing") / "figure.glb")


@pytest.fixture(scope="module")
def packed(source):
    """By kind of packing, the output at 1 mm and its report."""
    outputs = {pack: source.with_stem(pack) for pack in PACKS}
    return {
        pack: (output, convert(source, output, "--tolerance", "1mm", pack=pack))
        for pack, output in outputs.items()
    }


def rotation_types(document):
    return {
        document["accessors"][clip["samplers"][channel["sampler"]]["output"]]["componentType"]
        for clip in document["animations"]
        for channel in clip["channels"]
        if channel["target"]["path"] == "rotation"
    }


def checked(source, tmp_path, pack, tolerance=0.001):
    """Packs a file, and holds what another decoder makes of it against the report."""
    output = tmp_path / f"{pack}.glb"
    file = convert(source, output, "--tolerance", tolerance, pack=pack)
    (plain,) = unpacked(output)
    assert_valid(output, plain)
    for index, clip in enumerate(file["clips"]):
        assert strayed(source, plain, [index]) <= clip["max_error"] <= tolerance
    return Document(plain)


@pytest.mark.parametrize("pack", ["quantize", "meshopt"])
@pytest.mark.parametrize("tolerance", [0.00002, 0.001, 0.03])
def test_the_reported_error_bounds_the_decoded_bytes(source, tmp_path, pack, tolerance):
    checked(source, tmp_path, pack, tolerance)


def test_each_kind_of_packing_is_smaller_than_the_one_before(packed):
    none, quantize, meshopt = (len(zlib.compress(packed[pack][0].read_bytes())) for pack in PACKS)
    assert quantize < 0.9 * none
    assert meshopt < 0.8 * quantize


def test_quantized_rotations_need_no_extension(packed):
    document = Document(packed["quantize"][0])
    assert (rotation_types(document), document["extensionsUsed"]) == ({SHORT}, [])


def test_rotations_stay_floats_where_16_bits_are_too_few(tmp_path):
    glb = Glb()
    for size in (0.1, 400):
        part = glb.node(str(size), mesh=glb.box([size] * 3))
        glb.clip(str(size), glb.track(part, "rotation", TIMES, turn([1, 2, 3], 9 * SWAY)))
    document = checked(glb.save(tmp_path / "in.glb"), tmp_path, "quantize")
    types = [document.keys(clip)[clip, "rotation"][1].dtype for clip in (0, 1)]
    assert types == [np.int16, np.float32]


def test_meshes_are_compressed_and_decode_to_the_same_bytes(source, packed):
    output, _ = packed["meshopt"]
    document, (plain,) = Document(output), unpacked(output)
    body = document["meshes"][1]["primitives"][0]
    for accessor in (body["indices"], *body["attributes"].values()):
        assert document.packing(document["accessors"][accessor]["bufferView"])
    assert document["extensionsRequired"] == [MESHOPT]
    after, before = Document(plain).content(), Document(source).content()
    assert without(after, "animations") == without(before, "animations")


def test_gltf_transform_reads_a_packed_gltf(source, tmp_path):
    convert(source, tmp_path / "packed.gltf", "--tolerance", "1mm", pack="meshopt")
    plain = transform("dequantize", tmp_path / "packed.gltf", tmp_path / "plain.glb")
    assert 0 < strayed(source, plain, [1, 3]) <= 0.001


def test_a_compressed_file_can_be_packed_again(source, tmp_path):
    theirs = transform("meshopt", source, tmp_path / "theirs.glb")
    ours, again = tmp_path / "ours.glb", tmp_path / "again.glb"
    convert(theirs, ours, "--tolerance", "2mm", pack="meshopt")
    convert(ours, again, "--tolerance", "2cm", pack="meshopt")
    sizes = [path.stat().st_size for path in (theirs, ours, again)]
    assert sizes[0] > sizes[1] > sizes[2]
    plain = unpacked(theirs, ours, again)
    assert_valid(ours, again, *plain)
    assert strayed(plain[0], plain[1], [1, 3]) <= 0.002
    assert strayed(plain[1], plain[2], [1, 3]) <= 0.02


def test_packed_keys_stay_packed_and_exact_without_a_tolerance(packed, tmp_path):
    first, again = packed["meshopt"][0], tmp_path / "again.glb"
    convert(first, again, pack="meshopt")
    assert again.stat().st_size <= first.stat().st_size + 16
    assert strayed(*unpacked(first, again), [1, 3]) == 0


def test_quantize_says_that_it_needs_a_tolerance(source, tmp_path):
    file = convert(source, tmp_path / "out.glb", pack="quantize")
    assert diagnostics(file, "unused-option")[0]["advice"][0]["option"] == "tolerance"
    assert rotation_types(Document(tmp_path / "out.glb")) == {FLOAT}


@pytest.mark.parametrize("pack", ["quantize", "meshopt"])
def test_steps_curves_spins_scales_morphs_and_visibility_survive(tmp_path, pack):
    glb = Glb()
    parts = [glb.node(f"Part {index}", mesh=glb.box()) for index in range(6)]
    offsets = [{"POSITION": glb.accessor([it] * 8, bounds=True)} for it in np.eye(3)]
    glb.json["meshes"][5]["primitives"][0]["targets"] = offsets
    curve = np.zeros((9, 4))
    curve[1::3] = turn([0, 1, 0], [0, 170, 340])
    glb.clip(
        "All",
        glb.track(parts[0], "rotation", TIMES, turn([1, 1, 0], 50 * SWAY), "STEP"),
        glb.track(parts[0], "translation", TIMES, np.outer(SWAY, [3000, 0.1, 0]), "STEP"),
        glb.track(parts[1], "rotation", [0, 1, 2], curve, "CUBICSPLINE"),
        glb.track(parts[2], "rotation", TIMES, turn([0, 0, 1], 900 * TIMES)),
        glb.track(parts[3], "rotation", [0, 1, 2], turn([0, 0, 1], [0, 179.999, 359.998])),
        glb.track(parts[4], "scale", TIMES, np.outer(np.maximum(SWAY, 0) ** 3, [1, -2, 0.5])),
        glb.track(parts[4], "visible", [0, 0.5, 0.7], [1, 0, 1]),
        glb.track(parts[5], "weights", TIMES, np.outer(SWAY, [1, 0.5, 0]).ravel()),
    )
    checked(glb.save(tmp_path / "in.glb"), tmp_path, pack)


def test_any_number_of_threads_packs_alike(source, packed, tmp_path):
    convert(source, tmp_path / "one.glb", "--tolerance", "1mm", "--jobs", 1, pack="meshopt")
    assert (tmp_path / "one.glb").read_bytes() == packed["meshopt"][0].read_bytes()
