"""What the library says of a clip's name, cached for drawing, and completion while one is typed."""

from functools import cache, lru_cache
from typing import Any

from ...library import keyferry

_LEADING = ("action", "state", "global_loop")


@lru_cache(maxsize=1024)
def about(name: str) -> dict[str, Any]:
    return keyferry.describe(name)


def is_usable(name: str) -> bool:
    return about(name)["vocabulary"] in ("appendix", "engine")


def better(name: str) -> str | None:
    """The best guess at a name of tokens, sure or not; `None` if there is none, or the name needs
    none.
    """
    suggestion = about(name)["suggestion"]
    guess = about(name)["canonical"] if is_usable(name) else suggestion and suggestion["name"]
    return guess if guess and guess != name else None


def exported(name: str) -> str:
    """The name after the export rules, which change only what they are sure of."""
    suggestion = about(name)["suggestion"]
    return name if suggestion and not suggestion["clean"] else better(name) or name


@cache
def _tokens() -> list[tuple[str, str]]:
    return [(token["name"], token["category"]) for token in keyferry.tokens()]


def completions(typed: str) -> list[tuple[str, str]]:
    """Each way to finish the last word, with its kind. After a whole token, each word that may
    follow.
    """
    *words, last = typed.replace(",", " ").lstrip().split(" ")
    head = about(" ".join(words))["canonical"].split()
    choices = _tokens() + [(f"{number:02}", "variation") for number in range(1, 100) if head]
    found = [
        (" ".join([*head, word]), kind.replace("_", " "))
        for word, kind in choices
        if word.lower().startswith(last.lower())
        and word not in head
        and (head or last or kind in _LEADING)
    ]
    found.sort(key=lambda choice: choice[0].lower() != " ".join([*head, last]).lower())
    return found + (completions(f"{typed} ") if last and is_usable(last) else [])
