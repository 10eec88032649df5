"""`diff` against distances that are known by construction."""

from xml.etree import ElementTree

import numpy as np
import pytest
from glb import Glb, turn
from job.scenes import codes, slider, yard
from support import EXAMPLES, convert, diagnostics, report


def distance(first, second, *flags, status=0):
    return max(
        clip["max_error"] for clip in report("diff", first, second, *flags, status=status)["clips"]
    )


def test_the_distance_is_found_and_judged_by_the_tolerance(tmp_path):
    a, b = slider(tmp_path / "a.glb"), slider(tmp_path / "b.glb", to=1.02)
    assert distance(a, a) == 0
    assert distance(a, b, "--tolerance=3cm") == pytest.approx(0.02, rel=0.001)
    (problem,) = report("diff", a, b, "--tolerance=1cm", status=1)["diagnostics"]
    assert (problem["code"], problem["object"], problem["time"]) == ("files-differ", "Box", 1)


@pytest.mark.parametrize("gap", [0, 0.05])
def test_merged_and_renamed_nodes_are_matched_by_their_paths(tmp_path, gap):
    spin = {"path": "rotation", "times": [0, 1, 2], "values": turn([0, 1, 0], [0, 120, 240])}
    apart, merged = Glb(), Glb()
    hub = apart.node("Hub", mesh=apart.box())
    apart.node("Arm", hub, mesh=apart.box(), translation=[3, gap, 0])
    apart.clip("Spin", apart.track(hub, **spin))
    merged.box(at=(3.2, 0.1, 0)), merged.box()
    boxes = [mesh["primitives"][0] for mesh in merged.json["meshes"]]
    merged.clip("slot 0", merged.track(merged.node("part", mesh=merged.mesh(*boxes)), **spin))
    a, b = apart.save(tmp_path / "a.glb"), merged.save(tmp_path / "b.glb")
    assert [distance(a, b, "--tolerance=1m"), distance(b, a, "--tolerance=1m")] == pytest.approx(
        [gap, gap], abs=1e-5
    )


def test_a_part_that_either_file_lacks_counts(tmp_path):
    glb = Glb()
    box = glb.node("Box", mesh=glb.box())
    glb.node("Extra", box, mesh=glb.box(), translation=[0, 4, 0])
    glb.clip("Slide", glb.track(box, "translation", [0, 1], [[0, 0, 0], [1, 0, 0]]))
    a, b = slider(tmp_path / "a.glb"), glb.save(tmp_path / "b.glb")
    assert [distance(a, b, status=1), distance(b, a, status=1)] == pytest.approx([4, 4], abs=1e-5)


def test_a_spin_the_wrong_way_is_found_between_equal_keys(tmp_path):
    for name, sign in [("a", 1), ("b", -1)]:
        glb = Glb()
        box = glb.node(name, mesh=glb.box())
        glb.clip(
            "Spin",
            glb.track(
                box, "rotation", np.arange(5) / 100, turn([0, 1, 0], sign * 90 * np.arange(5))
            ),
        )
        glb.save(tmp_path / f"{name}.glb")
    assert distance(tmp_path / "a.glb", tmp_path / "b.glb", status=1) > 0.5


def test_a_flipbook_is_compared_by_shape(tmp_path):
    glb = Glb()
    pages = [
        glb.node(f"Page {page}", mesh=glb.box(), translation=[page / 2 + 0.25, 0, 0])
        for page in range(2)
    ]
    glb.clip(
        "Slide",
        *(glb.track(page, "visible", [0, 0.5, 1], [1 - page, page, page]) for page in pages),
    )
    file = report(
        "diff", slider(tmp_path / "a.glb"), glb.save(tmp_path / "b.glb"), "--tolerance=1m"
    )
    assert diagnostics(file, "compared-by-shape")
    assert 0.24 < file["clips"][0]["max_error"] <= 0.25


def test_bare_skeletons_are_compared_by_their_bones(tmp_path):
    for name, degrees in [("a", 0), ("b", 60)]:
        glb = Glb()
        glb.clip(
            "Nod", glb.track(glb.node("Head"), "rotation", [0, 1], turn([1, 0, 0], [0, degrees]))
        )
        glb.save(tmp_path / f"{name}.glb")
    assert distance(tmp_path / "a.glb", tmp_path / "b.glb", status=1) == pytest.approx(
        0.1, rel=0.02
    )


def test_a_missing_clip_fails_unless_it_is_left_out(tmp_path):
    source, part = yard(tmp_path / "yard.glb"), tmp_path / "part.glb"
    convert(source, part, "--clip=Rise")
    assert codes(report("diff", source, part, status=1)) == ["unpaired-clip"]
    assert distance(source, part, "--clip=Rise") == 0
    assert distance(part, source) == 0


@pytest.mark.parametrize(
    ("example", "output"),
    [
        ("train", "track"),
        ("robot_arm", "track"),
        ("windmill", "a.txt"),
        ("gnome", "a.m3"),
        ("robot_arm", "res/models/model/a.mdl"),
    ],
)
def test_it_agrees_with_what_an_export_reports(tmp_path, example, output):
    source = EXAMPLES / f"{example}.glb"
    exported = convert(
        source, tmp_path / output, "--tolerance=5mm", *(["--to=rvgl"] if output == "track" else [])
    )
    reported = max(clip["max_error"] for clip in exported["clips"])
    assert distance(source, tmp_path / output, "--tolerance=5mm") == pytest.approx(
        reported, rel=0.1, abs=2e-4
    )


def test_a_clip_that_was_split_over_two_slots_is_compared_whole(tmp_path):
    glb = Glb()
    flags = [
        glb.node(f"Flag {index}", mesh=glb.box(), translation=[2 * index, 0, 0])
        for index in range(20)
    ]
    glb.clip(
        "Wave",
        *(
            glb.track(flag, "rotation", [0, 0.1, 0.2], turn([0, 1, flag], [0, 30, 0]))
            for flag in flags
        ),
    )
    source, track = glb.save(tmp_path / "a.glb"), tmp_path / "track"
    convert(source, track, "--to=rvgl")
    assert len(report("info", track)["clips"]) == 2
    assert max(distance(source, track), distance(track, source)) < 0.001


def test_the_plot_is_well_formed_whatever_the_clip_is_called(tmp_path):
    name = "</text><b>&\x01"
    a, b = slider(tmp_path / "a.glb", clip=name), slider(tmp_path / "b.glb", to=2)
    report("diff", a, b, "--plot", tmp_path / "plot.svg", status=1)
    image = ElementTree.parse(tmp_path / "plot.svg")
    assert "</text><b>&\ufffd" in [text.text.strip() for text in image.iterfind(".//{*}text")]
    curve = max((line.get("points").split() for line in image.iterfind(".//{*}polyline")), key=len)
    heights = [-int(point.split(",")[1]) for point in curve]
    assert heights == sorted(heights)
    assert heights[-1] - heights[0] > 100


@pytest.mark.parametrize("output", ["yard.m3", "content/yard.mdl"])
def test_a_model_that_holds_the_objects_of_all_its_clips_is_no_farther_for_it(tmp_path, output):
    convert(yard(tmp_path / "yard.glb"), tmp_path / output)
    assert distance(tmp_path / "yard.glb", tmp_path / output) < 0.007
    assert (
        distance(tmp_path / "yard.glb", tmp_path / output, "--clip=Rise", "--tolerance=7mm") < 0.007
    )
