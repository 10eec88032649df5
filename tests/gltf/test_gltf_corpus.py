"""Every real file passes through whole, and loses nothing but keys to a tolerance."""

import json
import os
from collections import Counter

import numpy as np
import pytest
from players import Gltf
from support import DATA, corpus, needs_corpus, run, validator_errors

from .documents import Document, without
from .figures import transform, unpacked

CORPUS = DATA / "gltf"
MODELS = corpus("gltf/**/*.gltf", "gltf/**/*.glb")
VARIANTS = {
    "glb": [],
    "gltf": [],
    "1mm": ["--tolerance", "1mm"],
    "0.1%": ["--tolerance", "0.1%"],
    "quantize": ["--tolerance", "1mm", "--set", "pack=quantize"],
    "meshopt": ["--tolerance", "1mm", "--set", "pack=meshopt"],
}
# Playing all 76 clips of the largest file would take a minute, so that must be asked for.
MOST_CLIPS = int(os.environ.get("KEYFERRY_CORPUS_CLIPS", 4))


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """For each variant and input, the output and its report."""
    results = {}
    for variant, flags in VARIANTS.items():
        folder, kind = tmp_path_factory.mktemp("corpus"), "gltf" if variant == "gltf" else "glb"
        for file in json.loads(
            run("convert", CORPUS, "-o", folder, "--to", kind, "--json", *flags).stdout
        )["files"]:
            source = CORPUS / file["input"]
            results[variant, source] = (
                folder / source.relative_to(CORPUS).with_suffix(f".{kind}"),
                file,
            )
    return results


@pytest.fixture(scope="module")
def decoded(converted):
    """For each GLB output, a copy that other tools have decompressed."""
    outputs = [output for (variant, _), (output, _) in converted.items() if variant != "gltf"]
    copies = dict(zip(outputs, unpacked(*outputs), strict=True))
    for copy in copies.values():
        document = Document(copy)
        if document["animations"] and "KHR_draco_mesh_compression" in document["extensionsUsed"]:
            transform("dequantize", copy, copy)
    return copies


@needs_corpus
def test_no_output_has_a_new_validator_error(converted, decoded):
    pairs = [(source, output) for (_, source), (output, _) in converted.items()]
    # The validator sees compressed data only once it is decoded.
    for source in {source for source, _ in pairs}:
        pairs.append(tuple(decoded[converted[it, source][0]] for it in ("glb", "meshopt")))
    paths = list({path for pair in pairs for path in pair})
    errors = dict(zip(paths, validator_errors(*paths), strict=True))
    codes = {path: Counter(error.split()[0] for error in errors[path]) for path in paths}
    assert {after: errors[after] for before, after in pairs if codes[after] - codes[before]} == {}


@pytest.mark.parametrize("source", MODELS)
def test_everything_passes_through(source, converted):
    content = Document(source).content()
    for variant in ("glb", "gltf"):
        assert Document(converted[variant, source][0]).content() == content


@pytest.mark.parametrize("source", MODELS)
def test_reduction_loses_nothing_but_keys(source, converted):
    before = Document(source).content()
    for variant in ("1mm", "0.1%"):
        output, _ = converted[variant, source]
        after = Document(output).content()
        assert without(after, "animations") == without(before, "animations")
        assert output.stat().st_size <= converted["glb", source][0].stat().st_size
        for old, new in zip(before.get("animations", []), after.get("animations", []), strict=True):
            assert without(new, "channels") == without(old, "channels")
            remaining = iter([without(channel, "sampler") for channel in old["channels"]])
            assert all(without(channel, "sampler") in remaining for channel in new["channels"])
            assert all(
                channel in new["channels"]
                for channel in old["channels"]
                if moves_no_node(channel["target"])
            )


def moves_no_node(target):
    pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
    return "node" not in target and not pointer.startswith("/nodes/")


@pytest.mark.parametrize("source", MODELS)
def test_packing_changes_nothing_but_keys(source, converted, decoded):
    before, *others = (
        without(Document(decoded[converted[variant, source][0]]).content(), "animations")
        for variant in ("glb", "quantize", "meshopt")
    )
    assert others == [before, before]


@pytest.mark.parametrize("source", MODELS)
def test_no_vertex_strays_beyond_the_reported_error(source, converted, decoded):
    # `test_everything_passes_through` shows that the plain GLB is the source.
    before = Gltf(decoded[converted["glb", source][0]])
    outputs = [converted[variant, source] for variant in ("1mm", "0.1%", "quantize", "meshopt")]
    results = [(Gltf(decoded[output]), file["clips"]) for output, file in outputs]
    for index in range(0, len(before.clips), max(1, -(-len(before.clips) // MOST_CLIPS))):
        duration = before.duration(before.clips[index])
        # Rounding errors peak at the keys, and those of removed keys where they were.
        random = np.random.default_rng(index)
        keys = before.accessor(before.clips[index]["samplers"][-1]["input"])[:, 0]
        times = np.r_[duration * random.random(12), random.permutation(keys)[:12]]
        nodes = before.nodes_of(before.clips[index])
        wanted = before.vertices(before.clips[index], times, nodes)
        for after, reports in results:
            played = after.vertices(after.clips[index], times, nodes)
            assert after.duration(after.clips[index]) == duration
            assert np.array_equal(np.isnan(played), np.isnan(wanted))
            error = np.nan_to_num(np.linalg.norm(played - wanted, axis=-1)).max(initial=0)
            assert error - 1e-9 <= reports[index]["max_error"] <= reports[index]["tolerance"]
