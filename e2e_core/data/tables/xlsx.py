"""Parsing of the visible sheets of an XLSX file.

openpyxl reads the package and its styles. The cells are parsed here, in one pass: openpyxl yields either formulas or
their cached results, and reports hidden rows and merged ranges only after loading every sheet into memory.
"""

import math
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import BadZipFile

from e2e_core.data.tables.number_formats.display import apply_number_format
from e2e_core.errors import InputError

# Maximum total size of the files in a workbook's ZIP archive.
MAX_UNCOMPRESSED_BYTES = 200_000_000

_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_VALUE_TAG = _NAMESPACE + "v"
_FORMULA_TAG = _NAMESPACE + "f"
_INLINE_STRING_TAG = _NAMESPACE + "is"
_RUN_TAG = _NAMESPACE + "r"
_TEXT_TAG = _NAMESPACE + "t"
_TRUE_VALUES = ("1", "true")
_MAX_COLUMN_NUMBER = 16_384
# The built-in number formats that openpyxl lacks (East Asian dates and times) or defines without their separators.
_BUILTIN_FORMAT_OVERRIDES = {
    **dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd"),
    32: "h:mm",
    33: "h:mm:ss",
    44: r'_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)',
    47: "mm:ss.0",
}
_RECALCULATION_HINT = "Open the file in Excel, or press Ctrl+Shift+F9 in LibreOffice, and save it."

# The nonempty cells of a sheet, by row number and column number, both 1-based.
SparseRows = dict[int, dict[int, object]]


@dataclass(frozen=True)
class UnreadableCell:
    """A cell without a usable value. It is an error only if it is part of the table."""

    message: str


class MergedRange(NamedTuple):
    """A range that displays the value of its top left cell."""

    reference: str  # such as B2:C2
    row_numbers: range
    column_numbers: range


@dataclass
class Worksheet:
    """The displayed values and the layout of a sheet. A cell that its number format hides has an empty text."""

    title: str
    rows: SparseRows = field(default_factory=dict)
    hidden_row_numbers: set[int] = field(default_factory=set)
    hidden_column_numbers: set[int] = field(default_factory=set)
    merged_ranges: list[MergedRange] = field(default_factory=list)


def read_visible_sheets(path: Path) -> list[Worksheet]:
    """Return the visible worksheets of an XLSX file, and raise an InputError if it is malformed or too large."""
    from openpyxl.reader.excel import ExcelReader

    try:
        # The warnings are about styles and other features that contain no data.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(file, read_only=True, keep_links=False)
            byte_count = sum(member.file_size for member in reader.archive.infolist())
            if byte_count > MAX_UNCOMPRESSED_BYTES:
                raise InputError(  # a ValueError, so the handler below adds the path and the remedy
                    f"its uncompressed size of {byte_count:,} bytes exceeds the limit of {MAX_UNCOMPRESSED_BYTES:,}"
                )
            return list(_SheetParser(reader).iter_visible_sheets())
    except (BadZipFile, zlib.error, LookupError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} can't be read as a workbook ({error}). Save it again, as .xlsx or CSV.") from None


