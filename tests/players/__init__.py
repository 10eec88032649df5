"""Players of glTF and of RVGL tracks that share no code with Keyferry, for judging its output.

Each gives vertices as an array [vertex, time, 3], in glTF's axes and metres, with NaN for a
vertex while it is hidden. `gap` and `distance` say how far apart two such arrays are.
"""

from players.compare import distance, gap, moments
from players.gltf import Gltf
from players.rvgl import Animations
from players.track import Track

__all__ = ["Animations", "Gltf", "Track", "distance", "gap", "moments"]
