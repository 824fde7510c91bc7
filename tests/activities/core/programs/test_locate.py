"""Downloads come from a conda channel on loopback, which holds a tiny `temporal`."""

import hashlib
import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from activities.core.programs.locate import find_program, installed_program
from activities.settings.programs import ProgramSettings
from domain.core.errors import Code, ScholarError

PROGRAM = b"#!/bin/sh\necho downloaded\n"
ARCHIVE = "temporalio-cli-1.7.0-0.tar.bz2"
INDEX = {"name": "temporalio-cli", "version": "1.7.0", "build": "0", "build_number": 0}


def package():
    buffer = io.BytesIO()
    paths = {"paths_version": 1, "paths": [{"_path": "bin/temporal", "path_type": "hardlink"}]}
    with tarfile.open(fileobj=buffer, mode="w:bz2") as archive:
        for name, content in {
            "info/index.json": json.dumps(INDEX).encode(),
            "info/paths.json": json.dumps(paths).encode(),
            "bin/temporal": PROGRAM,
        }.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Channel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/channel"
        self.archive = package()
        self.record = {**INDEX, "sha256": hashlib.sha256(self.archive).hexdigest()}
        self.downloads = 0
        self.halfway, self.go_on = threading.Event(), threading.Event()
        self.go_on.set()

    def handle_error(self, *_):
        """Some clients are killed on purpose."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        channel = self.server
        if self.path.endswith("noarch/repodata.json"):
            body = json.dumps({"packages": {ARCHIVE: channel.record}}).encode()
        elif self.path.endswith(ARCHIVE):
            body = channel.archive
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:100])
        if self.path.endswith(ARCHIVE):
            channel.downloads += 1
            channel.halfway.set()
            channel.go_on.wait()
        return self.wfile.write(body[100:])

    def log_message(self, *_):
        pass


@pytest.fixture
def channel():
    with Channel() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.go_on.set()
        server.shutdown()


@pytest.fixture
def settings(channel, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return ProgramSettings(channel=channel.url, folder=tmp_path / "缓存 folder")


def executable(path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(PROGRAM)
    path.chmod(0o755)
    return path


def test_the_setting_wins_over_path_and_path_over_a_download(settings, channel, tmp_path):
    on_path, chosen = executable(tmp_path / "bin/temporal"), executable(tmp_path / "mine")
    assert find_program("temporal", settings) == on_path
    assert find_program("temporal", settings.but(temporal=chosen)) == chosen
    assert channel.downloads == 0


def test_a_setting_that_names_no_program_is_not_passed_over(settings, tmp_path):
    with pytest.raises(ScholarError, match=r"PROGRAM_MISSING.*`programs\.bwrap`"):
        find_program("bwrap", settings.but(bwrap=tmp_path))


def test_racing_callers_download_once(settings, channel):
    assert installed_program("temporal", settings) is None
    with ThreadPoolExecutor() as pool:
        (program,) = set(pool.map(find_program, ["temporal"] * 3, [settings] * 3))
    assert subprocess.check_output([program]) == b"downloaded\n"
    assert installed_program("temporal", settings) == program
    assert channel.downloads == 1


def test_a_download_that_was_killed_halfway_starts_afresh(settings, channel):
    channel.go_on.clear()
    script = (
        "import sys; from activities.core.programs.locate import ProgramSettings, find_program\n"
        "find_program('temporal', ProgramSettings.model_validate_json(sys.argv[1]))"
    )
    command = [sys.executable, "-c", script, settings.model_dump_json()]
    with subprocess.Popen(command, start_new_session=True) as first:
        reached = channel.halfway.wait(60)
        os.killpg(first.pid, signal.SIGKILL)
    channel.go_on.set()
    assert reached
    assert installed_program("temporal", settings) is None
    assert find_program("temporal", settings).read_bytes() == PROGRAM


@pytest.mark.parametrize("fault", ["offline", "stalled", "altered"])
def test_a_failed_download_names_the_way_out_and_leaves_no_program(settings, channel, fault):
    if fault == "offline":
        channel.shutdown()
        channel.server_close()
    elif fault == "stalled":
        channel.go_on.clear()
        settings = settings.but(download_timeout=1)
    else:
        channel.record["sha256"] = "0" * 64
    with pytest.raises(ScholarError, match=r"on PATH or in the setting `programs\.temporal`") as e:
        find_program("temporal", settings)
    assert e.value.code is Code.DOWNLOAD_FAILED
    assert installed_program("temporal", settings) is None
