"""The library speaks of options by their names and of times in seconds. An artist knows labels and
frames.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .library import keyferry
from .timebase import Timebase

_JOB_SETTINGS = {"tolerance": "Tolerance", "clip": "Objects or Animation"}
_OUT_OF_REACH = ("root", "rules", "from", "to")
"""Settings of a job that Blender does not offer."""


@dataclass(frozen=True)
class Wording:
    """One game's words in Blender."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """Of an `option` or an `option=value` whose name would tell an artist little. About 15 letters
    fit.
    """
    places: Mapping[str, str] = field(default_factory=dict)
    """Where to find what stands in for an option, such as `Game Name in the Clips panel`."""
    first_choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """An option's first choices, where the library has since put others before them. A .blend
    stores a choice by its number.
    """

    def label(self, option: str) -> str:
        return self.labels.get(option) or _JOB_SETTINGS.get(option) or title(option)

    def choice(self, option: str, value: str) -> str:
        return self.labels.get(f"{option}={value}") or (title(value) if value.islower() else value)

    def setting(self, option: str, value: str | None) -> str:
        """An option and its value, as the artist finds them."""
        if option in self.places:
            return self.places[option]
        if value in ("true", "false"):
            return f"{self.label(option)} {'on' if value == 'true' else 'off'}"
        # A word in capitals is for the user to fill in.
        if not value or option == "clip" or value.partition(".")[0].isupper():
            return self.label(option)
        shown = self.choice(option, value) if value[0].isalpha() else value
        return f"{self.label(option)}: {shown}"

    def help(self, diagnostic: keyferry.Diagnostic) -> str:
        if not diagnostic.advice:
            return self.explanation(diagnostic.help)
        ways = (
            f"{way.action} ({self.setting(way.option, way.value)})" if way.option else way.action
            for way in diagnostic.advice
            if way.option not in _OUT_OF_REACH
        )
        return ", or ".join(ways)

    def explanation(self, markdown: str) -> str:
        """A page of the library's, without the sentences that only the command line can follow."""
        sentences = " ".join(markdown.split()).split(". ")
        return ". ".join(filter(None, map(self._sentence, sentences)))

    def _sentence(self, text: str) -> str:
        # Every other piece is code.
        pieces = text.split("`")
        for place in range(1, len(pieces), 2):
            command, _, argument = pieces[place].partition(" ")
            option, _, value = argument.strip('"').partition("=")
            if command == "--set":
                pieces[place] = self.setting(option, value)
            elif command.removeprefix("--") in _JOB_SETTINGS and command.startswith("--"):
                pieces[place] = self.setting(command[2:], argument)
            elif command == "keyferry" or command.startswith("-"):
                return ""
            elif "=" in command:
                pieces[place] = self.setting(*command.split("=", 1))
        return "".join(pieces)


def title(name: str) -> str:
    """An option or one of its values, as its label."""
    return name.replace("_", " ").title()


def in_frames(message: str, timebase: Timebase, unnamed_clip: str | None) -> str:
    """A message with each `at 1.5 s` as a frame, and without a clip that the artist never named."""
    if unnamed_clip is not None:
        for joint in ("of", "in"):
            message = message.replace(f' s {joint} "{unnamed_clip}"', " s")
        message = message.removesuffix(f' in "{unnamed_clip}"')
        if message.startswith(opening := f'"{unnamed_clip}" '):
            message = message.replace(f": {opening}", ": it ")
        message = message.replace(f'the clip "{unnamed_clip}"', f'"{unnamed_clip}"')
    words = message.split(" ")
    for place in reversed(range(len(words) - 2)):
        before, number, unit = words[place : place + 3]
        is_moment = before in ("at", "from", "until") and unit.rstrip(",;:.)") == "s"
        if is_moment and number.replace(".", "", 1).isdecimal():
            frame = round(timebase.frame(float(number)), 1)
            words[place + 1 : place + 3] = [f"frame {frame:g}{unit[1:]}"]
    return " ".join(words)
