"""A reader of the tests' own, for the records that mdx-m3-viewer skips or misreads."""

import struct
from itertools import pairwise
from pathlib import Path

import numpy as np

SIZES = {
    "CHAR": 1, "U32_": 4, "I32_": 4, "REAL": 4, "COL": 4, "FLAG": 4, "VEC2": 8, "VEC3": 12,
    "QUAT": 16, "BNDS": 28, "I16_": 2, "U16_": 2, "U8__": 1, "BONE": 160, "STG_": 24, "STC_": 204,
    "STS_": 28, "SSGS": 108, "ATVL": 116, "ATT_": 20, "MAT_": 268, "LAYR": 356, "DIV_": 52,
    "MSEC": 72, "SEQS": {1: 96, 2: 92}, "EVNT": {0: 100, 1: 104, 2: 108},
}  # fmt: skip
LAYERS = {"diffuse": 0, "specular": 2, "emissive": 3, "emissive2": 4, "alpha": 7, "normal": 9}
FIELDS = {"color": (16, "4B"), "multiply": (48, "f"), "offset": (180, "2f"), "tiling": (244, "2f")}


class Sections:
    def __init__(self, path):
        self.bytes = Path(path).read_bytes()
        self.index_at, count = self.get("II", 4)
        entries = (self.get("4sIII", self.index_at + 16 * number) for number in range(count))
        self.index = [(tag[::-1].decode().strip("\0"), *rest) for tag, *rest in entries]
        self.root = self.get("I", 16)[0]
        self.model = self.index[self.root][1]

    def get(self, layout, at):
        return struct.unpack_from("<" + layout, self.bytes, at)

    def records(self, at):
        """Where each record lies that the reference at `at` leads to."""
        count, number = self.get("II", at)
        if not count:
            return []
        tag, offset, _, version = self.index[number]
        size = 32 if tag.startswith("SD") else SIZES[tag]
        size = size[version] if isinstance(size, dict) else size
        return range(offset, offset + count * size, size)

    def raw(self, at):
        places = self.records(at)
        return self.bytes[places.start : places.stop] if places else b""

    def text(self, at):
        return self.raw(at).split(b"\0")[0].decode()

    def numbers(self, at, dtype="u4"):
        return np.frombuffer(self.raw(at), dtype).tolist()

    def count(self, tag):
        return sum(count for found, _, count, _ in self.index if found == tag)

    def bones(self):
        """Where each lies, by its name."""
        return {self.text(at + 4): at for at in self.records(self.model + 80)}

    def clips(self):
        """By name: the settings, and the track sets by their names."""
        sets, clips = self.records(self.model + 28), {}
        groups = self.records(self.model + 40)
        for at, group in zip(self.records(self.model + 16), groups, strict=True):
            members = [sets[member] for member in self.numbers(group + 12)]
            clips[self.text(at + 8)] = {
                "length": self.get("I", at + 24)[0],
                "settings": self.get("f5I", at + 28),
                "sets": {self.text(member): self.track_set(member) for member in members},
            }
        return clips

    def track_set(self, at):
        ids, tracks = self.numbers(at + 20), {}
        for id, locator in zip(ids, self.numbers(at + 32), strict=True):
            track = self.records(at + 48 + 12 * (locator >> 16))[locator & 0xFFFF]
            values = self.raw(track + 20)
            if locator >> 16 == 0:
                values = [(self.text(it), self.text(it + 88)) for it in self.records(track + 20)]
            tracks[id] = (self.numbers(track, "i4"), values)
        listed = self.numbers(self.records(self.model + 68)[self.get("H", at + 16)[0]])
        return {"plays": self.get("HH", at + 12), "tracks": tracks, "ids": ids, "listed": listed}

    def tracks(self, clip):
        """Times and stored values by id, from all sets of a clip."""
        sets = self.clips()[clip]["sets"].values()
        return {id: track for found in sets for id, track in found["tracks"].items()}

    def layer(self, name, material=0):
        """Of a file that Keyferry wrote. Each field is its flags, its id and its default."""
        (at,) = self.records(self.records(self.model + 312)[material] + 52 + 12 * LAYERS[name])
        fields = {
            field: (*self.get("HI", at + place + 2), self.get(layout, at + place + 8))
            for field, (place, layout) in FIELDS.items()
        }
        flags, _, channels = self.get("3I", at + 36)
        return {"path": self.text(at + 4), "flags": flags, "channels": channels, **fields}

    def clip_sections(self):
        """The numbers of all sections that hold clips."""
        found = set()

        def follow(*places):
            found.update(self.get("II", at)[1] for at in places if self.get("I", at)[0])
            return [record for at in places for record in self.records(at)]

        for at in follow(self.model + 16):
            follow(at + 8)
        for at in follow(self.model + 40):
            follow(at, at + 12)
        for at in follow(self.model + 68):
            follow(at)
        for at in follow(self.model + 28):
            follow(at, at + 20, at + 32)
            for track in follow(*range(at + 48, at + 204, 12)):
                follow(track, track + 20)
            for event in follow(*(track + 20 for track in self.records(at + 48))):
                follow(event, event + 88)
        return found

    def unreferenced(self):
        """The sections that nothing can refer to, which some importers refuse."""
        words = set()
        for start in range(4):
            body = self.bytes[start : self.index_at]
            numbers = np.frombuffer(body[: len(body) // 4 * 4], "u4")
            pairs = np.c_[numbers[:-1], numbers[1:]]
            words |= set(map(tuple, pairs[pairs[:, 1] < len(self.index)].tolist()))
        entries = list(enumerate(self.index))[1:]
        return [number for number, (_, _, count, _) in entries if (count, number) not in words]

    def changed_besides_clips(self, after):
        """The tags of the sections whose entry or bytes differ in `after`, clips and MODL aside."""
        starts = sorted({offset for _, offset, _, _ in self.index} | {self.index_at})
        ends = dict(pairwise(starts))
        clips = self.clip_sections() | {0, self.root}
        changed = set()
        for number, entry in enumerate(self.index):
            span = slice(entry[1], ends[entry[1]])
            if number not in clips and (
                after.index[number] != entry or after.bytes[span] != self.bytes[span]
            ):
                changed.add(entry[0])
        return changed
