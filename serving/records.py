"""A frame's result as a line of JSON, and as text for people."""

import json
from typing import Any

import numpy as np

from fs6d_edge.runtime.poses import Pose
from fs6d_edge.serving.report import Report

_NO_POSE = {"ok": "nothing found", "stale": "too old for a pose", "lost": "camera lost"}


def as_json(report: Report, **extra: Any) -> str:
    record = {key: getattr(report, key) for key in ("frame", "time", "status", "dropped")}
    return json.dumps(record | {"poses": [_entry(pose, report) for pose in report.poses]} | extra)


def as_text(report: Report) -> str:
    lines = [
        f"{pose.object}{'' if pose.track is None else f' #{pose.track}'}  "
        f"confidence {pose.confidence:.2f}  {_place(pose, report)}"
        for pose in report.poses
    ]
    number = "-" if report.frame is None else report.frame
    return "\n".join(f"frame {number:>4}  {line}" for line in lines or [_NO_POSE[report.status]])


def _entry(pose: Pose, report: Report) -> dict[str, Any]:
    metric = {
        "T_camera_object": pose.T_camera_object.round(7).tolist(),
        "sigma": {name: round(value, 6) for name, value in pose.sigma._asdict().items()},
    }
    if report.T_robot_camera is not None:
        metric["T_robot_object"] = (report.T_robot_camera @ pose.T_camera_object).round(7).tolist()
    return {
        "object": pose.object,
        "track": pose.track,
        "confidence": round(pose.confidence, 4),
        **(dict.fromkeys(metric) if report.preview else metric),
        "box": pose.box.round(1).tolist(),
    }


def _place(pose: Pose, report: Report) -> str:
    if report.preview:
        return f"box {pose.box.round().astype(int).tolist()}  (uncalibrated preview)"
    T, frame = pose.T_camera_object, ""
    if report.T_robot_camera is not None:
        T, frame = report.T_robot_camera @ T, "robot "
    R, (x, y, z) = T[:3, :3], T[:3, 3]
    sines, cosines = [R[2, 1], -R[2, 0], R[1, 0]], [R[2, 2], np.hypot(R[0, 0], R[1, 0]), R[0, 0]]
    roll, pitch, yaw = np.degrees(np.arctan2(sines, cosines))
    return (
        f"{frame}xyz {x:+.4f} {y:+.4f} {z:+.4f} m  rpy {roll:+6.1f} {pitch:+5.1f} {yaw:+6.1f} deg"
    )
