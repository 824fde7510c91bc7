"""A work as OpenAlex, Crossref, arXiv and MiniMax would each send it, and a PDF of some pages."""

from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

SOURCES = ("openalex", "crossref", "arxiv", "web")


@dataclass(frozen=True)
class Work:
    title: str
    abstract: str = ""
    authors: tuple = ("Ada Okafor",)
    year: int = 2021
    doi: str = ""
    arxiv: str = ""
    venue: str = "Journal of Invented Results"
    pages: tuple = ()
    """The text of each page of its open PDF, if it has one."""
    pdf: str = ""
    """The link to that. Default: the server's own."""
    retracted: bool = False
    sources: tuple = SOURCES
    """Those that know it. Crossref also needs a DOI, and arXiv an id."""

    def is_at(self, source):
        needed = {"crossref": self.doi, "arxiv": self.arxiv}.get(source, True)
        return source in self.sources and bool(needed)

    @property
    def link(self):
        if self.doi:
            return f"https://doi.org/{self.doi}"
        return f"https://arxiv.org/abs/{self.arxiv}" if self.arxiv else "https://blog.invalid/post"


def openalex(work):
    index = {}
    for at, word in enumerate(work.abstract.split()):
        index.setdefault(word, []).append(at)
    venue = {"display_name": work.venue, "type": "journal", "host_organization_name": None}
    place = {
        "is_oa": bool(work.pdf),
        "landing_page_url": work.link,
        "pdf_url": work.pdf or None,
        "source": venue if work.doi else None,
    }
    return {
        "id": "https://openalex.org/W1",
        "doi": work.link if work.doi else None,
        "title": work.title,
        "type": "article" if work.doi else "preprint",
        "publication_year": work.year,
        "publication_date": f"{work.year}-03-01",
        "authorships": [{"author": {"display_name": name}} for name in work.authors],
        "primary_location": place,
        "best_oa_location": place if work.pdf else None,
        "locations": [place],
        "biblio": {"volume": None, "issue": None, "first_page": None, "last_page": None},
        "is_retracted": work.retracted,
        "abstract_inverted_index": dict(sorted(index.items())) or None,
    }


def crossref(work):
    names = (name.rpartition(" ") for name in work.authors)
    abstract = f"<jats:title>Abstract</jats:title><jats:p>{escape(work.abstract)}</jats:p>"
    return {
        "DOI": work.doi,
        "URL": work.link,
        "type": "journal-article",
        "title": [work.title],
        "author": [{"given": given, "family": family} for given, _, family in names],
        "issued": {"date-parts": [[work.year, 3]]},
        "container-title": [work.venue],
        "publisher": "Invented Press",
        "volume": "7",
        "page": "11-19",
        **({"abstract": abstract} if work.abstract else {}),
    }


def entry(work):
    authors = "".join(f"<author><name>{escape(name)}</name></author>" for name in work.authors)
    pdf = f'<link href={quoteattr(work.pdf)} rel="related" type="application/pdf" title="pdf"/>'
    return (
        f"<entry><id>http://arxiv.org/abs/{work.arxiv}v2</id><title>{escape(work.title)}</title>"
        f"<summary>  {escape(work.abstract)}\n</summary>{authors}{pdf if work.pdf else ''}"
        f"<published>{work.year}-01-15T10:00:00Z</published></entry>"
    )


def feed(entries, total):
    return (
        "<?xml version='1.0' encoding='UTF-8'?>"
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom" '
        'xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/"><title>arXiv Query</title>'
        f"<opensearch:totalResults>{total}</opensearch:totalResults>{''.join(entries)}</feed>"
    )


def error_feed(why):
    error = f"<id>https://arxiv.org/api/errors#x</id><title>Error</title><summary>{why}</summary>"
    return feed([f"<entry>{error}</entry>"], 1)


def minimax(work):
    return {"title": work.title, "link": work.link, "snippet": work.abstract[:160], "date": ""}


def pdf_of(pages):
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        lines = " T* ".join(f"<{line.encode('cp1252').hex()}> Tj" for line in page.splitlines())
        stream = f"BT /F 10 Tf 12 TL 50 780 Td {lines} ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()
