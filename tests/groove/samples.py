"""Inputs that several tests share. Run as a script, it writes examples/fairground again."""

import json
import shutil
import struct

import numpy as np
from groove.game import Actor, at, box, chunk, floats, pix, save, section, text
from support import DATA, EXAMPLES

FAIRGROUND = EXAMPLES / "fairground"
GROOVES = """START OF GROOVE

// A wheel that leans back: a still parent holds the tilt.
&WHEEL.ACT
not a lollipop
distance
no path
spin
continuous
0.25		// cycles per second
0,0,0		// centre
z		// axis

NEXT GROOVE

&SWING.ACT
not a lollipop
distance
no path
rock
harmonic
0.5		// cycles per second
0,0.5,0		// centre: the top of the swing
z		// axis
35		// degrees each way

NEXT GROOVE

&LIFT.ACT
not a lollipop
distance
straight
linear
0,0,0		// centre: where the actor stands
0.25		// cycles per second
0,0.3,0		// distance
no animation

NEXT GROOVE

&BALLOON.ACT
not a lollipop
distance
circular
linear
0.1,1.3,0.2	// centre
0.25		// cycles per second
0.4		// radius
y		// axis
throb
harmonic
0,0.5,0		// cycles per second
0,0,0		// centre
0,5,0		// percent

END OF GROOVE
"""
CAR_HEADER = """VERSION 2|kart.txt|100 // windscreen|2 // steerable wheels|11|12\
|13,-1,-1,-1|14,-1,-1,-1|15,-1|16,-1\
|-1,-1,19,20 // driven|17,18,-1,-1|0.05|0.05|START OF FUNK|END OF FUNK|""".replace("|", "\r\n")
RACE_HEADER = "VERSION 8|1,0,0|0,1,0|0,0,1|0,0,0|START OF FUNK|END OF FUNK|".replace("|", "\r\n")
BOX = box("BOX.DAT", (-0.1, -0.2, -0.05), (0.2, 0.15, 0.2))


def write_fairground(folder):
    tilt = np.array([[1, 0, 0], [0, 0.96, -0.28], [0, 0.28, 0.96], [-0.6, 0.6, 0]])
    spoke = Actor(
        "&SPOKE.ACT", np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1], [0, 0, 0.01]]), "SPOKE.DAT"
    )
    rides = [
        Actor(
            "&AXLE.ACT", tilt, children=[Actor("&WHEEL.ACT", model="SPOKE.DAT", children=[spoke])]
        ),
        Actor("&SWING.ACT", at(0.3, 0.15, 0), "SWING.DAT"),
        Actor("&LIFT.ACT", at(0.9, 0.4, 0), "CABIN.DAT"),
        Actor("&BALLOON.ACT", at(0.1, 1.3, 0.2), "CABIN.DAT"),
    ]
    models = [
        box("GROUND.DAT", (-1.2, -0.04, -0.5), (1.2, 0, 0.7), "GRASS.MAT"),
        box("SPOKE.DAT", (-0.5, -0.04, -0.02), (0.5, 0.04, 0.02), "RED.MAT"),
        box("SWING.DAT", (-0.04, 0, -0.1), (0.04, 0.5, 0.1), "YELLOW.MAT"),
        box("CABIN.DAT", (-0.1, -0.1, -0.1), (0.1, 0.12, 0.1), "RED.MAT"),
    ]
    save(
        folder / "fairground.txt",
        GROOVES.replace("\n", "\r\n"),
        Actor("GROUND.ACT", model="GROUND.DAT", children=rides),
        models,
    )
    common = floats([0.1, 0.7, 0, 20]) + b"\0\5" + floats([1, 0, 0, 1, 0, 0]) + b"\0\x3f"
    colors = {"GRASS.MAT": (90, 150, 70), "RED.MAT": (200, 50, 40), "YELLOW.MAT": (230, 190, 50)}
    materials = [
        chunk(4, bytes([*rgb, 255]) + common + text(name)) + chunk(0)
        for name, rgb in colors.items()
    ]
    (folder / "fairground.mat").write_bytes(
        chunk(0x12, struct.pack(">II", 5, 2)) + b"".join(materials)
    )


