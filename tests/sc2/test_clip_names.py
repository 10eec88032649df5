"""Token matching, name classes and suggestions, through the command line."""

import csv
import json
import re

import pytest
from glb import Glb
from support import DATA, EXAMPLES, convert, diagnostics, needs_corpus, report, run


def model(path, names, settings=None):
    glb = Glb()
    extras = {"extras": {"keyferry": {"version": 1, "clips": settings}}} if settings else {}
    track = glb.track(glb.node("Root", **extras), "translation", [0, 1], [[0, 0, 0], [0, 1, 0]])
    for name in names:
        glb.clip(name, track)
    return glb.save(path)


def match(path, request, *flags):
    return json.loads(run("match", path, request, "--json", *flags).stdout)


def renames(file):
    found = (
        re.match(r'renamed "(.*)" to "(.*)",', note["message"]) for note in file["diagnostics"]
    )
    return dict(groups.groups() for groups in found if groups)


def table(name):
    with open(DATA / "sc2" / name, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def cases(kind):
    return json.loads((DATA / "sc2/match_cases.json").read_text())[kind]


def test_match_names_the_group_and_says_why(tmp_path):
    path = model(tmp_path / "a.glb", ["Attack 02", "Attack Right", "Attack", "Walk"])
    assert match(path, "Attack Left")["clips"] == ["Attack", "Attack 02"]
    assert match(path, "Death")["clips"] == []
    done = run("match", path, "Attack Left")
    assert (
        '"Attack Right" loses: it holds more tokens that were not requested'
        in done.stdout + done.stderr
    )


def test_frequencies_weigh_the_pick(tmp_path):
    path = model(tmp_path / "a.glb", ["Stand", "Stand 01"], {"Stand": {"frequency": 300}})
    assert match(path, "")["odds"] == [0.75, 0.25]
    assert [match(path, "Stand", "--roll", roll)["picked"] for roll in (0.7, 0.8)] == [
        "Stand",
        "Stand 01",
    ]


def test_names_change_only_when_the_rules_are_asked_for(tmp_path):
    assert 'named "Attack 01"' in match(EXAMPLES / "gnome.glb", "Attack")["reasons"][-1]
    assert renames(convert(EXAMPLES / "gnome.glb", tmp_path / "plain.glb")) == {}
    fixed = convert(EXAMPLES / "gnome.glb", tmp_path / "fixed.glb", "--rules=sc2")
    assert renames(fixed) == {
        "idle": "Stand",
        "Walk_Fwd": "Walk Forward",
        "attack_01": "Attack 01",
        "die": "Death",
    }
    assert match(tmp_path / "fixed.glb", "Walk")["clips"] == ["Walk Forward"]


@pytest.mark.parametrize(
    ("stem", "name"), [("Running", "Run"), ("hero@die", "Death"), ("hero", "Stand")]
)
def test_a_lone_mixamo_clip_is_named_after_its_file(tmp_path, stem, name):
    path = model(tmp_path / f"{stem}.glb", ["Armature|mixamo.com|Layer0"])
    assert list(renames(convert(path, tmp_path / "out.glb", "--rules=sc2")).values()) == [name]


def test_a_lossy_name_fails_the_check_survives_conversion_and_can_be_mapped(tmp_path):
    path = model(tmp_path / "a.glb", ["Sit_Chair_Idle", "Stand"])
    assert (
        diagnostics(report("check", path, "--rules=sc2", status=1), "unknown-token")[0]["severity"]
        == "error"
    )
    assert (
        diagnostics(convert(path, tmp_path / "b.glb", "--rules=sc2"), "unknown-token")[0][
            "severity"
        ]
        == "warning"
    )
    (tmp_path / "map.csv").write_text(
        'Names;\r\nOld;New\r\n"Sit_Chair_Idle";stand ready\r\n', encoding="utf-16"
    )
    convert(path, tmp_path / "c.glb", "--rules=sc2", rename=tmp_path / "map.csv")
    assert match(tmp_path / "c.glb", "Ready")["clips"] == ["Stand Ready"]


@needs_corpus
def test_every_match_case(tmp_path):
    for case in cases("match"):
        found = match(
            model(tmp_path / "a.glb", case["clips"]), case["request"], "--mode", case["mode"]
        )
        assert found["clips"] == case["expect"], case


@needs_corpus
def test_every_pick_case(tmp_path):
    for case in cases("pick"):
        settings = {
            f"Stand {i:02}": {"frequency": weight} for i, weight in enumerate(case["frequencies"])
        }
        found = match(
            model(tmp_path / "a.glb", settings, settings), "Stand", "--roll", case["roll"]
        )
        assert found["picked"] == list(settings)[case["expect_index"]], case


@needs_corpus
def test_every_bracket_case(tmp_path):
    for case in cases("bracket"):
        found = match(model(tmp_path / "a.glb", case["clips"]), case["request"], "--bracket")
        assert found["bracket"] == {
            part: case[part] for part in ("opening", "content", "closing")
        }, case


@needs_corpus
def test_every_real_name_has_its_class(tmp_path):
    classes = {row["name"]: row["vocabulary"] for row in table("real_names.txt")}
    file = report("check", model(tmp_path / "a.glb", classes), "--rules=sc2", status=1)
    found = dict.fromkeys(classes, "appendix")
    for code, vocabulary in [
        ("editor-token", "engine"),
        ("unknown-token", "unknown"),
        ("disallowed-token", "none"),
    ]:
        found |= {problem["clip"]: vocabulary for problem in diagnostics(file, code)}
    assert found == classes


@needs_corpus
def test_every_suggestion(tmp_path):
    # These two are valid as they stand, so no suggestion is applied to them.
    rows = [
        row for row in table("suggest_cases.tsv") if row["input"] not in ("Left Turn", "Interact")
    ]
    path = model(tmp_path / "a.glb", [row["input"] for row in rows])
    file = convert(path, tmp_path / "b.glb", "--rules=sc2", "--skip-rule=duplicate-clip")
    found = {row["input"]: (row["input"], "clean") for row in rows}
    found |= {old: (new, "clean") for old, new in renames(file).items()}
    for kept in diagnostics(file, "unknown-token"):
        if kept["severity"] == "warning":
            offer = re.match(r'if "(.*?)" says it well enough', kept["help"])
            found[kept["clip"]] = (offer[1], "lossy") if offer else ("", "none")
    assert found == {row["input"]: (row["suggestion"], row["quality"]) for row in rows}