def format_coordinate(row_number: int | str, column_number: int) -> str:
    """Return a coordinate such as B3, or only the column's letters if `row_number` is ""."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(column_number)}{row_number}"


class _SheetParser:
    """The state that the sheets of a workbook share.

    :param reader: An openpyxl `ExcelReader`.
    """

    def __init__(self, reader: Any) -> None:
        from openpyxl.styles.stylesheet import apply_stylesheet
        from openpyxl.xml.constants import SHARED_STRINGS

        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        self._reader = reader
        self._epoch: datetime = reader.wb.epoch
        self._number_formats = _get_number_formats(reader.wb)
        self._get_displayed_value = lru_cache(maxsize=8192)(self._compute_displayed_value)  # a column repeats values
        self._shared_strings: list[str] = []
        if part := reader.package.find(SHARED_STRINGS):
            with reader.archive.open(part.PartName[1:]) as file:
                self._shared_strings = [_unescape_string(_join_runs(item)) for _, item in _iter_elements(file, "si")]
        # Not `reader.wb.calculation`, in which an absent fullCalcOnLoad is true.
        settings = fromstring(reader.archive.read(reader.parser.workbook_part_name)).find(_NAMESPACE + "calcPr")
        attributes = {} if settings is None else settings.attrib
        # Libraries that can't calculate store 0 or "" as each result, and request a calculation on load.
        self._has_placeholder_results = attributes.get("fullCalcOnLoad") in _TRUE_VALUES
        self._has_stale_results = attributes.get("calcCompleted", "1") not in _TRUE_VALUES

    def iter_visible_sheets(self) -> Iterator[Worksheet]:
        for entry, relationship in self._reader.parser.find_sheets():
            if entry.state == "visible" and relationship.Type.endswith("/worksheet"):
                with self._reader.archive.open(relationship.target) as file:
                    yield self._parse_sheet(entry.name, file)

    def _parse_sheet(self, title: str, file: IO[bytes]) -> Worksheet:
        from openpyxl.worksheet.cell_range import CellRange

        sheet = Worksheet(title)
        row_number = 0
        for tag, element in _iter_elements(file, "row", "col", "mergeCell"):
            if tag == "row":
                row_number = int(float(element.get("r", row_number + 1)))
                if cells := self._parse_row(element, title, row_number):
                    sheet.rows.setdefault(row_number, {}).update(cells)
                if _is_hidden(element, "ht"):
                    sheet.hidden_row_numbers.add(row_number)
            elif tag == "mergeCell":
                left, top, right, bottom = CellRange(element.attrib["ref"]).bounds
                sheet.merged_ranges.append(
                    MergedRange(element.attrib["ref"], range(top, bottom + 1), range(left, right + 1))
                )
            elif _is_hidden(element, "width"):
                last_number = min(int(element.attrib["max"]), _MAX_COLUMN_NUMBER)
                sheet.hidden_column_numbers.update(range(int(element.attrib["min"]), last_number + 1))
        return sheet

    def _parse_row(self, row: Element, title: str, row_number: int) -> dict[int, object]:
        from openpyxl.utils import column_index_from_string

        cells: dict[int, object] = {}
        column_number = 0
        for element in row:
            letters = element.get("r", "").rstrip("0123456789")
            column_number = column_index_from_string(letters) if letters else column_number + 1
            try:
                value = self._parse_cell(element)
            except InputError as error:
                value = UnreadableCell(f"{title}!{format_coordinate(row_number, column_number)} {error}")
            if value is not None:
                cells[column_number] = value
        return cells

    def _parse_cell(self, cell: Element) -> object:
        """Return the displayed value, or None for an empty cell. An InputError continues the cell's coordinate."""
        cell_type = cell.get("t")
        string = cell.find(_INLINE_STRING_TAG) if cell_type == "inlineStr" else None
        text = cell.findtext(_VALUE_TAG) if string is None else _join_runs(string)
        return self._get_displayed_value(cell_type, text, cell.get("s"), cell.find(_FORMULA_TAG) is not None)

    def _compute_displayed_value(
        self, cell_type: str | None, text: str | None, style_index: str | None, has_formula: bool
    ) -> object:
        value = self._parse_value(cell_type, text)
        if has_formula:
            self._validate_cached_result(value)
        if value is None or value == "":
            return None
        if isinstance(value, bool) or cell_type == "e":
            return value
        number_format = self._number_formats.get(int(style_index or 0), "General")
        if cell_type == "d" and number_format == "General":
            number_format = "yyyy-mm-dd hh:mm:ss"
        try:
            return apply_number_format(value, number_format, self._epoch)
        except OverflowError:
            raise InputError(
                f"has the date format {number_format}, but {value} is not a date. Change the cell's format."
            ) from None

    def _parse_value(self, cell_type: str | None, text: str | None) -> str | float | None:
        """Return the stored value. A date is a serial number."""
        match cell_type:
            case "inlineStr" | "str" | "e":
                return text and _unescape_string(text)
            case _ if not text:
                return None
            case "s":
                return self._shared_strings[int(text)]
            case "b":
                return text in _TRUE_VALUES
            case "d":
                from openpyxl.utils.datetime import from_ISO8601, to_excel

                return float(to_excel(from_ISO8601(text), self._epoch))  # type: ignore[no-untyped-call]
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        return number if isinstance(number, int) or math.isfinite(number) else "#NUM!"

    def _validate_cached_result(self, value: str | float | None) -> None:
        if value is None or (self._has_placeholder_results and value in (0, "")):
            raise InputError(f"has no cached result for its formula. {_RECALCULATION_HINT}")
        if self._has_stale_results:
            raise InputError(
                "has a formula, but the workbook was saved before its calculation completed. "
                "Recalculate it (F9), and save it."
            )


def _get_number_formats(workbook: Any) -> dict[int, str]:
    """Return the number format of each cell style of an openpyxl workbook, by style index."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE

    custom_formats = dict(enumerate(workbook._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    formats_by_id = {**BUILTIN_FORMATS, **_BUILTIN_FORMAT_OVERRIDES, **custom_formats}
    return {index: formats_by_id.get(style.numFmtId, "General") for index, style in enumerate(workbook._cell_styles)}


def _iter_elements(file: IO[bytes], *tags: str) -> Iterator[tuple[str, Element]]:
    """Yield the tag and the element for each of `tags` in an XML file, and then free the element's content."""
    tags_by_qualified_name = {_NAMESPACE + tag: tag for tag in tags}
    for _, element in iterparse(file):
        if element.tag in tags_by_qualified_name:
            yield tags_by_qualified_name[element.tag], element
            element.clear()


def _is_hidden(element: Element, size_attribute: str) -> bool:
    return element.get("hidden") in _TRUE_VALUES or float(element.get(size_attribute, 1)) == 0


def _join_runs(element: Element) -> str:
    """Return the escaped text of a plain or rich string, without its phonetic annotations."""
    text = element.findtext(_TEXT_TAG, "")
    for run in element.findall(_RUN_TAG):
        text += run.findtext(_TEXT_TAG, "")
    return text


def _unescape_string(text: str) -> str:
    """Return `text` with each escape such as `_x000D_`, which is a UTF-16 code unit, replaced by its character."""
    if "_x" not in text:
        return text
    from openpyxl.utils.escape import unescape

    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
