"""Panoramas: stored pictures of many parts, from which the detector's windows are cut."""

import warp as wp

from fs6d_edge.synthesis.tracing.layout import Scenes, Sighting, lay_out_panoramas
from fs6d_edge.synthesis.tracing.library import Library, Stock, box_of
from fs6d_edge.synthesis.tracing.maths import is_within, pinhole
from fs6d_edge.synthesis.tracing.rays import FAR, hit_body, miss, pixel_ray
from fs6d_edge.synthesis.tracing.shading import Sight
from fs6d_edge.synthesis.tracing.tracer import Tracer

PANORAMA_SIDE = 304
SLOTS = 28
# Rays along each side of a box, to measure how much of its part is in view.
_GRID = 12


@wp.struct
class Panoramas:
    """A store of panoramas, one to a row of each array."""

    pictures: wp.array3d[wp.vec4ub]
    intrinsics: wp.array[wp.mat33]
    sightings: wp.array2d[Sighting]
    # For each part, whether all of its instances are among the sightings. In a photograph of one
    # part, the bundle's others may stand unlabelled.
    labelled: wp.array2d[float]


def empty_panoramas(count: int, stock: Stock) -> Panoramas:
    """Room for `count` panoramas, at 370 kB each."""
    panoramas = Panoramas()
    panoramas.pictures = wp.empty((count, PANORAMA_SIDE, PANORAMA_SIDE), wp.vec4ub, stock.device)
    panoramas.intrinsics = wp.empty(count, wp.mat33, stock.device)
    panoramas.sightings = wp.empty((count, SLOTS), Sighting, stock.device)
    panoramas.labelled = wp.ones((count, len(stock.subjects)), float, stock.device)
    return panoramas


@wp.kernel
def _measure_visibility(
    library: Library,
    scenes: Scenes,
    sights: wp.array3d[Sight],
    focal_px: float,
    intrinsics: wp.array[wp.mat33],
    sightings: wp.array2d[Sighting],
) -> None:
    """What is outside the picture counts as in view: a window allows for its own edges."""
    scene, slot = wp.tid()
    camera = pinhole(focal_px, PANORAMA_SIDE)
    intrinsics[scene] = camera
    sighting = sightings[scene, slot]
    if sighting.visible == 0.0:
        return
    stage = scenes.stages[scene]
    box = box_of(library, sighting.part, camera * sighting.rotation, camera * sighting.translation)
    covered = wp.float32(0.0)
    seen = wp.float32(0.0)
    for cell in range(_GRID * _GRID):
        x = wp.round(wp.lerp(box[0], box[2], (float(cell % _GRID) + 0.5) / float(_GRID)))
        y = wp.round(wp.lerp(box[1], box[3], (float(cell // _GRID) + 0.5) / float(_GRID)))
        ray = pixel_ray(stage, x, y)
        if hit_body(scenes.bodies[scene, slot], slot, stage.eye, ray, miss(FAR)).slot == slot:
            covered += 1.0
            seen += 1.0
            if is_within(wp.vec2(x, y), PANORAMA_SIDE):
                seen -= wp.where(sights[scene, int(y), int(x)].nearest.slot == slot, 0.0, 1.0)
    # A wire can slip between all of the rays.
    sighting.visible = wp.where(covered > 0.0, seen / covered, 1.0)
    sightings[scene, slot] = sighting


class PanoramaTracer:
    """Makes `count` panoramas at a time, at the detector's focal length."""

    def __init__(self, stock: Stock, count: int, focal_px: float) -> None:
        self._stock = stock
        self._focal_px = focal_px
        self._tracer = Tracer(stock, count, PANORAMA_SIDE, SLOTS)

    def fill(self, panoramas: Panoramas, rows: slice, seed: int) -> None:
        """Trace new panoramas into `rows`."""
        stock = self._stock
        scenes = self._tracer.scenes
        sightings = panoramas.sightings[rows]
        inputs = [stock.library, seed, PANORAMA_SIDE, self._focal_px, scenes, sightings]
        stock.launch(lay_out_panoramas, len(sightings), *inputs)
        self._tracer.trace(panoramas.pictures[rows])
        inputs = [stock.library, scenes, self._tracer.sights, self._focal_px]
        outputs = [panoramas.intrinsics[rows], sightings]
        stock.launch(_measure_visibility, sightings.shape, *inputs, *outputs)
