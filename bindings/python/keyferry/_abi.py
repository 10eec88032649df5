"""keyferry.h in ctypes: its constants, its structs, and one table of its functions. A test compares
the two.
"""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_size_t,
    c_uint32,
    c_void_p,
    sizeof,
)
from typing import Any

ABI_VERSION = 1
OK, FAILED, INVALID, CANCELLED, INTERNAL = range(5)
NONE = -1

# Each is indexed by the header's constants.
UPS = ("y", "z")
PLACEMENTS = ("parts", "local", "world")
ALPHAS = ("opaque", "mask", "blend")
PROPERTIES = ("translation", "rotation", "scale", "visibility", "weights")
INTERPOLATIONS = ("linear", "step", "cubic")
EASINGS = ("linear", "quadratic_in", "quadratic_out", "smoothstep", "overshoot", "sine")
WRAPS = ("repeat", "clamp", "mirror")
CHANNELS = ("color", "emission", "emission_strength", "uv_offset", "emission_uv_offset")
SEVERITIES = ("note", "warning", "error")
OWNERS = ("node", "material", "clip")

#: The arrays of kf_geometry in order, with their type codes as the `array` module has them.
GEOMETRY = {
    "positions": "f",
    "corners": "I",
    "triangles": "I",
    "materials": "i",
    "normals": "f",
    "uvs": "f",
    "colors": "f",
    "joints": "H",
    "weights": "f",
    "morphs": "f",
}