def fairground(folder):
    return shutil.copytree(FAIRGROUND, folder) / "fairground.txt"


# Six levels each of red, green and blue after the hole at 0, and then greys.
PALETTE = np.array(
    [(0, 0, 0)]
    + [(r, g, b) for r in range(0, 256, 51) for g in range(0, 256, 51) for b in range(0, 256, 51)]
    + [(grey, grey, grey) for grey in range(20, 59)]
)
C1_LISTS = "0|0|1 // pictures|KART.PIX|1|FOG.TAB|0|0|0|1 // models|KART.DAT|1|0,KART.ACT|"
C1_CRUSH = "0.7|0.15,0.4|0.05|0.05|0|0|1 // points|3|0,0,0|0,0,0|0,0,0|0,0,0|0|"


def palette_file():
    entries = (PALETTE @ [1 << 16, 1 << 8, 1]).astype(">u4")
    return pix("palette", 7, entries[:, None])


def carmageddon_1(folder):
    """The game's folders with a palette and one car, whose text file this returns."""
    data = folder / "DATA"
    header = CAR_HEADER.replace("100 //", C1_LISTS.replace("|", "\r\n") + "100 //")
    text_file = header + "START OF GROOVE|END OF GROOVE|".replace("|", "\r\n")
    text_file += C1_CRUSH.replace("|", "\r\n")
    path = save(data / "CARS/KART.TXT", text_file, Actor("BODY.ACT", model="BOX.DAT"), [BOX])
    files = {
        "ACTORS/KART.ACT": path.with_suffix(".act").read_bytes(),
        "MODELS/KART.DAT": path.with_suffix(".dat").read_bytes(),
        "PIXELMAP/KART.PIX": pix("FAN_PAIN.PIX", 3, np.ones((8, 8), "u1")),
        "REG/PALETTES/DRRENDER.PAL": palette_file(),
    }
    for suffix in (".act", ".dat"):
        path.with_suffix(suffix).unlink()
    for name, content in files.items():
        (data / name).parent.mkdir(parents=True)
        (data / name).write_bytes(content)
    return path


def writable_copy(name, folder):
    source = DATA / "groove" / name
    shutil.copytree(source.parent, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    return folder / source.name


def one_part(folder, *grooves, rest=None, before="", after=""):
    """A file whose grooves move a box called `&A`."""
    root = Actor(
        "ROOT", children=[Actor("&A", at(0.3, 0.2, -0.4) if rest is None else rest, "BOX.DAT")]
    )
    return save(folder / "part.txt", before + section(*grooves) + after, root, [BOX])


def car_with_door(folder, kind="flap"):
    """A car of Carmageddon 2, whose WAM gives the box `&A` this kind of crush data."""
    header = CAR_HEADER.replace("100 //", "kart.wam\r\n100 //")
    path = one_part(folder, before=header, after="START OF MECHANICS STUFF\r\n")
    (folder / "KART.WAM").write_text(f"VERSION 4\n1\n&A // Actor\nnormal\n{kind}\n0\n1\n2\n")
    return path


def edit_json(path, change):
    """Applies `change` to the JSON of a GLB file, in place."""
    data = path.read_bytes()
    (size,) = struct.unpack_from("<I", data, 12)
    document = json.loads(data[20 : 20 + size])
    change(document)
    encoded = json.dumps(document).encode()
    encoded += b" " * (-len(encoded) % 4)
    body = struct.pack("<I4s", len(encoded), b"JSON") + encoded + data[20 + size :]
    path.write_bytes(data[:8] + struct.pack("<I", 12 + len(body)) + body)
    return path


def without_extras(document):
    for item in document["nodes"] + document.get("materials", []):
        item.pop("extras", None)


if __name__ == "__main__":
    write_fairground(FAIRGROUND)
