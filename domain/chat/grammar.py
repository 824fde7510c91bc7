"""What a sentence asks for. Only a whole, affirmative request can lead to a write."""

import re
import unicodedata
from typing import Literal, NamedTuple

from domain.process.work import Work

ChatTopic = Literal[
    "help",
    "list",
    "status",
    "next",
    "gates",
    "jobs",
    "ideas",
    "claims",
    "evidence",
    "survey",
    "contract",
]
IntentKind = ChatTopic | Literal["create", "work", "decision", "suggestion", "other"]


class Intent(NamedTuple):
    kind: IntentKind
    name: str = ""
    """The name of the project to create, or empty if none was given."""
    work: Work | None = None
    command: str = ""
    """The slash command that does what the sentence may have meant."""


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_POLITE = (
    r"(?:(?:please|now|ok|okay|hi|hello|scholar)[,!]? |let['’]s |let us |go ahead and |help me "
    r"|i (?:want|need|would like) (?:you )?to |i['’]d like (?:you )?to )*"
)
_CHINESE_POLITE = (
    r"(?:请你?|帮我|帮忙|给我|为我|我想要?|我要|我们|麻烦你?|现在|你好[,，]?|好的?[,，])*"
)
_MAKE = (
    r"(?:create|start|make|open|set up|begin)(?: me)? (?:an? )?(?:new )?(?:research )?"
    r"(?:project|study)"
)
_CHINESE_MAKE = r"(?:创建|新建|建立|开启|开始|发起|建|开)(?:一?个|一项)?"
_CHINESE_PROJECT = r"(?:新的?)?(?:研究项目|科研项目|项目|课题|研究)"
_CALLED = r"(?:名为|名叫|叫做|叫作|叫|题为|名(?:称|字)(?:是|为|叫)?|题目(?:是|为)?)[:：]?\s*"
_CREATIONS = (
    _pattern(
        rf"{_POLITE}{_MAKE}(?: for me)?"
        r"(?:(?:,? (?:called|named|titled|with the name):?|:) (?P<name>.+?)|\s(?P<quoted>[\"“].+))?"
        r"(?:,? please)?[.!]?"
    ),
    _pattern(
        rf"{_CHINESE_POLITE}{_CHINESE_MAKE}{_CHINESE_PROJECT}"
        rf"(?:(?:[,，]?\s*{_CALLED}|[:：]\s*)(?P<name>.+?)|\s*(?P<quoted>[\"“「《].+?))?吧?[。!！]?"
    ),
    _pattern(
        rf"{_CHINESE_POLITE}{_CHINESE_MAKE}(?:{_CALLED}(?P<name>.+?)\s*的|(?P<quoted>[\"“「《].+?)的?)"
        rf"{_CHINESE_PROJECT}吧?[。!！]?"
    ),
)
_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”|「([^「」]+)」|《([^《》]+)》|\'([^\']+)\'|‘([^‘’]+)’')
# In a name with no quotes. A title spells "Not" or "If" with a capital, and a clause does not.
_RETRACTION = re.compile(
    r"[,;?!\"“”()（）—–…，；？！。、]|\.\s|\.\.|\s-+\s|n['’]t\b"
    r"|\b(?:not|no|nope|never|nevermind|but|if|unless|only|once|when|after|until|later|tomorrow|next"
    r"|maybe|perhaps|actually|instead|wait|cancel|scratch|forget|kidding|jk|or|then|though|right"
    r"|is|was|would|could|should|will|might|fails?|failed)\b"
    r"|(?i:\b(?:just kidding|never mind|scratch that|forget it)\b)"
    r"|算了|不要|不用|不必|先不|先别|别建|别创|别了|不建|取消|撤回|还是|或者|但是|不过|如果|的话|除非"
    r"|以后|之后|稍后|再说|明天|等等|开玩笑|可以|能不能|是否|行不行|好不好|怎么|如何$|失败了|[吗呢么嘛]$"
)
_WORK: dict[Work, tuple[str, str, str]] = {
    "survey": (
        r"(?:run|start|do|begin|retry) (?:the |a )?(?:literature (?:survey|search|review)|survey)"
        r"|(?:survey|search) the literature",
        r"(?:开始|进行|运行|重试|做)(?:一下)?(?:文献)?(?:调研|检索|综述)|(?:调研|检索)(?:一下)?文献",
        "/survey",
    ),
    "manuscript": (
        r"(?:write|draft|build)(?: up)? the (?:paper|manuscript)|start writing(?: the paper)?",
        r"(?:开始)?(?:写|撰写|起草|生成)(?:论文|稿件)|开始写作",
        "/write",
    ),
    "review": (
        r"review the (?:paper|manuscript)|(?:run|start|retry) the review",
        r"(?:评审|审阅|审查)(?:一下)?(?:论文|稿件)|(?:开始|进行|重试)(?:评审|审稿)",
        "/review",
    ),
    "bundle": (
        r"(?:build|make|create|seal|prepare) (?:the |a )?(?:release )?bundle",
        r"(?:生成|构建|制作|准备)(?:发布包|复现包)|(?:开始)?打包",
        "/release-bundle",
    ),
}
_QUESTION = _pattern(
    r"[?？]|^(?:what|which|where|why|when|who|how|is|are|was|were|did|has|have|any|show|list|tell)\b"
    r"|[吗呢]|什么|哪|多少|怎么|如何|是否|查看|看看|显示|列出|了没"
)
_DECISION = _pattern(
    r"\b(?:approve|reject|revise|release|publish|confirm|adopt|sign off|raise the)\b"
    r"|批准|通过|同意|拒绝|驳回|退回|发布|确认|采纳|提高预算"
)
_SUGGESTIONS = (
    (_pattern(rf"{_MAKE}|{_CHINESE_MAKE}.*{_CHINESE_PROJECT}"), "/new "),
    (_pattern(r"\b(?:reproduce|rerun the baseline)\b|复现"), "/reproduce"),
    (
        _pattern(
            r"\b(?:run|start|launch|retry|submit)\b.*\b(?:experiments?|jobs?)\b|(?:运行|跑|开始|重试|提交).*(?:实验|任务|作业)"
        ),
        "/run",
    ),
    *((_pattern(f"{english}|{chinese}"), command) for english, chinese, command in _WORK.values()),
)
_TOPICS: dict[ChatTopic, re.Pattern[str]] = {
    "help": _pattern(r"^help\W*$|what can you|\bcommands\b|帮助|能做什么|怎么用"),
    "next": _pattern(r"\bnext\b|should i do|what now|下一步|接下来|该做什么"),
    "gates": _pattern(
        r"\bgates?\b|\bapprov|\bdecisions?\b|waiting for me|关卡|审批|待.?批|批准|决定"
    ),
    "list": _pattern(r"\b(?:projects|studies)\b|哪些项目|项目列表|所有项目|我的项目"),
    "claims": _pattern(r"\b(?:claims?|results?|verdicts?|findings?|significant)\b|结论|结果|显著"),
    "jobs": _pattern(r"\b(?:jobs?|runs|experiments?)\b|任务|作业|实验"),
    "ideas": _pattern(r"\b(?:ideas?|hypothes[ie]s)\b|想法|创意|假设"),
    "evidence": _pattern(r"\bevidence\b|证据"),
    "contract": _pattern(r"\b(?:contract|plan)\b|合约|方案"),
    "survey": _pattern(r"\b(?:literature|survey|corpus|papers)\b|文献|调研"),
    "status": _pattern(
        r"\b(?:status|progress|stage|going|state)\b|where are we|状态|进展|进度|阶段|怎么样"
    ),
}


