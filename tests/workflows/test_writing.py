"""The writer on a real stack, from the first draft to a section that the PI takes over."""

import io
import zipfile
from types import SimpleNamespace

from cryptography.hazmat.primitives import serialization

from activities.bundles.verify import verify_bundle
from activities.settings.bundles import BundleSettings
from tests.activities.bundles.copies import Copy
from tests.activities.manuscript.papers import squeezed, text_of
from tests.servers.casts import writing
from tests.servers.casts.research import keys_in
from tests.servers.models import call
from tests.studio import KEY, PROBLEM

INVENTED = "Accuracy rose to 99.1%, as Smith et al. (2020) foresaw [@smith2020]."


def stubborn(request):
    """It reads, invents, and mends its answer. Asked to revise, it gives one section alone."""
    if writing.is_revision(request):
        return writing.sections(
            request, abstract=None, introduction=None, related_work=None, results=None
        )
    if request.turn == 0:
        return call("passage_lookup", key=keys_in(request)[0])
    if request.turn == 1:
        return writing.sections(request, results=INVENTED, abstract=None, method="We did well.")
    return writing.sections(request)


def download(studio, id, what):
    return studio.request("GET", f"projects/{id}/{what}").raise_for_status().content


def test_a_paper_is_drafted_mended_revised_bundled_and_taken_over(studio, tmp_path):
    studio.play(Sections=stubborn)
    study = studio.study(
        experiment={"seeds": [1, 2], "parallel": 4},
        brief={"problem": PROBLEM},
        literature={"sources": ["openalex"]},
        agents={"revisions": 0},
    )
    id = studio.finish(study)

    first, _, mended = studio.asked("Sections")
    assert {"corpus_snapshot", "passage_lookup"} < set(first.tools)
    assert "{{main/shifted/accuracy/effect}} prints 0." in first.prompt
    faults = (
        "“99.1%”",
        "Smith et al.",
        "@smith2020 is not in",
        "`abstract` is missing",
        "`method`",
    )
    assert [fault for fault in faults if fault not in mended.results[-1]] == []

    studio.decide(id, "revise", reason="Name the main limit.")
    assert studio.settled(id)["state"] == "RELEASE_READY"
    revision = studio.asked("Sections")[-1]
    assert "Name the main limit." in revision.prompt and "a single run" in revision.prompt
    assert studio.events(id, "ProseDrafted")[-1]["payload"]["prose"]["response"] == writing.RESPONSE
    text = squeezed(text_of(download(studio, id, "pdf")))
    for said in ("It rests on one data set", "judged by a single run", "(scripted) wrote the text"):
        assert squeezed(said) in text
    assert "99.1" not in text and "Smith" not in text

    (path := tmp_path / "bundle.zip").write_bytes(download(studio, id, "bundle"))
    assert verify_bundle(path, BundleSettings()).failures == ()
    key = serialization.load_pem_private_key(studio.home.signing_key.read_bytes(), None)
    copy = Copy(SimpleNamespace(path=path, key=key), tmp_path / "copy.zip")
    everything = b"".join(copy.files.values())
    assert KEY.encode() not in everything and b"What code checks" not in everything
    assert b"paper-review" in copy.files["README.md"] and copy.files["review.md"]
    for name in ("review.md", "manuscript/writer/results.md"):
        copy.files[name] += b"Splendid."
    failures = verify_bundle(copy.resealed(), BundleSettings()).failures
    assert {failure.split()[0] for failure in failures} == {
        "review.md",
        "manuscript/writer/results.md",
    }

    zipfile.ZipFile(io.BytesIO(download(studio, id, "export"))).extractall(tmp_path / "export")
    draft = (tmp_path / "export/sections/discussion.md").read_text("utf-8")
    (study.folder / "discussion.md").write_text(draft + "\nThese are my own words.\n", "utf-8")
    study.edit(manuscript={"sections": {"discussion": "discussion.md"}})
    studio.play()
    assert studio.finish(study, approve=False) == id
    assert squeezed("one data set. These are my own words.") in squeezed(
        text_of(download(studio, id, "pdf"))
    )
    assert studio.asked("Sections") == []
