"""A small M3 writer of the tests' own, for files that Keyferry would never write."""

import struct
from dataclasses import dataclass, field

import numpy as np

TRANSLATION, ROTATION, SCALE, VISIBILITY = range(4)
SHELVES = {
    (2, "f"): (1, "SD2V", "VEC2", "f4"),
    (3, "f"): (2, "SD3V", "VEC3", "f4"),
    (4, "f"): (3, "SD4Q", "QUAT", "f4"),
    (1, "f"): (5, "SDR3", "REAL", "f4"),
    (1, "i"): (11, "SDFG", "FLAG", "u4"),
}


@dataclass
class Bone:
    name: str
    parent: int = -1
    translation: tuple = (0, 0, 0)
    scale: tuple = (1, 1, 1)
    # Where it is in the bind pose.
    bound_at: tuple = (0, 0, 0)
    linear: int = 1
    # Its channels have this id and the next three.
    first_id: int | None = None


@dataclass
class TrackSet:
    name: str
    # For each id, the value at each millisecond.
    tracks: dict = field(default_factory=dict)
    priority: int = 0
    concurrent: int = 0
    # The name of the event at each millisecond.
    events: dict = field(default_factory=dict)


EVENTS = 0x063F_6D59


def channel(bone, slot):
    """The id that a bone's channel has by default; above 2³¹, where signed integers end."""
    return 0x9000_0000 + 4 * bone + slot


DIFFUSE, SPECULAR, EMISSIVE, EMISSIVE_2, ALPHA, NORMAL = 0, 2, 3, 4, 7, 9
MULTIPLY, OFFSET = 48, 180


@dataclass
class Layer:
    path: str = ""
    channels: int = 0
    flags: int = 0xEC
    # Blue, green, red and alpha.
    color: tuple = (0, 0, 0, 0)
    multiply: float = 1
    offset: tuple = (0, 0)
    tiling: tuple = (1, 1)


@dataclass
class Material:
    layers: dict = field(
        default_factory=lambda: {DIFFUSE: Layer("Assets\\Textures\\Hull_Diff.dds")}
    )
    blend: int = 0
    glow: float = 1
    # Of the two emissive layers.
    modes: tuple = (2, 2)


def layer_id(slot, place):
    return 0x7000_0000 + 1000 * slot + place


def record(size, *fields):
    """A record of (offset, struct format, values...) fields."""
    data = bytearray(size)
    for offset, layout, *values in fields:
        struct.pack_into("<" + layout, data, offset, *values)
    return bytes(data)


def kind_of(value):
    """Its place among the shelves. A whole number alone is a flag."""
    return np.size(value), "i" if isinstance(value, int) else "f"


