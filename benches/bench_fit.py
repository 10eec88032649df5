"""Fitting a 15-part rig, baked at 60 Hz, to RVGL keyframes, beside `gltf-transform resample`."""

import json
import shutil
from pathlib import Path

import numpy as np
from glb import Glb, turn
from harness import CLI, GLTF_TRANSFORM, race, ratio, show

ARMS = 3
LINKS = 5
RATE = 60


def build(path: Path, seconds: float, pace: float) -> Path:
    """Three arms of five links. Each link sways about an axis of its own, at 0.03 to 0.15 Hz times
    `pace`.
    """
    random = np.random.default_rng(1)
    model, tracks = Glb(), []
    times = np.arange(round(seconds * RATE) + 1) / RATE
    link = model.box(size=(0.2, 1, 0.2), at=(0, 0.5, 0))
    for arm in range(ARMS):
        parent = None
        for index in range(LINKS):
            place = [0, 1, 0] if index else [3 * arm, 0, 0]
            parent = model.node(f"Link {arm}.{index}", parent, mesh=link, translation=place)
            phase = 2 * np.pi * (random.uniform(0.03, 0.15) * pace * times + random.random())
            sway = turn(random.normal(size=3), random.uniform(10, 30) * np.sin(phase))
            tracks.append(model.track(parent, "rotation", times, sway))
            tracks.append(
                model.track(parent, "translation", times, np.tile(place, (len(times), 1)))
            )
    model.clip("Sway", *tracks)
    return model.save(path)


def build_flags(path: Path, count: int) -> Path:
    """Copies of one flag, which sways every 4 s for a minute."""
    model, tracks = Glb(), []
    times = np.arange(60 * RATE + 1) / RATE
    cloth = model.box()
    for index in range(count):
        pole = model.node(f"Pole {index}", translation=[5 * index, 0, 0])
        flag = model.node(f"Flag {index}", pole, mesh=cloth)
        sway = turn((0, 1, 0), 25 * np.sin(np.pi * times / 2))
        tracks.append(model.track(flag, "rotation", times, sway))
    model.clip("Wind", *tracks)
    return model.save(path)


def run(folder: Path) -> None:
    track = folder / "track"

    def export(source: Path, *options: str) -> list[object]:
        return [CLI, "convert", source, "--to", "rvgl", "-o", track, "--json", *options]

    # The ten-minute rig moves ten times as slowly, so that it too fits into one slot.
    short, minute, long = (
        build(folder / f"{s}.glb", s, pace) for s, pace in [(6, 1), (60, 1), (600, 0.1)]
    )
    commands = {
        "keyferry, 6 s": export(short),
        "keyferry, 60 s": export(minute),
        "keyferry, 600 s": export(long),
        "keyferry, 60 s, easing=true": export(minute, "--set", "easing=true"),
        "keyferry, 60 s of 15 repeating copies": export(build_flags(folder / "flags.glb", 15)),
    }
    *costs, peer = race(
        *commands.values(),
        [GLTF_TRANSFORM, "resample", minute, folder / "peer.glb"],
        before=lambda: shutil.rmtree(track, ignore_errors=True),
    )
    for label, cost in zip(commands, costs, strict=True):
        (clip,) = json.loads(cost.stdout)["files"][0]["clips"]
        error = f"{clip['max_error'] * 1000:.1f} of {clip['tolerance'] * 1000:.1f} mm"
        show(label, f"{cost}, {clip['keys_out']} keyframes, {error}")
    show("gltf-transform resample, 60 s", peer)
    ratio("time / gltf-transform's", costs[1].seconds / peer.seconds, at_most=0.2)
    ratio("time of 60 s / of 6 s", costs[1].seconds / costs[0].seconds, at_most=12)
    ratio("time of 600 s / of 60 s", costs[2].seconds / costs[1].seconds, at_most=12)
