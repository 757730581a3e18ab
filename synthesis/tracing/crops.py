"""Cutting a batch of crops from tiles: each use of a tile is framed and photographed anew."""

import warp as wp

from fs6d_edge.core.crop import CROP_SIDE, MAP_SIDE, OUTLINE_REACH_PX, PADDING, TYPICAL_DEPTH
from fs6d_edge.synthesis.subject import FOCALS_PX
from fs6d_edge.synthesis.tracing.chance import (
    gaussian,
    happens,
    log_uniform,
    mostly_small,
    normal_vector,
    pick,
    tint,
    uniform,
)
from fs6d_edge.synthesis.tracing.layout import Sighting, Tile
from fs6d_edge.synthesis.tracing.library import Library, Stock, box_of
from fs6d_edge.synthesis.tracing.maths import (
    COVER,
    about_z,
    box_size,
    colour_of,
    is_within,
    look_along,
    mapped,
    pinhole,
    ray_to_middle,
    read,
    translation,
)
from fs6d_edge.synthesis.tracing.outlines import DISTANCE, unpack_label
from fs6d_edge.synthesis.tracing.sensor import (
    Sensor,
    Settings,
    as_exposed,
    draw_settings,
    is_in_frame,
    mean_value,
)
from fs6d_edge.synthesis.tracing.tiles import TILE_SIDE, Tiles

_SHORTEST_FOCAL_PX, _LONGEST_FOCAL_PX = FOCALS_PX
# A working range that would leave a part fewer pixels than this implies a longer lens.
_LEAST_PART_PX = 28.0
_HALF_SIDE = CROP_SIDE / 2
# How far a detector's box may be out, in half-sides and in log size.
_FRAMING_ERROR = 0.11
_MOST_DEVIATIONS = 2.5
_ROLL_RAD = 0.2
# Crops with another tile's part pasted before their own, and crops at the edge of the frame.
_PASTED_SHARE = 0.2
_PASTED_SHARE_OF_PHOTOGRAPHS = 0.35
_AT_EDGE_SHARE = 0.06
# Crops far out of focus or badly shaken, on which the maps learn to say how unsure they are.
_BLURRED_SHARE = 0.025
_MOST_BLUR_PX = 7.0
# A photograph has a camera's flaws already, and gets this share of a render's.
_PHOTOGRAPH_FLAWS = 0.6
# A sensor pixel wider than so many of the crop's averages four points of the tile.
_WIDEST_SINGLE_TAP = 1.4


@wp.struct
class _Aim:
    """A crop's camera."""

    turn: wp.mat33  # from the frame of the tile's camera
    focal: float  # in half-sides of the crop


@wp.struct
class _Cut:
    row: int
    to_tile: wp.mat33  # from the crop's pixels
    zoom: float  # the crop's pixels for each of the tile's
    part_gains: wp.vec3
    pasted_row: int  # or -1
    to_pasted: wp.mat33
    pasted_gains: wp.vec3


@wp.struct
class _Labels:
    parts: wp.array[int]
    rotations: wp.array[wp.mat33]
    translations: wp.array[wp.vec3]
    xyz: wp.array3d[wp.vec3]
    visible: wp.array3d[float]
    outline: wp.array3d[float]


@wp.func
def _draw_roll(state: wp.ref[wp.uint32], tile: Tile) -> float:
    """Larger turns would reach past the tile's corners, but quarter turns do not."""
    roll = uniform(state, -_ROLL_RAD, _ROLL_RAD)
    if not tile.standing:
        roll += float(pick(state, 4)) * wp.half_pi
    return roll


@wp.func
def _draw_paste(state: wp.ref[wp.uint32]) -> wp.mat33:
    """From the crop's pixels to those of a tile that overlaps it from one side."""
    scale = log_uniform(state, 0.9, 1.6)
    bearing = uniform(state, 0.0, wp.tau)
    away = uniform(state, 0.7, 1.25) * _HALF_SIDE
    shift = translation(wp.vec2(wp.cos(bearing), wp.sin(bearing)) * away)
    turn = about_z(uniform(state, 0.0, wp.tau))
    return pinhole(scale, TILE_SIDE) * turn * shift * wp.inverse(pinhole(1.0, CROP_SIDE))


@wp.func
def _draw_frame_edge(state: wp.ref[wp.uint32]) -> wp.vec3:
    bearing = float(pick(state, 4)) * wp.half_pi + 0.1 * gaussian(state)
    outward = wp.vec2(wp.cos(bearing), wp.sin(bearing))
    offset = wp.dot(outward, wp.vec2(_HALF_SIDE)) + uniform(state, 0.1, 0.95) * _HALF_SIDE
    return wp.vec3(outward[0], outward[1], -offset)


