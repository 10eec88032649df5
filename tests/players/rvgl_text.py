"""Reads `custom_animations.txt`, with the slips that released tracks have."""

import re
from dataclasses import dataclass, field

import numpy as np

TOKEN = re.compile(r'"[^"\r\n]*"|;[^\r\n]*|[{}]|[^\s{};"]+')
VALUE = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?|true|false|\".*\"", re.IGNORECASE)
# For each kind of block, those that it may stand in.
HOMES = {
    "ANIMATION": {"FILE"},
    "KEYFRAME": {"ANIMATION"},
    "BONE": {"ANIMATION", "KEYFRAME"},
    "SFX": {"BONE"},
    "SPARK": {"BONE"},
    "LIGHT": {"BONE"},
}


@dataclass
class Block:
    """`fields` holds the words after each keyword, which is in lower case."""

    kind: str
    fields: dict = field(default_factory=dict)
    blocks: list = field(default_factory=list)

    def all(self, kind):
        return [block for block in self.blocks if block.kind == kind]

    def number(self, name, default):
        return float(self.fields[name][0]) if name in self.fields else default

    def vector(self, name, default):
        return np.array(self.fields.get(name, default)[:3], float)

    def flag(self, name, default):
        return self.fields[name][0].lower() in ("true", "1") if name in self.fields else default

    def by_id(self, kind, name):
        """The inner blocks of a kind in order of their id. Of two with one id, the last counts."""
        found = {int(block.number(name, 0)): block for block in self.all(kind)}
        return dict(sorted(found.items()))


def parse(text):
    """The file as one block, and the names of its models and of its sounds by id."""
    tokens = [token for token in TOKEN.findall(text) if not token.startswith(";")]
    open_blocks = [Block("FILE")]
    lists = {"model": {}, "sfx": {}}
    position = 0
    while position < len(tokens):
        word = tokens[position]
        end = position + 1
        while end < len(tokens) and VALUE.fullmatch(tokens[end]):
            end += 1
        values = tokens[position + 1 : end]
        if word == "}":
            close(open_blocks)
        elif word.upper() in HOMES and tokens[end : end + 1] == ["{"]:
            begin(open_blocks, word.upper())
        elif word.lower() in lists and len(values) == 2:
            lists[word.lower()][int(values[0])] = values[1].strip('"')
        elif values:
            open_blocks[-1].fields[word.lower()] = values
        position = end
    return open_blocks[0], lists["model"], lists["sfx"]


def begin(open_blocks, kind):
    while len(open_blocks) > 1 and open_blocks[-1].kind not in HOMES[kind]:
        close(open_blocks)
    block = Block(kind)
    open_blocks[-1].blocks.append(block)
    open_blocks.append(block)


def close(open_blocks):
    if len(open_blocks) > 1:
        block = open_blocks.pop()
        if block.kind == "BONE" and not block.fields:
            open_blocks[-1].blocks.pop()
