import tomllib
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from domain.chat.grammar import intent_of

SENTENCES = tomllib.loads(Path(__file__).with_name("sentences.toml").read_text("utf-8"))
WRITES = ("create", "work")


def labelled(table):
    return {sentence: label for label, some in SENTENCES[table].items() for sentence in some}


def test_there_are_over_a_hundred_sentences_in_both_languages():
    every = [*SENTENCES["create"], *labelled("work"), *labelled("read"), *labelled("none")]
    assert len(every) > 100 and 40 < sum(s.isascii() for s in every) < len(every) - 40


def test_a_whole_request_gives_its_name_or_its_work():
    assert {s: intent_of(s)[:2] for s in SENTENCES["create"]} == {
        sentence: ("create", name) for sentence, name in SENTENCES["create"].items()
    }
    assert {sentence: intent_of(sentence).work for sentence in labelled("work")} == labelled("work")


def test_a_question_reads_its_topic():
    assert {sentence: intent_of(sentence).kind for sentence in labelled("read")} == labelled("read")


def test_no_question_negation_or_retraction_writes():
    assert [sentence for sentence in labelled("none") if intent_of(sentence).kind in WRITES] == []
    assert {intent_of(sentence).kind for sentence in SENTENCES["none"]["decision"]} == {"decision"}


@given(
    st.sampled_from([*SENTENCES["create"], *labelled("work")]),
    st.sampled_from(
        ["{}?", "{}？", "{}吗", "Don't {}", "不要{}", "{}, no", "{}，算了", "{}. Not really"]
    ),
)
def test_no_request_survives_being_questioned_or_taken_back(sentence, frame):
    assert intent_of(frame.format(sentence.strip())).kind not in WRITES
