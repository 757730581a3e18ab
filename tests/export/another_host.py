"""A host written from the exported guide alone, with nothing of fs6d_edge.

It is for one instance of the first object, seen through a lens with no distortion. Its names are
the guide's.
"""

import json
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

POSE_GRAPHS = ("translation", "retrieval", "regression", "verification")


class Aim(NamedTuple):
    """The virtual camera."""

    Q: np.ndarray
    f: float


class Fit(NamedTuple):
    """A unit pose in the virtual camera, and the first eight values of its evidence."""

    aim: Aim
    R: np.ndarray
    t: np.ndarray
    E: list
    mean_outline_gap: float


class Result(NamedTuple):
    T_camera_object: np.ndarray
    E: np.ndarray
    confidence: float
    sigma: tuple
    fit: Fit


class Constraints(NamedTuple):
    planes: np.ndarray
    points: np.ndarray
    weights: np.ndarray


def least_turn(ray):
    ray = ray / np.linalg.norm(ray)
    axis = np.cross(ray, [0, 0, 1])
    return cv2.Rodrigues(axis / np.linalg.norm(axis) * np.arccos(ray[2]))[0]


def radians_between(R, others):
    return np.arccos(np.clip(((R * others).sum((-1, -2)) - 1) / 2, -1, 1))


def aim_at(rays):
    A = least_turn(rays.mean(0))
    turned = rays @ A.T
    flat = turned[:, :2] / turned[:, 2:]
    u, v = (flat.min(0) + flat.max(0)) / 2
    w = np.ptp(flat, axis=0).max()
    return Aim(least_turn(np.array([u, v, 1])) @ A, 2 / (1.3 * w))


def pixel_rays(side, f):
    line = (2 * np.arange(side) + 1) / side - 1
    return np.stack([*np.meshgrid(line, line), np.full((side, side), f)], -1)


def gauss_newton_step(R, t, *constraints):
    """A better pose, and the 6x6 normal matrix."""
    planes, points, weights = (np.concatenate(column) for column in zip(*constraints, strict=True))
    turned = points @ R.T
    residuals = (planes * (turned + t)).sum(1)
    jacobian = np.hstack([np.cross(turned, planes), planes])
    normal = jacobian.T * weights @ jacobian
    turn, shift = np.split(-np.linalg.solve(normal, jacobian.T @ (weights * residuals)), 2)
    return cv2.Rodrigues(turn)[0] @ R, t + shift, normal


