"""Views of a mesh, rasterised once. Any camera turned about the same centre sees a warp of one."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import dehomogenise, homogeneous, sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.threads import in_threads
from fs6d_edge.meshes.rasteriser import Rasteriser

_FEW = 32  # views, which are not worth starting threads for
_ANGLES = np.arange(32) * np.pi / 16
_COMPASS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)


@dataclass(frozen=True)
class Rendering:
    """The object's centre is on this camera's optical axis."""

    gbuffer: Array
    K: Array
    R: Array  # unit frame to camera
    distance: float  # in diameters
    rim: Array  # (32, 3) rays to the silhouette's extremes


def silhouette_rim(rasteriser: Rasteriser, R: Array, distance: float) -> Array:
    points = dehomogenise(
        rasteriser.homogeneous_pixels(Rigid.from_parts(R, np.array([0, 0, distance])), np.eye(3))
    )
    return homogeneous(points[(_COMPASS @ points.T).argmax(1)].astype(np.float64))


def fitted_camera(rim: Array, side: int) -> Array:
    """Intrinsics under which the silhouette fills a square image, but for a two-pixel border."""
    low, high = rim[:, :2].min(0), rim[:, :2].max(0)
    focal = (side - 5) / max((high - low).max(), 1e-6)
    cx, cy = (side - 1) / 2 - focal * (low + high) / 2
    return np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])


def render_view(rasteriser: Rasteriser, R: Array, distance: float, side: int = 128) -> Rendering:
    rim = silhouette_rim(rasteriser, R, distance)
    K = fitted_camera(rim, side)
    return Rendering(
        rasteriser.gbuffer(Rigid.from_parts(R, np.array([0, 0, distance])), K, side),
        K,
        R,
        distance,
        rim,
    )


def render_bank(
    mesh: Mesh,
    count: int,
    distances: tuple[float, float],
    rng: np.random.Generator,
    side: int = 128,
) -> list[Rendering]:
    """Views from all round, at log-uniform distances given in diameters."""
    rasteriser, spin = Rasteriser(mesh), np.linalg.qr(rng.normal(size=(3, 3)))[0]
    spin *= np.linalg.det(spin)
    drawn = np.exp(rng.uniform(np.log(distances[0]), np.log(distances[1]), count)).tolist()
    rotations = sphere_views(count) @ spin
    spread = in_threads if count > _FEW else map
    return list(
        spread(lambda n: render_view(rasteriser, rotations[n], drawn[n], side), range(count))
    )
