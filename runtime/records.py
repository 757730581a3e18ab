"""A frame's poses as a line of JSON, and as text for people."""

import json

import numpy as np

from fs6d_edge.runtime.poses import Pose
from fs6d_edge.runtime.sources import Frame


def as_json(frame: Frame, poses: list[Pose], preview: bool) -> str:
    """In a preview the intrinsics are a guess, so everything metric is null."""
    entries = [
        {
            "object": pose.object,
            "track": pose.track,
            "confidence": round(pose.confidence, 4),
            "T_camera_object": None if preview else pose.T_camera_object.round(7).tolist(),
            "sigma": None if preview else {k: round(v, 6) for k, v in pose.sigma._asdict().items()},
            "box": pose.box.round(1).tolist(),
        }
        for pose in poses
    ]
    return json.dumps({"frame": frame.index, "time": frame.time, "poses": entries})


def as_text(frame: Frame, poses: list[Pose], preview: bool) -> str:
    lines = [
        f"{pose.object}  confidence {pose.confidence:.2f}  {_place(pose, preview)}"
        for pose in poses
    ]
    return "\n".join(f"frame {frame.index:4d}  {line}" for line in lines or ["nothing found"])


def _place(pose: Pose, preview: bool) -> str:
    if preview:
        return f"box {pose.box.round().astype(int).tolist()}  (uncalibrated preview)"
    R, (x, y, z) = pose.T_camera_object[:3, :3], pose.T_camera_object[:3, 3]
    sines, cosines = [R[2, 1], -R[2, 0], R[1, 0]], [R[2, 2], np.hypot(R[0, 0], R[1, 0]), R[0, 0]]
    roll, pitch, yaw = np.degrees(np.arctan2(sines, cosines))
    return f"xyz {x:+.4f} {y:+.4f} {z:+.4f} m  rpy {roll:+6.1f} {pitch:+5.1f} {yaw:+6.1f} deg"
