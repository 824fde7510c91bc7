"""A lab whose profile points at loopback model and literature servers."""

from contextlib import ExitStack

from tests.lab import Lab
from tests.servers.casts import cast
from tests.servers.literature import LiteratureServer
from tests.servers.models import ModelServer

KEY = "sk-planted-4f9a1c77e2"
PROBLEM = "Does augmentation with shifted copies help a small digit classifier?"


class Studio(Lab):
    """`models.default` speaks OpenAI's protocol, and `models.claude` Anthropic's."""

    def __init__(self, root, **tables):
        self._servers = ExitStack()
        self.models = self._servers.enter_context(ModelServer(cast()))
        self.literature = self._servers.enter_context(LiteratureServer())
        self._tables = tables
        super().__init__(root)
        self.env["STUDIO_KEY"] = KEY

    def __exit__(self, *_):
        with self._servers:
            super().__exit__()

    def configure(self, **tables):
        model = {
            "api_key_env": "STUDIO_KEY",
            "price": {"input": 1, "output": 4},
            "max_tokens": 4000,
        }
        usual = {
            "models": {
                "default": model
                | {
                    "provider": "openai-compatible",
                    "name": "scripted",
                    "base_url": f"{self.models.url}/v1",
                },
                "claude": model
                | {"provider": "anthropic", "name": "scripted-claude", "base_url": self.models.url},
                "unpriced": {
                    "provider": "openai-compatible",
                    "name": "local",
                    "base_url": f"{self.models.url}/v1",
                },
            },
            "literature": self.literature.profile,
            "agents": {"first_pause": "20ms", "attempts": 3, "max_steps": 8},
            "panels": {"enabled": True, "concurrency": 6},
        }
        layers = (usual, self._tables, tables)
        names = {name for layer in layers for name in layer}
        super().configure(
            **{n: {k: v for x in layers for k, v in x.get(n, {}).items()} for n in names}
        )

    def play(self, **parts):
        """From here on the model plays these parts otherwise, and its requests are counted anew."""
        self.models.script = cast(**parts)
        self.models.requests.clear()

    def asked(self, wants):
        return [request for request in self.models.requests if request.wants == wants]

    def order(self, id, type, **fields):
        return self.post(f"projects/{id}/commands", type=type, **fields)

    def scoped(self, problem=PROBLEM, panels=False, **options):
        """A project that began as a name, just after its scope was approved. Returns its id."""
        id = self.post("projects", name="Shifted digits", **options)["id"]
        self.order(id, "AnswerQuestion", topic="problem", answer=problem)
        self.order(id, "AllowPanels", allowed=panels)
        self.order(id, "ConfirmBrief")
        self.decide(id)
        return id
