"""A tile's labels: the part's points, and each pixel's signed distance to its silhouette."""

import warp as wp

from fs6d_edge.synthesis.tracing.maths import COVER, as_bytes, colour_of

# In a tile's pixels. It is more than a crop needs, since a crop may shrink the tile.
REACH_PX = 8
# The channel of a label that holds that distance, after the point's three.
DISTANCE = 3
# A little over half a pixel, so that the lines of neighbouring pixels meet.
_HALF_LINE_PX = 0.6
# No pixel that touches the silhouette is further from it than this.
_BORDER_PX = 2.5


@wp.func
def _coverage(geometry: wp.array2d[wp.vec4], y: int, x: int) -> float:
    last = geometry.shape[0] - 1
    return geometry[wp.clamp(y, 0, last), wp.clamp(x, 0, last)][COVER]


@wp.func
def _inward(geometry: wp.array2d[wp.vec4], y: int, x: int) -> wp.vec2:
    """The direction in which coverage grows around a pixel."""
    slope = wp.vec2()
    for row in range(-1, 2):
        for column in range(-1, 2):
            step = wp.vec2(float(column), float(row))
            coverage = _coverage(geometry, y + row, x + column)
            slope += step * (coverage / wp.max(wp.length_sq(step), 1.0))
    return wp.normalize(slope)


@wp.kernel
def measure_edges(geometry: wp.array3d[wp.vec4], distances: wp.array3d[float]) -> None:
    """Each pixel on the edge is a short line, which lowers the distances of the pixels near it."""
    tile, y, x = wp.tid()
    own = geometry[tile]
    coverage = own[y, x][COVER]
    neighbours = wp.vec4(
        _coverage(own, y, x - 1),
        _coverage(own, y, x + 1),
        _coverage(own, y - 1, x),
        _coverage(own, y + 1, x),
    )
    # Only the inner side of the edge draws it, and a sliver's pixels count as inside.
    if coverage < 0.5 or wp.min(neighbours) >= 0.5:
        return
    inward = _inward(own, y, x)
    # The edge is where coverage, falling towards the emptiest neighbour, passes a half.
    fall = coverage - wp.min(neighbours)
    depth = (coverage - 0.5) / fall * wp.max(wp.abs(inward))
    edge = wp.vec2(float(x), float(y)) - inward * depth
    side = own.shape[0]
    for row in range(wp.max(y - REACH_PX, 0), wp.min(y + REACH_PX + 1, side)):
        for column in range(wp.max(x - REACH_PX, 0), wp.min(x + REACH_PX + 1, side)):
            away = wp.vec2(float(column), float(row)) - edge
            across = wp.dot(away, inward)
            along = wp.max(wp.length(away - inward * across) - _HALF_LINE_PX, 0.0)
            wp.atomic_min(distances, tile, row, column, wp.length(wp.vec2(across, along)))


@wp.kernel
def pack_labels(
    geometry: wp.array3d[wp.vec4], distances: wp.array3d[float], labels: wp.array3d[wp.vec4ub]
) -> None:
    """Points spread a pixel past the silhouette, so that reading between pixels stays on it."""
    tile, y, x = wp.tid()
    own = geometry[tile, y, x]
    point = colour_of(own)
    distance = distances[tile, y, x]
    if own[COVER] == 0.0 and distance < _BORDER_PX:
        last = geometry.shape[1] - 1
        total = wp.float32(1.0e-6)
        for row in range(wp.max(y - 1, 0), wp.min(y + 1, last) + 1):
            for column in range(wp.max(x - 1, 0), wp.min(x + 1, last) + 1):
                near = geometry[tile, row, column]
                point += colour_of(near) * near[COVER]
                total += near[COVER]
        point /= total
    signed = distance * wp.sign(own[COVER] - 0.5)
    labels[tile, y, x] = as_bytes(point + wp.vec3(0.5), 0.5 + 0.5 * signed / float(REACH_PX))


@wp.func
def unpack_label(label: wp.vec4) -> wp.vec4:
    """The point in the unit frame, then the signed distance in the tile's pixels."""
    centred = label - wp.vec4(0.5)
    distance = centred[DISTANCE] * 2.0 * float(REACH_PX)
    return wp.vec4(centred[0], centred[1], centred[2], distance)
