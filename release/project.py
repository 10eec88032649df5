"""Where things are in the checkout, and how its archives are written."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))

Files = dict[str, bytes]


def version() -> str:
    manifest = (ROOT / "Cargo.toml").read_text("utf-8")
    return str(re.findall(r'^version = "(.+)"', manifest, re.MULTILINE)[0])


def licences() -> Files:
    return {path.name: path.read_bytes() for path in ROOT.glob("LICENSE*")}


def inside(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def require(*tools: str) -> None:
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        sys.exit(f"error: {', '.join(missing)} not found; docs/releases.md says what to install")


def output_of(*command: str) -> str:
    require(command[0])
    return subprocess.check_output(command, cwd=ROOT, encoding="utf-8")


def sysroot() -> Path:
    return Path(output_of("rustc", "--print", "sysroot").strip())


def write_zip(path: Path, files: Files, executable: str = "") -> Path:
    """The same files give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path
