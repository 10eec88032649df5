"""Changes a GLB file as another program would."""

import json
import struct

from glb import Glb


def load(path):
    raw = path.read_bytes()
    (length,) = struct.unpack_from("<I", raw, 12)
    model = Glb()
    model.json, model.binary = json.loads(raw[20 : 20 + length]), bytearray(raw[28 + length :])
    model.json.pop("buffers", None)
    return model


def strip_extras(path):
    model = load(path)
    for item in model.json["nodes"] + model.json.get("materials", []):
        item.pop("extras", None)
    return model.save(path.with_name("plain.glb"))
