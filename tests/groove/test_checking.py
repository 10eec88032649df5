"""Each trap of the games is named, at its line."""

import numpy as np
import pytest
from groove import samples
from support import convert, diagnostics, report

CAR = {"before": samples.CAR_HEADER, "after": "START OF MECHANICS STUFF\r\n"}
C1_CAR = {"before": samples.CAR_HEADER, "after": "0.7 // crush data\r\n"}
RACE = {"before": samples.RACE_HEADER, "after": "START OF OPPONENT PATHS\r\n"}
SPIN = "&A|no|distance|no|spin|continuous|1|0,0,0|y"


def spin_on(slot):
    return f"&A|no|constant|no|spin|controlled|{slot}|0,0,0|x"


@pytest.mark.parametrize(
    ("groove", "host", "code", "severity", "line", "words"),
    [
        (SPIN.replace("&A", "&a"), {}, "unknown-actor", "warning", "&a", 'did you mean "&A"'),
        (SPIN.replace("&A", "&B"), RACE, "unknown-actor", "error", "&B", "stops loading"),
        (SPIN.replace("spin", "Spin"), {}, "keyword-case", "warning", "Spin", "Carmageddon 1"),
        (SPIN.replace("|1|", "|0,5|"), {}, "doubtful-line", "warning", "0,5", "is read as 0"),
        (
            SPIN.replace("continuous", "continous"),
            {},
            "doubtful-line",
            "warning",
            "continous",
            "harmonic",
        ),
        (
            SPIN.replace("spin", "spinn"),
            {},
            "doubtful-line",
            "warning",
            "spinn",
            'did you mean "spin"',
        ),
        (SPIN.replace("0,0,0", "0,0"), {}, "syntax", "error", "0,0", "three numbers"),
        (SPIN + "|NEXT GROOVE", {}, "marker", "warning", "NEXT GROOVE", "derails"),
        (
            f"{SPIN}|NEXT GROOVE // two|{SPIN}",
            {},
            "marker",
            "warning",
            "NEXT GROOVE // two",
            "does not take",
        ),
        (spin_on(30), C1_CAR, "slot", "warning", "30", "0 to 23"),
        (spin_on(30), CAR, "slot", "warning", "30", "does not name"),
        (spin_on(2000), CAR, "slot", "error", "2000", "stops the game"),
        (spin_on(-1), CAR, "slot", "error", "-1", "out of range"),
        (spin_on(19), CAR, "slot", "warning", "11", "nothing binds"),
        (spin_on(1), RACE, "slot", "warning", "1", "nothing writes"),
        (
            "&A|no|constant|straight|absolute|0,0,0|13|0,1,0|spin|controlled|13|0,0,0|x",
            CAR,
            "slot",
            "warning",
            "13",
            "last user",
        ),
        (
            "&A|no|distance|straight|linear|0,0,0|1|1,2,0|no",
            {},
            "trap",
            "warning",
            "1,2,0",
            "along y only",
        ),
        (
            "&A|no|distance|straight|linear|0,0,0|-1|1,0,0|no",
            {},
            "trap",
            "warning",
            "-1",
            "five times",
        ),
        (
            "&A|no|distance|circular|linear|1,2,0|1|1|y|no",
            {},
            "trap",
            "warning",
            "1,2,0",
            "about 1,2,0.3",
        ),
        (
            "&A|no|distance|no|throb|linear|1,1,1|0,0,0|9,9,9",
            {},
            "trap",
            "warning",
            "9,9,9",
            "always shears",
        ),
        ("&A|xlollipop|distance|no|no", {}, "trap", "warning", "xlollipop", "wrong way"),
        (f"{SPIN}|NEXT GROOVE|{SPIN}", {}, "trap", "warning", "&A", "overwrites"),
        (SPIN, {"rest": 2 * np.eye(4, 3)}, "trap", "warning", "spin", "throws that away"),
        (SPIN.replace("distance", "constant"), RACE, "trap", "warning", "constant", "6 units"),
        (SPIN, C1_CAR, "trap", "warning", "VERSION 2", "not encrypted"),
        (
            "&A|no|distance|straight|linear|0,0,0|1|0,0,1|no",
            C1_CAR,
            "dethrace",
            "warning",
            "straight",
            "wrong z",
        ),
    ],
)
def test_a_fault_is_found_at_its_line(tmp_path, groove, host, code, severity, line, words):
    file = report("check", samples.one_part(tmp_path, groove, **host), status=None)
    found = [
        it for it in diagnostics(file, f"groove-{code}") if words in it["message"] + it["help"]
    ]
    assert (severity, line) in [(it["severity"], it["location"]["excerpt"]) for it in found], file[
        "diagnostics"
    ]
    assert severity != "error" or file["status"] == "failed"


def test_a_sound_file_has_no_findings(tmp_path):
    assert not report("check", samples.one_part(tmp_path, SPIN, **RACE))["diagnostics"]


def test_all_faulty_grooves_are_reported_at_once(tmp_path):
    source = samples.one_part(tmp_path, SPIN.replace("|1|", "|fast|"), SPIN, "&A|no|distance")
    assert len(diagnostics(convert(source, tmp_path / "a.glb", status=1), "groove-syntax")) == 2


def test_a_name_that_the_game_skips_is_pointed_at(tmp_path):
    file = report("check", samples.one_part(tmp_path, SPIN.replace("&A", "_A.ACT")), status=1)
    assert diagnostics(file, "groove-doubtful-line")[0]["location"]["excerpt"] == "_A.ACT"
