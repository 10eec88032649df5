"""Prints the reference page from what the program says of itself.

To renew it: python3 docs/make_reference.py target/debug/keyferry > docs/reference.md
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Json = dict[str, Any]

INTRODUCTION = """\
# Reference

Every option, rule and diagnostic code. `keyferry formats` and `keyferry explain CODE` print \
the same.
`docs/make_reference.py` generates this page from the doc comments in the source, so edit those.

An option is `--set NAME=VALUE` on the command line, a key of the settings in C, and a \
keyword in Python.
On the command line a list is separated by commas, and an object is JSON.
"""
TYPES = {
    "boolean": "`true` or `false`",
    "integer": "whole number",
    "number": "number",
    "string": "text",
}


def prose(text: str) -> str:
    return " ".join(text.split())


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines
    )


def variants(schema: Json) -> Iterator[Json]:
    """A schema's alternatives, or itself if it has none."""
    alternatives = schema.get("oneOf", []) + schema.get("anyOf", [])
    for alternative in alternatives:
        yield from variants(alternative)
    if not alternatives:
        yield schema


def values(schema: Json) -> Iterator[str]:
    for variant in variants(schema):
        kinds = variant.get("type", [])
        if choices := variant.get("enum") or ([variant["const"]] if "const" in variant else []):
            yield from (f"`{choice}`" for choice in choices if choice is not None)
            continue
        for kind in [kinds] if isinstance(kinds, str) else kinds:
            if kind == "array":
                yield f"list of {' or '.join(values(variant.get('items', {}))) or 'values'}"
            elif kind != "null":
                yield TYPES.get(kind, kind)


def option_rows(schema: Json, prefix: str = "") -> Iterator[list[str]]:
    """A row for each option, followed by the fields of those that are objects."""
    for name, option in schema.get("properties", {}).items():
        default = option.get("default")
        shown = (
            ""
            if default in (None, "", [], {})
            else f"`{default if isinstance(default, str) else json.dumps(default)}`"
        )
        choices = [
            f"`{v['const']}`: {v['description']}"
            for v in variants(option)
            if "const" in v and "description" in v
        ]
        meaning = prose(" ".join([option.get("description", ""), *choices]))
        yield [f"`{prefix}{name}`", ", ".join(values(option)), shown, meaning]
        for variant in variants(option):
            yield from option_rows(variant, f"{prefix}{name}.")
            yield from option_rows(variant.get("items", {}), f"{prefix}{name}[].")


def options(lead: str, schema: Json | None) -> Iterator[str]:
    if rows := list(option_rows(schema or {})):
        yield f"{lead}\n"
        yield table(["Option", "Takes", "Default", "Meaning"], rows)


def blocks(product: Json) -> Iterator[str]:
    yield INTRODUCTION
    yield "## Formats\n"
    for entry in product["formats"]:
        files = ", ".join(f"`.{extension}`" for extension in entry["extensions"])
        files = f"a folder with `{entry['main_file']}`" if entry["main_file"] else files
        rules = f" Rule profile: `{entry['rules']}`." if entry["rules"] else ""
        yield f"### `{entry['name']}`\n"
        yield f"{entry['title']}. Files: {files}.{rules}\n"
        yield from options("When writing:", entry["write_options"])
        yield from options("When reading:", entry["read_options"])

    yield "## Rules\n"
    yield table(
        ["Rule", "Profiles", "Has a fix", "Summary"],
        (
            [
                f"[`{rule['code']}`](#{rule['code']})",
                ", ".join(rule["profiles"]),
                "yes" * rule["fixable"],
                rule["summary"],
            ]
            for rule in product["rules"]["list"]
        ),
    )
    yield from options(
        "Options of rules and timelines, which every format takes:", product["rules"]["options"]
    )

    yield "## Codes\n"
    for code in product["codes"]:
        page = "\n".join(line.removeprefix(" ") for line in code["explanation"].splitlines())
        yield f"### {code['name']}\n"
        yield f"*{code['severity'].capitalize()}.* {page}\n"


if __name__ == "__main__":
    described = subprocess.run(
        [sys.argv[1], "formats", "--json"], capture_output=True, check=True
    ).stdout
    sys.stdout.buffer.write("\n".join(blocks(json.loads(described))).encode())
