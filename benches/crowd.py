"""The input of the reduction and batch benchmarks: chains of skinned joints with every channel
baked.
"""

from pathlib import Path

import numpy as np
from glb import Glb, turn

CHAIN = 10
BONE_METRES = 0.1
RATE = 30


def build(path: Path, clips: int = 50, chains: int = 10, keys: int = 600, seed: int = 1) -> Path:
    """Each joint swings about an axis of its own, and the first of each chain also moves."""
    glb, random = Glb(), np.random.default_rng(seed)
    root, joints, offsets, places = glb.node("Root"), list[int](), [], []
    for chain in range(chains):
        for link in range(CHAIN):
            offsets.append(np.array([0, BONE_METRES, 0] if link else [0.3 * chain, 0, 0]))
            places.append([0.3 * chain, BONE_METRES * link, 0])
            joints.append(
                glb.node(
                    f"Joint {chain}.{link}", joints[-1] if link else root, translation=offsets[-1]
                )
            )
    add_skin(glb, joints, np.array(places))

    times = np.arange(keys) / RATE
    for clip in range(clips):
        shared_times, samplers, channels = glb.accessor(times, bounds=True), list[object](), []
        for index, (joint, offset) in enumerate(zip(joints, offsets, strict=True)):
            wave = np.sin(2 * np.pi * (random.uniform(0.05, 0.5) * times + random.random()))
            values = {
                "translation": offset
                + wave[:, None] * random.normal(size=3) * (0 if index % CHAIN else 0.2),
                "rotation": turn(random.normal(size=3), np.degrees(random.uniform(0.1, 1) * wave)),
                "scale": np.ones((keys, 3)),
            }
            for name, rows in values.items():
                channels.append({"sampler": len(samplers), "target": {"node": joint, "path": name}})
                samplers.append(
                    {"input": shared_times, "output": glb.accessor(rows), "interpolation": "LINEAR"}
                )
        glb.add("animations", {"name": f"Clip {clip}", "channels": channels, "samplers": samplers})
    return glb.save(path)


def add_skin(glb: Glb, joints: list[int], places: np.ndarray) -> None:
    """A triangle along each bone."""
    corners = np.array([[-0.03, 0, 0], [0.03, 0, 0], [0, BONE_METRES, 0.03]])
    points = (places[:, None] + corners).reshape(-1, 3)
    slots, weights = np.zeros((2, len(points), 4))
    slots[:, 0], weights[:, 0] = np.arange(len(points)) // 3, 1
    binds = np.tile(np.eye(4), (len(joints), 1, 1))
    binds[:, 3, :3] = -places
    mesh = glb.mesh(
        glb.primitive(points, np.arange(len(points)), JOINTS_0=slots, WEIGHTS_0=weights)
    )
    glb.node(
        "Body",
        mesh=mesh,
        skin=glb.add("skins", {"joints": joints, "inverseBindMatrices": glb.accessor(binds)}),
    )
