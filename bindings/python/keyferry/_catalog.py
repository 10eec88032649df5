"""Questions that need no file: formats, rules, codes and StarCraft II clip names. The answers are
plain JSON.
"""

from collections.abc import Iterable
from typing import Any

from ._context import context
from ._library import StrPath, ask
from ._report import Json
from ._values import json_text, text


def _answer(function: str, *arguments: Any) -> Json:
    result = ask(function, *arguments)
    return result.report().json


def _catalog(plugins: Iterable[StrPath] = ()) -> Json:
    with context(plugins) as pointer:
        return _answer("kf_catalog", pointer)


def formats(plugins: Iterable[StrPath] = ()) -> list[Json]:
    """Every format: its `name`, `title`, `extensions`, and `read_options` and `write_options` as
    JSON Schemas.
    """
    return list(_catalog(plugins)["formats"])


def codes(plugins: Iterable[StrPath] = ()) -> list[Json]:
    """Every diagnostic code: its `name`, `severity` and `explanation`."""
    return list(_catalog(plugins)["codes"])


def rules() -> list[Json]:
    """Every export rule: its `code`, `summary`, `severity`, `profiles`, and whether it is
    `fixable`.
    """
    return list(_catalog()["rules"]["list"])


def tokens() -> list[Json]:
    """The words of StarCraft II clip names: each one's `name` and `category`."""
    return list(_catalog()["tokens"])


def match(
    clips: Iterable[str | Json],
    request: str,
    *,
    mode: str = "best",
    states: Iterable[str] = (),
    roll: float = 0.0,
    bracket: bool = False,
) -> Json:
    """The `clips` that StarCraft II would choose from, the one `picked` by `roll`, and the
    `reasons`.

    A clip is a name, or a dict with a `name` and a `frequency`.
    """
    asked = {"text": request, "mode": mode, "states": states, "roll": roll, "bracket": bracket}
    return _answer("kf_name_match", json_text(clips), json_text(asked))


def describe(name: str) -> Json:
    """What StarCraft II makes of a clip name: `canonical`, `unknown` words, `looping`, and a
    `suggestion`.
    """
    return _answer("kf_name_describe", text(name))


def suggest(name: str) -> str | None:
    """A name of tokens for a foreign one such as "idle_01"; None if it needs none, or none can be
    guessed.
    """
    suggestion = describe(name)["suggestion"]
    return str(suggestion["name"]) if suggestion else None
