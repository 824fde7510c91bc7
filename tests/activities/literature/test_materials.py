"""What agents get to read of adopted material."""

import io

import pytest
import typst
from pypdf import PdfWriter

from activities.literature.materials import read_adopted
from activities.literature.pdf_title import title_of
from activities.settings.literature import LiteratureSettings
from activities.settings.services import ExternalServices
from domain.literature.works import Corpus, Reference
from tests.activities.study.test_imports import installed, lay, pin

TITLE = "Shifted copies help small classifiers of digits"
BODY = "Accuracy rose to 97.3 percent."


def pdf(title=TITLE, stated=None):
    metadata = f'#set document(title: "{stated}")\n' if stated else ""
    stamp = "#place(rotate(-90deg, text(20pt)[arXiv:2101.00001v2 \\[cs.LG\\]]))\n"
    source = f"{metadata}#text(17pt)[{title}]\n\nAda Lovelace\n\n{stamp}#pagebreak()\n{BODY}"
    return typst.compile(source.encode(), ignore_system_fonts=True)


def read(root, files, own=(), **limits):
    installation = installed(root, **limits)
    material, _ = pin(installation, lay(root / "work", files))
    services = ExternalServices({}, LiteratureSettings(), {}.get)
    corpus, passages = read_adopted(installation, services, [material], Corpus(references=own))
    assert len({passage.id for passage in passages}) == len(passages)
    return corpus.references, passages


@pytest.mark.parametrize(
    ("stated", "title"), [("What it states", "What it states"), ("Microsoft Word - v3", TITLE)]
)
def test_a_title_is_the_stated_one_unless_that_is_a_files_name(stated, title):
    assert title_of(pdf(stated=stated), 60) == title


def test_a_pdf_is_the_text_of_its_entry_or_else_a_work_of_its_own(tmp_path):
    own = Reference(key="ada", title="Something else that has the same key")
    files = {"a.pdf": pdf(), "refs.bib": f"@misc{{ada, title = {{{TITLE}}}, year = 2021}}"}
    files["b.pdf"] = typst.compile(b"#text(17pt)[Rotations do not]\n\nWe tried.")

    (first, listed, unlisted), passages = read(tmp_path, files, (own,))

    assert (first, listed.title, listed.year) == (own, TITLE, 2021) and listed.key != "ada"
    assert (unlisted.title, unlisted.authors) == ("Rotations do not", ())
    [body] = [passage for passage in passages if passage.text == BODY]
    assert (body.key, body.origin) == (listed.key, "work/a.pdf, full text, page 2")
    assert passages[-1].key == unlisted.key


def test_a_preprint_is_known_by_the_stamp_in_its_margin(tmp_path):
    [work], _ = read(tmp_path, {"2101.00001.pdf": pdf()})

    assert (work.title, work.arxiv) == (TITLE, "2101.00001")


def test_notes_results_and_code_cannot_be_cited_and_settings_are_not_read(tmp_path):
    files = {"runs.csv": "arm,acc\nbase,0.9", "笔记.md": "\ufeffOne\r\n\x1b二", "train.py": "x = 1"}
    works, passages = read(tmp_path, files | {"config.yaml": "key: sk-1", "again.txt": "x = 1"})

    assert sorted(passage.text for passage in passages) == ["One\n二", "arm,acc\nbase,0.9", "x = 1"]
    assert not works and all(p.key is None and "unverified" in p.origin for p in passages)


@pytest.mark.parametrize("above", ["", "\ufeffsep=;\r\n", '"Runs, all";;\n;;\n# a, b\n'])
def test_each_piece_of_a_table_names_its_columns_and_no_row_is_cut(tmp_path, above):
    rows = [f"数;{seed};0,{seed}12345" for seed in range(1000)]
    table = above + "\r\n".join(["arm;seed;acc", *rows])
    _, passages = read(tmp_path, {"runs.csv": table}, max_text_size=5000)

    kept = [row for p in passages for row in p.text.partition("arm;seed;acc\n")[2].split("\n")]
    assert len(passages) > 2 and len(kept) > 200 and kept == rows[: len(kept)]
    assert "only its first" in passages[0].origin


def test_what_cannot_be_read_is_named_and_costs_no_other_file(tmp_path):
    writer, scan = PdfWriter(), io.BytesIO()
    writer.add_blank_page(100, 100)
    writer.write(scan)
    files = {"a.pdf": scan.getvalue(), "b.pdf": b"%PDF-1", "c.md": b"caf\xe9", "d.md": "Fine."}
    files["e.txt"] = "Too late."

    works, (fine, unread) = read(tmp_path, files, max_papers=1, max_total_text=5)

    assert (works, fine.text, unread.key) == ((), "Fine.", None)
    for said in ("OCR", "b.pdf is past", "c.md, line 1", "e.txt is past"):
        assert said in unread.text
