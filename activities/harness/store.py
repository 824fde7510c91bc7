"""A harness run as the record holds it: each node's result is a finding of its session."""

from functools import cached_property

from activities.installation.installation import Installation
from domain.core.values import Tree
from domain.harness.files import Harness
from domain.harness.runs import (
    HarnessEdit,
    HarnessRequest,
    NodeResult,
    Rollout,
    TreeNode,
    result_type,
    tree_of,
)
from domain.sessions.agents import Agent
from domain.sessions.commands import KeepFinding


class StoredHarnessRun:
    def __init__(self, installation: Installation, id: str) -> None:
        self.installation, self.id, self.blobs = installation, id, installation.blobs
        self.session = installation.session(id)
        assert self.session.standalone is not None, "the run has been given"
        self.standalone = self.session.standalone
        self.request = request = self.blobs.read_value(self.standalone.request, HarnessRequest)
        self.nodes = tree_of(request.mode, request.k, reflects=request.library == "read-write")
        self.results: dict[str, NodeResult] = {
            node.name: self.blobs.read_value(blob, result_type(node))
            for node in self.nodes
            if (blob := self.session.findings.get((id, node.name)))
        }

    def keep(self, node: TreeNode, result: NodeResult) -> None:
        """Records a node's result. If two workers do, the first to commit decides."""
        kept = KeepFinding(assignment=self.id, name=node.name, finding=self.blobs.put_value(result))
        self.installation.tell_session(self.id, kept)
        stored = self.installation.session(self.id).findings[self.id, node.name]
        self.results[node.name] = self.blobs.read_value(stored, result_type(node))

    def node(self, name: str) -> TreeNode:
        return next(node for node in self.nodes if node.name == name)

    def agent(self, node: TreeNode) -> Agent | None:
        return self.session.agents.get(f"{self.id}.{node.name}")

    def crew(self, node: TreeNode) -> list[Agent]:
        """The node's agent, then that agent's subagents."""
        id = f"{self.id}.{node.name}"
        return [a for a in self.session.agents.values() if id in (a.spec.id, a.spec.parent)]

    def harness(self, edit: str | None) -> Harness:
        blob = self.edit(edit).harness if edit else self.request.base
        return self.blobs.read_value(blob, Harness)

    def edit(self, name: str) -> HarnessEdit:
        result = self.results[name]
        assert isinstance(result, HarnessEdit)
        return result

    def rollout(self, name: str) -> Rollout:
        result = self.results[name]
        assert isinstance(result, Rollout)
        return result

    def files(self, name: str) -> Tree:
        return self.blobs.read_value(self.rollout(name).files, Tree)

    @cached_property
    def inputs(self) -> Tree:
        return self.blobs.read_value(self.request.inputs, Tree)
