"""Reading a Table from an Excel workbook."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from e2e_core.data.tables.header import iter_records
from e2e_core.data.tables.sheet_grid import SheetGrid
from e2e_core.data.tables.table import Table
from e2e_core.data.tables.xlsx import UnreadableCell, Worksheet, format_coordinate, read_visible_sheets
from e2e_core.errors import InputError, add_error_location, format_choices, log_message


def read_workbook(path: Path) -> Table:
    """Return the table on the only visible sheet that has one, or an empty table if no sheet does.

    A single-column sheet is used only if no sheet has several columns.
    """
    grids: dict[str, SheetGrid] = {}
    tables: dict[str, Table] = {}
    for sheet in read_visible_sheets(path):
        with add_error_location(f"{path}, sheet {sheet.title}"):
            grid = grids[sheet.title] = SheetGrid(sheet)
        if omissions := _describe_omissions(sheet, grid):
            log_message(f"{path}, sheet {sheet.title}: left out {omissions}.")
        tables[sheet.title] = Table(str(path), iter_records(str(path), *grid.split_rows(), "row"))

    nonempty_titles = [title for title, table in tables.items() if table.head]
    titles = [title for title in nonempty_titles if len(tables[title].columns) > 1] or nonempty_titles
    if len(titles) > 1:
        raise InputError(
            f"{path} has tables on the sheets {format_choices(titles)}. "
            "Hide all but one, or save one sheet as a separate file."
        )
    if not titles:
        return Table(str(path), [])
    for cell in grids[titles[0]].iter_table_cells():
        if isinstance(cell, UnreadableCell):
            raise InputError(f"{path}: {cell.message}")
    return tables[titles[0]]


def _describe_omissions(sheet: Worksheet, grid: SheetGrid) -> str:
    """Return the names of the nonempty rows, columns and cells that are not read, or "" if there are none."""
    column_numbers = set().union(*sheet.rows.values())
    names_by_kind = {
        "hidden rows": [
            ":".join(map(str, bounds)) for bounds in _find_run_bounds(sheet.hidden_row_numbers & sheet.rows.keys())
        ],
        "hidden columns": [
            ":".join(format_coordinate("", number) for number in bounds)
            for bounds in _find_run_bounds(sheet.hidden_column_numbers & column_numbers)
        ],
        "cells hidden by their number format": [
            format_coordinate(row_number, column_number)
            for row_number, cells in sheet.rows.items()
            for column_number, cell in cells.items()
            if cell == ""
        ],
        "merged headings": grid.heading_references,
    }
    return "; ".join(f"{kind} {format_choices(names)}" for kind, names in names_by_kind.items() if names)


def _find_run_bounds(numbers: Iterable[int]) -> list[list[int]]:
    """Return the first and last number of each run of consecutive `numbers`: [[2, 4], [7]] for 2, 3, 4 and 7."""
    groups = groupby(enumerate(sorted(numbers)), lambda item: item[1] - item[0])
    runs = ([number for _, number in group] for _, group in groups)
    return [sorted({run[0], run[-1]}) for run in runs]
