"""From scenes to pictures: a light that casts soft shadows, a fill light, one bounce, and metal.

Rays are spent where they show. A pixel gets one from the camera, or four at an edge. Shadow and
bounce rays leave one pixel in four, the probes, whose directions are spread evenly over each 4x4
block of them; a pixel averages the probes around it that lie on its own surface.
"""

import warp as wp

from fs6d_edge.synthesis.tracing.chance import normal_vector
from fs6d_edge.synthesis.tracing.layout import Scenes
from fs6d_edge.synthesis.tracing.library import Library
from fs6d_edge.synthesis.tracing.maths import (
    BRIGHTEST,
    as_bytes,
    colour_of,
    read,
    square_root,
    squared,
)
from fs6d_edge.synthesis.tracing.rays import (
    FAR,
    FLOOR,
    NOTHING,
    Body,
    Hit,
    hit_body,
    hit_scene,
    in_unit_frame,
    is_blocked,
    miss,
    pixel_ray,
)
from fs6d_edge.synthesis.tracing.stages import (
    UP,
    Stage,
    floor_albedo,
    read_print,
    sky_light,
    wall_light,
)

_BLOCK = 4
_GOLDEN_ANGLE = 2.399963
# Rays leave from this far off the surface, which smooth normals do not quite follow.
_LIFT = 0.005
_BOUNCE_REACH = 2.5
# Neighbours on one body whose distances differ by more than this lie across a fold.
_FOLD = 0.04
_CREASE_COSINE = 0.7
# A probe whose normal is further than this from a pixel's says nothing of that pixel's light.
_ALIKE_COSINE = 0.6


@wp.struct
class Surface:
    """The point at which a ray ends."""

    slot: int
    point: wp.vec3
    normal: wp.vec3  # on the side that is seen
    albedo: wp.vec3


@wp.struct
class Sight:
    """What one ray from the camera meets."""

    nearest: Hit
    to_first: float  # the distance to the first body, hidden or not; FAR if the ray misses it


@wp.struct
class Probe:
    """The light that reaches a surface, measured at one pixel in four."""

    slot: int
    normal: wp.vec3
    sunlit: float
    ambient: wp.vec3


@wp.func
def _look(scenes: Scenes, scene: int, stage: Stage, ray: wp.vec3) -> Sight:
    first = miss(FAR)
    if stage.bodies > 0:
        first = hit_body(scenes.bodies[scene, 0], 0, stage.eye, ray, first)
    return Sight(hit_scene(stage, scenes.bodies[scene], 1, stage.eye, ray, first), first.distance)


@wp.func
def _surface(
    library: Library, scenes: Scenes, scene: int, hit: Hit, origin: wp.vec3, ray: wp.vec3
) -> Surface:
    point = origin + ray * hit.distance
    if hit.slot == FLOOR:
        return Surface(FLOOR, point, UP, floor_albedo(library, scenes.stages[scene], point))
    body = scenes.bodies[scene, hit.slot]
    finish = scenes.finishes[scene, hit.slot]
    face = library.shapes[body.shape].first_face + hit.face
    weights = wp.vec3(hit.weights[0], hit.weights[1], 1.0 - hit.weights[0] - hit.weights[1])
    colour = wp.vec3()
    normal = wp.vec3()
    uv = wp.vec2()
    for index in range(3):
        corner = library.corners[face, index]
        colour += corner.colour * weights[index]
        normal += corner.normal * weights[index]
        uv += corner.uv * weights[index]
    texture = library.face_textures[face]
    if texture >= 0:
        within = wp.vec2(uv[0] - wp.floor(uv[0]), wp.ceil(uv[1]) - uv[1])
        texel = within * float(library.textures.shape[1]) - wp.vec2(0.5)
        colour = wp.cw_mul(colour, colour_of(read(library.textures, texture, texel)))
    mark = read_print(library, finish.pattern, finish.pattern_map * in_unit_frame(body, point))
    colour = wp.lerp(finish.recolour * colour + finish.offset, mark, finish.printed)
    colour = wp.max(colour * (1.0 + finish.dirt * (mark[1] - 0.5)), wp.vec3(0.0))
    normal = body.rotation * normal
    normal *= -wp.sign(wp.dot(normal, ray))
    normal = wp.normalize(normal + (mark - wp.vec3(0.5)) * finish.bump)
    return Surface(hit.slot, point, normal, squared(colour))


@wp.func
def _just_off(surface: Surface, ray: wp.vec3) -> wp.vec3:
    """Where the next ray starts, after `ray` has met `surface`."""
    return surface.point + surface.normal * _LIFT - ray * _LIFT


@wp.func
def _incoming(
    library: Library, scenes: Scenes, scene: int, origin: wp.vec3, ray: wp.vec3, sky: wp.vec3
) -> wp.vec3:
    """The light that comes back along a ray: `sky`, or that of a roughly lit surface."""
    stage = scenes.stages[scene]
    hit = hit_scene(stage, scenes.bodies[scene], 0, origin, ray, miss(_BOUNCE_REACH))
    if hit.slot == NOTHING:
        return sky
    there = _surface(library, scenes, scene, hit, origin, ray)
    sunlit = 0.6 * wp.max(wp.dot(there.normal, stage.sun), 0.0)
    return wp.cw_mul(there.albedo, stage.sky_light * 0.65 + stage.sun_light * sunlit)


