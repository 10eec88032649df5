"""Names that repeat, and names that a game does not take."""

import pytest
from glb import Glb
from job.scenes import codes, files, slider, wobbler
from support import convert, diagnostics, report, run, snapshot


def twins(path):
    """Two boxes called `Wheels`, each moved by a clip called `Walk`."""
    glb = Glb()
    for reach in (1, 2):
        box = glb.node("Wheels", mesh=glb.box(at=(0, reach, 0)))
        glb.clip(
            "Walk", glb.track(box, "translation", [0, 1, 2], [[0, 0, 0], [reach, 0, 0], [0, 0, 0]])
        )
    return glb.save(path)


def test_exports_of_one_name_do_not_replace_each_other_in_a_track(tmp_path):
    inputs = [slider(tmp_path / name) for name in ["x/mill.glb", "y/Mill.glb", "y/gate.glb"]]
    reports = files(
        "convert", *inputs[1:], "--to=rvgl", "-o", tmp_path / "t", "--set=name=x", status=1
    )
    assert [codes(file) for file in reports] == [["output-collision"]] * 2
    assert not snapshot(tmp_path / "t")
    reports = files("convert", *inputs, "--to=rvgl", "-o", tmp_path / "t", status=1)
    assert [codes(file) for file in reports[:2]] == [["output-collision"]] * 2
    track = (tmp_path / "t/custom_animations.txt").read_text()
    assert '"gate"' in track and "mill" not in track.lower()


def test_a_slot_takes_only_one_input(tmp_path):
    a, b = slider(tmp_path / "a.glb"), slider(tmp_path / "b.glb")
    flags = ["--to=rvgl", "-o", tmp_path / "t", "--set=slot=3"]
    assert "all 2 inputs one slot" in run("convert", a, b, *flags, status=2).stderr
    assert not snapshot(tmp_path / "t")
    run("convert", a, *flags)


def test_a_selected_clip_does_not_replace_its_namesake(tmp_path):
    source = twins(tmp_path / "cart.glb")
    for index, name in enumerate(["Walk", "Walk_2"]):
        (clip,) = convert(source, tmp_path / "t", "--to=rvgl", "--clip", index)["clips"]
        assert clip["name"] == name
    track = (tmp_path / "t/custom_animations.txt").read_text()
    assert track.count('clip "Walk"') == track.count('clip "Walk_2"') == 1


def test_rules_see_namesake_clips_and_list_namesake_nodes_once(tmp_path):
    source = twins(tmp_path / "cart.glb")
    assert diagnostics(report("check", source, "--to=m3", status=None), "duplicate-clip")
    file = report("check", source, "--rules=sc2", status=1)
    for code in ["animated-node", "rigid-attachment"]:
        (note,) = diagnostics(file, code)
        assert note["message"].endswith(': "Wheels"')


def test_generated_names_are_ones_that_transport_fever_takes(tmp_path):
    for name in ["BoxAnimated.glb", "My Farm/Old Mill.glb", "a-1.glb"]:
        run(
            "check",
            wobbler(tmp_path / "in" / name, keys=61, clip="forever"),
            "--to=tpf",
            "--strict",
        )
    run("convert", "in", "--to=tpf", "-o", "mod/content/", "--strict", cwd=tmp_path)
    models = sorted(path for path in snapshot(tmp_path / "mod/content") if path.endswith(".mdl"))
    assert models == ["a-1.mdl", "boxanimated.mdl", "my_farm/old_mill.mdl"]


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("Box", "upper case letters"),
        ("a box", "characters"),
        ("A box", "upper case letters and other characters"),
    ],
)
def test_a_typed_name_is_kept_and_its_fault_is_named(tmp_path, name, fault):
    output = tmp_path / f"content/{name}.mdl"
    (warning,) = diagnostics(
        convert(slider(tmp_path / "a.glb", clip="forever"), output), "tpf-bad-reference"
    )
    assert f"has {fault} that" in warning["message"]
    assert output.is_file()
