"""Live 6D object pose from a CAD mesh and an RGB camera."""

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.errors import Fs6dError
from fs6d_edge.estimator import PoseEstimator
from fs6d_edge.model import DEMO_BUNDLE, PoseModel
from fs6d_edge.runtime.poses import Pose
from fs6d_edge.runtime.sigma import Sigma

__all__ = ["DEMO_BUNDLE", "Camera", "Fs6dError", "Pose", "PoseEstimator", "PoseModel", "Sigma"]
