"""Wrong usage is caught before any work, and the commands that only tell things."""

import json
import subprocess

import pytest
from glb import Glb
from job.scenes import codes, slider, yard
from support import CLI, EXAMPLES, report, run


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--to", "gltff"], 'did you mean "gltf"'),
        (["--from", "gbl"], "glb"),
        (["--set", "colapse=true"], 'did you mean "collapse"'),
        (["--set", "tolerance=1mm"], "a flag of its own"),
        (["--set", "easing=true"], "belongs to the format rvgl"),
        (["--set", "collapse"], "collapse=true"),
        (["--set", "gap=1", "--set", "gap=2"], "given twice"),
        (["--set", "collapse=perhaps"], "the option collapse"),
        (["--rules", "sc3"], "did you mean"),
        (["--skip-rule", "zero-scales"], "zero-scale"),
        (["--tolerance", "0,5mm"], "decimal point"),
        (["--tolerance", "-1"], "above 0"),
        (["--report", "in.glb"], ".json or .html"),
        (["--root", "nowhere"], "not a folder"),
        (["--plugin", "nothing.so"], "nothing.so"),
        (["--to", "rvgl"], "into a folder"),
        (["in.glb"], "cannot all go into the file"),
    ],
)
def test_wrong_usage_exits_2_with_advice_and_writes_nothing(tmp_path, flags, advice):
    slider(tmp_path / "in.glb")
    assert (
        advice in run("convert", "in.glb", *flags, "-o", "out/x.glb", status=2, cwd=tmp_path).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["in.glb"]


def test_wrong_usage_still_gives_a_report(tmp_path):
    file = report("convert", slider(tmp_path / "in.glb"), "-o", tmp_path / "out", status=2)
    assert (file["status"], codes(file)) == ("failed", ["wrong-usage"])
    assert "--to" in file["diagnostics"][0]["help"]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (None, "unreadable-file", "no such file"),
        (b"", "unknown-format", "empty"),
        (b"Dear Sir", "unknown-format", "no format"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content, code, words):
    if content is not None:
        (tmp_path / "letter.txt").write_bytes(content)
    (problem,) = report("check", tmp_path / "letter.txt", status=1)["diagnostics"]
    assert problem["code"] == code
    assert words in problem["message"]


def test_formats_are_told_by_content(tmp_path):
    assert report("info", slider(tmp_path / "model.m3"))["format"] == "glb"


@pytest.mark.parametrize("wish", ["Rise", "rise", "1"])
def test_a_clip_is_chosen_by_name_or_number(tmp_path, wish):
    run("convert", yard(tmp_path / "yard.glb"), "-o", tmp_path / "out.gltf", "--clip", wish)
    written = json.loads((tmp_path / "out.gltf").read_text())
    assert [clip["name"] for clip in written["animations"]] == ["Rise"]
    assert len(written["nodes"]) == 3


def test_every_unknown_clip_is_named_with_the_nearest(tmp_path):
    file = report("check", yard(tmp_path / "yard.glb"), "--clip", "Opne", "--clip", "2", status=1)
    assert [found["help"] for found in file["diagnostics"]] == [
        'did you mean "Open"?',
        "choose from Open, Rise",
    ]


def test_an_unnamed_clip_has_a_name_in_the_report_but_gains_none_in_gltf(tmp_path):
    file = report(
        "convert",
        slider(tmp_path / "in.glb", clip=""),
        "-o",
        tmp_path / "out.gltf",
        "--clip",
        "clip 0",
    )
    assert file["clips"][0]["name"] == "clip 0"
    assert not json.loads((tmp_path / "out.gltf").read_text())["animations"][0].get("name")


def test_info_gives_the_tree_and_the_clips(tmp_path):
    file = report("info", EXAMPLES / "windmill.glb")
    assert [(node["name"], node["depth"], node["keys"]) for node in file["scene"]["nodes"]] == [
        ("Tower", 0, 0),
        ("Sails", 1, 241),
    ]
    assert "Spin  8 s  241 keys" in run("info", EXAMPLES / "windmill.glb").stdout


def test_a_name_cannot_steer_the_terminal(tmp_path):
    glb = Glb()
    glb.clip(
        "\x1b]0;title\x07",
        glb.track(glb.node("\x1b[2Jx\ny"), "translation", [0, 1], [[0, 0, 0], [1, 0, 0]]),
    )
    command = [CLI, "info", glb.save(tmp_path / "in.glb")]
    shown = subprocess.run(
        command, capture_output=True, text=True, env={"CLICOLOR_FORCE": "1"}
    ).stdout
    assert "\x1b[1m" in shown
    assert not any(steering in shown for steering in ("\x1b[2J", "\x1b]", "\x07", "x\ny"))


def test_every_code_has_a_page_and_a_slip_finds_it():
    listed = json.loads(run("explain", "--json").stdout)
    assert len({code["name"] for code in listed}) == len(listed) > 50
    assert all(len(code["explanation"]) > 40 for code in listed)
    assert "--tolerance" in run("explain", "tolerance-exceeded").stdout
    assert (
        'did you mean "tolerance-exceeded"' in run("explain", "tolerance-exeeded", status=2).stderr
    )


def test_formats_lists_every_option():
    shown = run("formats").stdout
    for format in json.loads(run("formats", "--json").stdout)["formats"]:
        for schema in (format["read_options"], format["write_options"]):
            assert all(f"  {name}=" in shown for name in (schema or {}).get("properties", {}))


def test_match_lists_the_winning_clips_and_none_on_a_miss(tmp_path):
    model = slider(tmp_path / "in.glb", clip="Attack 01")
    answers = [
        json.loads(run("match", model, request, "--json").stdout)["clips"]
        for request in ("Attack Left", "Walk")
    ]
    assert answers == [["Attack 01"], []]


def test_bash_completes_commands_and_flags():
    complete = (
        'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _keyferry keyferry "${@: -1}" "${@: '
        '-2:1}"; echo "${COMPREPLY[@]}"'
    )
    script = run("completions", "bash").stdout + complete
    for typed, completed in [(["conv"], "convert"), (["convert", "--tol"], "--tolerance")]:
        done = subprocess.run(
            ["bash", "-c", script, "bash", "keyferry", *typed], capture_output=True, text=True
        )
        assert done.stdout.split() == [completed]


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell", "elvish"])
def test_other_shells_have_a_script(shell):
    assert "skip-rule" in run("completions", shell).stdout
