"""Fills fuzz/corpus with a small file of every format. Needs a debug build of the command line."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = {"glb": "gltf", "m3a": "m3"}
TABLES = {
    "sheet": {"clips.csv": b'Clips\nName;Start;End;Looping\n"Stand";1;30;yes\n\nWalk;31;60;no\n'},
    "mdl": {
        "unit.mdl": (
            b'Sequences 1 {\n\tAnim "Stand" {\n\t\tInterval { 0, 1000 },\n\t\tNonLooping,\n\t}\n}\n'
        )
    },
    "names": {"names.csv": b"Slide,Walk Forward\n"},
}


def save(target: str, name: str, content: bytes) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)


def bundle(files: dict[str, bytes]) -> bytes:
    """As src/lib.rs takes it apart."""
    return b"".join(b"@@@ %s\n%s" % (path.encode(), content) for path, content in files.items())


def main() -> None:
    sys.path += [str(ROOT / "tests"), str(ROOT / "examples")]
    samples = import_module("job.samples")
    with tempfile.TemporaryDirectory() as folder:
        for name in samples.SAMPLES:
            files = samples.make(name, Path(folder))
            # RVGL's texture pages are large, and their decoder is not ours.
            small = {path: data for path, data in files.items() if not path.endswith(".bmp")}
            save(TARGETS.get(name, name), name, bundle(small))
        for name, (target, make, _) in import_module("job.pictures").SAMPLES.items():
            (own_folder := Path(folder) / name).mkdir()
            save(target, name, bundle(make(own_folder)))
        car = import_module("groove.samples").car_with_door(Path(folder) / "car")
        save("groove", "car", bundle(samples.bundle(car.parent, car)))
        track = import_module("rvgl.surfaces").write_furnished_track(Path(folder) / "demo")
        files = samples.bundle(track, track / "custom_animations.txt")
        save("world", "demo", bundle({f"demo/{path}": data for path, data in files.items()}))
        vehicles = import_module("tpf.test_vehicles")
        # The fuzzer exports under the name `model`, and so over this vehicle's own marks.
        source = vehicles.railcar(Path(folder) / "model.glb")
        path, _ = vehicles.write(source, Path(folder), "tf3", menu_group="Group")
        files = samples.bundle(Path(folder) / "units_1", path)
        small = {path: data for path, data in files.items() if not path.endswith(".tga")}
        save("tpf", "vehicle", bundle(small))
    for name, (target, _) in samples.FIXTURES.items():
        save(target, name, bundle(samples.fixture(name)))
    for name, files in TABLES.items():
        save("ranges", name, bundle(files))
    save(
        "tokens",
        "names",
        b"Attack Left\nAttack 01\nAttack Left 02\nStand Work Start\nidle_01\nmixamo.com|Run_Fwd",
    )


if __name__ == "__main__":
    main()
