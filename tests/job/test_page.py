"""The HTML report, as Chromium understands it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from job.scenes import wobbler
from support import run

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'<\\script>&amp;"


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_names_that_hold_markup_stay_text_and_the_page_needs_nothing_else(tmp_path):
    wobbler(tmp_path / "in/<i>good.glb", clip=f"</svg>{MARKUP}")
    (tmp_path / "in/<u>bad.glb").write_bytes(b"glTF")
    (tmp_path / "in/custom_animations").mkdir()
    (tmp_path / "in/custom_animations/custom_animations.txt").write_text(
        f"ANIMATION {{ Slot {MARKUP}"
    )
    page = tmp_path / "report.html"
    run(
        "convert",
        "in",
        "--to=glb",
        "-o",
        "out",
        "--tolerance=1mm",
        "--report",
        page,
        cwd=tmp_path,
        status=1,
    )

    # Chromium's sandbox refuses to start as root.
    flags = ["--no-sandbox"] * (os.geteuid() == 0) + [
        "--disable-background-networking",
        f"--user-data-dir={tmp_path}/profile",
    ]
    command = ["chromium", "--headless", *flags, "--dump-dom", page.as_uri()]
    shown = Document(
        subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    )
    assert not {"script", "img", "i", "u"} & set(shown.tags)
    assert shown.links == ["#file-0", "#file-1", "#file-2"]
    assert shown.tags.count("section") == 3
    assert "svg" in shown.tags
    for words in [
        "Keyferry report",
        "in/<i>good.glb",
        "in/<u>bad.glb failed",
        f"</svg>{MARKUP}",
        "200 → ",
        "error in mm",
    ]:
        assert words in shown.text
