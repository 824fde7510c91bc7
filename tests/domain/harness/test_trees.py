import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.harness.copying import copied_phrases
from domain.harness.edits import Composition, EditorInputs, Revision, apply_edits, edit_faults
from domain.harness.files import Harness, HarnessLimits, harness_faults
from domain.harness.library import Lesson, LessonKept, LessonLibrary
from domain.harness.runs import tree_of
from tests.servers.casts.harness import edit

LIMITS = HarnessLimits()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"../system.md": "x"}, "leaves the harness"),
        ({"C:\\system.md": "x"}, "leaves the harness"),
        ({"middleware/a.py": "x"}, "middleware is not allowed"),
        ({"notes.md": "x"}, "holds only system.md"),
        ({"subagents/a/AGENT.md": "x", "subagents/A/AGENT.md": "x"}, "only in case"),
        ({"scripts/a.py": "def ("}, "does not compile"),
        ({"scripts/a.py": "return"}, "does not compile"),
        ({"system.md": "Read skills/units/SKILL.md."}, "names skills/units/SKILL.md, which is"),
        ({"skills/units/SKILL.md": "x", "system.md": "Subunits."}, "no always-on file names"),
        ({"subagents/a/AGENT.md": "é" * 128_000}, "larger than 256,000"),
        ({"system.md": "x" * 40_000, "memory.md": "x" * 40_000}, "64,000 bytes in all"),
        ({f"subagents/a{n}/AGENT.md": "x" for n in range(129)}, "129 files"),
    ],
)
def test_a_broken_harness_has_one_named_fault(files, words):
    assert [words in f for f in harness_faults(Harness.of(files), LIMITS, scripts=True)] == [True]


def test_scripts_are_off_unless_asked_for_and_a_tasks_own_may_be_named():
    assert list(harness_faults(Harness.of({"scripts/a.py": "1"}), LIMITS, scripts=False))
    files = {"system.md": "Run scripts/train.py. 先加载units。", "skills/units/SKILL.md": "x"}
    assert not list(harness_faults(Harness.of(files), LIMITS, scripts=False))


@given(st.lists(st.text(st.characters(exclude_characters="\r\ufeff", codec="utf-8"))))
def test_how_a_file_was_saved_changes_no_fingerprint(lines):
    plain = Harness.of({"system.md": "\n".join(lines)})
    windows = "\ufeff" + "\n".join(lines).replace("\n", "\r\n") + "\r\n\r\n"

    assert Harness.of({"system.md": windows, "memory.md": " "}).fingerprint == plain.fingerprint
    assert Harness.of(plain.files) == plain and not plain.diff_from(plain)
    assert plain.with_files({"memory.md": "x"}).diff_from(plain).endswith("+x\n")


@given(st.sampled_from(["parallel", "sequential"]), st.integers(1, 12))
def test_a_tree_has_4k_rollouts_and_3k_edits_each_after_what_it_needs(mode, k):
    nodes = tree_of(mode, k)
    kinds, names = [node.kind for node in nodes], [node.name for node in nodes]

    assert [kinds.count(kind) for kind in ("rollout", "inv", "dom", "composer")] == [4 * k, k, k, k]
    assert len(set(names)) == len(names) and sum(node.is_final for node in nodes) == k
    assert all(set(node.needs) <= set(names[:at]) for at, node in enumerate(nodes))


def bench(editor, **more):
    start = Harness.of({"system.md": "now"})
    return EditorInputs(editor=editor, start=start, limits=LIMITS, scripts=False, **more)


def test_dom_may_change_only_knowledge():
    change = Revision(diagnosis="x", edits=[edit("memory.md", "x"), edit("system.md", "")])

    assert not list(edit_faults(bench("inv"), change))
    assert [f.split(":")[0] for f in edit_faults(bench("dom"), change)] == ["system.md"]


def test_the_composers_rulings_are_what_happens():
    candidates = {name: Harness.of({"system.md": name}) for name in "ab"}
    at = bench("composer", candidates=candidates, earlier={"base": Harness.of({"memory.md": "m"})})

    def outcome(a, b, *edits, **more):
        decisions = [
            (name, decision) for name, decision in zip("ab", (a, b), strict=True) if decision
        ]
        rulings = [
            {"candidate": c, "path": "system.md", "decision": d, "reason": "x"}
            for c, d in decisions
        ]
        said = Composition(diagnosis="x", edits=edits, rulings=rulings, **more)
        return " ".join(edit_faults(at, said)) or apply_edits(at, said).files

    assert outcome("dropped", "kept") == {"system.md": "b\n"}
    assert outcome("revised", "revised", edit("system.md", "ab")) == {"system.md": "ab\n"}
    assert outcome("dropped", "dropped", go_back_to="base") == {"memory.md": "m\n"}
    assert "two versions" in outcome("kept", "kept")
    assert "write it under `edits`" in outcome("revised", "dropped")
    assert "one ruling on b's edit" in outcome("kept", None)


def test_answers_are_found_in_a_harness_and_common_words_are_not():
    said = [
        "In 2024 we sold 12,345.60 in all, since the north sold more than the south did. 1000 0.05"
    ]

    assert copied_phrases("The total is 12345.6.", said, "") == ("12345.6",)
    assert copied_phrases("Note: The North sold more than the South did!", said, "")
    assert not copied_phrases(
        "For 2024, use 1000 resamples at 0.05, and compare north and south.", said, ""
    )
    assert not copied_phrases("It is 12345.6.", said, "Check the figure 12,345.6.")


def test_editors_get_the_most_relevant_lessons_and_not_all():
    cues = ["dates with time zones", "survey weights", "stock prices"]
    lessons = [Lesson(cue=cue, lesson="Look.", evidence="Seen.", confidence="low") for cue in cues]
    shelf = LessonLibrary("s", tuple(LessonKept(run=x.cue, lesson=x) for x in lessons))

    assert shelf.most_relevant("Weight this survey.", 2) == (lessons[1], lessons[2])


@pytest.mark.parametrize(
    "text",
    [
        "--- \nname: units \ndescription: Converts units. \n--- \nBody",
        "\n---\ndescription: >-\n  Converts\n  units.\nname: units\n---\nBody",
        "---\ndescription:\nname: units\n---\n# Converts units.",
    ],
)
def test_a_skill_is_described_however_its_front_matter_is_laid_out(text):
    harness = Harness.of({"skills/units/SKILL.md": text})
    assert harness.catalogue("skills") == {"units": "Converts units."}
