"""The Blender extension's zip, and the index of a repository that offers it."""

import hashlib
import json
import zipfile
from pathlib import Path

from release.project import ROOT, Files, inside, licences, version, write_zip

ADDON = ROOT / "blender_addon"
MANIFEST = "blender_manifest.toml"


def pack(libraries: dict[str, Path], notices: Files, folder: Path) -> Path:
    """`libraries` holds the library of each platform, by Blender's name for that."""
    manifest = (ADDON / MANIFEST).read_text("utf-8")
    manifest = manifest.replace('"0.0.0"', json.dumps(version()))
    manifest = manifest.replace("platforms = []", f"platforms = {json.dumps(list(libraries))}")
    files = sources(ADDON) | {
        MANIFEST: manifest.encode(),
        "LICENSE": (ADDON / "LICENSE").read_bytes(),
    }
    del files["build.py"]
    files |= inside("keyferry", sources(ROOT / "bindings/python/keyferry") | licences() | notices)
    for platform, path in libraries.items():
        content = path.read_bytes()
        # A running Blender may keep the library of an earlier install loaded, and finds it again by
        # its name.
        digest = hashlib.sha256(content).hexdigest()[:8]
        files[f"libraries/{platform}/keyferry-{version()}-{digest}{path.suffix}"] = content
    return write_zip(folder / f"keyferry-{version()}.zip", files)


def sources(folder: Path) -> Files:
    return {it.relative_to(folder).as_posix(): it.read_bytes() for it in folder.rglob("*.py")}


def write_index(archive: Path) -> Path:
    """Blender reads this to offer updates. It expects the zip beside the index."""
    # Packing alone works with an older Python, which lacks this.
    import tomllib

    with zipfile.ZipFile(archive) as packed:
        entry = tomllib.loads(packed.read(MANIFEST).decode())
    content = archive.read_bytes()
    entry["archive_url"] = f"./{archive.name}"
    entry["archive_size"] = len(content)
    entry["archive_hash"] = f"sha256:{hashlib.sha256(content).hexdigest()}"
    index = archive.with_name("index.json")
    index.write_text(
        json.dumps({"version": "v1", "blocklist": [], "data": [entry]}, indent=2) + "\n"
    )
    return index
