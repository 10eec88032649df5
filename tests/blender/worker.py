"""Runs the functions that the tests send, inside Blender."""

import json
import os
import sys
import traceback

import kit

answers = os.fdopen(int(sys.argv[1]), "w")
for line in sys.stdin:
    source, file, name, arguments = json.loads(line)
    try:
        exec(compile(source, file, "exec"), space := {})
        answer = json.dumps(
            [None, space[name](kit, *arguments)], default=lambda array: array.tolist()
        )
    except Exception:
        answer = json.dumps([traceback.format_exc(), None])
    sys.stdout.flush()
    print(answer, file=answers, flush=True)
# The bpy module can hang while Python shuts down.
os._exit(0)
