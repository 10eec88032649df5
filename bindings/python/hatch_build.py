"""Puts libkeyferry into the wheel: the one that `$KEYFERRY_PREBUILT` names, else one that cargo
builds now. A release also names the folder of its licence notices, as `$KEYFERRY_LICENCES`.
"""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NAMES = ("libkeyferry.so", "libkeyferry.dylib", "keyferry.dll")


def built(workspace: Path) -> Path:
    if not shutil.which("cargo"):
        raise RuntimeError(
            "building Keyferry from source needs Rust's cargo on PATH; or install a wheel instead"
        )
    command = [
        "cargo",
        "build",
        "--release",
        "--locked",
        "-p",
        "keyferry-capi",
        "--message-format=json-render-diagnostics",
    ]
    messages = subprocess.run(
        command, cwd=workspace, check=True, stdout=subprocess.PIPE
    ).stdout.splitlines()
    files = (
        Path(file) for message in messages for file in json.loads(message).get("filenames", [])
    )
    return next(file for file in files if file.name in NAMES)


class LibraryHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        library = Path(
            os.environ.get("KEYFERRY_PREBUILT") or built(Path(self.root).parents[1])
        ).absolute()
        # ctypes needs no build for each version of Python, so only the platform is in the tag.
        platform = os.environ.get("KEYFERRY_WHEEL_PLATFORM") or re.sub(
            r"[-.]", "_", sysconfig.get_platform()
        )
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][str(library)] = f"keyferry/{library.name}"
        if licences := os.environ.get("KEYFERRY_LICENCES"):
            for path in Path(licences).iterdir():
                build_data["force_include"][str(path)] = f"keyferry/{path.name}"
