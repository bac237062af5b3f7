from collections import Counter

import pytest

from e2e_core.reporting.proofreading import format_proofreading_summary, get_proofreading_reason, select_row_reason

VERIFIED = ("verified", "model")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[VERIFIED], [VERIFIED]], "0 of 2 rows to proofread"),
        (
            [[("verified", "composed")], [("unverified", "plain")], [("faulty", "none")], [VERIFIED]],
            "3 of 4 rows to proofread: 1 refused, 1 not verified, 1 from templates",
        ),
        ([[VERIFIED, ("verified", "plain"), ("faulty", "model")]], "1 of 1 row to proofread: 1 not verified"),
    ],
)
def test_summary_counts_each_row_under_one_reason(rows, expected):
    reasons = [select_row_reason([get_proofreading_reason(*text) for text in texts]) for texts in rows]
    assert format_proofreading_summary(Counter(reasons)) == expected
