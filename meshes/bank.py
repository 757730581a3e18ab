"""Views of a mesh, rasterised once. Any camera turned about the same centre sees a warp of one."""

from dataclasses import dataclass

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.geometry import homogeneous, sphere_views
from fs6d_edge.core.parts import Mesh
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.core.threads import in_threads
from fs6d_edge.meshes.rasteriser import Rasteriser

# So few views are not worth starting threads for.
_FEW_VIEWS = 32
_BORDER_PX = 2
# A silhouette's rim is its furthest point in each of these directions.
_RIM_POINTS = 32
_BEARINGS = np.arange(_RIM_POINTS) * 2 * np.pi / _RIM_POINTS
_COMPASS = np.stack([np.cos(_BEARINGS), np.sin(_BEARINGS)], 1).astype(np.float32)


@dataclass(frozen=True)
class Rendering:
    """One view of an object, whose centre is on the camera's optical axis."""

    gbuffer: Array
    K: Array
    pose: Rigid  # from the unit frame to the camera's, in diameters
    rim: Array  # (n, 3) rays to the silhouette's extremes


def centred_pose(rotation: Array, distance: float) -> Rigid:
    """The pose of an object whose centre is on the optical axis."""
    return Rigid.from_parts(rotation, np.array([0, 0, distance]))


def intrinsics(focal: float, centre: Array) -> Array:
    """K for square pixels, with the optical axis at the pixel `centre`."""
    x, y = centre
    return np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])


def silhouette_rim(rasteriser: Rasteriser, rotation: Array, distance: float) -> Array:
    """(n, 3) rays to the extremes of the silhouette, at the `centred_pose`."""
    points = rasteriser.vertex_rays(centred_pose(rotation, distance))
    extremes = points[(_COMPASS @ points.T).argmax(1)]
    return homogeneous(extremes.astype(np.float64))


def fitted_camera(rim: Array, side: int) -> Array:
    """Intrinsics under which the silhouette fills a square image, but for a narrow border."""
    low = rim[:, :2].min(0)
    high = rim[:, :2].max(0)
    last_pixel = side - 1
    focal = (last_pixel - 2 * _BORDER_PX) / max((high - low).max(), 1e-6)
    return intrinsics(focal, last_pixel / 2 - focal * (low + high) / 2)


def render_view(rasteriser: Rasteriser, rotation: Array, distance: float, side: int) -> Rendering:
    """The view at the `centred_pose`, filling a square of `side` pixels."""
    pose = centred_pose(rotation, distance)
    rim = silhouette_rim(rasteriser, rotation, distance)
    K = fitted_camera(rim, side)
    return Rendering(rasteriser.gbuffer(pose, K, side), K, pose, rim)


def render_bank(
    mesh: Mesh,
    count: int,
    distances: tuple[float, float],
    rng: np.random.Generator,
    side: int = 128,
) -> list[Rendering]:
    """Views from all round, at log-uniform distances given in diameters."""
    rasteriser = Rasteriser(mesh)
    rotations = sphere_views(count) @ _random_rotation(rng)
    near, far = distances
    drawn_distances = np.exp(rng.uniform(np.log(near), np.log(far), count)).tolist()

    def render(index: int) -> Rendering:
        return render_view(rasteriser, rotations[index], drawn_distances[index], side)

    if count <= _FEW_VIEWS:
        return [render(index) for index in range(count)]
    return list(in_threads(render, range(count)))


def _random_rotation(rng: np.random.Generator) -> Array:
    orthogonal, _ = np.linalg.qr(rng.normal(size=(3, 3)))
    return orthogonal * np.linalg.det(orthogonal)  # never a mirroring
