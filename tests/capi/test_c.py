"""C and C++ programs on the built library, under valgrind, and on an installed one."""

import json
import os
import re
from pathlib import Path

import keyferry
import numpy as np
import pytest
from capi.hosts import BINDINGS, compiled, execute, watched
from support import BUILD, EXAMPLES, assert_valid, convert, run, snapshot

HERE = Path(__file__).parent
GNOME, WINDMILL = EXAMPLES / "gnome.glb", EXAMPLES / "windmill.glb"


@pytest.mark.parametrize(
    ("to", "output"),
    [("glb", "mill.glb"), ("gltf", "mill.gltf"), ("rvgl", "track"), ("m3", "mill.m3")],
)
def test_the_command_line_c_and_python_give_the_same_bytes_and_report(tmp_path, to, output):
    settings = {"to": to, "tolerance": "2mm"}
    command_line = convert(WINDMILL, tmp_path / "cli" / output, "--to", to, "--tolerance", "2mm")
    program = compiled(BINDINGS / "c/convert.c", tmp_path)
    (c,) = json.loads(
        execute(program, WINDMILL, tmp_path / "c" / output, json.dumps(settings)).stdout
    )["files"]
    (python,) = keyferry.convert(WINDMILL, tmp_path / "python" / output, **settings).json["files"]
    assert (
        snapshot(tmp_path / "cli")
        == snapshot(tmp_path / "c")
        == snapshot(tmp_path / "python")
        != {}
    )
    assert command_line["clips"] == c["clips"] == python["clips"] != []


def test_the_convert_example_is_clean_when_it_works_and_when_it_fails(tmp_path):
    program = compiled(BINDINGS / "c/convert.c", tmp_path)
    watched(program, WINDMILL, tmp_path / "mill.glb", '{"tolerance": "1mm"}')
    assert_valid(tmp_path / "mill.glb")
    assert (
        "error[unreadable-file]"
        in watched(program, tmp_path / "none.glb", tmp_path / "a.glb", status=1).stderr
    )


def test_the_report_example_says_from_structs_what_the_json_says(tmp_path):
    program, ranges = compiled(BINDINGS / "c/report.c", tmp_path), tmp_path / "ranges.csv"
    ranges.write_text("Stand,1,10\nWalk,x,20\n")
    seen = ""
    for settings, status in [
        ({"to": "rvgl", "timeline": "split"}, 0),
        ({"ranges": str(ranges)}, 1),
    ]:
        output = tmp_path / ("a.glb" if status else "track")
        printed = watched(program, WINDMILL, output, json.dumps(settings), status=status).stdout
        flags = [f"--set={key}={value}" for key, value in settings.items() if key != "to"]
        again = tmp_path / "again" / output.name
        file = convert(WINDMILL, again, "--to", settings.get("to", "glb"), *flags, status=status)
        expected = []
        for found in file["diagnostics"]:
            kind = "stop" if found["severity"] == "error" else "mind"
            expected.append(f"{kind} {found['code']}: {found['message']}")
            if place := found.get("location"):
                expected.append(f"  in {place['file']}, line {place['line']}")
            ways = [way for way in found.get("advice", []) if "option" in way]
            expected += [f"  {w['action']}: set {w['option']} to {w['value']}" for w in ways]
        for clip in file["clips"]:
            name, keys, error = clip["name"], clip["keys_out"], clip["max_error"]
            expected.append(f"clip {name}: {keys} keys, within {error:.6f} m")
            expected += [f"  {b['used']} of {b['limit']} {b['name']}" for b in clip["budgets"]]
        assert printed.replace("track", "").splitlines() == [
            line.replace("track", "").replace("again/", "") for line in expected
        ]
        seen += printed
    assert all(part in seen for part in ["line 2", "set ranges to FILE", " keyframes"])


