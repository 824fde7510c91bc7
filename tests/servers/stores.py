"""A real PostgreSQL and a real S3 server, on loopback, each with a password."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.programs import failure_of
from tests.servers.daemons import Daemon, free_port, listens

_DEBIAN = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))))
INITDB = shutil.which("initdb") or shutil.which("initdb", path=_DEBIAN)
_FETCHED = Path(__file__).parents[2] / ".venv" / "rclone" / "bin"
RCLONE = shutil.which("rclone", path=_FETCHED)
PASSWORD = "planted-password-71c2"
CREDENTIALS = {
    "PGPASSWORD": PASSWORD,
    "AWS_ACCESS_KEY_ID": "scholar",
    "AWS_SECRET_ACCESS_KEY": PASSWORD,
}


class PostgresServer(Daemon):
    def __init__(self):
        if not INITDB:
            pytest.skip("PostgreSQL is not installed")
        self.port, self._numbers = free_port(), itertools.count(1)
        self.folder = Path(tempfile.mkdtemp(prefix="scholar-postgres-"))
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        (self.folder / "password").write_text(PASSWORD)
        made = ["--pgdata=data", "--username=scholar", "--pwfile=password", "--auth=password"]
        # As on most servers, text does not sort by its bytes.
        made += ["--locale=C", "--locale-provider=icu", "--icu-locale=en-u-ka-shifted"]
        command = [INITDB, *made, "--encoding=UTF8", "--no-sync"]
        if failure := failure_of(*command, **options):
            shutil.rmtree(self.folder)
            pytest.skip(f"PostgreSQL 15 or later, with ICU, does not work here: {failure}")
        served = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        postgres = Path(INITDB).resolve().with_name("postgres")
        super().__init__([postgres, *served], self.folder / "log", self._answers, **options)

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://scholar@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"record_{next(self._numbers)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name} STRATEGY file_copy")
        return self.url(name)

    def _connect(self):
        return psycopg.connect(self.url("postgres"), password=PASSWORD, autocommit=True)

    def _answers(self):
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True


class S3Server(Daemon):
    """It has the bucket `lab`."""

    def __init__(self, folder):
        if not RCLONE:
            pytest.skip("rclone is not installed: `make .venv/rclone` fetches it")
        port = free_port()
        self.url, self.bucket = f"http://127.0.0.1:{port}", folder / "buckets" / "lab"
        self.bucket.mkdir(parents=True)
        command = [RCLONE, "serve", "s3", self.bucket.parent, f"--addr=127.0.0.1:{port}"]
        command += [f"--auth-key=scholar,{PASSWORD}", "--config=", "--dir-cache-time=0"]
        super().__init__(command, folder / "s3.log", lambda: listens(port))
