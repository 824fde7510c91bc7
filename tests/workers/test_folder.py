import stat

import pytest

from activities.portable.home import Home
from domain.core.errors import ScholarError
from workers.stack.folder import check_home, prepare_home
from workers.stack.logs import rotate


def test_a_home_is_made_private_whether_new_or_not(tmp_path):
    (tmp_path / "old").mkdir(mode=0o755)
    for root in (tmp_path / "old", tmp_path / "new" / "home"):
        prepare_home(Home(root))
        assert stat.S_IMODE(root.stat().st_mode) == 0o700


@pytest.mark.parametrize("kind", ["nfs4", "cifs", "lustre", "fuse.sshfs"])
def test_the_nearest_mount_decides_whether_a_home_is_on_the_network(tmp_path, kind):
    mounts = {"/": "ext4", str(tmp_path / "net"): kind, str(tmp_path / "net" / "disk"): "xfs"}
    with pytest.raises(ScholarError, match=rf"HOME_UNSAFE.*\({kind}\).*Set SCHOLAR_HOME"):
        check_home(Home(tmp_path / "net" / "ada"), mounts)
    check_home(Home(tmp_path / "net" / "disk" / "ada"), mounts)
    check_home(Home(tmp_path / "network"), mounts)


def test_a_file_or_a_folder_for_all_users_is_refused_and_left_as_it_is(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared").chmod(0o1777)
    for name in ("file", "file/below", "shared"):
        with pytest.raises(ScholarError, match="HOME_UNSAFE"):
            prepare_home(Home(tmp_path / name))
    assert stat.S_IMODE((tmp_path / "shared").stat().st_mode) == 0o1777


def test_a_long_log_starts_afresh_under_its_writer(tmp_path):
    log = tmp_path / "worker.log"
    with log.open("ab", buffering=0) as writer:
        for line in (b"one\n", b"two\n", b"three\n"):
            rotate(log, 5)
            writer.write(line)
    assert (tmp_path / "worker.log.1").read_bytes() == b"one\ntwo\n"
    assert log.read_bytes() == b"three\n"
