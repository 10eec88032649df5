"""Many props into one RVGL track: ten times the files, beside a tenth of them."""

import io
import shutil
from pathlib import Path

import numpy as np
from glb import Glb, turn
from harness import CLI, race, ratio, show
from PIL import Image

# Each has a model of its own, and a track holds 64.
FILES = 60
# That of most pages in released tracks.
PICTURE_SIDE = 256


def picture(random: np.random.Generator) -> bytes:
    """Smooth blotches of colour, as a PNG."""
    blotches = Image.fromarray(random.integers(1, 256, (16, 16, 3), dtype=np.uint8))
    file = io.BytesIO()
    blotches.resize((PICTURE_SIDE, PICTURE_SIDE)).save(file, "PNG")
    return file.getvalue()


def build(path: Path, seed: int, is_textured: bool) -> Path:
    """A swaying sign of a size, and with a picture, that no other has."""
    random = np.random.default_rng(seed)
    model = Glb()
    times = np.arange(121) / 30
    material = model.material(png=picture(random) if is_textured else None)
    uvs = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    corners = np.c_[uvs * random.uniform(0.2, 2, 2), np.zeros(4)]
    board = model.primitive(corners, [(0, 1, 2), (0, 2, 3)], material, TEXCOORD_0=uvs)
    post = model.node("Post", translation=[seed, 0, 0])
    sign = model.node("Sign", post, mesh=model.mesh(board))
    sway = turn(random.normal(size=3), random.uniform(10, 30) * np.sin(np.pi / 2 * times))
    model.clip("Sway", model.track(sign, "rotation", times, sway))
    return model.save(path)


def run(folder: Path) -> None:
    track = folder / "track"
    command = [CLI, "convert", "--to", "rvgl", "-o", track]
    for kind in ("plain", "textured"):
        paths = [folder / f"{kind}{seed:03}.glb" for seed in range(FILES)]
        props = [build(path, seed, kind == "textured") for seed, path in enumerate(paths)]
        few, many = race(
            [*command, *props[: FILES // 10]],
            [*command, *props],
            before=lambda: shutil.rmtree(track, ignore_errors=True),
        )
        show(f"{FILES // 10} {kind} files", few)
        show(f"{FILES} {kind} files", many)
        ratio(f"time of ten times the {kind} files", many.seconds / few.seconds, at_most=12)
