"""The user-facing exception, helpers for error messages, and the top-level error handler."""

import atexit
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

EXIT_CODE_ERROR = 1
EXIT_CODE_INTERRUPTED = 130  # 128 + SIGINT
# Net allocations between garbage collections. Importing torch or scoring a corpus allocates millions of objects and
# almost no reference cycles, so frequent collections waste time.
GC_ALLOCATION_THRESHOLD = 100_000


class InputError(ValueError):
    """Invalid data, settings or files. The message states the location, the problem and the remedy."""


def quote_value(value: object, max_length: int = 120) -> str:
    """Return `value` as a quoted string for an error message, truncated to `max_length` characters."""
    text = str(value)
    if len(text) > max_length:
        text = text[:max_length] + "…"
    return repr(text)


def format_choices(choices: Iterable[str], max_count: int = 30) -> str:
    """Return the first `max_count` choices separated by commas, followed by the number of omitted choices."""
    names = list(choices)
    text = ", ".join(names[:max_count])
    if len(names) > max_count:
        text += f" and {len(names) - max_count} more"
    return text


def log_message(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def add_error_location(location: str) -> Iterator[None]:
    """Prefix the message of any InputError raised in the block with `location`, such as a file name and line."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Wrap an entry point: exit without a traceback on InputError, OSError or KeyboardInterrupt.

    Also reduce the frequency of garbage collection, and skip the collection at interpreter shutdown.
    """
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        yield
    except (InputError, OSError) as error:
        log_message(f"error: {error}")
        raise SystemExit(EXIT_CODE_ERROR) from None
    except KeyboardInterrupt:
        raise SystemExit(EXIT_CODE_INTERRUPTED) from None
