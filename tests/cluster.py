"""A lab of several hosts. They share PostgreSQL, S3 and Temporal, and each has a home to itself."""

import shutil
from contextlib import ExitStack

import httpx

from activities.portable.home import Home
from tests.lab import end_jobs
from tests.servers.daemons import Daemon, free_port, listens
from tests.servers.stores import CREDENTIALS, S3Server
from tests.servers.temporal import Temporal
from tests.studio import Studio


class Cluster(Studio):
    """Its own home is the API's. Nothing restarts a process but the test."""

    def __init__(self, root, postgres, **tables):
        self._daemons, self.postgres = ExitStack(), postgres
        self.s3 = S3Server(root)
        self.engine, port = Temporal(root), free_port()
        self.server = self.engine.server
        self.database = postgres.new_database()
        store = {"database": self.database, "blobs": "s3://lab/blobs"}
        shared = {"store": store | {"s3_endpoint": self.s3.url, "silence": 2}}
        super().__init__(root, **shared, temporal={"address": self.server.address}, **tables)
        credentials = "".join(f"{name}={value}\n" for name, value in CREDENTIALS.items())
        (self.home.profiles / "local" / ".env").write_text(credentials)
        self.address = f"http://127.0.0.1:{port}"
        serve = self.command("serve", "--port", str(port))
        self.api = Daemon(serve, root / "api.log", lambda: listens(port), env=dict(self.env))
        self.workers = {}

    def __enter__(self):
        for daemon in (self.s3, self.engine):
            self._daemons.push(daemon.start())
        self.s3.ready()
        return self

    def __exit__(self, *_):
        self._daemons.close()
        end_jobs(self.root)
        super().__exit__()

    def serve(self):
        self.engine.ready()
        self._daemons.enter_context(self.api)
        self.env |= {
            "SCHOLAR_URL": self.address,
            "SCHOLAR_TOKEN": self.home.owner_token.read_text(),
        }

    def url(self):
        return self.address

    def join(self, name, *, runner=False, **variables):
        """Starts a worker on a host of that name. Only a runner lacks the installation's key."""
        home = Home(self.root / name)
        shutil.copytree(self.home.profiles, home.profiles)
        if not runner:
            home.signing_key.parent.mkdir()
            shutil.copy(self.home.signing_key, home.signing_key)
        env = self.api.options["env"] | {"SCHOLAR_HOME": str(home.root), "SCHOLAR_HOST__NAME": name}
        env |= {f"SCHOLAR_{key.upper()}": value for key, value in variables.items()}
        command = self.command("worker", *(["--role", "jobs"] if runner else []))
        worker = self.workers[name] = Daemon(command, self.root / f"{name}.log", env=env)
        self._daemons.push(worker.start())
        return worker

    def hosts(self):
        return {host["name"]: host for host in self.get("hosts")}

    def readiness(self):
        return httpx.get(f"{self.address}/readyz", trust_env=False, timeout=60)
