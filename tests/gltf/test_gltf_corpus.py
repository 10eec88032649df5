"""Every real file passes through whole, and loses nothing but keys to a tolerance."""

import json
from collections import Counter

import numpy as np
import pytest
from players import Gltf
from support import DATA, corpus, needs_corpus, run, validator_errors

from .documents import Document, without

CORPUS = DATA / "gltf"
MODELS = corpus("gltf/**/*.gltf", "gltf/**/*.glb")
VARIANTS = {"glb": [], "gltf": [], "1mm": ["--tolerance", "1mm"], "0.1%": ["--tolerance", "0.1%"]}
COMPRESSED = ("meshopt", "draco")
# Sampling all 76 clips of the largest file would take a minute.
MOST_CLIPS = 6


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


@needs_corpus
def test_no_output_has_a_new_validator_error(converted):
    paths = [*{source for _, source in converted}, *(output for output, _ in converted.values())]
    errors = dict(zip(paths, validator_errors(*paths), strict=True))
    codes = {path: Counter(error.split()[0] for error in errors[path]) for path in paths}
    assert {
        output: errors[output]
        for (_, source), (output, _) in converted.items()
        if codes[output] - codes[source]
    } == {}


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
def test_no_vertex_strays_beyond_the_reported_error(source, converted):
    if any(word in source.name for word in COMPRESSED):
        pytest.skip("the independent player cannot read it")
    before, outputs = Gltf(source), [converted[variant, source] for variant in ("1mm", "0.1%")]
    results = [(Gltf(output), file["clips"]) for output, file in outputs]
    for index in range(0, len(before.clips), max(1, -(-len(before.clips) // MOST_CLIPS))):
        duration = before.duration(before.clips[index])
        times = duration * np.sort(np.random.default_rng(index).random(24))
        wanted = before.vertices(before.clips[index], times)
        for after, reports in results:
            played = after.vertices(after.clips[index], times)
            assert after.duration(after.clips[index]) == duration
            assert np.array_equal(np.isnan(played), np.isnan(wanted))
            error = np.nan_to_num(np.linalg.norm(played - wanted, axis=-1)).max(initial=0)
            assert error - 1e-9 <= reports[index]["max_error"] <= reports[index]["tolerance"]
