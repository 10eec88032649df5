"""Makes everything that a release holds: python3 -m release.make"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from release import extension, notices
from release.platforms import RELEASED, Platform, build_here, cross_build, this_platform
from release.project import ROOT, Files, inside, licences, version, write_zip

# What a linker on Windows needs beside the DLL: MinGW's name for it, and Microsoft's.
IMPORT_LIBRARIES = ("libkeyferry.dll.a", "keyferry.dll.lib")


def notices_for(*platforms: Platform) -> Files:
    return {notices.FILE_NAME: notices.notices(it.triple for it in platforms)}


def pack_command_line(platform: Platform, built: Path, legal: Files, folder: Path) -> Path:
    files = {platform.command: (built / platform.command).read_bytes()} | legal
    path = folder / f"keyferry-cli-{version()}-{platform.name}.zip"
    return write_zip(path, files, executable=platform.command)


def pack_c_library(platform: Platform, built: Path, legal: Files, folder: Path) -> Path:
    def read(*paths: Path) -> Files:
        return {path.name: path.read_bytes() for path in paths}

    imports = [built / name for name in IMPORT_LIBRARIES if (built / name).exists()]
    headers = read(ROOT / "include/keyferry.h", ROOT / "bindings/cpp/keyferry.hpp")
    files = inside("lib", read(built / platform.library, *imports)) | inside("include", headers)
    files |= inside("examples", read(*(ROOT / "bindings/c").glob("*.c"))) | legal
    return write_zip(folder / f"keyferry-c-{version()}-{platform.name}.zip", files)


def pack_wheel(platform: Platform, built: Path, legal: Files, folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in legal.items():
            Path(scratch, name).write_bytes(content)
        environment = os.environ | {
            "KEYFERRY_PREBUILT": str((built / platform.library).absolute()),
            "KEYFERRY_WHEEL_PLATFORM": platform.wheel_tag,
            "KEYFERRY_LICENCES": scratch,
        }
        command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--disable-pip-version-check"]
        source = str(ROOT / "bindings/python")
        subprocess.run([*command, source, "--wheel-dir", str(folder)], env=environment, check=True)
    return folder / f"keyferry-{version()}-py3-none-{platform.wheel_tag}.whl"


def write_checksums(files: list[Path], folder: Path) -> Path:
    """In the form that `sha256sum --check` reads."""
    lines = [f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in sorted(files)]
    path = folder / "SHA256SUMS"
    path.write_bytes("".join(lines).encode())
    return path


def make(builds: dict[Platform, Path], folder: Path) -> list[Path]:
    made = []
    for platform, built in builds.items():
        legal = licences() | notices_for(platform)
        for pack in (pack_command_line, pack_c_library, pack_wheel):
            made.append(pack(platform, built, legal, folder))
    libraries = {platform.name: built / platform.library for platform, built in builds.items()}
    archive = extension.pack(libraries, notices_for(*builds), folder)
    made += [archive, extension.write_index(archive)]
    return [*made, write_checksums(made, folder)]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python3 -m release.make", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--platform",
        action="append",
        choices=RELEASED,
        help="cross-build only for this; repeatable",
    )
    choice.add_argument("--here", action="store_true", help="build plainly, for this computer")
    choice.add_argument("--prebuilt", type=Path, help="pack what cargo has built in this folder")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist")
    parser.add_argument("--tag", help="stop unless this is v and the project's version")
    options = parser.parse_args(arguments)
    if options.tag not in (None, f"v{version()}"):
        parser.error(f"the tag is {options.tag}, but Cargo.toml has the version {version()}")

    if options.here or options.prebuilt:
        builds = {this_platform(): options.prebuilt or build_here()}
    else:
        chosen = [RELEASED[name] for name in options.platform or RELEASED]
        builds = {platform: cross_build(platform) for platform in chosen}
    for path in make(builds, options.output.absolute()):
        print(path)


if __name__ == "__main__":
    main()
