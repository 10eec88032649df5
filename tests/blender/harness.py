"""Real Blender in a subprocess, with the extension installed from its zip."""

import inspect
import json
import os
import select
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from support import BUILD, ROOT, TOOLS

VERSION = os.environ.get("KEYFERRY_BLENDER", "4.5")
PYTHON = TOOLS / f"bpy-{VERSION}/bin/python"
_LIBRARY_NAME = {"win32": "keyferry.dll", "darwin": "libkeyferry.dylib"}.get(
    sys.platform, "libkeyferry.so"
)
LIBRARY = Path(os.environ.get("KEYFERRY_LIBRARY", BUILD / _LIBRARY_NAME))
PATIENCE = 240


def build_zip(folder, library=LIBRARY):
    command = [
        sys.executable,
        ROOT / "blender_addon/build.py",
        "--library",
        library,
        "--output",
        folder,
    ]
    return Path(subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip())


class Blender:
    """Call it with a function, and Blender runs it with `kit` and the further arguments.

    Only the function's source travels, so it imports what it needs itself. Arguments and results
    travel as JSON.
    """

    def __init__(self, profile):
        self._log = Path(profile) / "blender.log"
        answers, theirs = os.pipe()
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [PYTHON, "-B", Path(__file__).with_name("worker.py"), str(theirs)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[theirs],
                env=os.environ | {"BLENDER_USER_RESOURCES": str(profile)},
                text=True,
            )
        os.close(theirs)
        self._answers = os.fdopen(answers)

    @property
    def is_running(self):
        return self._process.poll() is None

    def __call__(self, function, *arguments):
        lines, first = inspect.getsourcelines(function)
        source = "\n" * (first - 1) + textwrap.dedent("".join(lines))
        call = [source, inspect.getsourcefile(function), function.__name__, arguments]
        seen = self._log.stat().st_size
        print(json.dumps(call, default=str), file=self._process.stdin, flush=True)
        answer = (
            self._answers.readline() if select.select([self._answers], [], [], PATIENCE)[0] else ""
        )
        printed = self._log.read_bytes()[seen:].decode(errors="replace")
        print(printed, end="")
        if not answer:
            self.close()
            raise AssertionError("Blender crashed or hung")
        fault, result = json.loads(answer)
        assert not fault, fault
        assert "Traceback" not in printed
        return result

    def close(self):
        self._process.kill()
        self._process.communicate()
        self._answers.close()


def distance(played, vertices):
    """The farthest any vertex of one side is from the other side, over all times, in metres.

    `played` is what `kit.play` gave. `vertices` is a function from times to an array [vertex, time,
    3] that holds NaN for hidden vertices, as the independent players give it.
    """
    theirs, worst = vertices(np.array(played["times"])), 0.0
    for index, ours in enumerate(played["vertices"]):
        shown = theirs[~np.isnan(theirs[:, index, 0]), index]
        if len(ours) and len(shown):
            worst = max(
                worst, cKDTree(ours).query(shown)[0].max(), cKDTree(shown).query(ours)[0].max()
            )
        elif len(ours) or len(shown):
            return np.inf
    return worst


def distance_between(first, second):
    """The same for two results of `kit.play`, at the same times."""
    most = max(map(len, second["vertices"]))
    padded = [own + [[np.nan] * 3] * (most - len(own)) for own in second["vertices"]]
    return distance(
        first, lambda _: np.array(padded).reshape(len(padded), most, 3).transpose(1, 0, 2)
    )


def problems(report, code):
    return [problem for problem in report["problems"] if problem["code"] == code]
