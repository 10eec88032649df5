"""Writes the example scenes: `python examples/make.py [FOLDER]`. Needs numpy.

Motion is baked at 30 frames per second, as an exporter would leave it.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from glb import Glb, Json, turn
from numpy.typing import ArrayLike
from shapes import Floats, Shape, X, Y, Z, ball, box, cylinder, lathe, paint, picture, smooth, tidy

FPS = 30


def frames(seconds: float) -> Floats:
    return np.arange(round(seconds * FPS) + 1, dtype=float) / FPS


def eased(times: Floats, knots: ArrayLike, values: ArrayLike) -> Floats:
    """Passes through the values at the knots' times, coming to rest at each."""
    steps = np.arange(np.size(knots))
    whole, part = np.divmod(np.interp(times, np.asarray(knots), steps), 1)
    return np.asarray(
        np.interp(whole + part * part * (3 - 2 * part), steps, np.asarray(values)), float
    )


def mesh(glb: Glb, name: str, *parts: tuple[Shape, int]) -> int:
    return glb.mesh(*(shape.primitive(glb, material) for shape, material in parts), name=name)


def part(
    glb: Glb,
    name: str,
    parent: int | None,
    at: tuple[float, float, float],
    *parts: tuple[Shape, int],
) -> int:
    return glb.node(name, parent, translation=list(at), mesh=mesh(glb, name, *parts))


def turning(glb: Glb, node: int, times: Floats, axis: Floats, degrees: Floats) -> Json:
    return glb.track(node, "rotation", times, tidy(turn(axis, degrees)))


def moving(glb: Glb, node: int, times: Floats, offsets: Floats) -> Json:
    """A track of offsets from the node's resting place."""
    return glb.track(
        node, "translation", times, tidy(offsets + glb.json["nodes"][node]["translation"])
    )


