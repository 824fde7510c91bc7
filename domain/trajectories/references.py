"""What ties an agent's node to the research trajectory: the objects that its assignment reads."""

from domain.core.values import Blob
from domain.process.project import Project


def references_of(p: Project | None, step: str, files: Blob | None) -> tuple[str, ...]:
    """The research objects that an agent's step reads, as `KIND:ID`. A blob goes by its hash."""
    if p is None:
        return _stored("files", files)
    scopes = [g for g in p.gates.values() if g.kind == "scope" and g.status == "approved"]
    scope = tuple(f"gate:{gate.id}" for gate in scopes[-1:])
    corpus = _stored("corpus", p.corpus.corpus if p.corpus else None)
    contract = (f"contract:{p.contract.version}",) if p.contract else ()
    return {
        "search": (*scope, *(f"material:{material.id}" for material in p.adopted)),
        "ideate": (*scope, *corpus),
        "engineer": (*scope, *_stored("files", files)),
        "draft": (*contract, *corpus),
        "critique": (*contract, *_stored("pdf", p.manuscript.pdf if p.manuscript else None)),
    }[step]


def _stored(kind: str, blob: Blob | None) -> tuple[str, ...]:
    return (f"{kind}:{blob.sha256[:12]}",) if blob else ()
