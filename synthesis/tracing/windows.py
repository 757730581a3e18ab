"""Cutting a batch of the detector's windows from panoramas, each turned and photographed anew."""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import happens, log_uniform, pick, uniform
from fs6d_edge.synthesis.tracing.library import Library, Stock, box_of
from fs6d_edge.synthesis.tracing.maths import (
    about_z,
    box_size,
    colour_of,
    is_within,
    mapped,
    pinhole,
    read,
    translation,
)
from fs6d_edge.synthesis.tracing.panoramas import PANORAMA_SIDE, SLOTS, Panoramas
from fs6d_edge.synthesis.tracing.sensor import (
    Sensor,
    Settings,
    as_exposed,
    draw_settings,
    mean_value,
)

WINDOW_SIDE = 256
# The columns of a window's table of boxes. A row with nothing visible is padding.
PART = 0
LOW = slice(1, 3)
HIGH = slice(3, 5)
VISIBLE = 5
# A part with less than this in view is not one to find.
LEAST_VISIBLE = 0.15
_Row = wp.types.vector(6, float)
_ROLL_RAD = 0.25
# Of a box. Asked to find less, a detector sees parts in whatever touches the edge of a frame.
_LEAST_INSIDE = 0.4
# Of the windows of parts that mostly stand: those that are turned by quarters all the same.
_TURNED_SHARE = 0.05
# A photograph has a camera's flaws already, and gets this share of a render's.
_PHOTOGRAPH_FLAWS = 0.7


@wp.func
def _draw_placing(state: wp.ref[wp.uint32], may_turn: bool) -> wp.mat33:
    """From a panorama's pixels to a window's. Frames reach the detector a little stretched."""
    roll = uniform(state, -_ROLL_RAD, _ROLL_RAD)
    if may_turn:
        roll += float(pick(state, 4)) * wp.half_pi
    zoom = log_uniform(state, 0.85, 1.25)
    stretch = log_uniform(state, 0.94, 1.06)
    slack = 0.5 * wp.abs(float(PANORAMA_SIDE) * zoom - float(WINDOW_SIDE))
    shift = wp.vec2(uniform(state, -slack, slack), uniform(state, -slack, slack))
    scale = wp.diag(wp.vec3(zoom * stretch, zoom / stretch, 1.0))
    centred = about_z(roll) * wp.inverse(pinhole(1.0, PANORAMA_SIDE))
    return pinhole(1.0, WINDOW_SIDE) * translation(shift) * scale * centred


@wp.func
def _area(box: wp.vec4) -> float:
    size = box_size(box)
    return size[0] * size[1]


@wp.func
def _share_within(box: wp.vec4, side: int) -> float:
    clipped = wp.min(wp.max(box, wp.vec4(0.0)), wp.vec4(float(side)))
    return _area(clipped) / wp.max(_area(box), 1.0)


@wp.func
def _list_boxes(
    library: Library, panoramas: Panoramas, row: int, placing: wp.mat33, boxes: wp.array[_Row]
) -> None:
    """Fill a window's table with the parts that it shows, and then with padding."""
    for slot in range(SLOTS):
        boxes[slot] = _Row(0.0, 0.0, 0.0, 1.0, 1.0, 0.0)
    count = wp.int32(0)
    for slot in range(SLOTS):
        sighting = panoramas.sightings[row, slot]
        if sighting.visible > 0.0:
            linear = panoramas.intrinsics[row] * sighting.rotation
            offset = panoramas.intrinsics[row] * sighting.translation
            stored = box_of(library, sighting.part, linear, offset)
            box = box_of(library, sighting.part, placing * linear, placing * offset)
            inside = wp.min(_share_within(stored, PANORAMA_SIDE), _share_within(box, WINDOW_SIDE))
            if inside > _LEAST_INSIDE:
                visible = sighting.visible * inside
                boxes[count] = _Row(float(sighting.part), box[0], box[1], box[2], box[3], visible)
                count += 1


@wp.kernel
def _frame(
    library: Library,
    panoramas: Panoramas,
    rows: wp.array[int],
    seed: int,
    first_photograph: int,
    to_panorama: wp.array[wp.mat33],
    cameras: wp.array[Settings],
    boxes: wp.array2d[_Row],
    labelled: wp.array2d[float],
) -> None:
    index = wp.tid()
    state = wp.rand_init(seed, index)
    row = rows[index]
    is_photograph = row >= first_photograph
    mostly_stands = is_photograph or wp.length(library.shapes[0].up) > 0.0
    placing = _draw_placing(state, not mostly_stands or happens(state, _TURNED_SHARE))
    to_panorama[index] = wp.inverse(placing)
    strength = wp.where(is_photograph, _PHOTOGRAPH_FLAWS, 1.0)
    brightness = mean_value(panoramas.pictures, row)
    resolution = log_uniform(state, 1.0, 2.0)
    cameras[index] = draw_settings(state, WINDOW_SIDE, resolution, brightness, strength)

    for part in range(library.parts):
        labelled[index, part] = panoramas.labelled[row, part]
    _list_boxes(library, panoramas, row, placing, boxes[index])


@wp.kernel
def _expose(
    panoramas: Panoramas,
    rows: wp.array[int],
    to_panorama: wp.array[wp.mat33],
    cameras: wp.array[Settings],
    exposed: wp.array3d[wp.vec3],
) -> None:
    """Beyond the panorama it is black, since a mirrored part would have no box."""
    index, y = wp.tid()
    settings = cameras[index]
    placing = to_panorama[index]
    for x in range(WINDOW_SIDE):
        at = mapped(placing, float(x), float(y))
        value = wp.vec3()
        if is_within(at, PANORAMA_SIDE):
            value = colour_of(read(panoramas.pictures, rows[index], at))
        exposed[index, y, x] = as_exposed(settings, value)


class WindowCutter:
    """Cuts `count` windows at a time. Panoramas from row `first_photograph` on are not renders."""

    def __init__(
        self, stock: Stock, panoramas: Panoramas, count: int, first_photograph: int
    ) -> None:
        self._stock = stock
        self._panoramas = panoramas
        self._first_photograph = first_photograph
        self._placings = wp.zeros(count, wp.mat33, stock.device)
        self._sensor = Sensor(count, WINDOW_SIDE, stock.device)

    def cut(self, rows: wp.array, seed: int) -> dict[str, wp.array]:
        """Windows of the panoramas in `rows`."""
        stock = self._stock
        count = len(rows)
        boxes = wp.empty((count, SLOTS), _Row, stock.device)
        labelled = wp.empty((count, len(stock.subjects)), float, stock.device)
        choices = [stock.library, self._panoramas, rows, seed, self._first_photograph]
        framed = [self._placings, self._sensor.cameras]
        stock.launch(_frame, count, *choices, *framed, boxes, labelled)
        exposed = self._sensor.exposed
        stock.launch(_expose, (count, WINDOW_SIDE), self._panoramas, rows, *framed, exposed)
        return {"image": self._sensor.develop(), "boxes": boxes, "labelled": labelled}
