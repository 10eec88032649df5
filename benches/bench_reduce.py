"""Key reduction at 1 mm, beside gltfpack, gltf-transform and a plain copy."""

import importlib
import json
import struct
import sys
from pathlib import Path

import crowd
import numpy as np
from harness import CLI, GLTF_TRANSFORM, SHARED, Command, cost, race, ratio, show

REAL_MODELS = ["characters/Knight.glb", "khronos/Fox.glb", "characters/RobotExpressive.glb"]
SAMPLES_PER_CLIP = 120
SKINNED_PER_CLIP = 3


def keyferry(source: Path, output: Path, tolerance: object = "1mm") -> Command:
    return [CLI, "convert", source, "-o", output, "--tolerance", tolerance, "--json"]


def run(folder: Path) -> None:
    large, output = crowd.build(folder / "large.glb"), folder / "out.glb"
    megabytes = large.stat().st_size / 1e6
    show("input", f"{megabytes:.0f} MB, {keys(large):,} keys")

    def clean() -> None:
        output.unlink(missing_ok=True)

    gltfpack = ["gltfpack", "-kn", "-ke", "-noq", "-i", large, "-o", output]
    copy, packed, ours = race(
        ["cp", large, output], gltfpack, keyferry(large, output), before=clean
    )
    resampled = cost([GLTF_TRANSFORM, "resample", large, folder / "resampled.glb"])
    worst = max(clip["max_error"] for clip in json.loads(ours.stdout)["files"][0]["clips"])
    show(
        "keyferry",
        f"{ours}; {keys(output):,} keys, {output.stat().st_size / 1e6:.0f} MB, "
        f"{worst * 1e3:.3f} mm",
    )
    show("gltfpack -kn -ke -noq", packed)
    show("gltf-transform resample", resampled)
    show("cp", copy)
    ratio("time / gltfpack's", ours.seconds / packed.seconds, at_most=1)
    ratio("time / gltf-transform's", ours.seconds / resampled.seconds, at_most=0.2)
    ratio("peak memory / file", ours.megabytes / megabytes, at_most=2)

    (tenth,) = race(keyferry(crowd.build(folder / "tenth.glb", clips=5), output), before=clean)
    ratio("time for 50 clips / for 5", ours.seconds / tenth.seconds, at_most=12)
    ratio("memory for 50 clips / for 5", ours.megabytes / tenth.megabytes, at_most=11)

    if not (SHARED / "oracle").is_dir():
        show(
            "keys at equal error", "skipped: the corpus and its player are not beside this checkout"
        )
        return
    compare_keys(large, folder / "resampled.glb", output)
    for model in (SHARED / "data/gltf" / name for name in REAL_MODELS):
        cost([GLTF_TRANSFORM, "resample", model, folder / "resampled.glb"])
        compare_keys(model, folder / "resampled.glb", output)


def compare_keys(source: Path, resampled: Path, output: Path) -> None:
    """Sampling can only understate the peer's error, and that makes our tolerance tighter."""
    error = worst_error(source, resampled)
    output.unlink(missing_ok=True)
    cost(keyferry(source, output, error))
    label = f"{source.stem} at {error * 1e3:.3g} mm: {keys(output):,} keys / {keys(resampled):,}"
    ratio(label, keys(output) / keys(resampled), at_most=1)


def keys(path: Path) -> int:
    """The keys of every channel of a GLB file."""
    with path.open("rb") as file:
        document = json.loads(file.read(struct.unpack("<12xI4x", file.read(20))[0]))
    inputs = (
        clip["samplers"][c["sampler"]]["input"]
        for clip in document["animations"]
        for c in clip["channels"]
    )
    return sum(document["accessors"][index]["count"] for index in inputs)


def worst_error(source: Path, result: Path) -> float:
    """The farthest that any vertex strays in any clip, by the corpus's independent player."""
    sys.path.append(str(SHARED / "oracle"))
    before, after = (importlib.import_module("gltf_player").Gltf(path) for path in (source, result))
    # Every node counts here, and finding a clip's cast would play all the other clips each time.
    before.cast = after.cast = lambda _: range(len(before.nodes))
    worst = 0.0
    for wanted, played in zip(before.clips, after.clips, strict=True):
        # The errors of removed keys peak at those keys.
        inputs = {sampler["input"] for sampler in wanted["samplers"]}
        times = np.unique(np.concatenate([before.accessor(index)[:, 0] for index in inputs]))
        times = times[:: -(-len(times) // SAMPLES_PER_CLIP)]
        # Skinning is slow, so it is done only when the joints are farthest off.
        joints = np.abs(before.pose(wanted, times)[0] - after.pose(played, times)[0]).max(
            axis=(0, 2, 3)
        )
        times = times[np.argsort(joints)[-SKINNED_PER_CLIP:]]
        gaps = np.linalg.norm(
            before.vertices(wanted, times) - after.vertices(played, times), axis=-1
        )
        worst = max(worst, float(np.nanmax(gaps)))
    return worst