@wp.func
def _draw_aim(state: wp.ref[wp.uint32], library: Library, tile: Tile) -> _Aim:
    """Aim at the part as a detector would, or as exactly as an earlier pose would."""
    sighting = tile.sighting
    roll = about_z(_draw_roll(state, tile))
    box = box_of(library, sighting.part, roll * sighting.rotation, roll * sighting.translation)
    focal = 2.0 / (PADDING * wp.max(box_size(box)))
    if sighting.visible == 0.0:
        box = wp.vec4()
        focal = tile.focal_px / _HALF_SIDE
    limit = wp.vec3(_MOST_DEVIATIONS)
    error = wp.min(wp.max(normal_vector(state), -limit), limit)
    error *= uniform(state, 0.1, 1.0) * _FRAMING_ERROR
    shift = wp.vec3(error[0], error[1], 0.0)
    zoom = wp.exp(error[2])
    return _Aim(look_along(ray_to_middle(box) + shift / focal) * roll, focal * zoom)


@wp.func
def _encode_translation(sighting: Sighting, aim: _Aim) -> wp.vec3:
    """As `CropCamera.encode_translation`."""
    centre = aim.turn * sighting.translation
    place = centre * (aim.focal / centre[2])
    depth = wp.log(centre[2] / (aim.focal * TYPICAL_DEPTH))
    return wp.vec3(place[0], place[1], depth)


@wp.func
def _draw_cut(
    state: wp.ref[wp.uint32], tile: Tile, aim: _Aim, row: int, other_row: int, is_photograph: bool
) -> _Cut:
    """Where the crop's pixels come from: the tile in `row`, and perhaps that in `other_row`."""
    focal_px = aim.focal * _HALF_SIDE
    to_rays = wp.transpose(aim.turn) * wp.inverse(pinhole(focal_px, CROP_SIDE))
    cut = _Cut()
    cut.row = row
    cut.to_tile = pinhole(tile.focal_px, TILE_SIDE) * to_rays
    cut.zoom = focal_px / tile.focal_px
    cut.part_gains = wp.vec3(1.0)
    if not is_photograph:
        cut.part_gains = tint(state, 0.08) * wp.exp(0.12 * gaussian(state))
    cut.pasted_row = -1
    if happens(state, wp.where(is_photograph, _PASTED_SHARE_OF_PHOTOGRAPHS, _PASTED_SHARE)):
        cut.pasted_row = other_row
        cut.to_pasted = _draw_paste(state)
        cut.pasted_gains = tint(state, 0.45)
    return cut


@wp.func
def _draw_camera(
    state: wp.ref[wp.uint32], aim: _Aim, far: float, brightness: float, is_photograph: bool
) -> Settings:
    """The camera that photographs a crop. `far` is the end of the part's range, in diameters."""
    needed_px = _LEAST_PART_PX * far
    lens_px = uniform(state, _SHORTEST_FOCAL_PX, _LONGEST_FOCAL_PX)
    lens_px *= wp.max(needed_px / _SHORTEST_FOCAL_PX, 1.0)
    resolution = lens_px / (aim.focal * _HALF_SIDE)
    resolution = wp.where(is_photograph, 1.0, wp.clamp(resolution, 0.3, 1.4))
    strength = wp.where(is_photograph, _PHOTOGRAPH_FLAWS, 1.0)
    settings = draw_settings(state, CROP_SIDE, resolution, brightness, strength)
    if happens(state, _BLURRED_SHARE):
        blur = wp.vec2(mostly_small(state, _MOST_BLUR_PX), mostly_small(state, _MOST_BLUR_PX))
        settings.blur += (blur + wp.vec2(1.0)) * wp.min(resolution, 1.0)
    if happens(state, _AT_EDGE_SHARE):
        settings.frame_edge = _draw_frame_edge(state)
    return settings


@wp.kernel
def _frame(
    library: Library,
    tiles: Tiles,
    rows: wp.array[int],
    others: wp.array[int],
    seed: int,
    first_photograph: int,
    cuts: wp.array[_Cut],
    cameras: wp.array[Settings],
    labels: _Labels,
) -> None:
    """Make each crop's random choices, and label its pose."""
    index = wp.tid()
    state = wp.rand_init(seed, index)
    row = rows[index]
    is_photograph = row >= first_photograph
    tile = tiles.records[row]
    sighting = tile.sighting

    aim = _draw_aim(state, library, tile)
    labels.parts[index] = sighting.part
    labels.rotations[index] = aim.turn * sighting.rotation
    labels.translations[index] = _encode_translation(sighting, aim)

    cuts[index] = _draw_cut(state, tile, aim, row, others[index], is_photograph)
    far = library.shapes[sighting.part].far
    cameras[index] = _draw_camera(state, aim, far, mean_value(tiles.pictures, row), is_photograph)