class File:
    """Sections without any alignment, as many real files have them."""

    def __init__(self):
        self.data, self.index = bytearray(24), [(b"43DM", 0, 1, 11)]

    def ref(self, at, tag, records, version=0):
        """A field that refers to a new section."""
        if not records:
            return (at, "3I", 0, 0, 0)
        self.index.append((tag.encode()[::-1], len(self.data), len(records), version))
        self.data += b"".join(records)
        return (at, "3I", len(records), len(self.index) - 1, 0)

    def array(self, at, tag, values, dtype):
        return self.ref(at, tag, [np.asarray(value, dtype).tobytes() for value in values])

    def text(self, at, text):
        return self.array(at, "CHAR", [*text.encode(), 0], "u1")

    def bone(self, index, bone):
        first = bone.first_id or channel(index, 0)
        return record(
            160,
            self.text(4, bone.name),
            (20, "h", bone.parent),
            (24, "HHI3f", bone.linear, 6, first, *bone.translation),
            (60, "HHI4f", bone.linear, 6, first + 1, 0, 0, 0, 1),
            (104, "HHI3f", bone.linear, 6, first + 2, *bone.scale),
            (140, "HHII", 0, 0, first + 3, 1),
        )

    def track_set(self, clip, track_set, number):
        """The set's record, and the list of its ids."""
        fields, located = [], {}
        if track_set.events:
            events = [
                record(104, self.text(0, name), self.text(88, "loud"))
                for name in track_set.events.values()
            ]
            times = self.array(0, "I32_", list(track_set.events), "i4")
            fields.append(
                self.ref(48, "SDEV", [record(32, times, self.ref(20, "EVNT", events, 1))])
            )
            located[EVENTS] = 0
        for kind, (shelf, tag, value_tag, dtype) in SHELVES.items():
            tracks = {
                id: keys
                for id, keys in track_set.tracks.items()
                if kind_of(next(iter(keys.values()))) == kind
            }
            located |= {id: shelf << 16 | place for place, id in enumerate(tracks)}
            records = [
                record(
                    32,
                    self.array(0, "I32_", list(keys), "i4"),
                    self.array(20, value_tag, list(keys.values()), dtype),
                )
                for keys in tracks.values()
            ]
            fields.append(self.ref(48 + 12 * shelf, tag, records))
        return record(
            204,
            self.text(0, f"{clip}_{track_set.name}"),
            (12, "4H", track_set.concurrent, track_set.priority, number, number),
            self.array(20, "U32_", list(located), "u4"),
            self.array(32, "U32_", list(located.values()), "u4"),
            *fields,
        ), record(28, self.array(0, "U32_", list(located), "u4"))

    def triangle(self, bone, switch, vertex_flags, material):
        """One triangle that follows a bone, with one material."""
        corners = [(0, 0, 1), (1, 0, 1), (0, 0, 2)]
        vertices = b"".join(
            record(
                32,
                (0, "3f", *corner),
                (12, "B", 255),
                (20, "3B", 128, 0, 128),
                (24, "2h", 2048 * corner[0], 0),
            )
            for corner in corners
        )
        division = record(
            52,
            self.array(0, "U16_", [0, 1, 2], "u2"),
            self.ref(12, "REGN", [record(36, (8, "4I3H", 0, 3, 0, 3, 1, 0, 1))], 3),
            self.ref(24, "BAT_", [record(14, (12, "h", switch))], 1),
        )
        return [
            (96, "I", vertex_flags),
            self.array(100, "U8__", list(vertices), "u1"),
            self.ref(112, "DIV_", [division], 2),
            self.array(124, "U16_", [bone], "u2"),
            self.ref(300, "MATM", [record(8, (0, "I", 1))]),
            self.ref(312, "MAT_", [self.material(material)], 15),
        ]

    def material(self, material):
        layers = [
            self.ref(52 + 12 * slot, "LAYR", [self.layer(slot, layer)], 22)
            for slot, layer in material.layers.items()
        ]
        settings = [
            (20, "I", material.blend),
            (44, "2f", 1, material.glow),
            (212, "3I", 2, *material.modes),
        ]
        return record(268, self.text(0, "Hull"), *settings, *layers)

    def layer(self, slot, layer):
        def animated(at, layout, *value):
            return (at, "HHI" + layout, 1, 0, layer_id(slot, at), *value)

        return record(
            356,
            self.text(4, layer.path),
            (36, "3I", layer.flags, 0, layer.channels),
            animated(16, "4B", *layer.color),
            animated(MULTIPLY, "f", layer.multiply),
            animated(OFFSET, "2f", *layer.offset),
            animated(244, "2f", *layer.tiling),
            animated(312, "f", 1),
        )


def write(
    path,
    bones,
    clips,
    *,
    triangle_on=None,
    switch=-1,
    vertex_flags=0x0182007D,
    material=None,
    particles=0,
    repeats=1,
):
    """Writes clips of one second, given as {name: track sets}. Each group lists its sets `repeats`
    times.
    """
    file, sets, groups = File(), [], []
    for name, members in clips.items():
        listed = list(range(len(sets), len(sets) + len(members))) * repeats
        groups.append(record(24, file.text(0, name), file.array(12, "U32_", listed, "u4")))
        sets += [file.track_set(name, member, len(sets) + n) for n, member in enumerate(members)]
    sequences = [
        record(92, file.text(8, name), (24, "IfII3I", 1000, 225, 3, 40, 2, 5, 150))
        for name in clips
    ]
    binds = [[*np.eye(4)[:3].flat, *np.negative(bone.bound_at), 1] for bone in bones]
    model = record(
        784,
        file.ref(16, "SEQS", sequences, 2),
        file.ref(28, "STC_", [found for found, _ in sets], 4),
        file.ref(68, "STS_", [ids for _, ids in sets]),
        file.ref(40, "STG_", groups),
        file.ref(80, "BONE", [file.bone(index, bone) for index, bone in enumerate(bones)], 1),
        file.ref(
            228, "ATT_", [record(20, file.text(4, "Ref_Target"), (16, "I", len(bones) - 1))], 1
        ),
        file.ref(396, "PAR_", [bytes(8)] * particles, 99),
        file.array(576, "IREF", binds, "f4"),
        *(
            []
            if triangle_on is None
            else file.triangle(triangle_on, switch, vertex_flags, material or Material())
        ),
    )
    root = file.ref(12, "MODL", [model], 23)
    file.data[:24] = record(24, (0, "4sII", b"43DM", len(file.data), len(file.index)), root)
    path.write_bytes(file.data + b"".join(struct.pack("<4sIII", *entry) for entry in file.index))
    return path
