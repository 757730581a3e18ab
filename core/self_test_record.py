"""What a self-test found, as a bundle stores it."""

from dataclasses import dataclass

# An object is learnt when this share of its nearest clear views is right.
_LEARNT = 0.5


@dataclass(frozen=True)
class Medians:
    """The typical errors of the poses that were reported."""

    sideways_m: float
    depth_m: float
    angle_deg: float


@dataclass(frozen=True)
class Band:
    """The instances of one object at one range of distances, either clear or partly hidden."""

    object: str
    near_m: float
    far_m: float
    hidden: bool
    instances: int
    right: int
    medians: Medians | None


@dataclass(frozen=True)
class SelfTestRecord:
    """Each object's bands come nearest first, and the clear before the hidden."""

    bands: tuple[Band, ...]
    reported: int  # poses, in all frames
    reported_right: int

    def share_right(self, name: str) -> float:
        """Of all the instances of one object."""
        own = [band for band in self.bands if band.object == name]
        return sum(band.right for band in own) / max(sum(band.instances for band in own), 1)

    def is_learnt(self, name: str) -> bool:
        """Whether an object passes."""
        easiest = next((band for band in self.bands if band.object == name), None)
        return easiest is not None and easiest.right >= _LEARNT * easiest.instances
