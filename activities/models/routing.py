"""Which of a profile's models does a role's work."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from activities.models.catalogue import PublishedModel, published_model
from activities.roles import RESEARCH_ROLES
from activities.settings.models import ModelSettings
from activities.settings.providers import HOSTED, ProviderName
from activities.settings.services import ExternalServices
from domain.core.errors import Code, ScholarError
from domain.core.spending import Limits, Price
from domain.core.validation import decode, nearest

DEFAULT = "default"
HOW_TO_ADD = (
    'Put `models.default = {provider = "deepseek", name = "deepseek-flash"}` at the top of the '
    "profile (`scholar config show` names the file) and export DEEPSEEK_API_KEY. The other "
    "providers are anthropic, openai and openai-compatible."
)
# Larger windows have a lower limit on input alone, which is not published with them.
_LARGEST_CONTEXT = 256_000
_LONGEST_KEY = 16 * 1024


@dataclass(frozen=True)
class Model:
    id: str
    provider: ProviderName
    name: str
    base_url: str
    key: str | None = field(repr=False)
    key_source: str | None
    """Where the key came from, in words."""
    context: int
    max_tokens: int
    timeout: float
    max_reply_size: int
    price: Price | None
    """The highest rates that a request can pay."""
    listing: PublishedModel | None = field(repr=False, compare=False)
    """The published entry that `price` came from. None if the profile gives the price."""

    @property
    def table(self) -> str:
        return f"`[models.{self.id}]`"


def route(
    services: ExternalServices, role: str, study_models: Mapping[str, str], hint: str | None = None
) -> Model:
    id = _routed_id(services, role, study_models, hint)
    if id is None:
        advice = HOW_TO_ADD
        if services.models:
            advice = f"Give a model of the profile the id `{DEFAULT}`, or add `[models.{role}]`."
        message = f"no model is set up for the {role}. {_unapplied(services) or advice}"
        raise ScholarError(Code.MODEL_MISSING, message)
    _check_id(services, role, id)
    return model_of(services, id)


def has_model(services: ExternalServices, role: str, study_models: Mapping[str, str]) -> bool:
    """Whether the role is routed to a row of the profile. Its key is not looked for."""
    return _routed_id(services, role, study_models, None) in services.models


def roles_of(services: ExternalServices, id: str | None) -> list[str]:
    """The roles that the model `id` serves by default. For None, those that no model serves."""
    return [role for role in RESEARCH_ROLES if _routed_id(services, role, {}, None) == id]


def check_study_models(
    services: ExternalServices, study_models: Mapping[str, str], limits: Limits
) -> None:
    """Refuses a study's choice of models if it would stop an agent. Having none is no fault."""
    for role, id in study_models.items():
        if role not in (*RESEARCH_ROLES, DEFAULT):
            raise ScholarError(
                Code.INVALID_STUDY,
                f"`[models]` names the unknown role `{role}`. The nearest is "
                f"`{nearest(role, (*RESEARCH_ROLES, DEFAULT))}`. "
                f"The roles are {', '.join(RESEARCH_ROLES)}.",
            )
        _check_id(services, role, id)
    if limits.usd is None:
        return
    routed = (_routed_id(services, role, study_models, None) for role in RESEARCH_ROLES)
    for id in filter(None, routed):
        row = services.models[id]
        listed = published_model(row.provider, row.name, row.url)
        if not (row.price or (listed and listed.dearest())):
            raise _price_unknown(row.name, id)


def require_price(model: Model, usd: float | None) -> None:
    if usd is not None and model.price is None:
        raise _price_unknown(model.name, model.id)


def _price_unknown(name: str, id: str) -> ScholarError:
    return ScholarError(
        Code.PRICE_UNKNOWN,
        f"the price of {name} is unknown, so a limit in dollars cannot hold. Set `price` in the "
        f"profile's `[models.{id}]`, or limit tokens alone.",
    )


def model_of(services: ExternalServices, id: str) -> Model:
    row = services.models[id]
    key, key_source = _key(services, id, row)
    listed = published_model(row.provider, row.name, row.url)
    window = listed and listed.info.context_window
    usual = 128_000 if row.provider in HOSTED else 32_768
    context = row.context or min(window or usual, _LARGEST_CONTEXT)
    max_tokens = row.max_tokens or min(max(context // 8, 8000), context // 4, 32_000)
    if max_tokens >= context:
        raise ScholarError(
            Code.INVALID_SETTINGS,
            f"`models.{id}.max_tokens` leaves no room for a prompt in a context of {context:,} "
            f"tokens. Lower it, or set `models.{id}.context`.",
        )
    return Model(
        id=id,
        provider=row.provider,
        name=row.name,
        base_url=row.url,
        key=key,
        key_source=key_source,
        context=context,
        max_tokens=max_tokens,
        timeout=row.timeout,
        max_reply_size=row.max_reply_size,
        price=row.price or (listed.dearest() if listed else None),
        listing=None if row.price else listed,
    )


def _routed_id(
    services: ExternalServices, role: str, study_models: Mapping[str, str], hint: str | None
) -> str | None:
    """The id of a role's model. A study's choice beats a team's hint, as it may guard data."""
    if chosen := [study_models[key] for key in (role, DEFAULT) if key in study_models]:
        return chosen[0]
    by_name = [id for id, row in services.models.items() if row.name == hint]
    return next((id for id in (hint, *by_name, role, DEFAULT) if id in services.models), None)


def _unapplied(services: ExternalServices) -> str | None:
    return services.fault and f"The latest edit to the profile is not in force: {services.fault}"


def _check_id(services: ExternalServices, role: str, id: str) -> None:
    if id in services.models:
        return
    known = list(services.models)
    advice = f"The nearest is `{nearest(id, known)}`." if known else HOW_TO_ADD
    raise ScholarError(
        Code.MODEL_MISSING,
        f"`[models]` gives the {role} `{id}`, but the profile has no `[models.{id}]` that is "
        f"turned on. {_unapplied(services) or advice}",
    )


def _key(services: ExternalServices, id: str, row: ModelSettings) -> tuple[str | None, str | None]:
    if row.api_key_file:
        source = f"the file that `models.{id}.api_key_file` names"
        try:
            with Path(row.api_key_file).open("rb") as file:
                key = decode(file.read(_LONGEST_KEY + 1), source, Code.SECRET_MISSING).strip()
        except OSError as error:
            message = f"{source} cannot be read: {error.strerror}."
            raise ScholarError(Code.SECRET_MISSING, message) from None
    elif variable := row.key_variable:
        source, key = variable, (services.secret(variable) or "").strip()
        if not key:
            advice = f"Export it, or put {variable}=... in the `.env` beside the profile."
            message = f"`[models.{id}]` needs a key in {variable}. {_unapplied(services) or advice}"
            raise ScholarError(Code.SECRET_MISSING, message)
    else:
        return None, None
    if len(key) > _LONGEST_KEY or not re.fullmatch(r"[!#-&(-~]+", key):
        raise ScholarError(
            Code.SECRET_MISSING,
            f"{source} does not hold a key alone. A key is one word of plain ASCII, in no quotes.",
        )
    return key, source
