"""Painted models and small worlds, for the tests of how an export looks."""

import io
import struct

import numpy as np
from glb import Glb, turn
from PIL import Image
from players import Track
from players.rvgl_files import POLYGON
from support import convert

REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, "u1")).save(file, "PNG")
    return file.getvalue()


def plain(colour, size=8):
    return np.tile(colour, (size, size, 1))


def gradient(width=32, height=32):
    """Red grows along U and green along V, so a colour tells where it was taken."""
    red, green = np.meshgrid(*((np.arange(side) + 0.5) * 255 / side for side in (width, height)))
    return np.dstack([red, green, np.full_like(red, 200)]).round()


def settings(**fields):
    return {"keyferry": {"version": 1, "rvgl": fields}}


def material(model, pixels=None, wrap=REPEAT, **fields):
    index = model.material(png=None if pixels is None else png(pixels), **fields)
    if pixels is not None:
        model.json["textures"][-1]["sampler"] = model.add(
            "samplers", {"wrapS": wrap, "wrapT": wrap}
        )
    return index


def panel(model, paint, uvs=SQUARE, **attributes):
    """A mesh of one square metre that faces +Z, with U along X and V along Y."""
    corners, triangles = np.c_[SQUARE, np.zeros(4)], [(0, 1, 2), (0, 2, 3)]
    return model.mesh(model.primitive(corners, triangles, paint, TEXCOORD_0=uvs, **attributes))


def slide(model, *nodes):
    """A clip in which nodes go 1 m along Z and back."""
    tracks = []
    for node in nodes:
        start = np.array(model.json["nodes"][node].get("translation", [0, 0, 0]))
        path = start + np.outer([0, 1, 0], [0, 0, 1])
        tracks.append(model.track(node, "translation", [0, 1, 2], path))
    model.clip("Slide", *tracks)
    return model


def spin(model, node, axis):
    model.clip("Spin", model.track(node, "rotation", range(4), turn(axis, [0, 120, 240, 360])))
    return model


def sign(pixels=None, uvs=SQUARE, **fields):
    """One sliding panel."""
    model = Glb()
    return slide(
        model, model.node("Sign", mesh=panel(model, material(model, pixels, **fields), uvs))
    )


def signs(pictures):
    """A panel for each picture, 2 m apart, that slide together."""
    model = Glb()
    post = model.node("Post")
    for index, pixels in enumerate(pictures):
        mesh = panel(model, material(model, pixels))
        model.node(f"Sign{index}", post, mesh=mesh, translation=[2 * index, 0, 0])
    return slide(model, post)


def export(model, track, name="thing", status=0, **options):
    source = model.save(track.parent / f"{name}.glb") if isinstance(model, Glb) else model
    return convert(source, track, "--to", "rvgl", status=status, **options)


def polygons(track):
    return np.concatenate([mesh.polygons for mesh in Track(track).meshes()])


def shown_colours(track):
    """The texels at the corners and in the middle of all polygons."""
    game, points = Track(track), [*np.eye(3), np.full(3, 1 / 3)]
    return {
        tuple(texel[:3]) for polygon in polygons(track) for texel in game.texels(polygon, points)
    }


def pages(track):
    """The letters of the track's pages."""
    return sorted(path.stem[len(track.name) :] for path in track.glob("*.bmp"))


def warnings(file):
    return [found["message"] for found in file["diagnostics"] if found["severity"] == "warning"]


def mesh_bytes(page=-1, flags=0, uvs=SQUARE, bgra=(255, 255, 255, 255), size=100):
    """A `.m` of one quad."""
    polygon = np.array([(flags | 1, page, range(4), [bgra] * 4, uvs)], POLYGON)
    vertices = np.c_[SQUARE * size, np.zeros((4, 3)), np.full(4, -1)].astype("<f4")
    return struct.pack("<HH", 1, 4) + polygon.tobytes() + vertices.tobytes()


def world_bytes(*meshes, animations=None):
    """A `.w`. An animation is a list of (page, UVs); without any, the file ends before them."""
    raw = struct.pack("<i", len(meshes)) + b"".join(bytes(40) + mesh for mesh in meshes)
    raw += struct.pack("<i4fii", 1, 0, 0, 0, 1, 1, 0)
    if animations is not None:
        raw += struct.pack("<i", len(animations))
        for frames in animations:
            raw += struct.pack("<i", len(frames))
            raw += b"".join(struct.pack("<i9f", page, 0.1, *np.ravel(uvs)) for page, uvs in frames)
    return raw


def instance_bytes(name, position, axes=((1, 0, 0), (0, 1, 0), (0, 0, 1)), flags=0):
    return struct.pack("<9s8xB6x12f", name.encode(), flags, *position, *np.ravel(axes))


def give_object(track, mesh):
    """Gives a track a sliding object of somebody else's, with this `.m`."""
    (track / "custom").mkdir(exist_ok=True)
    (track / "custom/screen.m").write_bytes(mesh)
    (track / "custom_animations.txt").write_text(
        '{\nMODEL 0 "screen"\nANIMATION {\nSlot 0\nBONE {\nBoneID 0\nModelID 0\n}\n'
        "KEYFRAME {\nFrameNr 0\nTime 1\nBONE {\nBoneID 0\nTranslation 0 0 100\n}\n}\n}\n}\n"
    )
    record = struct.pack("<6i9f", 1, 76, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1)
    (track / f"{track.name}.fob").write_bytes(record)


def write_furnished_track(track):
    """A track with a world, a texture animation, an instance, and an object that shows them."""
    track.mkdir(parents=True, exist_ok=True)
    frames = [(1, SQUARE / 2), (0, SQUARE)]
    world = world_bytes(mesh_bytes(0, size=1000), mesh_bytes(0, flags=0x200), animations=[frames])
    (track / f"{track.name}.w").write_bytes(world)
    instances = [
        instance_bytes("LAMPPOST", (500, 0, 0), [(0, 0, -1), (0, 1, 0), (1, 0, 0)]),
        instance_bytes("LAMPPOST", (0, 0, 9000), flags=2),
    ]
    (track / f"{track.name}.fin").write_bytes(struct.pack("<i", 2) + b"".join(instances))
    (track / "lamppost_tall.prm").write_bytes(mesh_bytes())
    (track / f"{track.name}a.bmp").write_bytes(png(plain((90, 90, 90))))
    (track / f"{track.name}b.bmp").write_bytes(png(gradient()))
    give_object(track, mesh_bytes(0, flags=0x200, uvs=np.zeros((4, 2))))
    return track
