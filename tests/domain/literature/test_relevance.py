import pytest
from hypothesis import given
from hypothesis import strategies as st

from domain.core.words import search_terms
from domain.literature.passages import LONGEST_PASSAGE, look_up, page_passages, split_passages
from domain.literature.relevance import most_relevant, rank_works
from domain.literature.works import Passage, Reference
from domain.study.queries import keyword_queries
from domain.study.study_file import Brief


def works(*titles):
    return [Reference(key=str(number), title=title) for number, title in enumerate(titles)]


@pytest.mark.parametrize(
    "forms",
    [
        "classifier classifiers classify classifies classified classification",
        "augment augmented augmenting augmentation",
        "copy copies",
        "regularize regularized regularization",
        "drop dropped dropping",
        "generate generated generation",
        "loss losses",
        "naïve NAIVE ｎａｉｖｅ",
    ],
)
def test_forms_of_a_word_match(forms):
    assert len(set(search_terms(forms))) == 1


@pytest.mark.parametrize(
    ("noise", "relevant", "question"),
    [
        ("A small study of classifiers {}", "Augmenting digits", "small digit augmentation"),
        ("基于深度学习的数据分析{}", "小样本下的数据增强方法", "数据增强是否有效？"),
    ],
)
def test_the_relevant_work_is_first_though_it_came_last(noise, relevant, question):
    shelf = works(*map(noise.format, range(3000)), relevant)
    assert [work.key for work in most_relevant(shelf, question, 3)] == ["3000", "0", "1"]


def test_queries_rank_works_in_another_language_than_the_topic():
    shelf = works("Tides", "Augmentation", "Augmentation of data", "Seed variance")
    order = rank_works(shelf, "数据增强", ["data augmentation", "seed variance"])
    assert [work.key for work in order] == ["2", "3", "1", "0"]


@pytest.mark.parametrize(
    ("brief", "queries"),
    [
        (
            {
                "problem": "Does augmentation with shifted copies help a small digit classifier?",
                "questions": ["Isn't t-SNE's map misleading?", "Why?", "Misleading map, t-SNE"],
                "scope": "MNIST",
            },
            ("augmentation shifted copies small digit classifier", "t sne map misleading"),
        ),
        ({"problem": "数据增强能否提高分类器的准确率？"}, ("数据增强 提高分类器 准确率",)),
        ({"problem": "हिंदी अनुवाद"}, ("हिंदी अनुवाद",)),
        ({"problem": "What is it?"}, ("What is it?",)),
    ],
)
def test_a_brief_gives_short_queries(brief, queries):
    assert keyword_queries(Brief(**brief)) == queries


@given(st.lists(st.sampled_from(["12.75%", "word", "end.", "x" * 90]), max_size=60))
def test_pieces_lose_nothing_and_split_no_number(words):
    cut = list(split_passages(" ".join(words * 10)))
    assert " ".join(cut).split() == words * 10
    assert all(0 < len(piece) <= LONGEST_PASSAGE for piece in cut)


def test_text_without_spaces_is_cut_after_a_sentence():
    assert {piece[-1] for piece in split_passages("数据增强提高了准确率。" * 300)} == {"。"}


def test_pages_become_running_text_without_the_list_of_references():
    pages = ["The classi-\nﬁer\nworks.", "Done.\nReferences\n[1] Li", "[2] Wu\nAppendix A\nMore."]
    assert [(p.id, p.origin, p.text) for p in page_passages("k", pages)] == [
        ("k:1.1", "full text, page 1", "The classifier works."),
        ("k:2.1", "full text, page 2", "Done."),
        ("k:3.1", "full text, page 3", "Appendix A More."),
    ]


def test_a_look_up_leaves_out_what_shares_no_word():
    texts = ["The tide is high.", "Shifts help.", "Large shifts of pixels hurt."]
    passages = [Passage(id=text, origin="notes", text=text) for text in texts]
    assert [p.text for p in look_up(passages, "the pixel shift")] == [texts[2], texts[1]]
