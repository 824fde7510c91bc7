"""The built-in skills, and which of them suit a brief's domain and venue."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from domain.core.values import Value

_CORE, _VENUES = "research-core", "venue-templates"
_DOMAINS = {
    "domain-machine-learning": (
        "ml|dl|rl|ai|nlp|cv|llms?|(machine|deep|reinforcement|representation|statistical) ?learning"
        "|(supervised|unsupervised|federated|transfer) learning|artificial intelligence"
        "|neural net(work)?s?|computer vision|natural language|language model(s|l?ing)?"
        "|机器学习|機器學習|機械学習|深度学习|强化学习|人工智能|神经网络|自然语言处理|计算机视觉|大模型"
    ),
    "domain-data-science": (
        "ds|data ?(science|analysis|analytics|mining)|analytics|(bio)?statistics|stats|tabular"
        "|econometrics|forecasting|time series|数据科学|資料科學|数据分析|数据挖掘|统计学?"
    ),
}
# The first that matches wins, so a workshop at a conference is a workshop.
_VENUE_PARTS = {
    "Workshops": "workshops?|研讨会",
    "Machine learning conferences": "neurips|nips|icml|iclr|aaai|ijcai|aistats|uai|colm|mlsys",
    "Language conferences": "acl|emnlp|naacl|eacl|aacl|coling|arr",
    "Vision conferences": "cvpr|iccv|eccv|wacv|bmvc",
    "Data mining conferences": "(sig)?kdd|icdm|wsdm|cikm|sdm|sigir|recsys|ecml|pkdd",
    "Journals": "jmlr|tmlr|t?pami|tacl|jair|journal|transactions|nature|plos|期刊|学报",
    "Preprints and reports": "arxiv|preprint|report|thesis|dissertation|internal|预印本|报告",
}


class Skill(Value):
    name: str
    description: str
    text: str
    """Markdown, without the front matter."""


@cache
def all_skills() -> tuple[Skill, ...]:
    return tuple(map(_read, (_CORE, *_DOMAINS, _VENUES)))


def skills_for(domain: str, venue: str) -> tuple[str, ...]:
    """The texts of the skills that suit a domain and a venue, for an agent's instructions."""
    texts = {skill.name: skill.text for skill in all_skills()}
    chosen = [texts[_CORE], *(texts[n] for n, names in _DOMAINS.items() if _has(domain, names))]
    if title := next((t for t, names in _VENUE_PARTS.items() if _has(venue, names)), None):
        opening, *parts = re.split(r"(?m)^(?=## )", texts[_VENUES])
        chosen += [opening + part.strip() for part in parts if part.startswith(f"## {title}\n")]
    return tuple(chosen)


def _has(typed: str, names: str) -> bool:
    words = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", typed).casefold())
    # A Latin name must stand alone, though a year may touch it. Chinese has no spaces.
    return bool(re.search(rf"(?<![a-z](?=[a-z]))(?:{names})(?!(?<=[a-z])[a-z])", words))


def _read(name: str) -> Skill:
    content = (Path(__file__).with_name("skillset") / name / "SKILL.md").read_text("utf-8")
    _, front, text = content.split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    return Skill(**fields, text=text.strip())
