"""What a bundle says of itself, beside its objects: how it was made, checked and tested."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from fs6d_edge.core.graphs import Int8Form, Precision

NetworkName = Literal["translation", "rotation", "detector"]
Positive = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
# The least and greatest value of each of one graph's activations.
Ranges = dict[str, tuple[float, float]]

# An object is learnt when this share of its nearest clear views is right.
_LEARNT = 0.5


@dataclass(frozen=True)
class Staging:
    """How one object is expected to be seen."""

    distances: tuple[Positive, Positive]  # the working range, in diameters
    up: tuple[float, float, float] | None = None  # the mesh's direction that usually points up
    colour: str | None = None  # as the user stated it


@dataclass(frozen=True)
class TrainingRecord:
    """One run of one network's training."""

    network: NetworkName
    minutes: float
    samples: Count
    device: str
    real_frames: Count = 0


@dataclass(frozen=True)
class Int8Check:
    """ADD(-S) in percent at each precision, and the median pose's shift in diameters."""

    fp32: float
    int8: float
    change: float


class SigmaGains(NamedTuple):
    """An object's errors on photographs, over those that are expected without any."""

    sideways: Positive = 1.0
    depth: Positive = 1.0
    angle: Positive = 1.0


@dataclass(frozen=True)
class Medians:
    """The typical errors of the poses that a self-test reported."""

    sideways_m: float
    depth_m: float
    angle_deg: float


@dataclass(frozen=True)
class Band:
    """A self-test's instances of one object at one range of distances, clear or partly hidden."""

    object: str
    near_m: float
    far_m: float
    hidden: bool
    instances: Count
    right: Count
    medians: Medians | None


@dataclass(frozen=True)
class SelfTestRecord:
    """Each object's bands come nearest first, and the clear before the hidden."""

    bands: tuple[Band, ...] = ()
    reported: Count = 0  # poses, in all frames
    reported_right: Count = 0

    def share_right(self, name: str) -> float:
        """Of all the instances of one object."""
        own = [band for band in self.bands if band.object == name]
        right = sum(band.right for band in own)
        instances = sum(band.instances for band in own)
        return right / max(instances, 1)

    def is_learnt(self, name: str) -> bool:
        """Whether an object passes."""
        easiest = next((band for band in self.bands if band.object == name), None)
        return easiest is not None and easiest.right >= _LEARNT * easiest.instances


@dataclass(frozen=True)
class Notes:
    """`staging` and `sigma_gains` have one entry for each object."""

    size: str  # the name of the size that the networks are built in
    # None if every frame is reduced to one size, whatever its focal length.
    detector_focal_px: Annotated[float, Meta(ge=100, le=2000)] | None
    staging: tuple[Staging, ...]
    sigma_gains: tuple[SigmaGains, ...]
    training: tuple[TrainingRecord, ...]
    activation_ranges: dict[str, Ranges]  # by graph
    parity: dict[Precision, float]  # the worst error against PyTorch, when it was made
    int8_check: dict[Int8Form, Int8Check]
    self_test: SelfTestRecord
