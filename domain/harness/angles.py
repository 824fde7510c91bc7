"""Where each of several sibling editors begins, so that they do not all make the same edit."""

from domain.harness.edits import Editor

_ANGLES: dict[Editor, tuple[str, ...]] = {
    "inv": (
        "Begin with whichever fault cost the most.",
        "Begin with verification: what independent check would have caught each error?",
        "Begin with the opening moves: what should be read and inspected before any work?",
        "Begin with finishing: does the deliverable meet each requirement, in the form asked?",
        "Begin with tools: which calls failed, were wasted, or gave output that went unread?",
        "Begin with structure: would smaller steps, or a second agent's check, have helped?",
    ),
    "dom": (
        "Begin with whichever gap in knowledge cost the most.",
        "Begin with the inputs: which defects and conventions does an expert expect in them?",
        "Begin with definitions: which of the task's terms have an exact meaning in this field?",
        "Begin with methods: which is standard here, and when do its assumptions fail?",
        "Begin with plausibility: which magnitudes or identities give a wrong result away?",
        "Begin with the reader: what does this field expect such a deliverable to hold?",
    ),
    "composer": (
        "Aim for the harness that the evidence supports best.",
        "Aim for the shortest harness that keeps every gain that you can trace.",
        "Aim for coverage: combine the edits that mend different faults.",
        "Start from the candidate with the soundest rollout, and add only what it lacked.",
        "Aim at the faults that no candidate mended.",
        "Aim for safety: keep an edit only if it cannot mislead the agent.",
    ),
}


def starting_angle(editor: Editor, sibling: int) -> str:
    repeat, place = divmod(sibling, len(_ANGLES[editor]))
    later = f" You are number {repeat + 1} with this brief, so pass over the most obvious idea."
    return _ANGLES[editor][place] + later * bool(repeat)
