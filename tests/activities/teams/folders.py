"""Teams and subjects on disk."""

import json

import typst

LEAD = {"id": "lead", "role": "coordinator", "card": "lead.md"}
CHECKER = {"id": "checker", "card": "cards/checker.md"}
ROUTE = {"from": "checker", "to": "lead", "when": "It is unsure", "priority": "P1"}


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def team_in(root, folder="duo", **changes):
    """A change to `...` leaves the key out."""
    manifest = {
        "name": folder,
        "description": "Two readers.",
        "workflow": "review",
        "experts": [LEAD, CHECKER],
        "escalations": [ROUTE],
    } | changes
    written = json.dumps({k: v for k, v in manifest.items() if v is not ...}, indent=1)
    cards = {"lead.md": "You lead.\n", "cards/checker.md": "You check.\n检查。\n"}
    return write(root / folder, {"team.json": written, **cards})


def pdf(source):
    return typst.compile(source.encode(), ignore_system_fonts=True)
