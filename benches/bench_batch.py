"""1,000 small files at 1 mm, beside `xargs -P2 gltfpack`."""

import shutil
from pathlib import Path

import crowd
from harness import CLI, race, ratio, show

FILES = 1000
KINDS = 20
GLTFPACK = 'cd "$1" && ls | xargs -P2 -I{} gltfpack -kn -ke -noq -i {} -o "$2"/{}'


def run(folder: Path) -> None:
    inputs, outputs = folder / "in", folder / "out"
    for index in range(FILES):
        path = inputs / f"{index:04}.glb"
        if index < KINDS:
            crowd.build(path, clips=2, chains=2, keys=60, seed=index)
        else:
            shutil.copy(inputs / f"{index % KINDS:04}.glb", path)
    show(
        "each file",
        f"{(inputs / '0000.glb').stat().st_size / 1e3:.0f} kB, 20 joints, 2 clips of 60 keys",
    )

    def clean() -> None:
        shutil.rmtree(outputs, ignore_errors=True)
        outputs.mkdir()

    ours = [CLI, "convert", inputs, "-o", outputs, "--to", "glb", "--tolerance", "1mm", "--jobs"]
    one, two, peer = race(
        [*ours, 1], [*ours, 2], ["sh", "-c", GLTFPACK, "sh", inputs, outputs], runs=3, before=clean
    )
    show("keyferry --jobs 1", one)
    show("keyferry --jobs 2", two)
    show("xargs -P2 gltfpack -kn -ke -noq", peer)
    ratio("time / gltfpack's", two.seconds / peer.seconds, at_most=1)
    ratio("speed of two jobs / of one", one.seconds / two.seconds, at_least=1.6)
