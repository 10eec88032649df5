"""Uses this computer's files of a release as their users would: python3 -m release.check dist

Each puts the windmill into a track, outside the checkout and with no Rust on the path.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from release import notices
from release.platforms import this_name
from release.project import ROOT, version

FROM_ZIP = """
bpy.ops.extensions.package_install_files(
    filepath=SOURCE, repo="user_default", enable_on_install=True
)
"""
FROM_INDEX = """
bpy.context.preferences.system.use_online_access = True
repositories = bpy.context.preferences.extensions.repos
# Blender's own repository is none of this check's business.
for other in list(repositories):
    repositories.remove(other)
repositories.new(name="Keyferry", module="keyferry_releases", remote_url=SOURCE)
bpy.ops.extensions.repo_sync(repo_index=0)
bpy.ops.extensions.package_install(repo_index=0, pkg_id="keyferry", enable_on_install=True)
"""
IN_BLENDER = """
import os, sys, bpy
SOURCE = sys.argv[1]
bpy.ops.wm.read_factory_settings(use_empty=True)
{install}
bpy.ops.import_scene.gltf(filepath="windmill.glb")
bpy.ops.export_scene.keyferry_rvgl(directory=os.path.abspath("track"))
sys.stdout.flush()
# Blender's module can hang as it ends.
os._exit(0)
"""


def run(folder: Path, *command: str | Path, **more: str) -> None:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("KEYFERRY", "PYTHON"))
    }
    path = [it for it in os.get_exec_path() if not shutil.which("cargo", path=it)]
    environment = kept | {"PATH": os.pathsep.join(path)} | more
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    if done.returncode:
        sys.exit(f"error: {command[0]} failed\n{done.stdout}{done.stderr}")


def unpack(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as packed:
        packed.extractall(folder)


def command_line(dist: Path, folder: Path) -> None:
    unpack(dist / f"keyferry-cli-{version()}-{this_name()}.zip", folder)
    program = folder / ("keyferry.exe" if sys.platform == "win32" else "keyferry")
    # Python's unpacking leaves the permissions out.
    program.chmod(0o755)
    run(folder, program, "convert", "windmill.glb", "--to", "rvgl", "-o", "track")


def c_library(dist: Path, folder: Path) -> None:
    unpack(dist / f"keyferry-c-{version()}-{this_name()}.zip", folder)
    program = folder / "lib/convert.exe"
    compiler = shutil.which("cc") or "gcc"
    run(folder, compiler, "examples/convert.c", "-Iinclude", "-Llib", "-lkeyferry", "-o", program)
    search = {"LD_LIBRARY_PATH": "lib", "DYLD_LIBRARY_PATH": "lib"}
    run(folder, program, "windmill.glb", "track", '{"to": "rvgl"}', **search)


def wheel(dist: Path, folder: Path) -> None:
    install = ["install", "--no-index", "--find-links", str(dist), "--target", "site", "keyferry"]
    run(folder, sys.executable, "-m", "pip", *install)
    job = "import keyferry; keyferry.convert('windmill.glb', 'track', to='rvgl')"
    run(folder, sys.executable, "-S", "-c", job, PYTHONPATH="site")


def in_blender(python: Path, install: str, source: str, folder: Path) -> None:
    script = IN_BLENDER.format(install=install)
    run(
        folder,
        python,
        "-c",
        script,
        source,
        BLENDER_USER_RESOURCES=str(folder),
        no_proxy="127.0.0.1",
    )


def blender_zip(python: Path, dist: Path, folder: Path) -> None:
    in_blender(python, FROM_ZIP, str(dist / f"keyferry-{version()}.zip"), folder)


def blender_repository(python: Path, dist: Path, folder: Path) -> None:
    with served(dist) as address:
        in_blender(python, FROM_INDEX, f"{address}/index.json", folder)


@contextmanager
def served(folder: Path) -> Iterator[str]:
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def check_contents(dist: Path) -> None:
    """Every file has its checksum, and every archive the notices."""
    for line in (dist / "SHA256SUMS").read_text().splitlines():
        digest, name = line.split()
        if hashlib.sha256((dist / name).read_bytes()).hexdigest() != digest:
            sys.exit(f"error: {name} does not have its checksum")
        if zipfile.is_zipfile(dist / name):
            with zipfile.ZipFile(dist / name) as packed:
                if not any(it.endswith(notices.FILE_NAME) for it in packed.namelist()):
                    sys.exit(f"error: {name} has no {notices.FILE_NAME}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m release.check", description=__doc__)
    parser.add_argument("dist", type=Path, help="the folder of the release")
    parser.add_argument(
        "--blender", type=Path, default=Path(sys.executable), help="a Python that has Blender's bpy"
    )
    options = parser.parse_args()
    dist, python = options.dist.absolute(), options.blender.absolute()
    check_contents(dist)
    uses = {
        "the command line": partial(command_line, dist),
        "the C library": partial(c_library, dist),
        "the wheel": partial(wheel, dist),
        "the zip in Blender": partial(blender_zip, python, dist),
        "the repository in Blender": partial(blender_repository, python, dist),
    }
    for name, use in uses.items():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            shutil.copy(ROOT / "examples/windmill.glb", scratch)
            use(Path(scratch))
            track = Path(scratch, "track/custom_animations.txt")
            if not track.exists() or b"KEYFRAME" not in track.read_bytes():
                sys.exit(f"error: {name} wrote no animation")
        print(f"{name} works")


if __name__ == "__main__":
    main()
