"""Keys left at the error that gltf-transform's resampling makes, beside its own."""

import importlib
import json
import struct
import sys
from pathlib import Path

import numpy as np
from harness import CLI, GLTF_TRANSFORM, SHARED, Command, cost, ratio, show

REAL_MODELS = ["characters/Knight.glb", "khronos/Fox.glb", "characters/RobotExpressive.glb"]
SAMPLES_PER_CLIP = 120
SKINNED_PER_CLIP = 3


def keyferry(source: Path, output: Path, tolerance: float) -> Command:
    return [CLI, "convert", source, "-o", output, "--tolerance", tolerance, "--json"]


def run(folder: Path) -> None:
    if not (SHARED / "oracle").is_dir():
        show("keys", "skipped: the corpus and its player are not beside this checkout")
        return
    for model in (SHARED / "data/gltf" / name for name in REAL_MODELS):
        cost([GLTF_TRANSFORM, "resample", model, folder / "resampled.glb"])
        compare_keys(model, folder / "resampled.glb", folder / "out.glb")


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