@wp.func
def _pasted(tiles: Tiles, cut: _Cut, x: float, y: float) -> wp.vec4:
    """The colour and opacity of what is pasted over a point of the crop."""
    if cut.pasted_row >= 0:
        at = mapped(cut.to_pasted, x, y)
        if is_within(at, TILE_SIDE):
            return read(tiles.pictures, cut.pasted_row, at)
    return wp.vec4()


@wp.kernel
def _expose(
    tiles: Tiles, cuts: wp.array[_Cut], cameras: wp.array[Settings], exposed: wp.array3d[wp.vec3]
) -> None:
    index, row = wp.tid()
    settings = cameras[index]
    cut = cuts[index]
    if row >= settings.side:
        return
    step = float(CROP_SIDE) / float(settings.side)
    taps = wp.where(step > _WIDEST_SINGLE_TAP, 4, 1)
    offset = wp.vec2(wp.where(taps == 1, 0.0, 0.25))
    for column in range(settings.side):
        total = wp.vec3()
        for _tap in range(taps):
            x = (float(column) + 0.5 + offset[0]) * step - 0.5
            y = (float(row) + 0.5 + offset[1]) * step - 0.5
            offset = wp.vec2(-offset[1], offset[0])
            stored = read(tiles.pictures, cut.row, mapped(cut.to_tile, x, y))
            gains = wp.lerp(wp.vec3(1.0), cut.part_gains, stored[COVER])
            value = wp.cw_mul(colour_of(stored), gains)
            front = _pasted(tiles, cut, x, y)
            value = wp.lerp(value, wp.cw_mul(colour_of(front), cut.pasted_gains), front[COVER])
            total += as_exposed(settings, value)
        exposed[index, row, column] = total / float(taps)


@wp.kernel
def _label(
    tiles: Tiles, cuts: wp.array[_Cut], cameras: wp.array[Settings], labels: _Labels
) -> None:
    index, row = wp.tid()
    cut = cuts[index]
    settings = cameras[index]
    is_there = tiles.records[cut.row].sighting.visible > 0.0
    step = float(CROP_SIDE) / float(MAP_SIDE)
    y = (float(row) + 0.5) * step - 0.5
    for column in range(MAP_SIDE):
        x = (float(column) + 0.5) * step - 0.5
        at = mapped(cut.to_tile, x, y)
        label = wp.vec4(0.0, 0.0, 0.0, -wp.inf)
        visible = wp.float32(0.0)
        if is_there and is_within(at, TILE_SIDE):
            label = unpack_label(read(tiles.labels, cut.row, at))
            if is_in_frame(settings, x, y):
                hidden = _pasted(tiles, cut, x, y)[COVER]
                visible = read(tiles.pictures, cut.row, at)[COVER] * (1.0 - hidden)
        labels.xyz[index, row, column] = colour_of(label)
        labels.visible[index, row, column] = visible
        distance = label[DISTANCE] * cut.zoom
        labels.outline[index, row, column] = wp.clamp(distance, -OUTLINE_REACH_PX, OUTLINE_REACH_PX)


class Cropper:
    """Cuts `count` crops at a time. Tiles from row `first_photograph` on are not renders."""

    def __init__(self, stock: Stock, tiles: Tiles, count: int, first_photograph: int) -> None:
        self._stock = stock
        self._tiles = tiles
        self._first_photograph = first_photograph
        self._cuts = wp.zeros(count, _Cut, stock.device)
        self._sensor = Sensor(count, CROP_SIDE, stock.device)

    def cut(self, rows: wp.array, others: wp.array, seed: int) -> dict[str, wp.array]:
        """Crops of the tiles in `rows`. Some have the part of a tile in `others` before them."""
        stock = self._stock
        count = len(rows)
        maps = (count, MAP_SIDE, MAP_SIDE)
        labels = _Labels()
        labels.parts = wp.empty(count, int, stock.device)
        labels.rotations = wp.empty(count, wp.mat33, stock.device)
        labels.translations = wp.empty(count, wp.vec3, stock.device)
        labels.xyz = wp.empty(maps, wp.vec3, stock.device)
        labels.visible = wp.empty(maps, float, stock.device)
        labels.outline = wp.empty(maps, float, stock.device)
        choices = [stock.library, self._tiles, rows, others, seed, self._first_photograph]
        framed = [self._cuts, self._sensor.cameras]
        stock.launch(_frame, count, *choices, *framed, labels)
        stock.launch(_expose, (count, CROP_SIDE), self._tiles, *framed, self._sensor.exposed)
        stock.launch(_label, (count, MAP_SIDE), self._tiles, *framed, labels)
        return {
            "image": self._sensor.develop(),
            "object": labels.parts,
            "R": labels.rotations,
            "translation": labels.translations,
            "xyz": labels.xyz,
            "visible": labels.visible,
            "outline": labels.outline,
        }