def test_the_sample_example_prints_the_pose(tmp_path):
    lines = watched(
        compiled(BINDINGS / "c/sample.c", tmp_path), EXAMPLES / "robot_arm.glb"
    ).stdout.splitlines()
    with keyferry.Scene.load(EXAMPLES / "robot_arm.glb") as scene:
        origins = np.reshape(scene.sample(0, scene.clips[0].duration / 2).world, (-1, 16))[:, 12:15]
        assert [line.split()[0] for line in lines] == [node.name for node in scene.nodes]
    assert np.allclose(
        [[float(word) for word in line.split()[1:]] for line in lines], origins, atol=1e-4
    )


def test_the_build_example_exports_a_turn_a_frame_in_gltf_axes(tmp_path):
    watched(compiled(BINDINGS / "c/build.c", tmp_path), tmp_path / "fan.glb")
    assert_valid(tmp_path / "fan.glb")
    with keyferry.Scene.load(tmp_path / "fan.glb") as scene:
        assert list(scene.meshes[0].primitives[0].positions) == pytest.approx(
            [0, 0, 0, 1, 0, 0, 1, 0, -0.2]
        )
        # A quarter of a frame is a quarter turn, which takes the host's +X to its +Y: glTF's -Z.
        world = scene.sample(0, 10.25 / 24).world
        assert [*world[:3], *world[12:15]] == pytest.approx([0, 0, -1, 0, 2, 0], abs=1e-4)


def test_the_cpp_example_fixes_and_writes(tmp_path):
    done = watched(compiled(BINDINGS / "cpp/example.cpp", tmp_path), GNOME, tmp_path / "gnome.glb")
    assert done.stdout.startswith("idle: ")
    run("check", tmp_path / "gnome.glb", "--rules", "sc2")


def test_every_cpp_method_is_clean(tmp_path, csv_plugin):
    watched(compiled(HERE / "every_method.cpp", tmp_path), GNOME, csv_plugin)


def test_a_client_of_the_first_header_still_works(tmp_path):
    first = HERE / "abi1"
    called = set(re.findall(r"(kf_\w+)\(", (first / "client.c").read_text()))
    assert called == set(
        re.findall(r"^\w[^(\n]*\b(kf_\w+)\(", (first / "keyferry.h").read_text(), re.MULTILINE)
    )
    plugin = compiled(BINDINGS / "plugin/csv.c", tmp_path, "-shared", include=first)
    watched(compiled(first / "client.c", tmp_path, include=first), GNOME, plugin, tmp_path)


CONSUMER = f"""
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(keyferry 0.1 REQUIRED)
add_executable(shared {BINDINGS}/c/convert.c)
target_link_libraries(shared keyferry::keyferry)
add_executable(static {BINDINGS}/c/convert.c)
target_link_libraries(static keyferry::static)
"""


def test_cmake_and_pkg_config_find_an_install_even_after_it_is_moved(tmp_path):
    execute(
        "cmake", "-S", BINDINGS / "cpp", "-B", tmp_path / "build", f"-DKEYFERRY_PREBUILT={BUILD}"
    )
    execute("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "first")
    prefix, consumer = (tmp_path / "first").rename(tmp_path / "moved"), tmp_path / "consumer"
    assert (prefix / "include/keyferry.hpp").is_file()
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    execute("cmake", "-S", tmp_path, "-B", consumer, f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", consumer)

    (package,) = prefix.rglob("keyferry.pc")
    environment = os.environ | {
        "PKG_CONFIG_PATH": str(package.parent),
        "LD_LIBRARY_PATH": str(package.parents[1]),
    }
    flags = execute("pkg-config", "--cflags", "--libs", "keyferry", env=environment).stdout.split()
    execute("cc", BINDINGS / "c/convert.c", *flags, "-o", consumer / "plain")
    for program in ["shared", "static", "plain"]:
        execute(
            consumer / program,
            WINDMILL,
            tmp_path / f"{program}.glb",
            env=environment if program == "plain" else None,
        )
    assert "libkeyferry" not in execute("ldd", consumer / "static").stdout
    assert_valid(*tmp_path.glob("*.glb"))
