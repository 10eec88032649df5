"""Every kind of DDS file that the games are known to hold, and a model that shows them all."""

import random
import struct

from glb import Glb
from support import convert
from support.scenes import CORNERS, FLAG, png, shard

SIDE = 8
ALPHA, NAMED, RGB, GREY = 0x1, 0x4, 0x40, 0x20000
COLOR_MASKS = (0xFF0000, 0xFF00, 0xFF)


def dds(bits_a_pixel, code=b"", dxgi=None, flags=NAMED, masks=(0, 0, 0, 0)):
    """A file of random pixels, without mipmaps."""
    pixels = random.Random(bits_a_pixel).randbytes(SIDE * SIDE * bits_a_pixel // 8)
    opening = struct.pack("<4s7I44x", b"DDS ", 124, 0x1007, SIDE, SIDE, 0, 0, 0)
    bits = 0 if code else bits_a_pixel
    format = struct.pack("<2I4s5I", 32, flags, code, bits, *masks)
    extension = struct.pack("<5I", dxgi, 3, 0, 1, 0) if dxgi else b""
    return opening + format + struct.pack("<I16x", 0x1000) + extension + pixels


KINDS = {
    "dxt1": dds(4, b"DXT1"),
    "dxt3": dds(8, b"DXT3"),
    "dxt5": dds(8, b"DXT5"),
    "bc4": dds(4, b"ATI1"),
    "bc5_ati2": dds(8, b"ATI2"),
    "bc5_named": dds(8, b"BC5U"),
    "bc5_numbered": dds(8, b"DX10", 83),
    "bc7": dds(8, b"DX10", 98),
    "grey": dds(8, flags=GREY, masks=(0xFF, 0, 0, 0)),
    "rgb": dds(24, flags=RGB, masks=(*COLOR_MASKS, 0)),
    "rgba": dds(32, flags=RGB | ALPHA, masks=(*COLOR_MASKS, 0xFF000000)),
}


def write_model(folder):
    """Each material is named after the kind of its texture. Returns the model's path."""
    glb = Glb()
    for kind in KINDS:
        material = glb.material(png=png(FLAG), name=kind, alphaMode="BLEND")
        glb.node(kind, mesh=shard(glb, material=material, TEXCOORD_0=CORNERS[:, :2]))
    path = folder / "content/kinds.mdl"
    convert(glb.save(folder / "kinds.glb"), path)
    for kind, content in KINDS.items():
        (texture,) = path.parent.rglob(f"{kind}_albedo*.dds")
        texture.write_bytes(content)
    return path
