"""Format a table of results as text, Markdown, LaTeX or CSV."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from e2e_core.files import format_table

TableStyle = Literal["text", "markdown", "latex", "csv"]
MAX_TABLE_WIDTH = 120  # characters per line of a text table; the first column wraps to fit
MIN_FIRST_COLUMN_WIDTH = 20  # the first column is never wrapped to fewer characters


class ResultTable(NamedTuple):
    """A table whose leading columns are left-aligned labels, and whose other columns are right-aligned numbers."""

    header: list[str]
    rows: Sequence[Sequence[object]]
    label_column_count: int

    def format(self, style: TableStyle) -> str:
        """Return the table in the specified style, with the cells escaped for that style."""
        if style == "csv":
            return format_table([self.header, *self.rows]).rstrip("\n")
        if style == "latex":
            latex = self._render_table("latex_booktabs")
            # TeX would parse a bracket at the start of a row as an optional argument of the preceding command.
            return latex.replace("±", r"$\pm$").replace("–", "--").replace("[", "{[}")
        if style == "markdown":
            escaped_table = self._replace(
                header=list(map(_escape_markdown, self.header)),
                rows=[list(map(_escape_markdown, row)) for row in self.rows],
            )
            return escaped_table._render_table("pipe")
        return self._render_table("simple", max(MIN_FIRST_COLUMN_WIDTH, self._available_first_column_width))

    @property
    def width(self) -> int:
        """The width of the text table in characters, without wrapping."""
        return len(self._render_separator_line())

    @property
    def is_within_max_width(self) -> bool:
        """Whether the text table fits in `MAX_TABLE_WIDTH` once its first column wraps."""
        return self.width <= MAX_TABLE_WIDTH or self._available_first_column_width >= MIN_FIRST_COLUMN_WIDTH

    @property
    def _available_first_column_width(self) -> int:
        other_columns_width = len(self._render_separator_line().lstrip("-"))
        return MAX_TABLE_WIDTH - other_columns_width

    def _render_separator_line(self) -> str:
        """Return the line under the header of the text table, which has a run of dashes for each column."""
        return self._render_table("simple").splitlines()[1]

    def _render_table(self, tabulate_format: str, max_first_column_width: int | None = None) -> str:
        from tabulate import tabulate  # imported lazily, because every CLI subcommand imports this module

        numeric_column_count = len(self.header) - self.label_column_count
        return tabulate(
            [[replace_control_characters(str(cell)) for cell in row] for row in self.rows],
            self.header,
            tabulate_format,
            disable_numparse=True,
            colalign=["left"] * self.label_column_count + ["right"] * numeric_column_count,
            maxcolwidths=[max_first_column_width] if max_first_column_width else None,
        )


def replace_control_characters(text: str) -> str:
    """Return the text with a space for each control character, which a terminal would otherwise interpret."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _escape_markdown(cell: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", str(cell))
