"""A random camera for each picture of a batch: blur, colour, noise, tone, sharpening and JPEG.

A far part has few pixels. Its picture is taken on that small a sensor, and enlarged afterwards.
"""

import math

import warp as wp

from fs6d_edge.synthesis.tracing.chance import (
    gaussian,
    happens,
    mostly_small,
    pick,
    tint,
    uniform,
    uniform_vector,
)
from fs6d_edge.synthesis.tracing.maths import BRIGHTEST, colour_of, read, square_root, squared

# Grey cameras are usual in industry.
_GREY_SHARE = 0.2
_SHAKEN_SHARE = 0.15
_SIDEWAYS_SHARE_OF_SHAKEN = 0.6
_LENS_BLUR_SHARE = 0.7
_SHARPENED_SHARE = 0.5
_COMPRESSED_SHARE = 0.5
# JPEG's blocks, and the waves of its cosine transform.
_BLOCK = 8
_Block = wp.types.matrix((_BLOCK, _BLOCK), float)
_COSINES = _Block(
    *(
        math.cos(wave * (place + 0.5) * math.pi / _BLOCK) * (0.5 if wave else _BLOCK**-0.5)
        for wave in range(_BLOCK)
        for place in range(_BLOCK)
    )
)
_LUMA = wp.vec3(0.3, 0.59, 0.11)


@wp.struct
class Settings:
    """One picture's camera."""

    side: int  # of the sensor, in pixels
    blur: wp.vec2  # sigmas across and down
    blurs_light: bool  # lenses blur light and processors blur values, which moves edges otherwise
    colours: wp.mat33  # exposure, white balance and saturation
    is_grey: bool
    grain: float
    tone: float
    contrast: float
    black: float
    sharpening: float
    colour_bleed: float
    jpeg_step: float
    # Beyond this line (a, b, c), in the picture's pixels, is the black outside of the frame.
    frame_edge: wp.vec3
    seed: int


@wp.func
def mean_value(pictures: wp.array3d[wp.vec4ub], index: int) -> float:
    """The brightness of a stored picture, from a few of its pixels."""
    total = wp.float32(0.0)
    step = float(pictures.shape[1]) / 6.0
    for row in range(1, 6):
        for column in range(1, 6):
            at = wp.vec2(float(column), float(row)) * step
            total += wp.dot(colour_of(read(pictures, index, at)), _LUMA)
    return total / 25.0 * wp.sqrt(BRIGHTEST)


@wp.func
def draw_settings(
    state: wp.ref[wp.uint32], side: int, resolution: float, brightness: float, strength: float
) -> Settings:
    """`resolution` is the sensor's pixels for each of the picture's `side`.

    A `strength` under one suits light that came from a photograph.
    """
    settings = Settings()
    settings.side = int(wp.round(float(side) * wp.min(resolution, 1.0)))
    # Reducing a frame averages its flaws away.
    flaws = strength / wp.max(resolution, 1.0)
    softness = uniform(state, 0.0, 1.0)
    sigma = (0.15 + 0.9 * softness * softness * softness) * flaws
    settings.blur = wp.vec2(sigma)
    if happens(state, _SHAKEN_SHARE):
        streak = uniform(state, 0.4, 1.4) * flaws
        is_sideways = happens(state, _SIDEWAYS_SHARE_OF_SHAKEN)
        settings.blur += wp.where(is_sideways, wp.vec2(streak, 0.0), wp.vec2(0.0, streak))
    settings.blurs_light = happens(state, _LENS_BLUR_SHARE)

    aim = uniform(state, 0.28, 0.52)
    automatic = wp.pow(aim / wp.max(brightness, 0.1), uniform(state, 0.0, 0.8))
    exposure = automatic * wp.exp(0.2 * strength * gaussian(state)) * wp.sqrt(BRIGHTEST)
    saturation = wp.exp(0.15 * gaussian(state))
    response = _LUMA
    settings.is_grey = happens(state, _GREY_SHARE)
    if settings.is_grey:
        saturation = 0.0
        response = _LUMA + uniform_vector(state)
        response /= wp.dot(response, wp.vec3(1.0))
    mix = wp.identity(3, float) * saturation + wp.outer(wp.vec3(1.0 - saturation), response)
    settings.colours = mix * wp.diag(tint(state, 0.07) * exposure)

    settings.grain = mostly_small(state, 0.06 * flaws)
    settings.tone = wp.exp(0.04 + 0.25 * gaussian(state))
    settings.contrast = uniform(state, -0.2, 0.6)
    settings.black = uniform(state, -0.02, 0.05)
    if happens(state, _SHARPENED_SHARE * strength):
        settings.sharpening = uniform(state, 0.2, 1.5)
    settings.colour_bleed = wp.min(2.0 * uniform(state, 0.0, 1.0) * flaws, 1.0)
    if happens(state, _COMPRESSED_SHARE * flaws):
        settings.jpeg_step = uniform(state, 0.1, 0.8) / 255.0
    settings.frame_edge = wp.vec3(0.0, 0.0, -1.0)
    settings.seed = pick(state, 1 << 30)
    return settings


