import shutil
from pathlib import Path

import pytest
from support import rvgl


@pytest.fixture
def track(tmp_path):
    """An empty track."""
    folder = tmp_path / "levels/demo"
    folder.mkdir(parents=True)
    (folder / "demo.inf").write_text("NAME 'Demo'\n")
    return folder


@pytest.fixture
def harbour(tmp_path):
    """A track whose animations use the whole syntax, with their meshes."""
    folder = Path(
        shutil.copytree(
            Path(__file__).with_name("fixtures") / "harbour", tmp_path / "levels/harbour"
        )
    )
    rvgl.give_stand_ins(folder)
    return folder
