"""Many props into one RVGL track: ten times the files, beside a tenth of them."""

import shutil
from pathlib import Path

import numpy as np
from glb import Glb, turn
from harness import CLI, race, ratio, show

# Each has a model of its own, and a track holds 64.
FILES = 60


def build(path: Path, seed: int) -> None:
    """A swaying sign of a size that no other has."""
    random = np.random.default_rng(seed)
    model = Glb()
    times = np.arange(121) / 30
    post = model.node("Post", translation=[seed, 0, 0])
    sign = model.node("Sign", post, mesh=model.box(random.uniform(0.2, 2, 3)))
    sway = turn(random.normal(size=3), random.uniform(10, 30) * np.sin(np.pi / 2 * times))
    model.clip("Sway", model.track(sign, "rotation", times, sway))
    model.save(path)


def run(folder: Path) -> None:
    props = [folder / f"prop{seed:03}.glb" for seed in range(FILES)]
    for seed, path in enumerate(props):
        build(path, seed)
    track = folder / "track"
    command = [CLI, "convert", "--to", "rvgl", "-o", track]
    few, many = race(
        [*command, *props[: FILES // 10]],
        [*command, *props],
        before=lambda: shutil.rmtree(track, ignore_errors=True),
    )
    show(f"{FILES // 10} files", few)
    show(f"{FILES} files", many)
    ratio("time of ten times the files", many.seconds / few.seconds, at_most=12)
