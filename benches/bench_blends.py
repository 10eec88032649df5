"""What three.js finds at 1 mm when it plays, switches and blends the clips of real characters."""

import json
import os
import subprocess
from pathlib import Path

from bench_reduce import keyferry
from harness import ROOT, SHARED, TOOLS, cost, show

PLAYER = ROOT / "tests/gltf/three.js"
PACKS = ["none", "quantize", "meshopt"]
CLIP_PAIRS = {
    "characters/Knight.glb": [
        ("Idle", "Running_A"),
        ("Walking_A", "1H_Melee_Attack_Chop"),
        ("Jump_Full_Long", "Death_A"),
    ],
    "characters/RobotExpressive.glb": [
        ("Idle", "Running"),
        ("Walking", "Punch"),
        ("Jump", "Death"),
    ],
}

Scenario = list[dict[str, object]]


def scenarios(first: str, second: str) -> dict[str, Scenario]:
    return {
        "alone": [{"clip": second}],
        "switched": [{"clip": first, "stop": 0.7}, {"clip": second}],
        "cross-faded": [{"clip": first, "stop": 0.5, "fade": 1}, {"clip": second}],
        "equal weights": [{"clip": first}, {"clip": second, "phase": 0.3}],
    }


def run(folder: Path) -> None:
    if not (SHARED / "data/gltf").is_dir():
        show("blends", "skipped: the corpus is not beside this checkout")
        return
    for name, pairs in CLIP_PAIRS.items():
        compare(SHARED / "data/gltf" / name, pairs, folder)


def compare(model: Path, pairs: list[tuple[str, str]], folder: Path) -> None:
    """Prints the farthest that a vertex strays in each kind of use, over all pairs of clips."""
    outputs = [folder / f"{model.stem}-{pack}.glb" for pack in PACKS]
    for pack, output in zip(PACKS, outputs, strict=True):
        cost(keyferry(model, output, pack))
    found = [played(scenarios(*pair), [model, *outputs]) for pair in pairs]
    for use in found[0]:
        worst = map(max, zip(*(of_pair[use] for of_pair in found), strict=True))
        figures = (f"{pack} {it * 1e3:.2f}" for pack, it in zip(PACKS, worst, strict=True))
        show(f"{model.stem}, {use}, mm", ", ".join(figures))


def played(uses: dict[str, Scenario], files: list[Path]) -> dict[str, list[float]]:
    """For each use, the metres by which each of the other files strays from the first."""
    environment = os.environ | {"NODE_PATH": str(TOOLS / "node/node_modules")}
    command = ["node", str(PLAYER), json.dumps(uses), *map(str, files)]
    found: dict[str, list[float]] = json.loads(subprocess.check_output(command, env=environment))
    return found
