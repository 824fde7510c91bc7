from tests.activities.capture.conftest import bench

__all__ = ["bench"]
