"""Retries of a download after a transient failure, for any HTTP client."""

import ssl
import time
from collections.abc import Callable
from http import HTTPStatus
from http.client import responses
from typing import TypeVar

from e2e_core.errors import log_message

# The delay before each retry. The sum is short, because a refused connection is retried too.
RETRY_DELAYS_SECONDS = (1, 2)
_TRANSIENT_CLIENT_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Downloaded = TypeVar("Downloaded")


class DownloadError(OSError):
    """A failed download. The message is the HTTP status or the root cause."""


def retry_download(download: Callable[[], Downloaded]) -> Downloaded:
    """Return the result of `download`, which is called again after a transient failure.

    :raises DownloadError: After a permanent failure, or after the last retry.
    """
    delays = list(RETRY_DELAYS_SECONDS)
    while True:
        try:
            return download()
        except Exception as error:  # the errors of the HTTP clients have no common base class
            reason, is_transient = _diagnose_error(error)
        if not is_transient or not delays:
            raise DownloadError(reason)
        log_message(f"The download failed ({reason}). Retrying in {delays[0]} s")
        time.sleep(delays.pop(0))


def _diagnose_error(error: BaseException) -> tuple[str, bool]:
    """Return the HTTP status or else the root cause of `error`, and whether a retry can succeed."""
    response = getattr(error, "response", None)
    if response is not None and (status := response.status_code) >= HTTPStatus.BAD_REQUEST:
        is_transient = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _TRANSIENT_CLIENT_STATUSES
        reason = f"HTTP {status} {responses.get(status, '')}".strip()
        server_message = response.headers.get("X-Error-Message")  # the Hub explains a gated model or a bad revision
        return f"{reason}: {server_message}" if server_message else reason, is_transient
    if cause := error.__cause__ or error.__context__:
        return _diagnose_error(cause)
    reason = f"{type(error).__name__}: {' '.join(str(error).split())}"
    if isinstance(error, (ConnectionError, TimeoutError, ssl.SSLEOFError)):
        return reason, True
    # Permanent: an unknown host, an invalid certificate or URL, a full disk. The rest are truncated responses.
    return reason, not isinstance(error, (OSError, ValueError))
