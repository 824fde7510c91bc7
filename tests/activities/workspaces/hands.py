"""Calls the workspace's tools as the agent loop does, and keeps the tree between calls."""

from dataclasses import dataclass

from activities.agents.tools.tool import ToolContext
from activities.agents.tools.workspace import WORKSPACE_TOOLS
from activities.installation.installation import Installation
from activities.portable.home import Home
from activities.settings.work import WorkSettings
from domain.core.values import Blob, File, Tree
from domain.study.workspace import Workspace
from domain.workspaces.paths import tree_from
from tests.activities.files.bench import refused

TOOLS = {tool.name: tool for tool in WORKSPACE_TOOLS}


def tree_of(blobs, entries):
    """An entry is a file's content, or a pair of `x` and that, or of `link` and a target."""
    files = {}
    for path, entry in entries.items():
        kind, content = entry if isinstance(entry, tuple) else ("", entry)
        blob = blobs.put(content if isinstance(content, bytes) else content.encode())
        link = content if kind == "link" else None
        files[path] = File(path=path, **dict(blob), executable=kind == "x", link=link)
    return tree_from(files)


@dataclass
class Hands:
    home: Home
    settings: dict
    workspace: Blob
    files: Blob
    step: int = 0

    @classmethod
    def on(cls, home, settings, **workspace):
        blob = Installation(home, WorkSettings()).blobs.put_value(Workspace(**workspace))
        return cls(home, settings, blob, workspace["base"])

    @classmethod
    def over(cls, home, entries, settings=None, **workspace):
        blobs = Installation(home, WorkSettings()).blobs
        base = blobs.put_value(tree_of(blobs, entries))
        return cls.on(home, settings or {}, base=base, **workspace)

    @property
    def installation(self):
        return Installation(self.home, WorkSettings.model_validate(self.settings))

    @property
    def tree(self):
        return self.installation.blobs.read_value(self.files, Tree)

    @property
    def paths(self):
        return [file.path for file in self.tree.files]

    def __getitem__(self, path):
        [file] = [file for file in self.tree.files if file.path == path]
        return self.installation.blobs.read(file.blob)

    def __call__(self, tool, is_wanted=lambda: True, **arguments):
        context = ToolContext(
            self.installation,
            None,
            "errand",
            files=self.files,
            workspace=self.workspace,
            keep=lambda tree: setattr(self, "files", tree),
            step=self.home.steps / str(self.step),
            is_wanted=is_wanted,
        )
        self.step += 1
        return TOOLS[tool].call(context, arguments)

    def is_refused(self, code, tool, *words, **arguments):
        before = self.files
        with refused(code, *words):
            self(tool, **arguments)
        assert self.files == before
