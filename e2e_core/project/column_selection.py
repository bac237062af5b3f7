"""Selecting the column roles that a new project stores in params.yaml."""

import io
import random
from collections import Counter
from contextlib import redirect_stderr
from pathlib import Path

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.rows import Row
from e2e_core.data.tables.column_roles import normalize_column_name
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.preprocessing.schema_inference.inference import infer_schema

# Number of rows with a slot, if the corpus has that many, from which it is decided whether the texts mention the slot.
SAMPLE_SIZE_PER_SLOT = 1000


def select_column_roles(train_path: Path, encoding: str, explicit: ColumnSettings) -> ColumnSettings:
    """Return `explicit`, completed with the inferred roles of the other named columns of the training file.

    A slot column that no text mentions is ignored, unless `explicit` lists it. Beside an MR column, columns with the
    name of a reference are not listed, since a dev or test file may have more of them.
    """
    with redirect_stderr(io.StringIO()):  # `read_splits` logs the same messages
        rows, roles = read_corpus(train_path, encoding, explicit)
    unmentioned_keys = set() if roles.mr_column else _find_unmentioned_slots(rows, roles.to_settings())
    columns = roles.inferred_columns
    slot_columns = [
        column
        for column in columns
        if column in roles.slot_columns and normalize_column_name(column) not in unmentioned_keys
    ]
    inferred = roles._replace(
        text_columns=[column for column in columns if column in roles.text_columns],
        slot_columns=slot_columns,
        ignored_columns=[
            column for column in columns if column not in (*roles.text_columns, *slot_columns, roles.act_column)
        ],
    ).to_settings()
    if roles.mr_column in columns:
        inferred = inferred.copy_with(mr_column=roles.mr_column)
    return inferred.merge_overrides(explicit)


def _find_unmentioned_slots(rows: list[Row], columns: ColumnSettings) -> set[str]:
    """Return the normalized names of a spreadsheet's slots that no text realizes."""
    schema = infer_schema(_sample_rows(rows), columns=columns)
    return {key for key, name in schema.slot_names_by_key.items() if schema.slots[name].unmentioned}


def _sample_rows(rows: list[Row]) -> list[Row]:
    """Return a random sample, in input order, that is stratified by slot so that it includes sparse columns."""
    row_counts: Counter[str] = Counter()
    sampled_indices = []
    for index in random.Random(0).sample(range(len(rows)), len(rows)):
        slots = {slot for slot, _ in rows[index].mr.pairs}
        if any(row_counts[slot] < SAMPLE_SIZE_PER_SLOT for slot in slots):
            row_counts.update(slots)
            sampled_indices.append(index)
    return [rows[index] for index in sorted(sampled_indices)]
