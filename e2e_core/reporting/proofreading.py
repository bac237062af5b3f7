"""The criteria for proofreading a text, shared by the `generate` command and the report."""

from collections import Counter
from collections.abc import Collection

# In order of precedence: a row that has several of these reasons is counted under the first.
REASONS = REFUSED, NOT_VERIFIED, FROM_TEMPLATES = "refused", "not verified", "from templates"


def get_proofreading_reason(status: str, method: str) -> str | None:
    """Return why a text with this `Text.status` and `Text.method` requires proofreading, or None if it does not."""
    if method == "none":
        return REFUSED
    if status != "verified":
        return NOT_VERIFIED
    return None if method == "model" else FROM_TEMPLATES


def select_row_reason(text_reasons: Collection[str | None]) -> str | None:
    """Return the reason under which a row is counted, given the reason of each of its texts."""
    return next((reason for reason in REASONS if reason in text_reasons), None)


def format_proofreading_summary(row_counts: Counter[str | None]) -> str:
    """Return a line such as "2 of 30 rows to proofread: 1 not verified, 1 from templates".

    :param row_counts: The number of rows for each reason. None counts the rows that require no proofreading.
    """
    total = row_counts.total()
    summary = f"{total - row_counts[None]} of {total} {'row' if total == 1 else 'rows'} to proofread"
    details = ", ".join(f"{row_counts[reason]} {reason}" for reason in REASONS if row_counts[reason])
    return f"{summary}: {details}" if details else summary
