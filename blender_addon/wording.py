"""The library speaks of options as the command line spells them. An artist knows them by their
labels.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_VALUE = r"""([^\s,;)]*[^\s,;:.)])"""
_COMMANDS = {
    r"--tolerance (\d\S*[\w%])": r"a Tolerance of \1",
    r"give --tolerance": "give a Tolerance",
    r"--tolerance": "Tolerance",
    r"--clip( NAME)?": "the Objects and Animation settings",
    (
        r", or allow a wider folder with --root DIR| If you trust the file, widen the "
        r"folder with --root DIR\."
    ): "",
    r"; --from FORMAT makes one try| keyferry formats lists them, and --from FORMAT [^.]*\.": "",
    r"run keyferry check on it": "import it",
    r"keyferry check lists them": "import it to list them",
    r"keyferry info lists the nodes": "use the name of an exported object or bone",
    r" ?keyferry (formats|info) lists [^.]*\.?": "",
}


@dataclass(frozen=True)
class Wording:
    """One game's words in Blender."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """Of an `option` or an `option=value` whose name would tell an artist little. About 15 letters
    fit.
    """
    advice: Mapping[str, str] = field(default_factory=dict)
    """Patterns in the library's advice, and what to say instead, where a panel stands in for an
    option.
    """

    def label(self, option: str) -> str:
        return self.labels.get(option) or title(option)

    def choice(self, option: str, value: str) -> str:
        return self.labels.get(f"{option}={value}") or (title(value) if value.islower() else value)

    def of(self, text: str) -> str:
        """The library's advice or explanation, for an artist."""
        text = " ".join(text.replace("`", "").split())
        for pattern, words in {**self.advice, **_COMMANDS}.items():
            text = re.sub(pattern, words, text)
        return re.sub(rf"--set (\w+)(?:={_VALUE})?", self._setting, text)

    def _setting(self, match: re.Match[str]) -> str:
        option, value = match.groups()
        if value in ("true", "false"):
            return f"{self.label(option)} {'on' if value == 'true' else 'off'}"
        if not value or value.split(".")[0].isupper():
            return f"the option {self.label(option)}"
        return f"{self.label(option)}: {self.choice(option, value)}"


def title(name: str) -> str:
    """An option or one of its values, as its label."""
    return name.replace("_", " ").title()
