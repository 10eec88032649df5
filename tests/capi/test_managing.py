"""`info`, `preview` and `remove` through the C API, by way of Python."""

import keyferry
import pytest
from job.scenes import painted
from support import report, run


def test_python_lists_draws_and_removes_as_the_command_line_does(tmp_path):
    track = tmp_path / "level"
    keyferry.convert([painted(tmp_path / f"{name}.glb", "red") for name in "ab"], track, to="rvgl")
    described = keyferry.info(track)
    assert described.json["files"] == [report("info", track)]
    assert [export.name for export in described.files[0].exports] == ["a", "b"]
    assert all(isinstance(budget, keyferry.Budget) for budget in described.files[0].budgets)

    keyferry.preview(track, tmp_path / "ours.png", size=(40, 30), time=0.2, view=(10, 5))
    run("preview", track, "-o", tmp_path / "cli.png", "--size=40x30", "--time=0.2", "--view=10,5")
    assert (tmp_path / "ours.png").read_bytes() == (tmp_path / "cli.png").read_bytes()

    with pytest.raises(keyferry.Error, match="excluded"):
        keyferry.remove(track, "a", exclude_clips=["Stand"])
    keyferry.remove(track, "a")
    assert [export.name for export in keyferry.info(track).files[0].exports] == ["b"]
    with pytest.raises(keyferry.Error, match="unknown-export"):
        keyferry.remove(track, "a")
