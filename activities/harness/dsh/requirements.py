"""What DSH needs of the installation and of a model. Both are checked before a run starts."""

from pathlib import Path

from activities.models.routing import Model
from domain.core.errors import Code, ScholarError

_ROOTS = {"anthropic": "", "deepseek": "/anthropic"}
"""Where each provider serves Anthropic's Messages, beneath its own address."""


def runtime_program() -> Path:
    try:
        import deepseek_harness  # type: ignore[import-untyped]  # noqa: F401
        from deepseek_harness_runtime import bundled_runtime_path  # type: ignore[import-untyped]

        return Path(bundled_runtime_path())
    except (ImportError, FileNotFoundError):
        raise ScholarError(
            Code.PROGRAM_MISSING,
            "DeepSeek Harness is not installed. Install Scholar with its extra, as in "
            "`pip install '.[dsh]'` in its folder, or leave out `--substrate dsh`.",
        ) from None


def messages_url(model: Model) -> str:
    if model.provider not in _ROOTS:
        raise ScholarError(
            Code.MODEL_UNSUITABLE,
            f"DeepSeek Harness speaks only Anthropic's Messages protocol, and {model.table} has "
            f"the provider `{model.provider}`. Name a row of `deepseek` or `anthropic` with "
            "`--model`. For another server of that protocol, use `anthropic` with its `base_url`.",
        )
    return f"{model.base_url.removesuffix('/v1')}{_ROOTS[model.provider]}/v1/messages"
