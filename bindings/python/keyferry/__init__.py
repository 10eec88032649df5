"""Converts animation between glTF and game formats, and says how far each result is from its
source.

>>> report = keyferry.convert("mill.glb", "levels/farm", to="rvgl")
>>> report.clips[0].max_error

Only relative imports are used, so the package can be copied into another one.
"""

from ._builder import Builder, Sampler
from ._catalog import codes, describe, formats, match, rules, suggest, tokens
from ._jobs import check, convert, convert_bytes, convert_many, diff, info, preview, remove
from ._library import LibraryError, load_library, unload_library, version
from ._parts import (
    Clip,
    Image,
    Material,
    MaterialTrack,
    Mesh,
    Node,
    Pose,
    Primitive,
    Segment,
    Skin,
    Track,
)
from ._report import (
    Advice,
    Budget,
    Cancelled,
    ClipReport,
    Diagnostic,
    Error,
    ExportInfo,
    FileReport,
    Report,
    UsageError,
)
from ._scene import Scene

__all__ = [
    "Advice",
    "Budget",
    "Builder",
    "Cancelled",
    "Clip",
    "ClipReport",
    "Diagnostic",
    "Error",
    "ExportInfo",
    "FileReport",
    "Image",
    "LibraryError",
    "Material",
    "MaterialTrack",
    "Mesh",
    "Node",
    "Pose",
    "Primitive",
    "Report",
    "Sampler",
    "Scene",
    "Segment",
    "Skin",
    "Track",
    "UsageError",
    "check",
    "codes",
    "convert",
    "convert_bytes",
    "convert_many",
    "describe",
    "diff",
    "formats",
    "info",
    "load_library",
    "match",
    "preview",
    "remove",
    "rules",
    "suggest",
    "tokens",
    "unload_library",
    "version",
]
