"""The large input at 1 mm through the Python package, beside the command line."""

import sys
from pathlib import Path

import crowd
from harness import CLI, ROOT, race, ratio, show

# Prints how long the call took, with the loading of the library but not the start of Python.
SCRIPT = """
import sys, time
package, library, source, output = sys.argv[1:]
sys.path.insert(0, package)
import keyferry
keyferry.load_library(library)
start = time.perf_counter()
keyferry.convert(source, output, tolerance="1mm")
print(time.perf_counter() - start)
"""


def run(folder: Path) -> None:
    large, output = crowd.build(folder / "large.glb"), folder / "out.glb"
    library = CLI.with_name("libkeyferry.dylib" if sys.platform == "darwin" else "libkeyferry.so")
    command_line, python = race(
        [CLI, "convert", large, "-o", output, "--tolerance", "1mm"],
        [sys.executable, "-c", SCRIPT, ROOT / "bindings/python", library, large, output],
        before=lambda: output.unlink(missing_ok=True),
    )
    show("keyferry convert", command_line)
    show("keyferry.convert()", f"{float(python.stdout):.3f} s")
    show("a Python process that imports it and calls it", python)
    ratio(
        "time of the call / the command line's",
        float(python.stdout) / command_line.seconds,
        at_most=1.1,
    )
    ratio("time of the process / the command line's", python.seconds / command_line.seconds)
