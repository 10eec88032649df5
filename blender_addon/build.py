#!/usr/bin/env python3
"""Packs the Blender extension for this computer, as dist/keyferry-<version>.zip."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from release import extension, make
from release.platforms import build_here, this_name, this_platform
from release.project import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--library", type=Path, help="pack this library, without its notices, to try it out"
    )
    choice.add_argument("--all-platforms", action="store_true", help="make a whole release")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="default: dist")
    options = parser.parse_args()
    if options.all_platforms:
        make.main(["--output", str(options.output)])
    elif options.library:
        if not options.library.is_file():
            parser.error(f"there is no file {options.library}")
        print(extension.pack({this_name(): options.library}, {}, options.output))
    else:
        platform = this_platform()
        libraries = {platform.name: build_here() / platform.library}
        print(extension.pack(libraries, make.notices_for(platform), options.output))


if __name__ == "__main__":
    main()
