"""The platforms of a release, and how to build for each."""

import os
import platform
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from release.project import ROOT, TARGET, output_of, require, sysroot


@dataclass(frozen=True)
class Platform:
    name: str
    """As Blender spells it."""
    triple: str
    wheel_tag: str

    @property
    def system(self) -> str:
        return self.name.split("-")[0]

    @property
    def command(self) -> str:
        return "keyferry.exe" if self.system == "windows" else "keyferry"

    @property
    def library(self) -> str:
        names = {"windows": "keyferry.dll", "macos": "libkeyferry.dylib"}
        return names.get(self.system, "libkeyferry.so")


WINDOWS = Platform("windows-x64", "x86_64-pc-windows-gnu", "win_amd64")
MACOS = Platform("macos-arm64", "aarch64-apple-darwin", "macosx_11_0_arm64")
LINUX = Platform("linux-x64", "x86_64-unknown-linux-gnu", "manylinux_2_28_x86_64")
RELEASED = {it.name: it for it in (WINDOWS, MACOS, LINUX)}

OLDEST_MACOS = "11.0"
# Blender itself runs on this; a plain build would need the build machine's.
OLDEST_GLIBC = "2.28"


def this_name() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def this_platform() -> Platform:
    """What a plain `cargo build` here is for."""
    triple = output_of("rustc", "--print", "host-tuple").strip()
    tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    return Platform(this_name(), triple, tag)


def build_here() -> Path:
    """Builds the library and the command line for this computer, and returns their folder."""
    cargo("build")
    return TARGET / "release"


def cross_build(target: Platform) -> Path:
    """The same for a released platform, on Linux."""
    if target is WINDOWS:
        require("x86_64-w64-mingw32-gcc")
        arguments = ["build", "--target", target.triple]
    else:
        require("cargo-zigbuild")
        glibc = f".{OLDEST_GLIBC}" if target is LINUX else ""
        arguments = ["zigbuild", "--target", target.triple + glibc]
    # Binaries would otherwise hold the paths of the machine that built them.
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    places = {cargo_home: "cargo", sysroot(): "rust", ROOT: "keyferry"}
    places |= dict.fromkeys(cargo_home.glob("registry/src/*"), "crates")
    flags = [f"--remap-path-prefix={path}={short}" for path, short in places.items()]
    environment = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS,
        # Slower to build, but it holds each generic function once, and so is the smallest.
        "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1",
    }
    if not (sysroot() / "lib/rustlib" / target.triple).is_dir():
        # With no standard library for the target installed, it is built from rust-src.
        arguments.append("-Zbuild-std=std,panic_unwind")
        environment["RUSTC_BOOTSTRAP"] = "1"
    cargo(*arguments, **environment)
    return TARGET / target.triple / "release"


def cargo(*arguments: str, **environment: str) -> None:
    require("cargo")
    packages = ["-p", "keyferry-capi", "-p", "keyferry-cli"]
    command = ["cargo", *arguments, *packages, "--release", "--locked"]
    if subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode:
        sys.exit("error: cargo could not build Keyferry")
