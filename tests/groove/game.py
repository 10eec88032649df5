"""A second writer and player of Carmageddon's files, sharing no code with Keyferry, to make and
judge them.
"""

import re
import struct
from dataclasses import dataclass, field

import numpy as np
from glb import BOX_FACES

UNIT = 6.9
FIELDS = {"straight": 4, "circular": 5, "spin": 4, "rock": 5, "throb": 4, "shear": 4}


def chunk(kind, payload=b""):
    return struct.pack(">II", kind, len(payload)) + payload


def text(name):
    return name.encode("cp1252") + b"\0"


def floats(values):
    return np.asarray(values, ">f4").tobytes()


@dataclass
class Actor:
    name: str
    matrix: np.ndarray = field(default_factory=lambda: np.eye(4, 3))
    """Four rows of three, for row vectors."""
    model: str | None = None
    children: list = field(default_factory=list)

    def chunks(self):
        own = (
            chunk(0x23, bytes([bool(self.model), 0]) + text(self.name))
            + chunk(0x2B, floats(self.matrix))
            + chunk(0x25)
        )
        own += chunk(0x24, text(self.model)) if self.model else b""
        return own + b"".join(child.chunks() + chunk(0x2A) for child in self.children)

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()


def at(x, y, z):
    return np.vstack([np.eye(3), [x, y, z]])


def box(name, low, high, material=None):
    corners = [
        (x, y, z) for x in (low[0], high[0]) for y in (low[1], high[1]) for z in (low[2], high[2])
    ]
    faces = [
        struct.pack(">4HB", *face, 1 << side, 0)
        for side, (a, b, c, d) in enumerate(BOX_FACES)
        for face in ((a, b, c), (a, c, d))
    ]
    model = chunk(0x36, b"\0\0" + text(name)) + chunk(0x17, struct.pack(">I", 8) + floats(corners))
    model += chunk(0x35, struct.pack(">I", 12) + b"".join(faces))
    if material:
        model += chunk(0x16, struct.pack(">I", 1) + text(material)) + chunk(
            0x1A, struct.pack(">II12H", 12, 2, *[1] * 12)
        )
    return model + chunk(0)


def section(*grooves):
    """Each groove is its lines, separated by `|`."""
    return f"START OF GROOVE|{'|NEXT GROOVE|'.join(grooves)}|END OF GROOVE|".replace("|", "\r\n")