class Sized(Structure):
    """A struct that begins with its own size."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(size=sizeof(self), **fields)


ARRAY = object()


def _struct(_name: str, /, **fields: Any) -> type[Sized]:
    """An `ARRAY` is a pointer, followed by its length."""
    flat: list[tuple[str, Any]] = [("size", c_size_t)]
    for name, kind in fields.items():
        flat += [(name, c_void_p), (f"{name}_len", c_size_t)] if kind is ARRAY else [(name, kind)]
    return type(_name, (Sized,), {"_fields_": flat})


_VECTOR, _QUATERNION = c_double * 3, c_double * 4

File = _struct("kf_file", path=c_char_p, bytes=ARRAY)
Diagnostic = _struct(
    "kf_diagnostic",
    input=c_char_p,
    code=c_char_p,
    severity=c_uint32,
    **dict.fromkeys(("message", "help", "object", "clip"), c_char_p),
    time=c_double,
    distance=c_double,
    file=c_char_p,
    **dict.fromkeys(("line", "column", "advice_count"), c_size_t),
)
Advice = _struct("kf_advice", action=c_char_p, option=c_char_p, value=c_char_p)
ClipReport = _struct(
    "kf_clip_report",
    input=c_char_p,
    name=c_char_p,
    duration=c_double,
    keys_in=c_size_t,
    keys_out=c_size_t,
    tolerance=c_double,
    max_error=c_double,
    budget_count=c_size_t,
)
Budget = _struct("kf_budget", name=c_char_p, used=c_size_t, limit=c_size_t)
Summary = _struct(
    "kf_summary",
    **{f"{kind}_count": c_int32 for kind in ("node", "mesh", "material", "image", "skin", "clip")},
    timeline=c_char_p,
)
Node = _struct(
    "kf_node",
    name=c_char_p,
    parent=c_int32,
    mesh=c_int32,
    skin=c_int32,
    placement=c_uint32,
    translation=_VECTOR,
    rotation=_QUATERNION,
    scale=_VECTOR,
    matrix=c_double * 16,
    visible=c_bool,
    weights=ARRAY,
    extras=c_char_p,
)
Mesh = _struct("kf_mesh", name=c_char_p, primitive_count=c_int32)
Geometry = _struct("kf_geometry", **dict.fromkeys(GEOMETRY, ARRAY))
Material = _struct(
    "kf_material",
    name=c_char_p,
    color=c_float * 4,
    texture=c_int32,
    normal_texture=c_int32,
    metallic=c_float,
    roughness=c_float,
    alpha=c_uint32,
    alpha_cutoff=c_float,
    double_sided=c_bool,
    unlit=c_bool,
    extras=c_char_p,
)
#: The images of kf_material_maps, in order.
MAPS = ("emission_texture", "metal_roughness_texture", "occlusion_texture", "specular_texture")
MaterialMaps = _struct(
    "kf_material_maps",
    emission=c_float * 3,
    emission_strength=c_float,
    **dict.fromkeys(MAPS, c_int32),
    wrap=c_uint32 * 2,
)
MaterialTrack = _struct(
    "kf_material_track",
    material=c_int32,
    channel=c_uint32,
    interpolation=c_uint32,
    times=ARRAY,
    values=ARRAY,
)
Sampling = _struct(
    "kf_sampling", tolerance=c_char_p, find_loop=c_bool, shape_rate=c_double, frames_only=c_bool
)
Image = _struct("kf_image", name=c_char_p, bytes=ARRAY, width=c_uint32, height=c_uint32)
Skin = _struct("kf_skin", name=c_char_p, joints=ARRAY, inverse_binds=ARRAY)
Clip = _struct(
    "kf_clip",
    name=c_char_p,
    duration=c_double,
    extras=c_char_p,
    track_count=c_int32,
    segment_count=c_int32,
)
Track = _struct(
    "kf_track", node=c_int32, property=c_uint32, interpolation=c_uint32, times=ARRAY, values=ARRAY
)
Segment = _struct(
    "kf_segment",
    node=c_int32,
    easing=c_uint32,
    start=c_double,
    duration=c_double,
    from_translation=_VECTOR,
    from_rotation=_QUATERNION,
    from_scale=_VECTOR,
    translation=_VECTOR,
    axis=_VECTOR,
    turns=c_double,
)

Progress = CFUNCTYPE(None, c_void_p, c_size_t, c_size_t, c_char_p)

_HANDLE, _TEXT, _INDEX = c_void_p, c_char_p, c_int32
_OUT, _INDEX_OUT, _ARRAY = POINTER(c_void_p), POINTER(c_int32), (c_void_p, c_size_t)

#: The parameters of the functions that return a status, without their last, `kf_result **`.
FALLIBLE: dict[str, tuple[Any, ...]] = {
    "kf_builder_add_clip": (_HANDLE, POINTER(Clip)),
    "kf_builder_add_image": (_HANDLE, POINTER(Image), _INDEX_OUT),
    "kf_builder_add_material": (_HANDLE, POINTER(Material), _INDEX_OUT),
    "kf_builder_add_material_track": (_HANDLE, POINTER(MaterialTrack)),
    "kf_builder_add_material_with_maps": (
        _HANDLE,
        POINTER(Material),
        POINTER(MaterialMaps),
        _INDEX_OUT,
    ),
    "kf_builder_add_mesh": (_HANDLE, _TEXT, POINTER(Geometry), _INDEX_OUT),
    "kf_builder_add_node": (_HANDLE, POINTER(Node), _INDEX_OUT),
    "kf_builder_add_sampled_clip": (_HANDLE, POINTER(Clip), *_ARRAY, *_ARRAY, c_double),
    "kf_builder_add_samples": (_HANDLE, *_ARRAY, *_ARRAY, *_ARRAY),
    "kf_builder_add_shape": (_HANDLE, _INDEX, _TEXT, POINTER(Geometry)),
    "kf_builder_add_skin": (_HANDLE, POINTER(Skin), _INDEX_OUT),
    "kf_builder_add_track": (_HANDLE, POINTER(Track)),
    "kf_builder_finish": (_HANDLE, _OUT),
    "kf_builder_new": (c_uint32, c_double, _TEXT, _OUT),
    "kf_builder_remove_clip": (_HANDLE,),
    "kf_builder_set_sampling": (_HANDLE, POINTER(Sampling)),
    "kf_builder_set_timeline": (_HANDLE, _TEXT),
    "kf_builder_times": (_HANDLE, _OUT, POINTER(c_size_t)),
    "kf_catalog": (_HANDLE,),
    "kf_check": (_HANDLE, POINTER(_TEXT), c_size_t, _TEXT),
    "kf_context_add_file": (_HANDLE, _TEXT, *_ARRAY),
    "kf_context_load_plugin": (_HANDLE, _TEXT),
    "kf_context_new": (_OUT,),
    "kf_context_set_progress": (_HANDLE, Progress, c_void_p),
    "kf_context_set_resolver": (_HANDLE, c_void_p, c_void_p),
    "kf_convert": (_HANDLE, POINTER(_TEXT), c_size_t, _TEXT, _TEXT),
    "kf_diff": (_HANDLE, _TEXT, _TEXT, _TEXT),
    "kf_info": (_HANDLE, _TEXT, _TEXT),
    "kf_remove": (_HANDLE, _TEXT, _TEXT, _TEXT),
    "kf_preview": (_HANDLE, _TEXT, _TEXT, _TEXT),
    "kf_name_describe": (_TEXT,),
    "kf_name_match": (_TEXT, _TEXT),
    "kf_result_advice": (_HANDLE, c_size_t, c_size_t, POINTER(Advice)),
    "kf_result_budget": (_HANDLE, c_size_t, c_size_t, POINTER(Budget)),
    "kf_result_clip": (_HANDLE, c_size_t, POINTER(ClipReport)),
    "kf_result_diagnostic": (_HANDLE, c_size_t, POINTER(Diagnostic)),
    "kf_result_file": (_HANDLE, c_size_t, POINTER(File)),
    "kf_scene_check": (_HANDLE, _HANDLE, _TEXT),
    "kf_scene_clip": (_HANDLE, _INDEX, POINTER(Clip)),
    "kf_scene_fix": (_HANDLE, _HANDLE, _TEXT),
    "kf_scene_image": (_HANDLE, _INDEX, POINTER(Image)),
    "kf_scene_load": (_HANDLE, _TEXT, _TEXT, _OUT),
    "kf_scene_material": (_HANDLE, _INDEX, POINTER(Material)),
    "kf_scene_material_maps": (_HANDLE, _INDEX, POINTER(MaterialMaps)),
    "kf_scene_material_track": (_HANDLE, _INDEX, _INDEX, POINTER(MaterialTrack)),
    "kf_scene_material_track_count": (_HANDLE, _INDEX, _INDEX_OUT),
    "kf_scene_mesh": (_HANDLE, _INDEX, POINTER(Mesh)),
    "kf_scene_node": (_HANDLE, _INDEX, POINTER(Node)),
    "kf_scene_primitive": (_HANDLE, _INDEX, _INDEX, POINTER(Geometry)),
    "kf_scene_sample": (_HANDLE, _INDEX, c_double, *_ARRAY, *_ARRAY, *_ARRAY),
    "kf_scene_sample_poses": (_HANDLE, _INDEX, *_ARRAY, *_ARRAY, *_ARRAY, *_ARRAY, *_ARRAY),
    "kf_scene_sample_vertices": (_HANDLE, _INDEX, _INDEX, *_ARRAY, *_ARRAY),
    "kf_scene_segment": (_HANDLE, _INDEX, _INDEX, POINTER(Segment)),
    "kf_scene_set_extras": (_HANDLE, c_uint32, _INDEX, _TEXT),
    "kf_scene_set_space": (_HANDLE, c_uint32, c_double),
    "kf_scene_skin": (_HANDLE, _INDEX, POINTER(Skin)),
    "kf_scene_summary": (_HANDLE, POINTER(Summary)),
    "kf_scene_track": (_HANDLE, _INDEX, _INDEX, POINTER(Track)),
    "kf_scene_write": (_HANDLE, _HANDLE, _TEXT, _TEXT, _TEXT),
}

#: The return type and the parameters of every function.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "kf_abi_version": (c_uint32,),
    "kf_builder_free": (None, _HANDLE),
    "kf_context_cancel": (None, _HANDLE),
    "kf_context_free": (None, _HANDLE),
    "kf_result_clip_count": (c_size_t, _HANDLE),
    "kf_result_diagnostic_count": (c_size_t, _HANDLE),
    "kf_result_file_count": (c_size_t, _HANDLE),
    "kf_result_free": (None, _HANDLE),
    "kf_result_json": (_TEXT, _HANDLE),
    "kf_result_message": (_TEXT, _HANDLE),
    "kf_scene_free": (None, _HANDLE),
    "kf_version": (_TEXT,),
} | {name: (c_int32, *parameters, _OUT) for name, parameters in FALLIBLE.items()}
