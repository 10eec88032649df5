"""three.js plays reduced and packed files beside their source."""

import json
from pathlib import Path

import pytest
from support import convert, node

from .figures import PACKS, figure

TOLERANCE = 0.001
BOUNDED = {
    "alone": [{"clip": "Walk"}],
    "together": [{"clip": "Walk"}, {"clip": "Lamp"}],
    "out of phase": [{"clip": "Aim", "phase": 0.41}, {"clip": "Lamp", "phase": 1.13}],
    "switched": [{"clip": "Aim", "stop": 0.7}, {"clip": "Idle"}],
}
BLENDED = {
    "cross-faded": [{"clip": "Aim", "stop": 0.5, "fade": 1}, {"clip": "Walk"}],
    "equal weights": [{"clip": "Aim"}, {"clip": "Idle", "phase": 0.3}],
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The reported error of each variant, and by scenario what three.js finds for each."""
    folder = tmp_path_factory.mktemp("three")
    source = figure().save(folder / "figure.glb")
    variants = {pack: {"pack": pack} for pack in PACKS} | {"drop": {"still_channels": "drop"}}
    reported = {}
    for name, options in variants.items():
        file = convert(source, folder / f"{name}.glb", "--tolerance", TOLERANCE, **options)
        reported[name] = {clip["name"]: clip["max_error"] for clip in file["clips"]}
    outputs = [folder / f"{name}.glb" for name in variants]
    script = Path(__file__).with_name("three.js")
    found = node(script, json.dumps(BOUNDED | BLENDED), source, *outputs)
    return reported, {name: dict(zip(variants, it, strict=True)) for name, it in found.items()}


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("scenario", BOUNDED)
def test_clips_keep_their_reported_error_alone_together_and_switched(played, scenario, pack):
    reported, found = played
    claimed = max(reported[pack][entry["clip"]] for entry in BOUNDED[scenario])
    assert TOLERANCE / 10 < found[scenario][pack] <= claimed <= TOLERANCE


@pytest.mark.parametrize("pack", PACKS)
@pytest.mark.parametrize("scenario", BLENDED)
def test_blends_stay_near_the_tolerance_though_no_bound_covers_them(played, scenario, pack):
    assert TOLERANCE / 10 < played[1][scenario][pack] <= 1.5 * TOLERANCE


def test_dropping_the_still_channels_is_what_breaks_a_blend(played):
    assert played[1]["equal weights"]["drop"] > 0.05
