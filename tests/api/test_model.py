"""One model for several cameras, and closing it."""

import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fs6d_edge import DEMO_BUNDLE, Fs6dError, PoseEstimator, PoseModel
from fs6d_edge.runtime.backends.shared import SharedBackend
from tests.helpers import CLIP, INTRINSICS

CAMERAS = 8
# Prints the megabytes that the estimators add. The detector runs twice in twelve frames.
MEASURE_MEMORY = f"""
import itertools, mmap, pathlib
from fs6d_edge import DEMO_BUNDLE, Camera, PoseEstimator, PoseModel
from fs6d_edge.cameras.sources import open_source

def resident_mb():
    _, pages, *_ = pathlib.Path("/proc/self/statm").read_text().split()
    return int(pages) * mmap.PAGESIZE / 1e6

source = open_source({str(CLIP)!r})
frames = list(itertools.islice(source.pictures(), 12))
model = PoseModel(DEMO_BUNDLE, backend="cpu")
before = resident_mb()
estimators = [PoseEstimator(model, Camera.load({str(INTRINSICS)!r})) for _ in range({CAMERAS})]
for frame in frames:
    for estimator in estimators:
        assert estimator.track(frame.rgb)
print(resident_mb() - before)
"""


class WaitingBackend:
    """Its call lasts until it is told to end."""

    name = "waiting"
    precision = "fp32"

    def __init__(self):
        self.began = threading.Event()
        self.may_end = threading.Event()
        self.events = []

    def run(self, graphs, feeds, wanted):
        self.events.append("began")
        self.began.set()
        self.may_end.wait()
        self.events.append("ended")

    def close(self):
        self.events.append("closed")


@pytest.fixture
def model():
    with PoseModel(DEMO_BUNDLE, backend="cpu") as loaded:
        yield loaded


@pytest.fixture(scope="module")
def films(clip):
    """Each camera sees another stretch of the clip."""
    return [clip[7 * number : 7 * number + 4] for number in range(CAMERAS)]


@pytest.fixture(scope="module")
def results_alone(camera, films):
    """What each camera gives while no other is in use, on a model that only these tests use."""
    results = []
    with PoseModel(DEMO_BUNDLE, backend="cpu") as model:
        for film in films:
            estimator = PoseEstimator(model, camera, smoothing=1)
            results.append([result_of(estimator, rgb) for rgb in film])
    return results


def result_of(estimator, rgb):
    (pose,) = estimator.track(rgb)
    used_detector = estimator.stage_ms["detector"] > 0
    return pose.track, pose.confidence, pose.T_camera_object.tolist(), used_detector


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_eight_estimators_add_under_40_mb():
    done = subprocess.run([sys.executable, "-c", MEASURE_MEMORY], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    added_mb = float(done.stdout)
    print(f"{CAMERAS} estimators add {added_mb:.1f} MB")
    assert added_mb < 40


def test_estimators_that_take_turns_do_not_affect_each_other(new_estimator, films, results_alone):
    estimators = [new_estimator(smoothing=1) for _ in films]
    for step in range(len(films[0])):
        for estimator, film, alone in zip(estimators, films, results_alone, strict=True):
            assert result_of(estimator, film[step]) == alone[step]


def test_estimators_on_threads_do_not_affect_each_other(new_estimator, films, results_alone):
    all_ready = threading.Barrier(CAMERAS, timeout=60)

    def follow(film):
        estimator = new_estimator(smoothing=1)
        all_ready.wait()
        return [result_of(estimator, rgb) for rgb in film]

    with ThreadPoolExecutor(CAMERAS) as pool:
        assert list(pool.map(follow, films)) == results_alone


def test_each_estimator_keeps_its_own_times(new_estimator, clip):
    first = new_estimator()
    first.track(clip[0])
    times = dict(first.stage_ms)
    new_estimator().track(clip[1])
    assert first.stage_ms == times


@pytest.mark.parametrize(
    ("second_use", "events"),
    [
        (lambda shared: shared.run([], {}, []), ["began", "ended", "began", "ended"]),
        (lambda shared: shared.close(), ["began", "ended", "closed"]),
    ],
    ids=["run", "close"],
)
def test_another_thread_waits_for_the_call_that_is_running(second_use, events):
    """The CPU's backend would survive two calls at once, but a GPU's has one set of buffers."""
    backend = WaitingBackend()
    shared = SharedBackend(backend)
    with ThreadPoolExecutor(2) as pool:
        pool.submit(shared.run, [], {}, [])
        backend.began.wait()
        pool.submit(second_use, shared)
        threading.Timer(0.1, backend.may_end.set).start()
    assert backend.events == events


def test_closing_frees_the_backend_and_its_estimators_then_raise(model, camera, clip):
    estimator = PoseEstimator(model, camera)
    assert estimator.track(clip[0])
    backend = weakref.ref(model.running_backend)
    model.close()
    gc.collect()
    assert backend() is None
    for use in (estimator.track, estimator.estimate, PoseEstimator(model, camera).estimate):
        with pytest.raises(Fs6dError, match="model is closed"):
            use(clip[1])
    model.close()


def test_with_closes_a_model_even_after_an_error(model, camera, clip):
    with pytest.raises(KeyError), model as entered:
        assert entered is model
        raise KeyError
    with pytest.raises(Fs6dError, match="model is closed"):
        PoseEstimator(model, camera).estimate(clip[0])


def test_an_estimator_closes_the_model_that_it_loaded(camera, clip):
    with PoseEstimator(DEMO_BUNDLE, camera, backend="cpu") as estimator:
        assert estimator.estimate(clip[0])
    with pytest.raises(Fs6dError, match="model is closed"):
        estimator.estimate(clip[0])


def test_a_model_that_an_estimator_was_given_stays_open(model, camera, clip):
    with PoseEstimator(model, camera) as first:
        (before,) = first.estimate(clip[0])
    (after,) = PoseEstimator(model, camera).estimate(clip[0])
    assert np.array_equal(after.T_camera_object, before.T_camera_object)


def test_an_estimator_cannot_ask_a_loaded_model_for_another_backend(new_estimator):
    assert new_estimator(backend="cpu", precision="fp32").backend == "cpu"
    for option in ({"backend": "cuda"}, {"precision": "int8"}):
        with pytest.raises(Fs6dError, match="already loaded on cpu, in fp32"):
            new_estimator(**option)
