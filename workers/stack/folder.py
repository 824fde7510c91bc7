"""Makes the home a safe place for keys and for SQLite."""

import stat
from collections.abc import Mapping
from pathlib import Path

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from outbox.disk import reporting_full_disk

# SQLite's write-ahead log needs memory shared between processes, which these do not give.
_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "webdav", "davfs", "sshfs"}
    | {"lustre", "gpfs", "beegfs", "panfs", "wekafs", "ceph", "ceph-fuse", "glusterfs"}
    | {"rclone", "s3fs", "gcsfuse", "juicefs"}
)


def prepare_home(home: Home) -> None:
    """Creates the home, private to its user. Every entry point that writes calls this first."""
    check_home(home)
    try:
        with reporting_full_disk():
            home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            home.root.chmod(0o700)
            home.run.mkdir(exist_ok=True)
            home.logs.mkdir(exist_ok=True)
    except OSError as error:
        raise _unsafe(home, f"cannot be made your private folder ({error.strerror})") from None


def check_home(home: Home, mounts: Mapping[str, str] | None = None) -> None:
    """Refuses a place that cannot be a home. `mounts` are file-system types by mount point."""
    if mounts is None:
        import psutil

        mounts = {part.mountpoint: part.fstype for part in psutil.disk_partitions(all=True)}
    places = (home.root, *home.root.parents)
    kind = next((mounts[str(place)] for place in places if str(place) in mounts), "")
    if kind.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS:
        raise _unsafe(home, f"is on a network file system ({kind}), where SQLite can lose data")
    try:
        mode = home.root.stat().st_mode
    except FileNotFoundError:
        return
    except OSError as error:
        raise _unsafe(home, f"cannot be opened ({error.strerror})") from None
    if not stat.S_ISDIR(mode):
        raise _unsafe(home, "is a file")
    if mode & stat.S_ISVTX or home.root == Path("/"):
        raise _unsafe(home, "is shared by all users, so it cannot be made private")


def _unsafe(home: Home, why: str) -> ScholarError:
    return ScholarError(
        Code.HOME_UNSAFE,
        f"the home {home.root} {why}. Set SCHOLAR_HOME to a folder of your own on a local disk.",
    )
