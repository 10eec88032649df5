"""Hands images to the builder: as their files hold them where it can, else as pixels."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .. import records
from ..library import keyferry
from ..problems import Problem

_PASSED_AS_THEY_ARE = {"PNG", "JPEG", "BMP", "TARGA", "TARGA_RAW", "WEBP"}


class Pictures:
    def __init__(self, builder: keyferry.Builder, problems: list[Problem]) -> None:
        self._builder, self._problems = builder, problems
        self._added: dict[Any, int | None] = {None: None}

    def index(self, image: Any, user: Any) -> int | None:
        """The builder's number for an image that the object `user` shows."""
        if image not in self._added:
            self._added[image] = self._add(image, user)
        return self._added[image]

    def _add(self, image: Any, user: Any) -> int | None:
        if image.source in ("SEQUENCE", "MOVIE"):
            message = f'the image "{image.name}" is a film, of which one frame is exported'
            help_text = "lay its frames side by side in one image, and key a Mapping node"
            self._problems.append(Problem("not-carried", "warning", message, help_text, user.name))
        if data := _file_content(image):
            return self._builder.add_image(records.name_of(image), data)
        if not all(image.size):
            message = f'the image "{image.name}" is missing, so "{user.name}" goes without it'
            help_text = "use File > External Data > Find Missing Files"
            self._problems.append(
                Problem("unreadable-texture", "warning", message, help_text, user.name)
            )
            return None
        return self.add_pixels(records.name_of(image), pixels_of(image))

    def add_pixels(self, name: str, pixels: Any) -> int:
        height, width, _ = pixels.shape
        return self._builder.add_image(name, pixels, width=width, height=height)


def pixels_of(image: Any) -> Any:
    """Bytes R, G, B, A, top row first. Colours are sRGB."""
    width, height = image.size
    stored = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(stored.ravel())
    rgba = np.ones((height, width, 4), np.float32)
    rgba[..., : max(image.channels, 3)] = stored[::-1].clip(0, 1)
    if image.is_float and not image.colorspace_settings.is_data:
        rgba[..., :3] = srgb(rgba[..., :3])
    return (rgba * 255).round().astype(np.uint8)


def srgb(linear: Any) -> Any:
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _file_content(image: Any) -> bytes:
    """The image as its file holds it, unless it was painted on or games do not read its form."""
    if image.source != "FILE" or image.is_dirty:
        return b""
    # Blender knows an image's form only once it has loaded it.
    if not image.size[0] or image.file_format not in _PASSED_AS_THEY_ARE:
        return b""
    if image.packed_file:
        return bytes(image.packed_file.data)
    try:
        return Path(bpy.path.abspath(image.filepath, library=image.library)).read_bytes()
    except OSError:
        return b""
