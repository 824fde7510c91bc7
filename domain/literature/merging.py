"""Makes one record of each work that was found several times, and gives it a key."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from domain.core.values import digest, slug
from domain.core.words import STOP_WORDS, fold_text, words
from domain.literature.identifiers import arxiv_in, doi_in
from domain.literature.works import Reference

_PUBLICATION = ("kind", "year", "month", "venue", "publisher", "volume", "number", "pages", "url")
_DISTINCTIVE = 25
"""The length from which two unrelated works are unlikely to share a title."""


def deduplicate(hits: Sequence[Reference]) -> tuple[Reference, ...]:
    """Each work once, as its published version where there is one, in the order first found.

    A key such as `okafor2021shifted` follows from the work, whatever the order of the hits.
    """
    groups = (sorted((hits[at] for at in group), key=_preference) for group in _groups(hits))
    works = [_completed(group[0].but(abstract=""), group) for group in groups]
    keys = [_key(work) for work in works]
    shared = Counter(keys)
    taken = set(keys)
    return tuple(
        work.but(key=key if shared[key] == 1 else _unused_key(key, work, taken))
        for work, key in zip(works, keys, strict=True)
    )


def merge_works(first: Sequence[Reference], second: Sequence[Reference]) -> tuple[Reference, ...]:
    """All of `first`, then what is new in `second`. No two have one key.

    A work of `first` keeps its key and all that it says, and gains what it lacks, such as an
    abstract. It loses its key only to another work of `first` that had it earlier.
    """
    works = [*first, *second]
    kept: dict[int, Reference] = {}
    for group in _groups(works):
        own = {works[at].key: at for at in reversed(group) if at < len(first)}
        for at in own.values() or group[:1]:
            kept[at] = _completed(works[at], [works[other] for other in group])
    taken = {work.key for work in kept.values()}
    # BibTeX takes keys that differ only in case for the same.
    given: set[str] = set()
    unique: dict[str, Reference] = {}
    for at, work in sorted(kept.items()):
        if work.key in unique or (at >= len(first) and work.key.lower() in given):
            work = work.but(key=_unused_key(work.key, work, taken))
        given.add(work.key.lower())
        unique[work.key] = work
    return tuple(unique.values())


def keys_among(known: Sequence[Reference], works: Sequence[Reference]) -> list[str | None]:
    """For each of `works`, the key that it has in `known`, if it is there."""
    first = {at: group[0] for group in _groups([*known, *works]) for at in group}
    twins = (first[len(known) + at] for at in range(len(works)))
    return [known[twin].key if twin < len(known) else None for twin in twins]


def folded_title(title: str) -> str:
    return "".join(words(fold_text(title)))


def arxiv_of(work: Reference) -> str:
    return arxiv_in(work.arxiv) or arxiv_in(work.doi) or arxiv_in(work.url)


def _publisher_doi(work: Reference) -> str:
    return "" if arxiv_in(work.doi) else doi_in(work.doi)


def _groups(works: Sequence[Reference]) -> list[list[int]]:
    """The positions of each work's records. One record can tie two others together."""
    leader = list(range(len(works)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    def join(one: int, other: int) -> None:
        first, second = sorted((root(one), root(other)))
        leader[second] = first

    by_id: dict[str, int] = {}
    by_title: dict[str, list[int]] = defaultdict(list)
    for at, work in enumerate(works):
        for id in filter(None, (doi_in(work.doi), arxiv_of(work))):
            join(at, by_id.setdefault(id, at))
        if title := folded_title(work.title):
            by_title[title].append(at)
    for title, namesakes in by_title.items():
        if len(namesakes) == 1:
            continue
        by_name: dict[str, int] = {}
        for at in namesakes:
            work = works[at]
            for name in _surnames(work) or [f"{work.doi} {work.url} {work.year}"]:
                join(at, by_name.setdefault(name, at))
        # With no authors to go by, a title decides only if it is distinctive and undisputed.
        signed = {root(at) for at in namesakes if works[at].authors}
        if len(title.encode()) >= _DISTINCTIVE and len(signed) <= 1:
            dois = {_publisher_doi(works[at]) for at in namesakes} - {""}
            for at in namesakes:
                if len(dois) <= 1 or (signed and not _publisher_doi(works[at])):
                    join(at, min(signed or namesakes))
    groups: dict[int, list[int]] = defaultdict(list)
    for at in range(len(works)):
        groups[root(at)].append(at)
    return list(groups.values())


def _surnames(work: Reference) -> list[str]:
    """The last word of each author's family name, on which services agree ("van der Maaten")."""
    return [name for author in work.authors for name in words(fold_text(author.family))[-1:]]


def _preference(work: Reference) -> tuple[bool, bool, bool, int, int, str]:
    """A sort key that puts a work's published and fuller records first."""
    filled = sum(bool(getattr(work, name)) for name in _PUBLICATION)
    is_unpublished = (work.kind == "misc", not work.authors, not _publisher_doi(work))
    return *is_unpublished, -filled, -len(work.title), work.model_dump_json()


def _completed(work: Reference, others: Sequence[Reference]) -> Reference:
    """Fills a work's gaps from its other records, never mixing two versions' venue, year or DOI."""
    for other in others:
        names = ["title", "arxiv", "pdf"]
        if not work.authors:
            names += ["authors", "more_authors"]
        doi, its_doi = _publisher_doi(work), _publisher_doi(other)
        is_same_version = (work.year, work.kind) == (other.year, other.kind)
        if not (work.year or work.venue):
            work = work.but(kind=other.kind) if work.kind == "misc" else work
            names += [*_PUBLICATION, "doi"]
        elif is_same_version and its_doi and doi in ("", its_doi):
            names += [*_PUBLICATION, "doi"]
        if doi == its_doi or not doi:
            names.append("retracted")
        lacking = (name for name in names if getattr(other, name) and not getattr(work, name))
        work = work.but(**{name: getattr(other, name) for name in lacking})
    # The shorter ones are a search engine's snippets.
    return work.but(abstract=work.abstract or max(("", *(x.abstract for x in others)), key=len))


def _key(work: Reference) -> str:
    last_name = " ".join(author.family for author in work.authors[:1]).rpartition(" ")[2]
    name = slug(fold_text(last_name), "").replace("-", "")
    title = (w for w in words(fold_text(work.title)) if w.isascii() and w not in STOP_WORDS)
    word = next((w for w in title if w[0].isalpha()), "")[:16]
    key = f"{name or 'work'}{work.year or ''}{word}"
    return key if name and word else f"{key}-{_work_digest(work)[:4]}"


def _work_digest(work: Reference) -> str:
    return digest([folded_title(work.title), doi_in(work.doi) or arxiv_of(work) or work.url])


def _unused_key(key: str, work: Reference, taken: set[str]) -> str:
    mark = _work_digest(work)
    while (free := f"{key}-{mark[:4]}") in taken:
        mark = digest(mark)
    taken.add(free)
    return free
