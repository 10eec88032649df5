"""Draws docs/images/preview.png: the examples, exported into one RVGL track and read back.

To renew it: python3 docs/make_preview.py target/release/keyferry
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# For each example: where it stands, how large it is, and its further flags.
STAGE = {
    "windmill": ([-0.6, 0.0, -2.0], 0.7, []),
    "train": ([-2.6, 0.0, 2.8], 0.95, []),
    "robot_arm": ([3.2, 0.0, -0.2], 1.4, ["--set=shading=occlusion"]),
    "gnome": ([1.9, 0.0, 3.0], 1.9, ["--clip=idle", "--set=deform=flipbook"]),
}


def place(path: Path, translation: list[float], scale: float) -> None:
    """Hangs all of a .gltf's trees on one new node."""
    document = json.loads(path.read_text())
    (scene,) = document["scenes"]
    stand = {"children": scene["nodes"], "translation": translation, "scale": [scale] * 3}
    scene["nodes"] = [len(document["nodes"])]
    document["nodes"].append(stand)
    path.write_text(json.dumps(document))


def main() -> None:
    def keyferry(*arguments: str | Path) -> None:
        subprocess.run([sys.argv[1], *arguments], check=True)

    with tempfile.TemporaryDirectory() as folder:
        track = Path(folder, "fair")
        for name, (translation, scale, flags) in STAGE.items():
            model = Path(folder, f"{name}.gltf")
            keyferry("convert", ROOT / f"examples/{name}.glb", "-o", model)
            place(model, translation, scale)
            keyferry("convert", model, "--to=rvgl", "-o", track, *flags)
        picture = ROOT / "docs/images/preview.png"
        keyferry("preview", track, "-o", picture, "--size=880x440", "--time=1", "--view=12,16")


if __name__ == "__main__":
    main()
