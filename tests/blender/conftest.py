import pytest
from blender.harness import LIBRARY, PYTHON, Blender, build_zip


def _install(kit, archive):
    kit.install(archive)


def _clear(kit):
    kit.clear()


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    assert PYTHON.exists(), f"Blender is not installed as {PYTHON}; tests/run installs it"
    assert LIBRARY.exists(), "the library is not built; run cargo build --workspace"
    return build_zip(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="session")
def _started():
    started = []
    yield started
    for blender in started:
        blender.close()


@pytest.fixture
def blender(_started, archive, tmp_path_factory):
    """Blender with an empty scene that plays frames 0 to 24 at 24 fps. One process serves all
    tests.
    """
    if not _started or not _started[-1].is_running:
        _started[:] = [Blender(tmp_path_factory.mktemp("profile"))]
        _started[-1](_install, archive)
    _started[-1](_clear)
    return _started[-1]
