"""What the tests of the bindings share: the built library, which Python is pointed at too, and a C
compiler.
"""

import os
import subprocess

from support import BUILD, ROOT

BINDINGS = ROOT / "bindings"
HEADER = ROOT / "include/keyferry.h"
LIBRARY = BUILD / "libkeyferry.so"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
#: For a child process that imports the package.
PYTHON_ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(BINDINGS / "python"),
    "KEYFERRY_LIBRARY": str(LIBRARY),
}

os.environ["KEYFERRY_LIBRARY"] = str(LIBRARY)


def execute(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, **{"timeout": 300} | options
    )
    assert done.returncode == status, (done.stdout + done.stderr)[-4000:]
    return done


def compiled(source, folder, *flags, include=HEADER.parent):
    """A program linked to the library; or, with `-shared`, a library that is not."""
    output = folder / (f"{source.stem}.so" if "-shared" in flags else source.stem)
    compiler = (
        ["c++", "-std=c++11", f"-I{BINDINGS / 'cpp'}"]
        if source.suffix == ".cpp"
        else ["cc", "-std=c99"]
    )
    linked = ["-fPIC"] if "-shared" in flags else [LIBRARY, f"-Wl,-rpath,{BUILD}"]
    execute(*compiler, *STRICT, "-g", f"-I{include}", *flags, source, *linked, "-lm", "-o", output)
    return output


def watched(*command, **options):
    """Runs under valgrind, which fails it for an invalid access or for memory that is lost."""
    flags = [
        "-q",
        "--error-exitcode=99",
        "--leak-check=full",
        "--errors-for-leak-kinds=definite,indirect",
    ]
    return execute("valgrind", *flags, "--show-possibly-lost=no", *command, **options)
