"""Key reduction and packing at 1 mm: time, memory and bytes beside gltfpack's."""

import json
import struct
from pathlib import Path
from typing import Any

import crowd
from harness import CLI, GLTF_TRANSFORM, NPM_GLTFPACK, SHARED, Command, cost, race, ratio, show

# Each with the fewest rotation bits at which gltfpack stays within 1 mm, and our target.
REAL_MODELS = [
    ("characters/Knight.glb", 15, 0.7),
    ("characters/RobotExpressive.glb", 14, 0.9),
    ("khronos/CesiumMan.glb", 12, 1.1),
]
BROTLI = """
const zlib = require("zlib"), bytes = require("fs").readFileSync(process.argv[1]);
const params = { [zlib.constants.BROTLI_PARAM_QUALITY]: 9 };
console.log(String(zlib.brotliCompressSync(bytes, { params }).length));
"""


def keyferry(source: Path, output: Path, pack: str = "none") -> Command:
    options = ["--tolerance", "1mm", "--set", f"pack={pack}", "--json"]
    return [CLI, "convert", source, "-o", output, *options]


def run(folder: Path) -> None:
    compare_times(folder)
    if not (SHARED / "data/gltf").is_dir():
        show("animation bytes", "skipped: the corpus is not beside this checkout")
        return
    for name, bits, target in REAL_MODELS:
        compare_bytes(SHARED / "data/gltf" / name, bits, target, folder)


def compare_times(folder: Path) -> None:
    large, output = crowd.build(folder / "large.glb"), folder / "out.glb"
    megabytes = large.stat().st_size / 1e6
    show("input", f"{megabytes:.0f} MB")

    def clean() -> None:
        output.unlink(missing_ok=True)

    def gltfpack(*flags: str) -> Command:
        return ["gltfpack", "-kn", "-ke", *flags, "-i", large, "-o", output]

    copy, plain, compressed, ours, packed = race(
        ["cp", large, output],
        gltfpack("-noq"),
        gltfpack("-cc"),
        keyferry(large, output),
        keyferry(large, output, "meshopt"),
        before=clean,
    )
    resampled = cost([GLTF_TRANSFORM, "resample", large, folder / "resampled.glb"])
    for label, one in (("keyferry", ours), ("keyferry, pack=meshopt", packed)):
        (file,) = json.loads(one.stdout)["files"]
        kept, keys = (sum(clip[it] for clip in file["clips"]) for it in ("keys_out", "keys_in"))
        worst = max(clip["max_error"] for clip in file["clips"])
        outcome = (
            f"{kept:,} of {keys:,} keys, {file['bytes_out'] / 1e6:.1f} MB, {worst * 1e3:.3f} mm"
        )
        show(label, f"{one}; {outcome}")
    show("gltfpack -kn -ke -noq", plain)
    show("gltfpack -kn -ke -cc", compressed)
    show("gltf-transform resample", resampled)
    show("cp", copy)
    ratio("CPU time / gltfpack -noq's", ours.cpu_seconds / plain.cpu_seconds, at_most=0.6)
    ratio("time / gltfpack -noq's", ours.seconds / plain.seconds, at_most=0.4)
    ratio("time / gltf-transform's", ours.seconds / resampled.seconds, at_most=0.2)
    ratio("peak memory / file", ours.megabytes / megabytes, at_most=1.5)
    ratio("time with pack=meshopt / gltfpack -cc's", packed.seconds / compressed.seconds, at_most=2)

    (tenth,) = race(keyferry(crowd.build(folder / "tenth.glb", clips=5), output), before=clean)
    ratio("time for 50 clips / for 5", ours.seconds / tenth.seconds, at_most=12)
    ratio("memory for 50 clips / for 5", ours.megabytes / tenth.megabytes, at_most=11)


def compare_bytes(model: Path, bits: int, target: float, folder: Path) -> None:
    """Animation bytes are a file's after brotli, less those that it has without clips."""
    sources, output = (model, without_clips(model, folder / "still.glb")), folder / "out.glb"

    def animation_bytes(commands: list[Command]) -> int:
        sizes = []
        for command in commands:
            output.unlink(missing_ok=True)
            cost(command)
            sizes.append(int(cost(["node", "-e", BROTLI, output]).stdout))
        return sizes[0] - sizes[1]

    flags = ["-cc", "-kn", "-af", "0", "-ar", bits]
    theirs = animation_bytes([[NPM_GLTFPACK, *flags, "-i", it, "-o", output] for it in sources])
    ours = {
        pack: animation_bytes([keyferry(source, output, pack) for source in sources])
        for pack in ("none", "quantize", "meshopt")
    }
    sizes = ", ".join(f"{pack} {size:,}" for pack, size in ours.items())
    show(f"{model.stem}, animation bytes", f"{sizes}; gltfpack -ar {bits} {theirs:,}")
    ratio(f"{model.stem}, pack=meshopt / gltfpack", ours["meshopt"] / theirs, at_most=target)


def without_clips(model: Path, output: Path) -> Path:
    """A copy of a GLB without its clips and their accessors and views. All else stays in place."""
    raw = model.read_bytes()
    end = 20 + struct.unpack_from("<I", raw, 12)[0]
    document = json.loads(raw[20:end])
    del document["animations"]
    primitives = [primitive for mesh in document["meshes"] for primitive in mesh["primitives"]]
    lists = [it for one in primitives for it in (one["attributes"], *one.get("targets", []))]
    users = [(it, name) for it in lists for name in it]
    users += [(it, "indices") for it in primitives]
    users += [(it, "inverseBindMatrices") for it in document.get("skins", [])]
    keep_used(document, "accessors", users)
    owners = document["accessors"] + document.get("images", [])
    keep_used(document, "bufferViews", [(it, "bufferView") for it in owners])

    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    head = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(raw) - end, len(text), b"JSON")
    output.write_bytes(head + text + raw[end:])
    return output


def keep_used(document: dict[str, Any], kind: str, users: list[tuple[dict[str, int], str]]) -> None:
    """`users` are the objects that may hold an index into the list `kind`, each with its key."""
    users = [(owner, key) for owner, key in users if key in owner]
    used = sorted({owner[key] for owner, key in users})
    document[kind] = [document[kind][index] for index in used]
    for owner, key in users:
        owner[key] = used.index(owner[key])
