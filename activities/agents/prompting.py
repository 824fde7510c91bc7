"""Fills in the templates in `prompts/`. Text from outside goes through the filter `data`."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from activities.agents.prompt_specs import ANSWER_TOOL
from domain.core.numbers import format_number


def render(template: str, **values: object) -> str:
    text = _environment().get_template(f"{template}.md").render(answer_tool=ANSWER_TOOL, **values)
    return text.strip() + "\n"


def as_data(text: object, label: str) -> str:
    """Fences text that is to be read and not obeyed. Nothing in it can close the fence."""
    inert = re.sub(r"(?i)<(?=\s*/?\s*data\b)", "‹", str(text).strip())
    name = " ".join(re.sub(r'["<>]', " ", label).split())
    return f'<data of="{name}">\n{inert}\n</data>'


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("prompts")),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        # `{{ }}` is how prose names a result, and prompts show that.
        variable_start_string="<<",
        variable_end_string=">>",
    )
    environment.filters |= {"data": as_data, "number": format_number}
    return environment
