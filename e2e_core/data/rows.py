"""Corpus rows: an MR with its reference texts, independent of the file format."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from e2e_core.data.mr import MR
from e2e_core.data.mr_parser import parse_mr
from e2e_core.errors import InputError
from e2e_core.files import read_json_lines, write_json_lines

# Percentage of the MRs in the dev set if `data.dev_share` is `auto`.
AUTO_DEV_PERCENT = 10
# A smaller automatic dev set is enlarged to this number of MRs, for model selection.
MIN_AUTO_DEV_SIZE = 25
# Upper bound on the enlarged dev set, as a percentage of the MRs.
MAX_AUTO_DEV_PERCENT = 20


class Row(NamedTuple):
    mr: MR
    texts: tuple[str, ...]
    location: str  # the file and line, for error messages


def group_rows_by_mr(rows: Iterable[Row]) -> list[Row]:
    """Return one row for each distinct `MR.key`, in order of first occurrence, with all of its non-empty texts."""
    groups: dict[MR, tuple[Row, list[str]]] = {}
    get_mr_key = cache(lambda mr: mr.key)  # an MR is repeated for each of its texts
    for row in rows:
        first_row, texts = groups.setdefault(get_mr_key(row.mr), (row, []))
        # Some dataset releases repeat the full reference list of an MR in each of its rows.
        is_repeated_list = texts and len(row.texts) > 1 and sorted(row.texts) == sorted(first_row.texts)
        if not is_repeated_list:
            texts.extend(filter(None, row.texts))
    return [first_row._replace(texts=tuple(texts)) for first_row, texts in groups.values()]


def split_train_dev(rows: list[Row], dev_fraction: float | Literal["auto"], seed: int) -> tuple[list[Row], list[Row]]:
    """Return the training rows and the dev rows, each in input order.

    Rows are selected by a hash of `seed` and `MR.key`, so the split is independent of row order and MR notation.

    :param rows: One row for each distinct MR.
    :param dev_fraction: Fraction of the rows to hold out. The dev set has at least one row.
    """
    if len(rows) < 2:
        raise InputError("cannot split a single MR into training and dev sets. Add more MRs, or set data.dev.")
    digests = [hashlib.sha256(f"{seed} {row.mr.key}".encode()).digest() for row in rows]
    shuffled_indices = sorted(range(len(rows)), key=digests.__getitem__)
    dev_size = max(1, _compute_dev_size(len(rows), dev_fraction))
    dev_indices = set(shuffled_indices[:dev_size])
    train_rows = [row for index, row in enumerate(rows) if index not in dev_indices]
    dev_rows = [row for index, row in enumerate(rows) if index in dev_indices]
    return train_rows, dev_rows


def _compute_dev_size(row_count: int, dev_fraction: float | Literal["auto"]) -> int:
    if dev_fraction != "auto":
        return int(dev_fraction * row_count)
    min_size = min(MIN_AUTO_DEV_SIZE, row_count * MAX_AUTO_DEV_PERCENT // 100)
    return max(min_size, row_count * AUTO_DEV_PERCENT // 100)


def save_rows(path: Path, rows: Iterable[Row]) -> None:
    """Write `rows` as JSON Lines, so that later pipeline stages do not depend on the table readers."""
    write_json_lines(path, ({"mr": str(row.mr), "references": row.texts} for row in rows))


def load_rows(path: Path) -> list[Row]:
    """Return the rows that `save_rows` wrote to `path`."""
    return [
        Row(parse_mr(record["mr"]), tuple(record["references"]), f"{path}, line {line_number}")
        for line_number, record in enumerate(read_json_lines(path), 1)
    ]
