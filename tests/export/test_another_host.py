"""A host written from the exported guide alone, with nothing of fs6d_edge."""

import json

import cv2
import numpy as np
import onnxruntime

from tests.rendering.clip import K, true_pose


def least_turn(ray):
    ray = ray / np.linalg.norm(ray)
    axis = np.cross(ray, [0, 0, 1])
    return cv2.Rodrigues(axis / np.linalg.norm(axis) * np.arccos(ray[2]))[0]


def test_the_guides_steps_give_the_pose(cli, tmp_path, demo, clip):
    cli("export", demo.source, "-o", "out")
    folder, rgb = tmp_path / "out", clip[8]
    model, guide = (
        json.loads((folder / "model.json").read_text()),
        (folder / "README.md").read_text(),
    )
    assert all(f"`{name}`" in guide for name in model["tensors"])
    values = {path.stem: np.load(path) for path in (folder / "codebook").iterdir()}

    def run(name):
        graph = model["graphs"][name]
        outputs = onnxruntime.InferenceSession(folder / graph["file"]).run(
            graph["outputs"], {n: values[n] for n in graph["inputs"]}
        )
        values.update(zip(graph["outputs"], outputs, strict=True))

    values["image"] = cv2.resize(rgb, (320, 240))[None]
    run("detector")
    x0, y0, x1, y1 = (values["detections"][0, 2:] + 0.5) * 2 - 0.5
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    rays = np.array([[x0, y, 1], [x1, y, 1], [x, y0, 1], [x, y1, 1]]) @ np.linalg.inv(K).T
    turned = rays @ (A := least_turn(rays.mean(0))).T
    low, high = (end(turned[:, :2] / turned[:, 2:], 0) for end in (np.min, np.max))
    Q, f = least_turn(np.array([*(low + high) / 2, 1])) @ A, 2 / (1.3 * (high - low).max())
    line = (2 * np.arange(128) + 1) / 128 - 1
    pixels = np.stack([*np.meshgrid(line, line), np.full((128, 128), f)], -1) @ Q @ K.T
    values["crops"] = cv2.remap(
        rgb, (pixels[..., :2] / pixels[..., 2:]).astype(np.float32), None, 1
    )[None]
    values["object_index"] = np.zeros(1, np.int32)
    for name in ("translation", "retrieval", "regression", "verification"):
        run(name)
    (a, b, c), k, part = (
        values["translation_code"][0],
        values["scores"][0].argmax(),
        model["objects"][0],
    )
    cos, sin = values["cos_sin"][0, k]
    R = (
        Q.T
        @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
        @ values["rotations"][0, values["candidates"][0, k]]
    )
    t = part["diameter_m"] * Q.T @ (0.55 * np.exp(c) * np.array([a, b, f])) - R @ part["centre_m"]

    assert np.allclose(R, true_pose(8)[:3, :3], atol=0.2) and np.allclose(
        t, true_pose(8)[:3, 3], atol=0.015
    )