@wp.func
def as_exposed(settings: Settings, value: wp.vec3) -> wp.vec3:
    """A stored value in the form that this camera blurs."""
    return wp.where(settings.blurs_light, squared(value), value)


@wp.func
def is_in_frame(settings: Settings, x: float, y: float) -> bool:
    """Whether a pixel is on the inner side of the frame's edge."""
    return wp.dot(settings.frame_edge, wp.vec3(x, y, 1.0)) < 0.0


@wp.func
def _blurred(
    image: wp.array2d[wp.vec3], side: int, y: int, x: int, step: wp.vec2i, sigma: float
) -> wp.vec3:
    """A tent filter with the variance of a Gaussian."""
    variance = sigma * sigma
    radius = wp.sqrt(6.0 * variance + 1.0)
    total = image[y, x] * radius
    weights = wp.float32(radius)
    for tap in range(1, int(radius) + 1):
        weight = radius - float(tap)
        before = image[wp.max(y - tap * step[1], 0), wp.max(x - tap * step[0], 0)]
        after = image[wp.min(y + tap * step[1], side - 1), wp.min(x + tap * step[0], side - 1)]
        total += (before + after) * weight
        weights += 2.0 * weight
    return total / weights


@wp.kernel
def _blur_across(
    cameras: wp.array[Settings], source: wp.array3d[wp.vec3], result: wp.array3d[wp.vec3]
) -> None:
    index, y = wp.tid()
    settings = cameras[index]
    if y < settings.side:
        for x in range(settings.side):
            result[index, y, x] = _blurred(
                source[index], settings.side, y, x, wp.vec2i(1, 0), settings.blur[0]
            )


@wp.func
def _toned(settings: Settings, value: wp.vec3) -> wp.vec3:
    white = wp.vec3(1.0)
    level = wp.min(wp.max(value, wp.vec3(0.0)), white)
    level = wp.cw_div(level, level + (white - level) * settings.tone)
    level = wp.lerp(level, wp.cw_mul(squared(level), white * 3.0 - level * 2.0), settings.contrast)
    return wp.lerp(level, white, settings.black)


@wp.kernel
def _blur_down_and_sense(
    cameras: wp.array[Settings], source: wp.array3d[wp.vec3], result: wp.array3d[wp.vec3]
) -> None:
    index, y = wp.tid()
    settings = cameras[index]
    state = wp.rand_init(settings.seed, y)
    if y < settings.side:
        for x in range(settings.side):
            value = _blurred(source[index], settings.side, y, x, wp.vec2i(0, 1), settings.blur[1])
            if settings.blurs_light:
                value = square_root(value)
            noise = uniform_vector(state) * 2.0 - wp.vec3(1.0)
            if settings.is_grey:
                noise = wp.vec3(noise[0])
            result[index, y, x] = _toned(
                settings, settings.colours * value + noise * settings.grain
            )


