"""Every failure leaves the API in one shape, with a code and without a traceback."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from domain.core.errors import Code, ScholarError
from outbox.disk import disk_full, is_disk_full

KINDS = (ScholarError, RequestValidationError, HTTPException, Exception)
_STATUS = {
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.CONFLICT: 409,
    Code.WRONG_STATE: 409,
    Code.GATE_DECIDED: 409,
    Code.GATE_OUTDATED: 409,
    Code.RATE_LIMITED: 429,
    Code.STACK_UNAVAILABLE: 503,
    Code.RECORD_BUSY: 503,
    Code.STORE_UNREACHABLE: 503,
    Code.DISK_FULL: 507,
}


def error_and_status(error: Exception) -> tuple[ScholarError, int]:
    """Any exception as a coded error, with its HTTP status."""
    coded = _coded(error)
    status = _STATUS.get(coded.code, 422 if coded.code.refuses_input else 500)
    return coded, error.status_code if isinstance(error, HTTPException) else status


async def answer(request: Request, error: Exception) -> JSONResponse:
    coded, status = error_and_status(error)
    code = coded.code
    return JSONResponse(
        {"error": {"code": code, "message": coded.message, "retryable": code.retryable}},
        status,
        headers={"WWW-Authenticate": "Bearer"} if code is Code.UNAUTHENTICATED else None,
    )


def _coded(error: Exception) -> ScholarError:
    match error:
        case ScholarError():
            return error
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}." for f in error.errors()[:5])
            return ScholarError(Code.INVALID_REQUEST, ascii(" ".join(faults))[1:-1])
        case HTTPException(status_code=404):
            return ScholarError(Code.NOT_FOUND, "there is no such route. See /v2/openapi.json.")
        case HTTPException(status_code=413):
            message = "the request's body is too large (setting `api.max_body_size`)."
            return ScholarError(Code.LIMIT_EXCEEDED, message)
        case HTTPException():
            return ScholarError(Code.INVALID_REQUEST, f"{error.detail}.")
    if is_disk_full(error):
        return disk_full()
    return ScholarError(
        Code.INTERNAL,
        f"an unexpected {type(error).__name__}. The details are in the API's log, `logs/api.log` "
        "in SCHOLAR_HOME.",
    )