@wp.func
def _spread_direction(row: int, column: int) -> wp.vec3:
    """The probes of any block cover the sphere evenly, and neighbours differ most."""
    rank = ((row % _BLOCK) * 7 + (column % _BLOCK) * _BLOCK) % (_BLOCK * _BLOCK)
    height = 1.0 - (2.0 * float(rank) + 1.0) / float(_BLOCK * _BLOCK)
    radius = wp.sqrt(1.0 - height * height)
    angle = float(rank) * _GOLDEN_ANGLE
    return wp.vec3(radius * wp.cos(angle), radius * wp.sin(angle), height)


@wp.kernel
def look(scenes: Scenes, sights: wp.array3d[Sight]) -> None:
    """Send one ray through the middle of each pixel."""
    scene, y, x = wp.tid()
    stage = scenes.stages[scene]
    sights[scene, y, x] = _look(scenes, scene, stage, pixel_ray(stage, float(x), float(y)))


@wp.kernel
def probe(
    library: Library, scenes: Scenes, sights: wp.array3d[Sight], probes: wp.array3d[Probe]
) -> None:
    """Send one shadow ray and one bounce ray from each probe."""
    scene, row, column = wp.tid()
    hit = sights[scene, 2 * row, 2 * column].nearest
    found = Probe()
    found.slot = hit.slot
    if hit.slot != NOTHING:
        stage = scenes.stages[scene]
        ray = pixel_ray(stage, float(2 * column), float(2 * row))
        surface = _surface(library, scenes, scene, hit, stage.eye, ray)
        origin = _just_off(surface, ray)
        spread = _spread_direction(row, column)
        to_sun = wp.normalize(stage.sun + spread * stage.sun_size)
        if not is_blocked(stage.bodies, scenes.bodies[scene], origin, to_sun):
            found.sunlit = 1.0
        bounce = wp.normalize(surface.normal + spread * 0.99)
        found.ambient = _incoming(library, scenes, scene, origin, bounce, sky_light(stage, bounce))
        found.normal = surface.normal
    probes[scene, row, column] = found


