"""A frame's result as a line of JSON, and as text for people."""

import json
from typing import Any

import numpy as np

from fs6d_edge.core.arrays import Array
from fs6d_edge.core.rigid import Rigid
from fs6d_edge.runtime.poses import Pose
from fs6d_edge.serving.report import Report

_NO_POSE = {"ok": "nothing found", "stale": "too old for a pose", "lost": "camera lost"}
# Decimal places, each far finer than the figure is sure.
_TRANSFORM_PLACES = 7
_SIGMA_PLACES = 6
_CONFIDENCE_PLACES = 4
_PIXEL_PLACES = 1


def as_json(report: Report, **extra: Any) -> str:
    """One JSON object, on one line, with any `extra` keys at its end."""
    record = {
        "frame": report.frame,
        "time": report.time,
        "status": report.status,
        "dropped": report.dropped,
        "poses": [_pose_as_json(pose, report) for pose in report.poses],
    }
    return json.dumps(record | extra)


def as_text(report: Report) -> str:
    """A line for each pose, or one that says why there is none."""
    lines = [_pose_as_text(pose, report) for pose in report.poses]
    if not lines:
        lines = [_NO_POSE[report.status]]
    number = "-" if report.frame is None else report.frame
    return "\n".join(f"frame {number:>4}  {line}" for line in lines)


def _pose_as_json(pose: Pose, report: Report) -> dict[str, Any]:
    metric: dict[str, Any] = {
        "T_camera_object": pose.T_camera_object.round(_TRANSFORM_PLACES).tolist(),
        "sigma": {name: round(size, _SIGMA_PLACES) for name, size in pose.sigma._asdict().items()},
    }
    if report.T_robot_camera is not None:
        T_robot_object = report.T_robot_camera @ pose.T_camera_object
        metric["T_robot_object"] = T_robot_object.round(_TRANSFORM_PLACES).tolist()
    if report.preview:
        metric = dict.fromkeys(metric, None)
    return {
        "object": pose.object,
        "track": pose.track,
        "confidence": round(pose.confidence, _CONFIDENCE_PLACES),
        **metric,
        "box": pose.box.round(_PIXEL_PLACES).tolist(),
    }


def _pose_as_text(pose: Pose, report: Report) -> str:
    name = pose.object if pose.track is None else f"{pose.object} #{pose.track}"
    if report.preview:
        place = f"box {pose.box.round().astype(int).tolist()}  (uncalibrated preview)"
    elif report.T_robot_camera is None:
        place = _describe(Rigid.from_matrix(pose.T_camera_object))
    else:
        T_robot_object = report.T_robot_camera @ pose.T_camera_object
        place = f"robot {_describe(Rigid.from_matrix(T_robot_object))}"
    return f"{name}  confidence {pose.confidence:.2f}  {place}"


def _describe(pose: Rigid) -> str:
    x, y, z = pose.translation
    roll, pitch, yaw = np.degrees(_roll_pitch_yaw(pose.rotation))
    return f"xyz {x:+.4f} {y:+.4f} {z:+.4f} m  rpy {roll:+6.1f} {pitch:+5.1f} {yaw:+6.1f} deg"


def _roll_pitch_yaw(rotation: Array) -> Array:
    """Radians about the fixed x, y and z axes, in that order, as ROS has them."""
    roll = np.arctan2(rotation[2, 1], rotation[2, 2])
    pitch = np.arctan2(-rotation[2, 0], np.hypot(rotation[0, 0], rotation[1, 0]))
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    return np.array([roll, pitch, yaw])
