"""A report's own words, in each language that a team may ask for."""

from domain.teams.team import Language

_BOTH = {
    "language": ("English", "Simplified Chinese"),
    "title": ("Review of {subject}", "评审报告：{subject}"),
    "verdict": ("Verdict: {verdict}", "结论：{verdict}"),
    "go": ("go", "通过（go）"),
    "limited": ("limited", "有限通过（limited）"),
    "no-go": ("no-go", "不通过（no-go）"),
    "colon": (": ", "："),
    "counted": ("{severity} findings: {count}.", "{severity} 问题 {count} 项。"),
    "failing": ("{by} scored {dimension} {value} of 10.", "{by} 给 {dimension} 打了 {value} 分。"),
    "failure": (
        "Gap in coverage: {by} did not finish ({code}).",
        "覆盖缺口：{by} 未能完成（{code}）。",
    ),
    "open": (
        "Gap in coverage: {target} did not answer a {priority} escalation from {source}.",
        "覆盖缺口：{target} 未答复 {source} 的 {priority} 升级。",
    ),
    "clean": (
        "No P0 or P1 finding, no score of 3 or less, and no gap in coverage.",
        "没有 P0 或 P1 问题，没有 3 分及以下的评分，也没有覆盖缺口。",
    ),
    "summary": ("The lead's summary", "负责人总结"),
    "no summary": ("The lead gave no summary.", "负责人未能给出总结。"),
    "blockers": ("Blockers", "阻断项"),
    "findings": ("Findings", "问题"),
    "no findings": ("There are none.", "无。"),
    "from": ("From", "来源"),
    "files": ("Files", "文件"),
    "evidence": ("Evidence", "依据"),
    "recommendation": ("Recommendation", "建议"),
    "scores": ("Scores", "评分"),
    "escalations": ("Escalations", "升级"),
    "response": ("Answer", "答复"),
    "no response": ("Not answered.", "未答复。"),
    "coverage": ("Coverage", "覆盖范围"),
    "called": ("called", "参与"),
    "not needed": ("not needed", "无需参与"),
    "called in": ("called in by an escalation", "因升级而参与"),
    "absent": ("did not finish", "未能完成"),
    "omissions": ("Files that were not read", "未读取的文件"),
    "secret": ("it may hold a secret", "可能含有密钥"),
    "not text": ("it is not UTF-8 text", "不是 UTF-8 文本"),
    "too large": ("it is past `teams.max_file_size`", "超过 `teams.max_file_size`"),
    "unreadable": ("no text could be read from it", "无法读出文本"),
    "link": ("it is a link, or lies outside", "是链接，或位于文件夹之外"),
    "too many": ("it is past `teams.max_pdfs`", "超过 `teams.max_pdfs`"),
    "more": ("and {count} more", "另有 {count} 个"),
    "team": ("Team", "团队"),
    "models": ("Models", "模型"),
    "focus": ("Focus", "关注点"),
    "colophon": (
        "Models wrote this review, and ran nothing. Durable Scholar worked out its verdict.",
        "本评审由模型撰写，未运行任何代码。结论由 Durable Scholar 按规则得出。",
    ),
}

WORDS: dict[Language, dict[str, str]] = {
    "en": {key: english for key, (english, _) in _BOTH.items()},
    "zh": {key: chinese for key, (_, chinese) in _BOTH.items()},
}