def plain_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def intent_of(text: str) -> Intent:
    sentence = plain_name(text)
    if len(text.strip().splitlines()) == 1:  # A second line may take the first back.
        if (name := _name_to_create(sentence)) is not None:
            return Intent("create", name)
        for work, (english, chinese, command) in _WORK.items():
            whole = rf"{_POLITE}(?:{english})(?: now)?(?:,? please)?"
            whole += rf"|{_CHINESE_POLITE}(?:{chinese})吧?"
            if re.fullmatch(rf"(?:{whole})[.!。！]?", sentence, re.IGNORECASE):
                return Intent("work", work=work, command=command)
    is_question = _QUESTION.search(sentence)
    topic = next((topic for topic, sign in _TOPICS.items() if sign.search(sentence)), None)
    if topic and is_question:
        return Intent(topic)
    if suggested := next((c for sign, c in _SUGGESTIONS if sign.search(sentence)), None):
        return Intent("suggestion", command=suggested)
    return Intent("decision" if _DECISION.search(sentence) else topic or "other")


def _name_to_create(sentence: str) -> str | None:
    for creation in _CREATIONS:
        if found := creation.fullmatch(sentence):
            name = (found["name"] or found["quoted"] or "").strip()
            if quoted := _QUOTED.fullmatch(name):
                return plain_name(next(filter(None, quoted.groups())))
            if not found["quoted"] and not _RETRACTION.search(name):
                return name
    return None