def save(path, grooves, root, models):
    """Writes a text file with its ACT and DAT."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(grooves.encode("cp1252"))
    path.with_suffix(".act").write_bytes(
        chunk(0x12, struct.pack(">II", 1, 2)) + root.chunks() + chunk(0)
    )
    path.with_suffix(".dat").write_bytes(
        chunk(0x12, struct.pack(">II", 0xFACE, 2)) + b"".join(models)
    )
    return path


def chunks_in(path):
    data, offset = path.read_bytes(), 16
    while offset < len(data):
        kind, length = struct.unpack_from(">II", data, offset)
        yield kind, data[offset + 8 : offset + 8 + length]
        offset += 8 + length


def root_of(path):
    stack = []
    for kind, payload in chunks_in(path):
        if kind == 0x23:
            stack.append(Actor(payload[2:-1].decode("cp1252")))
        elif kind == 0x2B:
            stack[-1].matrix = np.frombuffer(payload, ">f4").reshape(4, 3).astype(float)
        elif kind == 0x24:
            stack[-1].model = payload[:-1].decode("cp1252")
        elif kind == 0x2A:
            child = stack.pop()
            stack[-1].children.append(child)
    (root,) = stack
    return root


def models_in(path):
    models, name = {}, None
    for kind, payload in chunks_in(path):
        if kind == 0x36:
            name = payload[2:-1].decode("cp1252")
        elif kind == 0x17:
            assert name not in models
            models[name] = np.frombuffer(payload[4:], ">f4").reshape(-1, 3).astype(float)
    return models


def grooves_in(path):
    """Each groove as its actor, lollipop, trigger, path and animation; the last two are lists of
    their fields.
    """
    body = path.read_bytes().decode("cp1252").split("START OF GROOVE")[1].split("END OF GROOVE")[0]
    grooves = []
    for block in body.split("NEXT GROOVE"):
        lines = [line.split("//")[0].strip() for line in block.splitlines()]
        lines = [_value(re.split(r"[\s,]+", line)) for line in lines if line]
        if lines:
            count = FIELDS.get(lines[3], 0)
            moves, rest = lines[3 : 4 + count], lines[4 + count :]
            assert len(rest) == 1 + FIELDS.get(rest[0], 0)
            lollipop = lines[1] if lines[1].endswith("lollipop") else None
            grooves.append(
                (
                    lines[0],
                    lollipop,
                    lines[2],
                    moves if count else None,
                    rest if len(rest) > 1 else None,
                )
            )
    return grooves


def _value(tokens):
    try:
        return float(tokens[0]) if len(tokens) == 1 else tuple(map(float, tokens))
    except ValueError:
        return tokens[0]


def _wave(mode, rate, time):
    if mode in ("controlled", "absolute") or rate == 0:
        return 0
    p = np.fmod(time * rate, 1)
    return {
        "continuous": p,
        "linear": 1 - 2 * abs(1 - 2 * p),
        "harmonic": np.sin(2 * np.pi * p),
        "flash": 1 if p <= 0.5 else -1,
    }[mode]


def _position(path, home, time):
    if not path:
        return home
    centre = np.array(path[2])
    if path[0] == "straight":
        axis = np.flatnonzero(path[4])[-1]
        return (centre if centre.any() else home) + np.eye(3)[axis] * path[4][axis] * _wave(
            path[1], path[3], time
        )
    centre[2] = centre[2] or home[0]
    s, c = np.sin(2 * np.pi * path[3] * time), np.cos(2 * np.pi * path[3] * time)
    return centre + path[4] * np.array({"x": (0, s, c), "y": (c, 0, s), "z": (s, c, 0)}[path[5]])


def _linear(animation, points, time):
    kind, mode, rate = animation[:3]
    if kind in ("spin", "rock"):
        angle = np.radians((animation[5] if kind == "rock" else 360) * _wave(mode, rate, time))
        a, b = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[animation[4]]
        turn = np.eye(3)
        turn[[a, a, b, b], [a, b, a, b]] = (
            np.cos(angle),
            np.sin(angle),
            -np.sin(angle),
            np.cos(angle),
        )
        return turn
    amounts = np.array(
        [
            percent / 100 * _wave(mode, own, time)
            for percent, own in zip(animation[4], rate, strict=True)
        ]
    )
    row, slant = [*animation[4][:2], 0].index(0), np.eye(3)
    slant[row] = amounts / np.ptp(points, axis=0)
    slant[row, row] = 1
    return np.diag(1 + amounts) @ slant if kind == "throb" else slant


def vertices(path, times):
    """World positions [vertex, time, 3] in metres, as the game plays the files of `path` with
    smooth angles.

    Times count from the moment that an export's comment gives as its start.
    """
    grooves, models = (
        {groove[0]: groove for groove in grooves_in(path)},
        models_in(path.with_suffix(".dat")),
    )
    start = re.search(rb"clip \S+ from (\S+) s", path.read_bytes())

    def placed(actor, parent, time):
        local = actor.matrix.copy()
        _, _, _, moves, animation = grooves.get(actor.name, [None] * 5)
        local[3] = _position(moves, actor.matrix[3], time)
        if animation:
            local[:3] = _linear(animation, models.get(actor.model), time)
            local[3] += animation[3] - animation[3] @ local[:3]
        world = np.c_[local, [0, 0, 0, 1]] @ parent
        shown = (
            [models[actor.model] @ world[:3, :3] + world[3, :3]]
            if actor.model and "SIZER" not in actor.model
            else []
        )
        return shown + [points for child in actor.children for points in placed(child, world, time)]

    root, clock = root_of(path.with_suffix(".act")), float(start[1]) if start else 0
    return UNIT * np.stack(
        [np.concatenate(placed(root, np.eye(4), clock + time)) for time in times], axis=1
    )


def distance(first, second):
    """The farthest any vertex of one side is from the other side, over all times."""
    gaps = np.linalg.norm(first[:, None] - second[None], axis=-1)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())


def materials_in(path):
    """By name: the colour, the palette's base and range, and the picture's name."""
    materials = {}
    for kind, payload in chunks_in(path):
        if kind == 0x04:
            material = {"color": tuple(payload[:4]), "palette": tuple(payload[46:48])}
            materials[payload[48:-1].decode("cp1252")] = material
        elif kind == 0x1C:
            material["picture"] = payload[:-1].decode("cp1252")
    return materials


def pix(name, kind, pixels):
    """A file of one picture in Carmageddon 1's form. `pixels` are big-endian rows."""
    height, width = pixels.shape
    size = struct.pack(">B5H", kind, width * pixels.itemsize, width, height, 0, 0)
    content = struct.pack(">II", pixels.size, pixels.itemsize) + pixels.tobytes()
    picture = chunk(0x03, size + text(name)) + chunk(0x21, content) + chunk(0)
    return chunk(0x12, struct.pack(">II", 2, 2)) + picture


def picture_in(path):
    """The name and the palette entries of an 8-bit picture."""
    (_, header), (_, content), _ = chunks_in(path)
    kind, _, width, height = struct.unpack_from(">B3H", header)
    assert kind == 3
    return header[11:-1].decode(), np.frombuffer(content[8:], "u1").reshape(height, width)


def twt(files):
    """An archive of Carmageddon 2."""
    index = b"".join(struct.pack("<I52s", len(data), name.encode()) for name, data in files.items())
    body = b"".join(data + bytes(-len(data) % 4) for data in files.values())
    return struct.pack("<II", 8 + len(index) + len(body), len(files)) + index + body
