import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.core.grounding import ungrounded_numbers

SOURCES = [
    "We train ResNet-50 on CIFAR-10 with 5 seeds, 3 arms and lr=1e-3, on 50,000 images of 8x8.",
    "Dropout gave a gain of 2.50%, and was twice as slow, over twenty epochs with Python 3.11.2.",
]


@pytest.mark.parametrize(
    "text",
    [
        "ResNet-50, resnet50 and ResNet 50 on CIFAR10 share two arms and a 95% interval.",
        "A rate of 0.001, 50000 images of 8×8, fifty thousand in all, and 20 epochs.",
        "It gained 2.5 percent, or 2.5 points, and doubled the time, a factor of 2.",
        "1. One of the two arms uses L2 decay.\n2. The other reports F1 in 2D.",
        "We ask (1) whether it helps and (2) when. Two points stand out.",
        "Double-blind, on double descent, in half precision, with five-fold cross-validation.",
        "A third arm ran in the second half, under Python 3.11.2. None was often done.",
        "这是一个统一的方法，使用5个种子。",
    ],
)
def test_ordinary_prose_passes(text: str) -> None:
    assert ungrounded_numbers(text, SOURCES) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Accuracy was 93.1.", "93.1"),
        ("Accuracy was .93", ".93"),
        ("It rose by 5%.", "5%"),
        ("It rose by 5 points.", "5 points"),
        ("It has 10 layers.", "10"),
        ("Accuracy was 95%.", "95%"),
        ("A 99% interval.", "99% interval"),
        ("It was 5.3, or 5,3.", "5.3|5,3"),
        ("It was 5\u200b3, 5\u00ad3, 5\u20603, 5\ufe0f3 and 5\u31643.", "53"),
        ("It was ９３, ٩٣, ९३, ⁹³, 𝟗𝟑, ⑨③ and ❾❸.", "93"),
        ("It was ٥٫٣ or 5·3.", "5.3"),
        ("It fell by ½, in Ⅻ runs.", "0.5|12"),
        (
            "Ninety percent, or ninety-three, or ninetythree.",
            "Ninety percent|ninety-three|ninetythree",
        ),
        ("It rose by five per cent, or by three points.", "five per cent|three points"),
        ("It triples: three-fold, threefold, 3x, ×3.", "triples|three-fold|threefold|3x|×3"),
        ("A factor of three, five times over.", "factor of three|five times"),
        ("It halved errors, by a third, two thirds.", "halved|a third|two thirds"),
        ("It won on four of the five seeds.", "four of the five"),
        ("It won on 3 out of 5.", "3 out of 5"),
        ("It was zero point nine three.", "zero point nine three"),
        ("It is an order of magnitude faster.", "order of magnitude"),
        ("We used ResNet-101.", "ResNet-101"),
        ("93. That was the accuracy.", "93"),
        ("准确率提高了百分之九十，快了三倍。", "百分之九十|三倍"),
    ],
)
def test_a_number_without_a_source_is_found(text: str, found: str) -> None:
    assert ungrounded_numbers(text, SOURCES) == found.split("|")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(st.sampled_from("0159.,e-x% \n") | st.characters(), max_size=30))
def test_a_text_is_its_own_ground(text: str) -> None:
    assert ungrounded_numbers(text, [text]) == []


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.characters(categories=["Nd", "No", "Nl"]), st.characters(categories=["Cf", "Mn"]))
def test_no_numeral_of_any_script_slips_through(numeral: str, invisible: str) -> None:
    assert ungrounded_numbers(f"It was {numeral}{invisible}{numeral} in all.", [])