class Points:
    """The constraints of the xyz map."""

    def __init__(self, maps, f):
        visible = np.flatnonzero(maps[4] > 0.5)
        chosen = visible[np.arange(192) * len(visible) // 192]
        self.X = maps[:3].reshape(3, -1).T[chosen]
        self.e = np.exp(maps[3].ravel()[chosen])
        self.planes = np.zeros((2, 192, 3))
        self.planes[0, :, 0] = 1
        self.planes[1, :, 1] = 1
        self.planes[..., 2] = -pixel_rays(64, f).reshape(-1, 3)[chosen, :2].T / f

    def r(self, R, t):
        return np.hypot(*(self.planes * (self.X @ R.T + t)).sum(-1))

    def cost(self, R, t):
        return np.log1p((self.r(R, t) / (2.5 * self.e)) ** 2).mean()

    def constraints(self, R, t, w):
        weights = 1 / (self.e**2 + (self.r(R, t) / w) ** 2)
        return Constraints(np.vstack(self.planes), np.tile(self.X, (2, 1)), np.tile(weights, 2))

    def fit(self, R, t, widths):
        for w in widths:
            R, t, _ = gauss_newton_step(R, t, self.constraints(R, t, w))
        return R, t


def read_outline(maps, f, R, t, points, normals):
    """The outline's constraints, and channels 4 and 5 along it."""
    placed = points @ R.T + t
    p, q = (placed[:, :2] / placed[:, 2:]).T
    columns, rows = ((np.array([[p], [q]]) * f + 1) * 32 - 0.5).astype(np.float32)
    channels = np.dstack(maps[4:]).astype(np.float32)
    read = cv2.remap(channels, columns, rows, cv2.INTER_LINEAR, borderValue=(-10, -6, 3))
    mask, d, log_s = read[0].T
    mx, my, _ = (normals @ R.T).T
    g = 1 / (64 * f)
    planes = np.column_stack([mx, my, -mx * p - my * q - d * g])
    weights = 25 / ((np.exp(log_s) ** 2 + 0.25 + d**2 / 6.25) * (g * placed[:, 2]) ** 2)
    return Constraints(planes, points, weights * (np.abs(d) < 5)), mask, d


class Host:
    def __init__(self, folder, K):
        self.model = json.loads((folder / "model.json").read_text())
        self.arrays = {name: np.load(folder / name) for name in self.model["arrays"]}
        self.sessions = {
            name: onnxruntime.InferenceSession(folder / graph["file"])
            for name, graph in self.model["graphs"].items()
        }
        self.tensors = {path.stem: np.load(path) for path in (folder / "codebook").iterdir()}
        self.tensors["object_index"] = np.zeros(1, np.int32)
        self.constants = self.model["constants"]
        self.part = self.model["objects"][0]
        self.symmetries = np.array(self.part["unit_symmetries"])
        self.K = K

    def branches_pose(self, rgb):
        """Steps 1 to 5, and 7."""
        aim, _ = self.detect(rgb)
        candidates, scores, t = self.candidates(rgb, aim)
        return self.in_metres(aim, candidates[scores.argmax()], t)

    def estimate(self, rgb):
        aim, box_score = self.detect(rgb)
        candidates, scores, t0 = self.candidates(rgb, aim)
        best, second, third = candidates[np.argsort(-scores)[:3]]
        weights = (radians_between(best, candidates) < 0.35) * np.exp(scores / 0.3)
        left, _, right = np.linalg.svd(np.tensordot(weights, candidates, 1))
        R0 = left @ right
        fit = self.refine(aim, [(R0, t0), (second, t0), (third, t0)], (25, 12, 6, 3.5, 2.5))
        fit = self.second_look(rgb, fit)

        look_alikes = fit.aim.Q.T @ fit.R @ self.symmetries[:, :3, :3]
        turn = radians_between(aim.Q.T @ R0, look_alikes).min()
        shift = abs(np.linalg.norm(fit.t) - np.linalg.norm(t0))
        detection = [
            np.log(min(box_score, self.constants["sure_box"])),
            np.log(turn + self.constants["turn_floor"]),
            np.log(shift + self.constants["shift_floor"]),
            scores.max(),
        ]
        return self.judge(fit, np.array(fit.E + detection), "calibration/detected")

    def track(self, rgb, last):
        fit = self.second_look(rgb, self.look_again(rgb, last.fit, (20, 6)))
        return self.judge(fit, np.array(fit.E), "calibration/tracked")

    def run(self, name):
        graph = self.model["graphs"][name]
        feeds = {tensor: self.tensors[tensor] for tensor in graph["inputs"]}
        outputs = self.sessions[name].run(graph["outputs"], feeds)
        self.tensors.update(zip(graph["outputs"], outputs, strict=True))

    def reduce(self, rgb):
        size = np.array(rgb.shape[1::-1])
        if self.model["detector_focal_px"] is None:
            multiple = 16
            scale = np.sqrt(76_800 / size.prod())
        else:
            multiple = 32
            scale = min(
                self.model["detector_focal_px"] / np.mean([self.K[0, 0], self.K[1, 1]]),
                self.model["free_axes"]["width"]["greatest"] / size.max(),
                2,
            )
        reduced = np.rint(size * scale / multiple).astype(int) * multiple
        return shrink(rgb, *reduced), size / reduced

    def detect(self, rgb):
        image, s = self.reduce(rgb)
        self.tensors["image"] = image[None]
        self.run("detector")
        score, _, *box = self.tensors["detections"][0]
        x0, y0, x1, y1 = (np.array(box) + 0.5) * np.tile(s, 2) - 0.5
        x = (x0 + x1) / 2
        y = (y0 + y1) / 2
        middles = np.array([[x0, y, 1], [x1, y, 1], [x, y0, 1], [x, y1, 1]])
        return aim_at(middles @ np.linalg.inv(self.K).T), score

    def crop(self, rgb, aim):
        """With no filter, so the object must be small in the frame."""
        pixels = pixel_rays(128, aim.f) @ aim.Q @ self.K.T
        pixels = (pixels[..., :2] / pixels[..., 2:]).astype(np.float32)
        assert np.linalg.norm(pixels[64, 65] - pixels[64, 64]) <= 1.4
        self.tensors["crops"] = cv2.remap(rgb, pixels, None, cv2.INTER_LINEAR)[None]

    def candidates(self, rgb, aim):
        self.crop(rgb, aim)
        for name in POSE_GRAPHS:
            self.run(name)
        a, b, c = self.tensors["translation_code"][0]
        turns = [
            [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]] for cos, sin in self.tensors["cos_sin"][0]
        ]
        views = self.tensors["rotations"][0, self.tensors["candidates"][0]]
        t = 0.55 * np.exp(c) * np.array([a, b, aim.f])
        return np.array(turns, float) @ views, self.tensors["scores"][0], t

    def outline(self, R, t):
        points = self.arrays["outlines/points.npy"][0]
        n = np.arange(len(points))
        z = 1 - (2 * n + 1) / len(points)
        rho = np.sqrt(1 - z**2)
        phi = np.pi * (3 - np.sqrt(5)) * n
        directions = np.column_stack([rho * np.cos(phi), rho * np.sin(phi), z])
        view = (directions @ R.T @ t).argmax()
        return points[view].astype(float), self.arrays["outlines/normals.npy"][0, view] / 127

    def best_look_alike(self, points, R, t):
        options = [(R @ S[:3, :3], R @ S[:3, 3] + t) for S in self.symmetries]
        return min(options, key=lambda pose: ((points.r(*pose) / points.e) ** 2).sum())

    def refine(self, aim, starts, widths):
        maps = self.tensors["maps"][0].astype(float)
        points = Points(maps, aim.f)
        fitted = [points.fit(*self.best_look_alike(points, *start), widths) for start in starts]
        R, t = min(fitted, key=lambda pose: points.cost(*pose))
        for step in range(3):
            if step < 2:
                view = self.outline(R, t)
            outline, mask, d = read_outline(maps, aim.f, R, t, *view)
            R, t, normal = gauss_newton_step(R, t, points.constraints(R, t, 2.5), outline)
        variances = np.linalg.inv(normal).diagonal()
        measures = [
            t[2],
            points.cost(R, t) + self.constants["xyz_cost_floor"],
            np.median(points.r(R, t)) + self.constants["xyz_error_floor"],
            np.abs(d).mean() + self.constants["outline_error_floor"],
            (mask > -2).mean() + self.constants["visible_floor"],
            (maps[4] > 0).mean() + self.constants["area_floor"],
            variances[:3].sum(),
            variances[5],
        ]
        return Fit(aim, R, t, np.log(measures).tolist(), np.abs(d).mean())

    def aim_at_outline(self, fit):
        points, _ = self.outline(fit.R, fit.t)
        return aim_at((points @ fit.R.T + fit.t) @ fit.aim.Q)

    def look_again(self, rgb, fit, widths):
        aim = self.aim_at_outline(fit)
        self.crop(rgb, aim)
        self.run("translation")
        turn = aim.Q @ fit.aim.Q.T
        return self.refine(aim, [(turn @ fit.R, turn @ fit.t)], widths)

    def second_look(self, rgb, fit):
        better = self.aim_at_outline(fit)
        shift = np.linalg.norm(fit.aim.Q[:2] @ better.Q[2]) * fit.aim.f / 2
        zoom = abs(np.log(better.f / fit.aim.f))
        if fit.mean_outline_gap < 3.5 and max(shift, zoom) > 0.08:
            return self.look_again(rgb, fit, (3.5,))
        return fit

    def in_metres(self, aim, R, t):
        T = np.eye(4)
        T[:3, :3] = aim.Q.T @ R
        T[:3, 3] = self.part["diameter_m"] * aim.Q.T @ t - T[:3, :3] @ self.part["centre_m"]
        return T

    def judge(self, fit, E, folder):
        T_camera_object = self.in_metres(fit.aim, fit.R, fit.t)
        z = (fit.aim.Q.T @ fit.t)[2]
        return Result(T_camera_object, E, self.confidence(E, folder), self.sigma(E, z, folder), fit)

    def confidence(self, E, folder):
        odds = self.arrays[f"{folder}/odds.npy"].T
        lower, upper = self.arrays[f"{folder}/bounds.npy"]
        if not E[0] > lower[0] + np.log(self.constants["too_near"]):
            return 0
        if not np.exp(E[0]) < self.constants["too_far"] * self.part["working_range"][1]:
            return 0
        B = E.clip(lower, upper)
        sums = np.minimum(odds * [*E, 1], odds * [*B, 1]).sum(1)
        return np.prod(1 / (1 + np.exp(-sums)))

    def sigma(self, E, z, folder):
        s0, s1, s2 = np.exp([*E, 1] @ self.arrays[f"{folder}/errors.npy"])
        lens = self.constants["calibration_px"] * z / self.K[0, 0]
        sideways = np.linalg.norm([s0, self.constants["part_shift_diameters"], lens])
        depth = np.hypot(s1, self.constants["part_scale"] * z)
        angle = np.hypot(np.degrees(s2), self.constants["part_turn_deg"])
        gains = self.part["sigma_gains"]
        return (
            gains["sideways"] * self.part["diameter_m"] * sideways,
            gains["depth"] * self.part["diameter_m"] * depth,
            gains["angle"] * angle,
        )


def shrink(rgb, width, height):
    while rgb.shape[1] > 2 * width:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    return cv2.resize(rgb, (width, height))
