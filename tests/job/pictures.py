"""Models with the picture files and archives that an ordinary export does not write. The mutation
tests damage them, and the fuzzers start from them.
"""

import numpy as np
from groove import game
from groove.samples import carmageddon_1
from job.samples import bundle
from support import convert
from support.scenes import fan, painted
from tpf import dds_kinds


def dds_of_every_kind(folder):
    path = dds_kinds.write_model(folder)
    files = bundle(path.parent, path)
    return {f"content/{name}": data for name, data in files.items()}


def palette_and_pix(folder):
    path = carmageddon_1(folder / "game")
    convert(fan(folder / "fan.glb", mesh=painted), path)
    files = bundle(folder / "game", path)
    return {name: data for name, data in files.items() if not name.endswith(".bak")}


def tiff(folder):
    convert(fan(folder / "fan.glb", mesh=painted), path := folder / "race/race.txt")
    return bundle(path.parent, path)


def archive(folder):
    packed = {name: data for name, data in tiff(folder).items() if "/" not in name}
    packed["PIXIES.P16"] = game.pix("fan_paint", 5, np.full((8, 8), 0xF81F, ">u2"))
    return {"race.twt": game.twt(packed)}


# By name: the format, what makes the files with the main one first, and the endings to damage.
SAMPLES = {
    "dds": ("tpf", dds_of_every_kind, (".dds",)),
    "pix": ("groove", palette_and_pix, (".PIX", ".PAL")),
    "tiff": ("groove", tiff, (".TIF",)),
    "twt": ("groove", archive, (".twt",)),
}