@wp.kernel
def _sharpen(
    cameras: wp.array[Settings], source: wp.array3d[wp.vec3], result: wp.array3d[wp.vec3]
) -> None:
    """Brightness is sharpened and colour is smeared, as by demosaicing and compression."""
    index, y = wp.tid()
    settings = cameras[index]
    last = settings.side - 1
    if y < settings.side:
        above = source[index, wp.max(y - 1, 0)]
        middle = source[index, y]
        below = source[index, wp.min(y + 1, last)]
        left = above[0] + middle[0] + below[0]
        centre = above[0] + middle[0] + below[0]
        for x in range(settings.side):
            ahead = wp.min(x + 1, last)
            right = above[ahead] + middle[ahead] + below[ahead]
            detail = middle[x] - (left + centre + right) / 9.0
            bright = wp.vec3(wp.dot(detail, _LUMA))
            change = bright * settings.sharpening - (detail - bright) * settings.colour_bleed
            result[index, y, x] = middle[x] + change
            left = centre
            centre = right


@wp.kernel
def _compress(cameras: wp.array[Settings], image: wp.array3d[wp.vec3]) -> None:
    """JPEG's rounding of each block's brightness."""
    index, block_row, block_column = wp.tid()
    settings = cameras[index]
    top = block_row * _BLOCK
    left = block_column * _BLOCK
    if settings.jpeg_step == 0.0 or wp.max(top, left) + _BLOCK > settings.side:
        return
    block = _Block()
    for row in range(_BLOCK):
        for column in range(_BLOCK):
            block[row, column] = wp.dot(image[index, top + row, left + column], _LUMA)
    waves = _COSINES * block * wp.transpose(_COSINES)
    for row in range(_BLOCK):
        for column in range(_BLOCK):
            # As in JPEG's tables, finer waves are rounded more coarsely.
            step = settings.jpeg_step * float(10 + 7 * (row + column))
            waves[row, column] = wp.rint(waves[row, column] / step) * step
    change = wp.transpose(_COSINES) * waves * _COSINES - block
    for row in range(_BLOCK):
        for column in range(_BLOCK):
            changed = image[index, top + row, left + column] + wp.vec3(change[row, column])
            image[index, top + row, left + column] = changed


@wp.kernel
def _enlarge(
    cameras: wp.array[Settings], source: wp.array3d[wp.vec3], result: wp.array3d[wp.vec3ub]
) -> None:
    index, y = wp.tid()
    settings = cameras[index]
    side = result.shape[1]
    step = float(settings.side) / float(side)
    limit = float(settings.side) - 1.001
    down = wp.clamp((float(y) + 0.5) * step - 0.5, 0.0, limit)
    upper = source[index, int(down)]
    lower = source[index, int(down) + 1]
    for x in range(side):
        across = wp.clamp((float(x) + 0.5) * step - 0.5, 0.0, limit)
        column = int(across)
        left = wp.lerp(upper[column], lower[column], wp.frac(down))
        right = wp.lerp(upper[column + 1], lower[column + 1], wp.frac(down))
        value = wp.lerp(left, right, wp.frac(across))
        value = wp.min(wp.max(value, wp.vec3(0.0)), wp.vec3(1.0))
        gain = wp.where(is_in_frame(settings, float(x), float(y)), 255.0, 0.0)
        result[index, y, x] = wp.vec3ub(value * gain + wp.vec3(0.5))


class Sensor:
    """Fill `cameras`, then each one's corner of `exposed`, and call `develop`."""

    def __init__(self, count: int, side: int, device: str) -> None:
        self.cameras = wp.zeros(count, Settings, device)
        self.exposed = wp.zeros((count, side, side), wp.vec3, device)
        self._scratch = wp.zeros_like(self.exposed)

    def develop(self) -> wp.array:
        """(count, side, side) RGB bytes."""
        device = self.exposed.device
        count, side = self.exposed.shape[:2]
        rows = (count, side)
        blocks = (count, side // _BLOCK, side // _BLOCK)
        forth = [self.cameras, self.exposed, self._scratch]
        back = [self.cameras, self._scratch, self.exposed]
        pixels = wp.empty(self.exposed.shape, wp.vec3ub, device)
        wp.launch(_blur_across, rows, forth, device=device)
        wp.launch(_blur_down_and_sense, rows, back, device=device)
        wp.launch(_sharpen, rows, forth, device=device)
        wp.launch(_compress, blocks, [self.cameras, self._scratch], device=device)
        wp.launch(_enlarge, rows, [self.cameras, self._scratch, pixels], device=device)
        return pixels
