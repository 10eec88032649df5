"""The bundled library, and the formats that it knows."""

import platform
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import keyferry as keyferry
else:
    from . import keyferry


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    extensions: list[str]
    main_file: str | None
    """For a format that lives in a folder, the file that marks it."""
    read_options: dict[str, Any]
    write_options: dict[str, Any]

    @property
    def short_title(self) -> str:
        """For a button."""
        return self.name.upper().replace("GLTF", "glTF")

    @property
    def file_name(self) -> str:
        return self.main_file or f"untitled.{self.extensions[0]}"


@cache
def formats() -> dict[str, Format]:
    return {
        entry["name"]: Format(
            entry["name"],
            entry["title"],
            entry["extensions"] or [Path(entry["main_file"]).suffix[1:]],
            entry["main_file"],
            (entry["read_options"] or {}).get("properties", {}),
            (entry["write_options"] or {}).get("properties", {}),
        )
        for entry in keyferry.formats()
    }


@cache
def explanations() -> dict[str, str]:
    return {code["name"]: code["explanation"] for code in keyferry.codes()}


def _platform() -> str:
    """This computer, as extension manifests spell it."""
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def register(stack: ExitStack) -> None:
    # Each build has its own file name: a system that keeps an unloaded library would hand it back
    # after an upgrade.
    found = sorted((Path(__file__).parent / "libraries" / _platform()).glob("keyferry-*"))
    if not found:
        raise RuntimeError(
            f"This copy of Keyferry was not built for {_platform()}; install the zip "
            "for this computer"
        )
    keyferry.load_library(found[-1])
    # Windows cannot delete a loaded library, so upgrading and removing both depend on this.
    stack.callback(keyferry.unload_library)
