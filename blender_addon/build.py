#!/usr/bin/env python3
"""Packs the Blender extension as dist/keyferry-<version>.zip, with the library for this
computer.
"""

import argparse
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

ADDON = Path(__file__).resolve().parent
ROOT = ADDON.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
FILE_NAMES = {
    "windows": ("keyferry.dll", "keyferry.exe"),
    "macos": ("libkeyferry.dylib", "keyferry"),
    "linux": ("libkeyferry.so", "keyferry"),
}
"""The library and the command line, by system."""


@dataclass(frozen=True)
class Cross:
    """How to build for one platform on Linux."""

    triple: str
    command: tuple[str, ...]
    tools: tuple[str, ...]
    glibc: str = ""


CROSS = {
    "windows-x64": Cross("x86_64-pc-windows-gnu", ("build",), ("x86_64-w64-mingw32-gcc",)),
    "macos-arm64": Cross("aarch64-apple-darwin", ("zigbuild",), ("cargo-zigbuild",)),
    # Blender itself runs on glibc 2.28; a plain build would need the build machine's.
    "linux-x64": Cross(
        "x86_64-unknown-linux-gnu", ("zigbuild",), ("cargo-zigbuild",), glibc=".2.28"
    ),
}


def version() -> str:
    return str(
        re.findall(r'^version = "(.+)"', (ROOT / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0]
    )


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def require(*tools: str) -> None:
    if missing := sorted({tool for tool in tools if not shutil.which(tool)}):
        sys.exit(
            f"error: {', '.join(missing)} not found; docs/blender-development.md says "
            "what to install"
        )


def cargo(*arguments: str, **environment: str) -> None:
    if subprocess.run(
        ["cargo", *arguments, "--release", "--locked"], cwd=ROOT, env=os.environ | environment
    ).returncode:
        sys.exit("error: cargo could not build the library")


def sysroot() -> Path:
    return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip())


def build_here() -> Path:
    require("cargo")
    cargo("build", "-p", "keyferry-capi")
    return TARGET / "release" / FILE_NAMES[this_platform().split("-")[0]][0]


def build_for(name: str) -> tuple[Path, Path]:
    """The library and the command line for a platform."""
    cross = CROSS[name]
    arguments = [
        *cross.command,
        "-p",
        "keyferry-capi",
        "-p",
        "keyferry-cli",
        "--target",
        cross.triple + cross.glibc,
    ]
    # Binaries would otherwise hold the paths of the machine that built them.
    places = {
        Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")): "cargo",
        sysroot(): "rust",
        ROOT: "keyferry",
    }
    flags = [f"--remap-path-prefix={path}={short}" for path, short in places.items()]
    environment = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "MACOSX_DEPLOYMENT_TARGET": "11.0",
    }
    if not (sysroot() / "lib/rustlib" / cross.triple).is_dir():
        # With no standard library for the target installed, it is built from rust-src.
        arguments.append("-Zbuild-std=std,panic_unwind")
        environment["RUSTC_BOOTSTRAP"] = "1"
    cargo(*arguments, **environment)
    library, command = (
        TARGET / cross.triple / "release" / file for file in FILE_NAMES[name.split("-")[0]]
    )
    return library, command


def write_zip(path: Path, files: dict[str, bytes], executable: str = "") -> None:
    """The same files give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name == executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    print(path)


def sources(folder: Path, prefix: str) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*.py") if path != Path(__file__).resolve())
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def licences(prefix: str) -> dict[str, bytes]:
    return {prefix + path.name: path.read_bytes() for path in ROOT.glob("LICENSE*")}


def extension(libraries: dict[str, Path]) -> dict[str, bytes]:
    manifest = (ADDON / "blender_manifest.toml").read_text("utf-8")
    manifest = manifest.replace('"0.0.0"', json.dumps(version()))
    manifest = manifest.replace("platforms = []", f"platforms = {json.dumps(list(libraries))}")
    files = (
        sources(ADDON, "")
        | sources(ROOT / "bindings/python/keyferry", "keyferry/")
        | licences("keyferry/")
    )
    files |= {
        "blender_manifest.toml": manifest.encode(),
        "LICENSE": (ADDON / "LICENSE").read_bytes(),
    }
    for name, path in libraries.items():
        content = path.read_bytes()
        # A running Blender may keep the library of an earlier install loaded, and finds it again by
        # its name.
        files[
            f"libraries/{name}/"
            f"keyferry-{version()}-{hashlib.sha256(content).hexdigest()[:8]}{path.suffix}"
        ] = content
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--library", type=Path, help="pack this library, already built for this computer"
    )
    choice.add_argument(
        "--all-platforms",
        action="store_true",
        help=f"cross-build for {', '.join(CROSS)}, and pack the command line for each as well",
    )
    parser.add_argument(
        "--output", type=Path, default=ROOT / "dist", help="the folder for the archives"
    )
    arguments = parser.parse_args()
    if arguments.library and not arguments.library.is_file():
        parser.error(f"there is no file {arguments.library}")

    libraries = (
        {} if arguments.all_platforms else {this_platform(): arguments.library or build_here()}
    )
    if arguments.all_platforms:
        require("cargo", *(tool for cross in CROSS.values() for tool in cross.tools))
        for name in CROSS:
            libraries[name], command = build_for(name)
            files = {command.name: command.read_bytes()} | licences("")
            write_zip(
                arguments.output / f"keyferry-cli-{version()}-{name}.zip",
                files,
                executable=command.name,
            )
    write_zip(arguments.output / f"keyferry-{version()}.zip", extension(libraries))


if __name__ == "__main__":
    main()
