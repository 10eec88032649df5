"""A character's clips to Transport Fever, beside the same export to M3, in CPU time."""

import os
import shutil
from pathlib import Path

import numpy as np
from glb import Glb, turn
from harness import CLI, SHARED, cost, ratio, show

KNIGHT = SHARED / "data/gltf/characters/Knight.glb"
LIMBS = 6
JOINTS = 5
RUNS = 3


def build(path: Path, clips: int) -> Path:
    """Six limbs of five boxes, all swaying in each clip of one second."""
    random = np.random.default_rng(1)
    model = Glb()
    box = model.box(size=(0.1, 0.2, 0.1), at=(0, 0.1, 0))
    root = model.node("Root")
    joints: list[int] = []
    for limb in range(LIMBS):
        for index in range(JOINTS):
            parent = joints[-1] if index else root
            place = [0, 0.2, 0] if index else [0.2 * limb, 0, 0]
            joints.append(model.node(f"Joint {limb}.{index}", parent, mesh=box, translation=place))
    times = np.arange(31) / 30
    for clip in range(clips):
        sways = (
            turn(random.normal(size=3), 20 * np.sin(2 * np.pi * (times + random.random())))
            for _ in joints
        )
        pairs = zip(joints, sways, strict=True)
        model.clip(f"Clip {clip}", *(model.track(j, "rotation", times, it) for j, it in pairs))
    return model.save(path)


def cpu_seconds(folder: Path, *exports: tuple[Path, str]) -> list[float]:
    """The least user and system time of each export into an empty folder. They take turns."""

    def once(source: Path, output: str) -> float:
        shutil.rmtree(folder / "out", ignore_errors=True)
        before = os.times()
        cost([CLI, "convert", source, "-o", folder / "out" / output])
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])

    rounds = [[once(*export) for export in exports] for _ in range(RUNS)]
    return [min(seconds) for seconds in zip(*rounds, strict=True)]


def run(folder: Path) -> None:
    model = "content/character/model.mdl"
    if KNIGHT.exists():
        ours, m3 = cpu_seconds(folder, (KNIGHT, model), (KNIGHT, "unit.m3"))
        show("Knight to Transport Fever", f"{ours:.2f} s")
        show("Knight to M3", f"{m3:.2f} s")
        ratio("CPU time / M3's", ours / m3, at_most=3)
    else:
        show("Knight", "skipped: the corpus is not beside this checkout")
    few, many = cpu_seconds(folder, *((build(folder / f"{n}.glb", n), model) for n in (57, 228)))
    show("57 clips of 30 parts", f"{few:.2f} s")
    show("228 clips of 30 parts", f"{many:.2f} s")
    ratio("CPU time of 228 clips / of 57", many / few, at_most=5)
