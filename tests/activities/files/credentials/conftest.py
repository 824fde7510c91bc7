from tests.activities.files.conftest import bench
from tests.activities.workspaces.conftest import open_workspace

__all__ = ["bench", "open_workspace"]
