from tests.activities.files.conftest import bench

__all__ = ["bench"]
