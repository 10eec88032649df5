"""The licence notices of the libraries inside a build, from the lock file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from release.project import ROOT, output_of

FILE_NAME = "THIRD-PARTY-NOTICES.txt"
NOTICE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)
RULE = "=" * 79

Package = dict[str, Any]


def notices(triples: Iterable[str]) -> bytes:
    """One text for a build for any of these targets. Libraries with equal notices share them."""
    packages: dict[str, Package] = {}
    linked = set()
    for triple in triples:
        listed = output_of(
            "cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", triple
        )
        packages |= {f"{it['name']} v{it['version']}": it for it in json.loads(listed)["packages"]}
        linked |= linked_into(triple)
    owners = defaultdict(list)
    for name in sorted(linked):
        # Our own crates have no source.
        if packages[name]["source"]:
            owners[notice_of(packages[name])].append(f"{name} ({packages[name]['license']})")
    owners[lua_notice(packages.values())].append("Lua 5.2 (MIT)")
    standard = (ROOT / "LICENSE-MIT").read_text("utf-8")
    owners[with_holders(standard, "The Rust Project Contributors")].append(
        "The Rust standard library (MIT)"
    )
    sections = ["\n".join([RULE, *names, RULE, text]) for text, names in owners.items()]
    return "\n\n".join(["Keyferry contains these libraries.", *sections]).encode() + b"\n"


def linked_into(triple: str) -> set[str]:
    """Macros and build tools leave none of their code in a build."""
    tree = output_of(
        *("cargo", "tree", "--locked", "-p", "keyferry-capi", "-p", "keyferry-cli"),
        *("--target", triple, "--edges=normal,no-proc-macro", "--prefix=none"),
    )
    return {" ".join(line.split()[:2]) for line in tree.splitlines() if line}


def notice_of(package: Package) -> str:
    folder = Path(package["manifest_path"]).parent
    found = [it for it in folder.iterdir() if NOTICE_FILE.match(it.name)]
    files = sorted(file for it in found for file in [it, *it.rglob("*")] if file.is_file())
    if files:
        return "\n\n".join(file.read_text("utf-8", errors="replace").strip() for file in files)
    # A few crates name their licence, and leave its text out.
    if "Apache-2.0" in package["license"]:
        return (ROOT / "LICENSE-APACHE").read_text("utf-8").strip()
    if package["license"] == "MIT":
        authors = [author.split(" <")[0] for author in package["authors"]]
        holders = ", ".join(authors) or f"the authors of {package['name']}"
        return with_holders((ROOT / "LICENSE-MIT").read_text("utf-8"), holders)
    raise SystemExit(f"error: {package['name']} has no text of its licence, {package['license']}")


def with_holders(mit_licence: str, holders: str) -> str:
    return f"Copyright (c) {holders}\n\n{mit_licence[mit_licence.index('Permission') :].strip()}"


def lua_notice(packages: Iterable[Package]) -> str:
    """Lua is C inside a build tool, and keeps its notice at the end of its header."""
    (source,) = (Path(it["manifest_path"]).parent for it in packages if it["name"] == "lua-src")
    (header,) = source.glob("lua-5.2*/lua.h")
    comment = header.read_text("utf-8").rpartition("/*****")[2].partition("*****/")[0]
    return "\n".join(line.strip("* ") for line in comment.splitlines()).strip()
