"""Tables of input MRs for a trained model."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR
from e2e_core.data.tables.column_roles import (
    ColumnRoles,
    infer_column_roles,
    normalize_column_name,
    require_columns,
)
from e2e_core.data.tables.corpus import parse_record_mr
from e2e_core.data.tables.number_columns import NumberColumns
from e2e_core.data.tables.row_kinds import classify_rows
from e2e_core.data.tables.table import Record, Table
from e2e_core.errors import add_error_location, log_message
from e2e_core.slots.content_selection import ALL_SLOTS
from e2e_core.slots.formats import VERBATIM_FORMAT
from e2e_core.slots.schema import Slot


class MRTable:
    """A table whose records are parsed as MRs, with the column roles of the model's training table.

    :param overrides: Explicit column roles, which take precedence over `model_settings`.
    :param model_settings: Column roles of the training table, as stored in the model's schema.
    :param slots: The model's slots, by name.
    """

    def __init__(
        self, table: Table, overrides: ColumnSettings, model_settings: ColumnSettings, slots: Mapping[str, Slot]
    ) -> None:
        require_columns([table], overrides.names)
        self.table = table
        self._settings = model_settings.merge_overrides(overrides)
        self._slot_names = slots.keys()
        self._head_columns = set(table.columns)
        self.roles = infer_column_roles(table, "mrs", self._settings, self._slot_names)
        numeric_keys = {normalize_column_name(name) for name, slot in slots.items() if slot.numeric}
        verbatim_keys = {normalize_column_name(name) for name, slot in slots.items() if VERBATIM_FORMAT in slot.formats}
        columns = [column for column in self.roles.slot_columns if normalize_column_name(column) in numeric_keys]
        formatted_columns = [column for column in columns if normalize_column_name(column) not in verbatim_keys]
        self._number_columns = NumberColumns(table, columns, formatted_columns=formatted_columns)

    def __iter__(self) -> Iterator[Record]:
        """Yield the records that describe an item, and log the location of each other record."""
        for record, kind in classify_rows(self.table):
            if kind == "item":
                yield record
            else:
                log_message(f"{record.location}: skipped a {kind}")

    @property
    def decode_options(self) -> dict[str, object]:
        """The options that the table implies. A column of MRs has content plans, whose slots are all required."""
        return {"required_slots": ALL_SLOTS} if self.roles.mr_column else {}

    def parse_mr(self, record: Record) -> MR:
        """Return the record's MR. Errors do not include the record's location."""
        # A JSON record can have keys that the first records lack.
        roles = self.roles if record.cells.keys() <= self._head_columns else self._infer_record_roles(record)
        return parse_record_mr(self._number_columns.convert_record(record), roles)

    def iter_mrs(self) -> Iterator[MR | None]:
        """Yield the MR of every record, or None for one that describes no item. Errors include the location."""
        for record, kind in classify_rows(self.table):
            with add_error_location(record.location):
                mr = self.parse_mr(record) if kind == "item" else None
            yield mr

    def _infer_record_roles(self, record: Record) -> ColumnRoles:
        return infer_column_roles(Table("this row", [record]), "mrs", self._settings, self._slot_names)


def drop_non_slot_keys(row: Mapping[str, object], model_settings: ColumnSettings) -> Mapping[str, object]:
    """Return `row` without the keys that were text columns or ignored columns in the training table.

    :param model_settings: Column roles of the training table, as stored in the model's schema.
    """
    non_slot_keys = set(map(normalize_column_name, [*model_settings.text_column, *model_settings.ignore_columns]))
    return {key: cell for key, cell in row.items() if normalize_column_name(str(key)) not in non_slot_keys}


def iter_available_batches(records: Iterator[Record], max_batch_size: int) -> Iterator[list[Record]]:
    """Yield batches of the records that have arrived, blocking only for the first record of each batch.

    :param records: A blocking iterator, such as over a pipe. It is consumed in a background thread, and its exceptions
        are raised here, after the preceding records.
    """
    queue: Queue[Record | Exception | None] = Queue(max_batch_size)  # None signals the end of the input

    def enqueue_records() -> None:
        try:
            for record in records:
                queue.put(record)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=enqueue_records, daemon=True).start()
    while True:
        items = [queue.get()]
        with suppress(Empty):
            while len(items) < max_batch_size:
                items.append(queue.get_nowait())
        yield [item for item in items if isinstance(item, Record)]
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return
