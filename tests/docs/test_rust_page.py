"""What docs/rust.md quotes is compiled: each block stands in a test or a doc test."""

import re

from support import ROOT

SOURCES = ["tests/outside_format.rs", "src/job/mod.rs"]


def squeezed(text):
    return "".join(text.replace("///", "").split())


def test_every_block_is_compiled():
    compiled = squeezed("".join((ROOT / "rust/keyferry" / name).read_text() for name in SOURCES))
    blocks = re.findall(r"```rust\n(.*?)```", (ROOT / "docs/rust.md").read_text(), re.DOTALL)
    assert blocks
    assert [block for block in blocks if squeezed(block) not in compiled] == []
