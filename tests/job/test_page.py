"""The HTML report, as Chromium understands it."""

import base64
import io
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from job.scenes import painted, wobbler
from PIL import Image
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
    assert not {"script", "i", "u"} & set(shown.tags)
    *sections, picture = shown.links
    assert sections == ["#file-0", "#file-1", "#file-2"]
    assert picture.startswith("data:image/png;base64,") and shown.tags.count("img") == 1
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


@pytest.mark.parametrize("flags", [["--to=glb", "--dry-run"], ["--to=m3", "--incremental"]])
def test_each_output_has_its_own_picture(tmp_path, flags):
    sources = [painted(tmp_path / f"{colour}.glb", colour) for colour in ("red", "lime", "blue")]
    for _ in range(2):
        run("convert", *sources, "-o", tmp_path / "out", *flags, "--report", tmp_path / "a.html")
        page = Document((tmp_path / "a.html").read_text())
        files = [base64.b64decode(link.split(",")[1]) for link in page.links if "base64" in link]
        pictures = [np.array(Image.open(io.BytesIO(file))) for file in files]
        assert [picture[135, 180].argmax() for picture in pictures] == [0, 1, 2]
