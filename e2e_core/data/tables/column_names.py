"""Classification of conventional column names. Matching ignores case, spaces and underscores."""

import re
from typing import Literal

from e2e_core.data.mr import normalize_slot_name

ColumnKind = Literal["mr", "act", "reference", "text", "output", "id", "note"]

_NAME_PATTERNS: dict[ColumnKind, str] = {
    "mr": r"mrs?|meaningrepresentations?",
    "act": r"act|da|dialog(ue)?act",
    "reference": r"(refs?|references?|humanreferences?|targets?|gold)[.(-]?\d*\)?",
    "text": r"(texts?|utterance|sentence)\d*",
    "output": r"((model|system)?outputs?|pred(ictions?)?|hyp(othesis)?|generated(text)?|generation)\d*",
    "id": r"#|id|idx|index|row|gem(parent)?id|unnamed:\d+|column1",
    "note": r"(internal)?(notes?|comments?|remarks?)",
}
_ID_SUFFIX = re.compile(r"[_ ](?i:id|ref)$|[a-z]I[Dd]$")  # listing_ref, productId


def classify_column_name(column: str) -> ColumnKind | None:
    """Return the kind of content that the column name denotes, or None if the name is not a conventional one."""
    normalized_name = normalize_slot_name(column)
    return next((kind for kind, pattern in _NAME_PATTERNS.items() if re.fullmatch(pattern, normalized_name)), None)


def is_metadata_column(column: str) -> bool:
    """Return whether the column name denotes an identifier or a note."""
    return classify_column_name(column) in ("id", "note") or bool(_ID_SUFFIX.search(column))
