"""The form that a model's section must have: plain prose, in which nothing hides from the rules."""

import html
import re
import unicodedata
from collections.abc import Iterator

from domain.manuscript import document as d
from domain.manuscript.reading import CITATION, RESULT, sentences
from domain.manuscript.sections import GENERATED, WRITTEN_BY_AGENT, Prose, slot_of

_NO_ADDRESS = "Give no link, URL, DOI or arXiv id. Cite the work as [@key], and code lists it."
_IN_SOURCE = {
    r"<!--|\A\s*---": "Remove the comment or front matter: all that you write is printed.",
    r"!\[": "Include no image. Code draws the figures.",
    r"\[\^": "Use no footnote. Put it in the sentence, or leave it out.",
    r"\]\(|(?m:^ {0,3}\[[^\]\n]{1,200}\]:)": _NO_ADDRESS,
}
_IN_WORDS = {
    r"(?i)\b(?:[a-z]{3,9}://|www\.|mailto:|doi:|arxiv: ?\d|10\.\d{4,9}/)\S*"
    r"|\b[\w-]{1,63}\.(?:com|org|net|edu|gov|io)\b\S*": _NO_ADDRESS,
    r"\{\{|\}\}|\{[^{} /]*/[^{}]*\}": "Write a placeholder as {{key}}, outside any backticks.",
    r"(?<!\w)@\w[\w:.-]*|\\cite\w*": "Cite as [@key] or [@one; @two], outside any backticks.",
    r"</?[A-Za-z][\w-]*(?: [\w-]+=[^<>]*)? ?/?>|\\[A-Za-z]+|\\[(\[]|(?<!\w)#[a-z]{2,}|\{%|\*\*": (
        "Write plain Markdown, with no HTML, LaTeX or Typst. Math goes between dollar signs."
    ),
    r"\$": "Math must touch its dollar signs, as in `$p$`. For money, write USD.",
    r"\b(?:Table|Figure|Fig\.|Section|Appendix|Equation|Eq\.)s? ?\(?\d+": (
        "Code numbers the tables, figures and sections. Name one in words: “the table of means”."
    ),
    r"(?i)^computed results?\b": "That label is for what code prints. Remove it.",
    r"\b(?:TODO|TBD|FIXME)\b|(?i:\[(?:citation|insert|ref)[^\]]{0,60}\]|lorem ipsum)": (
        "This is printed as it stands. Finish the sentence from your material, or leave it out."
    ),
}
_LOCATOR = re.compile(
    r"(?i)(?:(?:pp?|sec|ch|fig|eq)\.|section|table|figure) ?\d{1,4}(?:[-–.]\d{1,4})?"
)
_REFERENCE_LIST = re.compile(r"(?i)\W*(?:references|bibliography|works cited|sources|参考文献)\W*")
_SECTIONS = {slot_of(name) for name in (*WRITTEN_BY_AGENT, *GENERATED)}


def source_faults(markdown: str) -> Iterator[str]:
    """What the reader of Markdown would drop, or never show to the other rules."""
    yield from (advice for pattern, advice in _IN_SOURCE.items() if re.search(pattern, markdown))
    for character in sorted(set(html.unescape(markdown)) - set("\n\r\t")):
        if unicodedata.category(character)[0] == "C" or character in (RESULT, CITATION):
            yield f"Remove the character U+{ord(character):04X}, which cannot be printed."


def form_faults(section: Prose) -> Iterator[str]:
    blocks = section.blocks
    if not any(d.find(d.Paragraph, blocks)):
        yield "It is empty. Write it."
    if section.title and slot_of("".join(d.find(str, section.title)).strip()) != section.slot:
        yield "Begin with a paragraph. Code adds the section's heading."
    if section.slot == "abstract" and not all(isinstance(b, d.Paragraph) for b in blocks):
        yield "Write it as a paragraph, with no heading or list."
    if any(d.find(d.Table, blocks)):
        yield "Include no table. Code sets the tables of results."
    if any(d.find(d.CodeBlock, blocks)) or any(d.find(d.Quote, blocks)):
        yield "Use no code block or block quotation, and do not indent a paragraph."
    if any(d.find(d.Link, blocks)):
        yield _NO_ADDRESS
    for items in d.find(d.Items, blocks):
        if items.start not in (None, 1) or any(d.find(d.Items, items.items)):
            yield "Number a list from 1, and put no list inside another."
    for heading in d.find(d.Heading, blocks):
        if slot_of(words := "".join(d.find(str, heading.content)).strip()) in _SECTIONS:
            yield f"The paper has its own section “{words}”. Remove that heading."
    for cite in d.find(d.Cite, blocks):
        if cite.locator and not _LOCATOR.fullmatch(cite.locator):
            yield f"Only a page or section may follow a key, as in [@{cite.keys[-1]}, p. 3]."
    for sentence in sentences(blocks):
        if _REFERENCE_LIST.fullmatch(re.split("[:：]", sentence.words)[0]):
            yield "Write no list of references. Code makes it from the keys that you cite."
        for pattern, advice in _IN_WORDS.items():
            if found := re.search(pattern, sentence.words):
                yield f"`{found[0][:60]}` in {sentence.quoted}: {advice}"