def windmill() -> Glb:
    """Textured, with sails that make three whole turns."""
    glb = Glb()
    row, column = np.mgrid[:64, :64]
    shifted = (column + row // 4 % 2 * 2) % 64
    bricks = np.where(row % 4 == 0, 0, 1 + (shifted // 4 * 5 + row // 4 * 7) ** 2 % 7 % 3)
    stone = picture(glb, "Stone", [0xA89880, 0xEADFC8, 0xD9C9A8, 0xC9B592], bricks)
    cloth = picture(
        glb,
        "Sailcloth",
        [0xF7F2E4, 0x8A5A36],
        ((row % 9 == 0) | (column % 21 == 0)).astype(np.int64),
    )
    wood, roof = paint(glb, "Wood", 0x6E4526), paint(glb, "Roof", 0xB5432F)
    grass, blue = paint(glb, "Grass", 0x6FA04B), paint(glb, "Shutters", 0x35628C)

    openings = box(0.6, 1.1, 0.2).at(0, 0.8, 1.33) + box(0.35, 0.5, 0.2).at(0, 2.9, 1.02).around(
        Y, 4
    )
    tower = part(
        glb,
        "Tower",
        None,
        (0, 0, 0),
        (smooth([(1.45, 0.25), (0.9, 4.2)], 16), stone),
        (lathe([(0, 0), (2.4, 0), (2.0, 0.25), (0, 0.25)], 16), grass),
        (lathe([(0, 4.2), (1.1, 4.2), (0.95, 4.8), (0.5, 5.25), (0, 5.5)], 16), roof),
        (cylinder(1.6, 0.1, 16).at(0, 1.7, 0), wood),
        (openings, blue),
    )
    spars = box(0.1, 2.7, 0.1).at(0, 1.35, 0).around(Z, 4) + cylinder(0.18, 0.8).turned(X, 90).at(
        0, 0, -0.25
    )
    sheets = box(0.7, 2.1, 0.03).at(0.38, 1.6, 0).turned(Y, 12).around(Z, 4)
    sails = part(glb, "Sails", tower, (0, 4.55, 1.5), (spars, wood), (sheets, cloth))
    times = frames(8)
    glb.clip("Spin", turning(glb, sails, times, Z, times / 8 * 3 * 360))
    return glb


def train() -> Glb:
    """An engine and a wagon on a circle, with wheels that roll without slipping."""
    glb = Glb()
    radius, wheel_radius, rail_top, seconds = 2.0, 0.2, 0.1, 10
    iron, wood = paint(glb, "Iron", 0x3A3D44), paint(glb, "Wood", 0x9A6B40)
    green, red, brass = (
        paint(glb, "Green", 0x2F7D5B),
        paint(glb, "Red", 0xC2402F),
        paint(glb, "Brass", 0xE2B64C),
    )

    def rail(middle: float) -> Shape:
        return lathe(
            [
                (middle + 0.04, 0.04),
                (middle + 0.04, rail_top),
                (middle - 0.04, rail_top),
                (middle - 0.04, 0.04),
            ],
            40,
        )

    sleepers = box(0.9, 0.04, 0.14).at(radius, 0.02, 0).around(Y, 24)
    part(
        glb,
        "Track",
        None,
        (0, 0, 0),
        (rail(radius - 0.3) + rail(radius + 0.3), iron),
        (sleepers, wood),
    )

    frame = box(0.5, 0.1, 1.2).at(0, 0.3, 0)
    funnel = lathe([(0.06, 0.75), (0.12, 1.05), (0, 1.05)]).at(0, 0, 0.4)
    engine = mesh(
        glb,
        "Engine",
        (frame + box(0.64, 0.05, 0.52).at(0, 1.02, -0.38), red),
        (
            cylinder(0.22, 0.75).turned(X, 90).at(0, 0.57, 0.2)
            + box(0.54, 0.65, 0.42).at(0, 0.675, -0.38),
            green,
        ),
        (funnel + box(0.56, 0.2, 0.24).at(0, 0.82, -0.38), iron),
        (ball(0.09).at(0, 0.8, 0.08) + ball(0.07).at(0, 0.6, 0.58), brass),
    )
    log = cylinder(0.12, 1.1, 8).turned(X, 90)
    wagon = mesh(
        glb,
        "Wagon",
        (frame, red),
        (log.at(-0.12, 0.47, 0) + log.at(0.12, 0.47, 0) + log.at(0, 0.67, 0), wood),
    )
    discs = cylinder(wheel_radius, 0.06).at(0, 0.3, 0).turned(Z, 90).around(Y, 2)
    spokes = box(0.02, 0.34, 0.04).around(X, 4).at(0.335, 0, 0).around(Y, 2)
    wheels = mesh(glb, "Wheels", (discs, iron), (spokes, brass))

    times = frames(seconds)
    lap, tracks = times / seconds * 360, []
    for name, body, behind in ("Engine", engine, 0), ("Wagon", wagon, 41):
        heading = lap - behind
        places = tidy(
            [radius * (np.sin(a) * X + np.cos(a) * Z) + rail_top * Y for a in np.radians(heading)]
        )
        car = glb.node(
            name, mesh=body, translation=places[0], rotation=tidy(turn(Y, heading[0] + 90))
        )
        tracks += [
            glb.track(car, "translation", times, places),
            turning(glb, car, times, Y, heading + 90),
        ]
        for end, along in ("Front", 0.33), ("Rear", -0.33):
            axle = glb.node(
                f"{name}{end}Wheels", car, mesh=wheels, translation=[0, wheel_radius, along]
            )
            tracks.append(turning(glb, axle, times, X, lap * radius / wheel_radius))
    glb.clip("Drive", *tracks)
    return glb


def robot_arm() -> Glb:
    """A chain of rigid parts that makes eight eased moves and ends as it began."""
    glb = Glb()
    orange, dark, steel = (
        paint(glb, "Orange", 0xF08A24),
        paint(glb, "Dark", 0x33373F),
        paint(glb, "Steel", 0xB9C0C9),
    )

    def link(width: float, length: float) -> tuple[tuple[Shape, int], ...]:
        return (box(width, length, width).at(0, length / 2, 0), orange), (
            cylinder(width * 0.8, width * 1.3).turned(X, 90),
            dark,
        )

    base = part(
        glb,
        "Base",
        None,
        (0, 0, 0),
        (lathe([(0, 0), (0.55, 0), (0.55, 0.08), (0.4, 0.2), (0, 0.2)], 16), dark),
    )
    table = part(
        glb,
        "Turntable",
        base,
        (0, 0.2, 0),
        (cylinder(0.33, 0.1, 16).at(0, 0.05, 0), steel),
        (box(0.34, 0.3, 0.26).at(0, 0.2, 0), orange),
    )
    upper = part(glb, "UpperArm", table, (0, 0.38, 0), *link(0.22, 1.0))
    fore = part(glb, "Forearm", upper, (0, 1.0, 0), *link(0.18, 0.85))
    hand = part(
        glb,
        "Hand",
        fore,
        (0, 0.85, 0),
        *link(0.13, 0.2),
        (box(0.14, 0.05, 0.36).at(0, 0.22, 0), dark),
    )
    finger = mesh(glb, "Finger", (box(0.09, 0.22, 0.03).at(0, 0.11, 0), steel))

    times, knots = frames(8), [0, 1, 1.5, 2.5, 4, 5, 5.5, 6.5, 8]
    reach = eased(times, knots, [0, 1, 1, 0, 0, 1, 1, 0, 0])
    grip = eased(times, knots, [0, 0, 1, 1, 1, 1, 0, 0, 0])
    tracks = [
        turning(glb, table, times, Y, eased(times, knots, [0, 0, 0, 0, 120, 120, 120, 120, 0]))
    ]
    for joint, raised, lowered in (upper, -10, -50), (fore, -70, -80), (hand, -60, -50):
        glb.json["nodes"][joint]["rotation"] = tidy(turn(Z, raised)).tolist()
        tracks.append(turning(glb, joint, times, Z, raised + (lowered - raised) * reach))
    for name, side in ("LeftFinger", -1), ("RightFinger", 1):
        node = glb.node(name, hand, mesh=finger, translation=[0, 0.24, side * 0.15])
        tracks.append(moving(glb, node, times, np.outer(grip, Z * side * -0.1)))
    glb.clip("Work", *tracks)
    return glb


# Each bone's parent and its place in the bind pose.
GNOME_BONES: dict[str, tuple[str | None, tuple[float, float, float]]] = {
    "Hips": (None, (0, 0.32, 0)),
    "Chest": ("Hips", (0, 0.45, 0)),
    "Head": ("Chest", (0, 0.62, 0)),
    "Hat": ("Head", (0, 0.88, 0)),
    "Arm.L": ("Chest", (0.18, 0.56, 0)),
    "Forearm.L": ("Arm.L", (0.19, 0.44, 0)),
    "Arm.R": ("Chest", (-0.18, 0.56, 0)),
    "Forearm.R": ("Arm.R", (-0.19, 0.44, 0)),
    "Leg.L": ("Hips", (0.075, 0.3, 0)),
    "Foot.L": ("Leg.L", (0.075, 0.16, 0)),
    "Leg.R": ("Hips", (-0.075, 0.3, 0)),
    "Foot.R": ("Leg.R", (-0.075, 0.16, 0)),
}


def gnome_mesh(glb: Glb) -> int:
    def skinned(shape: Shape, material: int, **chain: float) -> Json:
        """Blends between the named bones, each of which has the full weight at its given height."""
        joints = np.array([list(GNOME_BONES).index(name.replace("_", ".")) for name in chain])
        shares = [
            np.interp(shape.points[:, 1], list(chain.values()), one) for one in np.eye(len(chain))
        ]
        weights, padding = np.round(np.transpose(shares), 3), ((0, 0), (0, 4 - len(chain)))
        return shape.primitive(
            glb,
            material,
            JOINTS_0=np.pad(joints * (weights > 0), padding),
            WEIGHTS_0=np.pad(weights, padding),
        )

    def limb(radius: float, low: float, high: float) -> Shape:
        return smooth(
            [
                (0, low),
                *((radius, y) for y in np.linspace(low + 0.02, high - 0.02, 6)),
                (0, high + 0.01),
            ],
            8,
        )

    row, _ = np.mgrid[:32, :32]
    jumper = picture(glb, "Jumper", [0x3572B0, 0xEFE8D6], (row % 4 == 0).astype(np.int64))
    skin, red, white = (
        paint(glb, "Skin", 0xF2B999),
        paint(glb, "Hat", 0xCE3B30),
        paint(glb, "Beard", 0xF4F1EA),
    )
    brown = paint(glb, "Leather", 0x4F3626)
    body = smooth(
        [
            (0, 0.25),
            (0.15, 0.27),
            (0.175, 0.34),
            (0.175, 0.42),
            (0.16, 0.5),
            (0.13, 0.58),
            (0, 0.63),
        ]
    )
    hat = smooth(
        [(0.135, 0.75), (0.11, 0.82), (0.08, 0.89), (0.05, 0.96), (0.025, 1.02), (0, 1.08)]
    )
    beard = (
        smooth([(0, 0.46), (0.06, 0.53), (0.095, 0.61), (0.08, 0.665), (0, 0.68)], 10)
        .at(0, 0, 0.09)
        .turned(X, 2)
    )
    primitives = [
        skinned(body, jumper, Hips=0.32, Chest=0.55),
        skinned(ball(0.125, 12).at(0, 0.7, 0) + ball(0.035, 8).at(0, 0.69, 0.15), skin, Head=0),
        skinned(
            ball(0.014, 6).at(0.047, 0.728, 0.11) + ball(0.014, 6).at(-0.047, 0.728, 0.11),
            brown,
            Head=0,
        ),
        skinned(beard, white, Chest=0.45, Head=0.65),
        skinned(hat, red, Head=0.8, Hat=1.0),
    ]
    for side, x in ("L", 1), ("R", -1):
        leg = limb(0.055, 0.02, 0.32).at(x * 0.075, 0, 0) + ball(0.06, 8).at(x * 0.075, 0.06, 0.05)
        primitives += [
            skinned(
                limb(0.045, 0.33, 0.59).at(x * 0.19, 0, 0),
                jumper,
                **{f"Forearm_{side}": 0.39, f"Arm_{side}": 0.49},
            ),
            skinned(ball(0.045, 8).at(x * 0.19, 0.31, 0), skin, **{f"Forearm_{side}": 0}),
            skinned(leg, brown, **{f"Foot_{side}": 0.11, f"Leg_{side}": 0.21}),
        ]
    return glb.mesh(*primitives, name="Gnome")


def gnome() -> Glb:
    """A blended skin with an attachment point, and four clips named as other engines name them."""
    glb = Glb()
    bones: dict[str, int] = {}
    for name, (parent, place) in GNOME_BONES.items():
        offset = np.subtract(place, GNOME_BONES[parent][1] if parent else 0)
        bones[name] = glb.node(name, bones[parent] if parent else None, translation=tidy(offset))
    glb.node("Ref_Head", bones["Head"], translation=[0, 0.1, 0])
    inverse_binds = [
        [*np.eye(4)[:3].flat, *np.negative(place), 1] for _, place in GNOME_BONES.values()
    ]
    skin = glb.add(
        "skins",
        {"joints": list(bones.values()), "inverseBindMatrices": glb.accessor(tidy(inverse_binds))},
    )
    glb.node("Gnome", mesh=gnome_mesh(glb), skin=skin)

    def clip(name: str, times: Floats, rise: Floats, pitches: dict[str, Floats]) -> None:
        turns = [turning(glb, bones[bone], times, X, degrees) for bone, degrees in pitches.items()]
        glb.clip(name, moving(glb, bones["Hips"], times, np.outer(rise, Y)), *turns)

    times = frames(2)
    sway = np.sin(times * np.pi)
    clip("idle", times, -0.005 * sway**2, {"Chest": 3 * sway, "Head": -5 * sway, "Hat": 10 * sway})

    times = frames(1)
    stride, lift = np.sin(times * 2 * np.pi), np.cos(times * 2 * np.pi)
    walk = {"Hat": -25 * stride * lift}
    for side, sign in ("L", 1), ("R", -1):
        walk[f"Leg.{side}"], walk[f"Foot.{side}"] = -30 * sign * stride, 10 * (1 + sign * lift) ** 2
        walk[f"Arm.{side}"], walk[f"Forearm.{side}"] = 30 * sign * stride, 15 * sign * stride - 25
    clip("Walk_Fwd", times, -0.025 * stride**2, walk)

    swing = eased(times, [0, 0.4, 0.6, 1], [0, -1, 0.4, 0])
    raised = eased(times, [0, 0.4, 0.6, 1], [0, -150, -60, 0])
    clip(
        "attack_01",
        times,
        -0.01 * swing**2,
        {"Chest": 20 * swing, "Hat": 25 * swing, "Arm.R": raised},
    )

    times = frames(1.5)
    fall = eased(times, [0, 0.3, 0.9, 1.1, 1.5], [0, -0.1, 1, 0.92, 1])
    clip(
        "die",
        times,
        -0.15 * fall,
        {"Hips": -88 * fall, "Arm.L": -120 * fall, "Leg.R": -30 * fall, "Hat": -25 * fall},
    )
    return glb


SCENES: list[Callable[[], Glb]] = [windmill, train, robot_arm, gnome]

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for scene in SCENES:
        scene().save(folder / f"{scene.__name__}.glb")
