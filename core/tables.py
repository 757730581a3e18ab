"""The groups of arrays that a bundle holds beside its graphs and meshes."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from fs6d_edge.core.array_groups import Stored, as_tensors
from fs6d_edge.core.arrays import Array
from fs6d_edge.core.crop import CROP_SIDE
from fs6d_edge.core.graphs import TENSORS

# The evidence for a tracked pose is the fit's alone. A detected pose has four values more.
TRACKED_FEATURES = 8
DETECTED_FEATURES = 12
# An outline's unit normals are stored as whole numbers up to this.
NORMAL_SCALE = 127


def _graph_tensor(name: str) -> Stored:
    spec = TENSORS[name]
    return Stored(spec.dtype("fp32").name, spec.axes)


def _codebook_tensor(field: str) -> Stored:
    return Stored("float16", TENSORS[f"codebook_{field}"].axes, prefix="codebook_")


@dataclass(frozen=True)
class Table:
    """A group of arrays that has one place in a bundle."""

    MEMBER: ClassVar[str]

    def tensors(self) -> dict[str, Array]:
        """The arrays by their stored names, which for a graph's tensors are the graph's."""
        return as_tensors(self)

    @property
    def bytes(self) -> int:
        """The memory that the arrays take."""
        return sum(array.nbytes for array in self.tensors().values())


@dataclass(frozen=True)
class Codebook(Table):
    """Each object's views. A view's feature map is about codes @ basis + mean."""

    MEMBER = "codebook"

    vectors: Annotated[Array, _codebook_tensor("vectors")]
    codes: Annotated[Array, _codebook_tensor("codes")]
    basis: Annotated[Array, _codebook_tensor("basis")]
    mean: Annotated[Array, _codebook_tensor("mean")]
    # From the unit frame to each view's crop.
    rotations: Annotated[Array, Stored("float32", ("objects", "views", 3, 3))]


@dataclass(frozen=True)
class OutlineTable(Table):
    """Each object's silhouette from every side: points of the unit frame, in order along it."""

    MEMBER = "outlines"

    points: Annotated[Array, Stored("float16", ("objects", "views", "points", 3))]
    normals: Annotated[Array, Stored("int8", ("objects", "views", "points", 3))]  # outward


@dataclass(frozen=True)
class Portraits(Table):
    """One template of each object, which the profilers paste into frames."""

    MEMBER = "portraits"

    crops: Annotated[Array, Stored("uint8", ("objects", CROP_SIDE, CROP_SIDE, 3))]


@dataclass(frozen=True)
class Reference(Table):
    """Rendered inputs, and PyTorch's value of every output of the graphs."""

    MEMBER = "reference"

    image: Annotated[Array, _graph_tensor("image")]
    crops: Annotated[Array, _graph_tensor("crops")]
    object_index: Annotated[Array, _graph_tensor("object_index")]
    detections: Annotated[Array, _graph_tensor("detections")]
    viewpoint: Annotated[Array, _graph_tensor("viewpoint")]
    candidates: Annotated[Array, _graph_tensor("candidates")]
    query_map: Annotated[Array, _graph_tensor("query_map")]
    template_maps: Annotated[Array, _graph_tensor("template_maps")]
    cos_sin: Annotated[Array, _graph_tensor("cos_sin")]
    scores: Annotated[Array, _graph_tensor("scores")]
    maps: Annotated[Array, _graph_tensor("maps")]
    translation_code: Annotated[Array, _graph_tensor("translation_code")]
    # Each crop's cosine with every view of its object.
    similarity: Annotated[Array, Stored("float32", ("batch", "views"))]


@dataclass(frozen=True)
class ConfidenceModel(Table):
    """Linear models on the features of a pose's evidence. Each one's last row is its constant."""

    FEATURES: ClassVar[int]

    # Logits of "this is the object, roughly placed" and, given that, of "within tolerance".
    odds: Annotated[Array, Stored("float64", ("weights", 2))]
    # Logs of the error sideways and in depth (diameters) and in angle (radians).
    errors: Annotated[Array, Stored("float64", ("weights", 3))]
    # The least and greatest features of roughly right poses.
    bounds: Annotated[Array, Stored("float64", (2, "features"))]

    def __post_init__(self) -> None:
        if len(self.odds) != self.FEATURES + 1 or self.bounds.shape[1] != self.FEATURES:
            raise ValueError(f"it is not a model of {self.FEATURES} features")


@dataclass(frozen=True)
class DetectedConfidence(ConfidenceModel):
    """For poses that began as the detector's boxes."""

    MEMBER = "calibration/detected"
    FEATURES = DETECTED_FEATURES


@dataclass(frozen=True)
class TrackedConfidence(ConfidenceModel):
    """For poses that were followed from an earlier frame."""

    MEMBER = "calibration/tracked"
    FEATURES = TRACKED_FEATURES


TABLES = (Codebook, OutlineTable, Portraits, Reference, DetectedConfidence, TrackedConfidence)
