from fs6d_edge.cameras.camera_store import stored_path
from fs6d_edge.cameras.lenses import Lenses
from fs6d_edge.cameras.sources.base import Source


def test_a_calibration_that_is_stored_after_a_first_look_is_found(camera):
    source = Source("new", iter([]), identity="Cam C3")
    assert Lenses().camera(source, (640, 480)) is None
    camera.save(stored_path("Cam C3", (640, 480)))
    assert Lenses().camera(source, (640, 480)) == camera
    assert Lenses().preferred_size("Cam C3") == (640, 480)