@wp.func
def _gather(probes: wp.array2d[Probe], y: int, x: int, stage: Stage, surface: Surface) -> Probe:
    """The mean of the block of probes around a pixel, by how like its surface theirs is."""
    top = wp.clamp((y - 2) // 2, 0, probes.shape[0] - _BLOCK)
    left = wp.clamp((x - 2) // 2, 0, probes.shape[1] - _BLOCK)
    # A sliver that no probe met is lit as if in the open.
    total = wp.float32(0.01)
    sunlit = wp.float32(0.7) * total
    ambient = sky_light(stage, surface.normal) * (0.7 * total)
    for row in range(top, top + _BLOCK):
        for column in range(left, left + _BLOCK):
            near = probes[row, column]
            alike = wp.max(wp.dot(near.normal, surface.normal) - _ALIKE_COSINE, 0.0)
            weight = wp.where(near.slot == surface.slot, alike, 0.0)
            total += weight
            sunlit += near.sunlit * weight
            ambient += near.ambient * weight
    return Probe(surface.slot, surface.normal, sunlit / total, ambient / total)


@wp.func
def _reflection(
    library: Library, scenes: Scenes, scene: int, surface: Surface, ray: wp.vec3, seed: int
) -> wp.vec3:
    """What bare metal mirrors: its neighbours, the floor, or a room of bright and dark patches."""
    stage = scenes.stages[scene]
    roughness = scenes.finishes[scene, surface.slot].roughness
    state = wp.rand_init(seed)
    mirrored = ray - surface.normal * (2.0 * wp.dot(ray, surface.normal))
    mirrored = wp.normalize(mirrored + normal_vector(state) * (0.1 * roughness))
    room = read_print(library, stage.wall_print, mirrored * (4.0 / (roughness + 0.03)))
    room = wp.lerp(wp.vec3(room[1]), room, 0.3) * 1.7 + wp.vec3(0.15)
    sky = wp.cw_mul(sky_light(stage, mirrored) + stage.sun_light * 0.4, room)
    origin = _just_off(surface, ray)
    return _incoming(library, scenes, scene, origin, mirrored, sky)


@wp.func
def _glint(gloss: float, sharpness: float, normal: wp.vec3, halfway: wp.vec3) -> wp.vec3:
    """Schlick's fraction stands in for a power of the cosine."""
    cosine = wp.max(wp.dot(normal, wp.normalize(halfway)), 0.0)
    lobe = cosine / (0.4 * sharpness * (1.0 - cosine) + 1.0)
    return wp.vec3(gloss * lobe * lobe * lobe)


@wp.func
def _light_from(
    library: Library,
    scenes: Scenes,
    probes: wp.array3d[Probe],
    pixel: wp.vec3i,
    ray: wp.vec3,
    hit: Hit,
) -> wp.vec3:
    """The light that a ray through `pixel` (scene, y, x) sees at `hit`."""
    scene = pixel[0]
    stage = scenes.stages[scene]
    if hit.slot == NOTHING:
        return wall_light(library, stage, ray)
    surface = _surface(library, scenes, scene, hit, stage.eye, ray)
    around = _gather(probes[scene], pixel[1], pixel[2], stage, surface)
    ambient = around.ambient
    from_sun = surface.albedo * wp.max(wp.dot(surface.normal, stage.sun), 0.0)
    from_fill = surface.albedo * wp.max(wp.dot(surface.normal, stage.fill), 0.0)
    if hit.slot != FLOOR:
        finish = scenes.finishes[scene, hit.slot]
        if finish.is_metal:
            mirrored = _reflection(library, scenes, scene, surface, ray, int(hit.distance * 1.0e6))
            ambient = wp.lerp(mirrored, ambient, finish.roughness)
            from_sun *= finish.roughness
            from_fill *= finish.roughness
        from_sun += _glint(finish.gloss, finish.sharpness, surface.normal, stage.sun - ray)
        from_fill += _glint(finish.gloss, finish.sharpness, surface.normal, stage.fill - ray)
    direct = wp.cw_mul(from_sun, stage.sun_light) * around.sunlit
    return direct + wp.cw_mul(from_fill, stage.fill_light) + wp.cw_mul(surface.albedo, ambient)


@wp.func
def _differ(library: Library, bodies: wp.array[Body], one: Sight, other: Sight) -> bool:
    """Whether an edge, a crease or a print's detail may lie between two neighbouring rays."""
    if one.nearest.slot != other.nearest.slot or (one.to_first < FAR) != (other.to_first < FAR):
        return True
    if one.nearest.slot < 0:
        return False
    first_face = library.shapes[bodies[one.nearest.slot].shape].first_face
    face = first_face + one.nearest.face
    facing = library.corners[face, 0].normal
    other_facing = library.corners[first_face + other.nearest.face, 0].normal
    folded = wp.abs(one.nearest.distance - other.nearest.distance) > _FOLD
    creased = wp.abs(wp.dot(facing, other_facing)) < _CREASE_COSINE
    return library.face_textures[face] >= 0 or (one.nearest.slot == 0 and (folded or creased))


@wp.func
def _is_at_edge(
    library: Library, bodies: wp.array[Body], sights: wp.array2d[Sight], y: int, x: int
) -> bool:
    last = sights.shape[0] - 1
    own = sights[y, x]
    return (
        _differ(library, bodies, own, sights[y, wp.max(x - 1, 0)])
        or _differ(library, bodies, own, sights[y, wp.min(x + 1, last)])
        or _differ(library, bodies, own, sights[wp.max(y - 1, 0), x])
        or _differ(library, bodies, own, sights[wp.min(y + 1, last), x])
    )


@wp.kernel
def shade(
    library: Library,
    scenes: Scenes,
    sights: wp.array3d[Sight],
    probes: wp.array3d[Probe],
    pictures: wp.array3d[wp.vec4ub],
    geometry: wp.array3d[wp.vec4],
) -> None:
    """A picture's last channel is how much of the pixel shows the first body.

    `geometry` gets that body's points in its unit frame, and how much it covers, hidden or not.
    """
    scene, y, x = wp.tid()
    stage = scenes.stages[scene]
    bodies = scenes.bodies[scene]
    own = sights[scene, y, x]
    at_edge = _is_at_edge(library, bodies, sights[scene], y, x)
    # Four rays leave from a square that is turned, so that no two share a row or a column.
    rays = wp.where(at_edge, 4, 1)
    offset = wp.where(at_edge, wp.vec2(0.125, 0.375), wp.vec2())
    light = wp.vec3()
    points = wp.vec3()
    covered = wp.float32(0.0)
    visible = wp.float32(0.0)
    for _ray in range(rays):
        ray = pixel_ray(stage, float(x) + offset[0], float(y) + offset[1])
        offset = wp.vec2(-offset[1], offset[0])
        sight = own
        if at_edge:
            sight = _look(scenes, scene, stage, ray)
        light += _light_from(library, scenes, probes, wp.vec3i(scene, y, x), ray, sight.nearest)
        visible += wp.where(sight.nearest.slot == 0, 1.0, 0.0)
        if sight.to_first < FAR:
            covered += 1.0
            points += in_unit_frame(bodies[0], stage.eye + ray * sight.to_first)
    share = 1.0 / float(rays)
    pictures[scene, y, x] = as_bytes(square_root(light * (share / BRIGHTEST)), visible * share)
    points /= wp.max(covered, 1.0)
    geometry[scene, y, x] = wp.vec4(points[0], points[1], points[2], covered * share)
