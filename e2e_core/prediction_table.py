"""Writing a split's predictions beside the rows of its input file."""

from collections.abc import Sequence
from pathlib import Path

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.missing_values import collect_marker_values
from e2e_core.data.rows import Row
from e2e_core.data.settings import DataSettings
from e2e_core.data.tables.corpus import infer_evaluation_roles, iter_entries
from e2e_core.data.tables.reader import read_table
from e2e_core.files import format_table, write_text
from e2e_core.output_writers import RESULT_COLUMNS, open_result_writer
from e2e_core.text import Text


def write_test_table(
    path: Path, settings: DataSettings, train_columns: ColumnSettings, rows: Sequence[Row], texts: Sequence[Text]
) -> None:
    """Write a CSV file with every row of `data.test`, in order, followed by its text.

    :param train_columns: The column roles of the training file.
    :param rows: The distinct MRs of the test file, as the preprocess stage read them.
    :param texts: The text for each of `rows`.
    """
    if not rows:
        write_text(path, format_table([RESULT_COLUMNS]))
        return
    table = read_table(settings.test, "corpus", settings.get_encoding(settings.test)).load_all()
    marker_values = collect_marker_values(row.mr for row in rows)
    roles = infer_evaluation_roles(table, train_columns, settings.columns)._replace(marker_values=marker_values)
    texts_by_mr = {row.mr.key: text for row, text in zip(rows, texts)}
    texts_by_location = {location: texts_by_mr[mr.key] for mr, _, location in iter_entries(table, roles) if mr}
    no_text = Text.create_refusal(None, "this row describes no item")  # such as a summary row
    with open_result_writer(path, ".csv", table.columns, roles.mr_column) as write_result:
        for record in table:
            write_result(record, texts_by_location.get(record.location, no_text))
