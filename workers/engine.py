"""Connects a process to its Temporal server."""

import asyncio
import os
import time
from typing import Any

import structlog
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import (
    AddSearchAttributesRequest,
    ListSearchAttributesRequest,
)
from temporalio.client import Client, TLSConfig
from temporalio.contrib.opentelemetry import TracingInterceptor
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.service import RPCError, RPCStatusCode

from activities.portable.home import Home
from domain.core.errors import Code, ScholarError
from workers.profiles import profile_file, profile_secrets
from workers.settings import Settings
from workers.stack.addresses import temporal_address, ui_url
from workers.stack.temporal import SEARCH_ATTRIBUTES

__all__ = ["connect", "ui_url"]

log = structlog.get_logger()


async def connect(home: Home, settings: Settings) -> Client:
    """A client of the profile's server, else of this home's own. Waits while the server starts."""
    address = temporal_address(home, settings)
    if address is None:
        raise ScholarError(
            Code.STACK_UNAVAILABLE,
            "this home's Temporal server is not running. Start the stack with `scholar up`, "
            "or name a server in the setting `temporal.address`.",
        )
    security = _security(home, settings)
    is_ours = settings.temporal.address is None
    patience = settings.stack.start_timeout if is_ours else settings.temporal.connect_timeout
    deadline = time.monotonic() + patience
    while True:
        try:
            async with asyncio.timeout(max(deadline - time.monotonic(), 1)):
                client = await Client.connect(
                    address,
                    namespace=settings.temporal.namespace,
                    data_converter=pydantic_data_converter,
                    interceptors=[TracingInterceptor()],
                    **security,
                )
                await _register_search_attributes(client)
                return client
        # The SDK reports a failed connection as a RuntimeError.
        except (RuntimeError, RPCError, TimeoutError) as error:
            if time.monotonic() > deadline:
                log.error("cannot connect to Temporal", address=address, reason=str(error))
                raise ScholarError(
                    Code.STACK_UNAVAILABLE,
                    f"Temporal does not answer at {address}, or turns us away. Check that it is "
                    "running, and `temporal.address` with its TLS settings and API key.",
                ) from error
            await asyncio.sleep(0.05)


def _security(home: Home, settings: Settings) -> dict[str, Any]:
    temporal, key = settings.temporal, None
    if name := temporal.api_key_env:
        key = os.environ.get(name) or profile_secrets(home, settings.profile).get(name)
        if not key:
            message = f"`temporal.api_key_env` names {name}, which is not set. Put it in `.env`."
            raise ScholarError(Code.INVALID_SETTINGS, message)
    folder = profile_file(home, settings.profile).parent
    authority, ours = (
        (folder / file.expanduser()).read_bytes() if file else None
        for file in (temporal.ca_file, temporal.cert_file)
    )
    tls = TLSConfig(authority, temporal.server_name, client_cert=ours, client_private_key=ours)
    is_secure = temporal.tls or key or authority or ours or temporal.server_name
    return {"tls": tls if is_secure else False, "api_key": key}


async def _register_search_attributes(client: Client) -> None:
    """Registers our search attributes. A workflow that set an unknown one would fail for ever."""
    service, namespace = client.operator_service, client.namespace
    try:
        known = await service.list_search_attributes(
            ListSearchAttributesRequest(namespace=namespace)
        )
        keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
        if missing := {n: keyword for n in SEARCH_ATTRIBUTES if n not in known.custom_attributes}:
            await service.add_search_attributes(
                AddSearchAttributesRequest(namespace=namespace, search_attributes=missing)
            )
    except RPCError as error:
        if error.status == RPCStatusCode.PERMISSION_DENIED:
            log.warning("ask the server's operator for these Keywords", names=SEARCH_ATTRIBUTES)
        elif error.status == RPCStatusCode.NOT_FOUND or "not found" in error.message:
            raise ScholarError(
                Code.INVALID_SETTINGS,
                f"the Temporal server has no namespace `{namespace}`. Create it, or correct the "
                "setting `temporal.namespace`.",
            ) from error
        elif error.status != RPCStatusCode.ALREADY_EXISTS:
            raise
