"""Pictures of a self-test's worst cases."""

from dataclasses import dataclass

from fs6d_edge.cameras.camera import Camera
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.drawing import draw_outline
from fs6d_edge.core.parts import Part
from fs6d_edge.evaluation.close_up import CloseUp
from fs6d_edge.evaluation.trials import Attempt
from fs6d_edge.synthesis.scenes import Instance, Scene

PICTURE_SIDE = 200
_KEPT = 12  # cases of each kind
# A picture is this many times as wide as what it shows.
_PADDING = 1.6


@dataclass(frozen=True)
class Case:
    """One failure. The worse it is, the higher its rank."""

    rank: float
    picture: Array
    caption: str


class Failures:
    """Keeps the most confident wrong poses, and the most visible instances that got none."""

    def __init__(self, parts: list[Part]) -> None:
        self._parts = parts
        self.wrong: list[Case] = []
        self.missed: list[Case] = []

    def add_wrong(self, scene: Scene, attempt: Attempt) -> None:
        """Note a reported pose that is not right."""
        confidence = attempt.estimate.confidence
        part = self._parts[attempt.estimate.index]
        outline = Camera.from_matrix(scene.K).project(attempt.estimate.outline)
        close_up = _close_up(outline.min(0), outline.max(0))
        picture = close_up.cut_from(scene.image)
        draw_outline(picture, close_up.place(outline))
        fault = "there is none"
        if attempt.instance:
            error_mm = attempt.errors.add * part.diameter_m * 1000
            fault = f"off by {error_mm:.0f} mm and {attempt.errors.rotation_deg:.0f}°"
        caption = f"{part.name}, confidence {confidence:.2f}: {fault}"
        _keep(self.wrong, Case(confidence, picture, caption))

    def add_missed(self, scene: Scene, instance: Instance) -> None:
        """Note an instance for which no pose is reported."""
        part = self._parts[instance.index]
        low, high = instance.box.reshape(2, 2)
        picture = _close_up(low, high).cut_from(scene.image)
        distance_m = instance.pose.distance * part.diameter_m
        caption = f"{part.name}, {distance_m:.2f} m, {instance.visible:.0%} in view"
        _keep(self.missed, Case(instance.visible, picture, caption))


def _keep(cases: list[Case], new: Case) -> None:
    cases.append(new)
    cases.sort(key=lambda case: -case.rank)
    del cases[_KEPT:]


def _close_up(low: Array, high: Array) -> CloseUp:
    """Of the box between two corners."""
    return CloseUp((low + high) / 2, _PADDING * (high - low).max(), PICTURE_SIDE)
