"""A release of this computer's build is whole, and each of its files does the main job."""

import subprocess
import sys
import zipfile

import pytest
from blender.harness import PYTHON
from support import BUILD, ROOT


def release(step, *arguments):
    command = [sys.executable, "-B", "-m", f"release.{step}", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    done = release("make", "--prebuilt", BUILD, "--output", folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_every_file_does_the_main_job(dist):
    done = release("check", dist, "--blender", PYTHON)
    assert (done.returncode, done.stdout.count(" works\n")) == (0, 5), done.stderr


def test_the_notices_name_what_is_inside_and_no_build_tool(dist):
    (archive,) = dist.glob("keyferry-cli-*.zip")
    notices = zipfile.ZipFile(archive).read("THIRD-PARTY-NOTICES.txt").decode()
    for inside in ("Lua.org, PUC-Rio", "\nglam v", "\nencoding_rs v", "WHATWG", "\nmlua-sys v"):
        assert inside in notices
    for outside in ("\ncbindgen v", "\nproptest v", "\nserde_derive v", "\nkeyferry v"):
        assert outside not in notices


def test_a_tag_must_be_the_projects_version():
    done = release("make", "--tag", "v99.0.0")
    assert done.returncode == 2 and "Cargo.toml has the version" in done.stderr
