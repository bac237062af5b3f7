import csv
import errno
import io
import re
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e_core.files import (
    format_table,
    read_json_lines,
    unescape_formula,
    write_atomically,
    write_json_lines,
    write_text,
)


def test_write_atomically_keeps_existing_file_on_write_error(write_file, tmp_path):
    path = write_file("out.txt", "old")
    with pytest.raises(OSError, match=r"No space.*/out\.txt"), write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_write_text_preserves_symlink_and_permissions(write_file, tmp_path):
    target_path = write_file("out.txt", "old")
    target_path.chmod(0o600)
    link_path = tmp_path / "link"
    link_path.symlink_to(target_path)
    write_text(link_path, "new")
    assert link_path.is_symlink()
    assert target_path.read_text() == "new"
    assert stat.S_IMODE(target_path.stat().st_mode) == 0o600


def test_write_json_lines_without_values_writes_blank_line(tmp_path):
    write_json_lines(tmp_path / "empty.jsonl", iter([]))
    assert (tmp_path / "empty.jsonl").read_bytes() == b"\n"
    write_json_lines(tmp_path / "one.jsonl", iter([1]))
    assert (tmp_path / "one.jsonl").read_bytes() == b"1\n"


def test_read_json_lines_skips_blank_lines(write_file):
    assert list(read_json_lines(write_file("values.jsonl", "\n1\n \r\n[2]\n\n"))) == [1, [2]]


def escape_cell(cell):
    [[escaped_cell]] = csv.reader(io.StringIO(format_table([[cell]]), newline=""))
    return escaped_cell


@pytest.mark.parametrize(
    ("cell", "expected_cell"),
    [
        ("=1+1", "'=1+1"),
        ("'=1+1", "''=1+1"),
        ("-5+A1", "'-5+A1"),
        ("\t=1+1", "\t'=1+1"),
        ("a\r@SUM(A1)", "a\r'@SUM(A1)"),
        ("a\r\n+A1", "a\r\n'+A1"),
        ("=a;=b;-c", "'=a;'=b;'-c"),
        ('a;"=1+1"', 'a;"\'=1+1"'),
    ],
)
def test_format_table_escapes_formula_at_each_split_position(cell, expected_cell):
    assert escape_cell(cell) == expected_cell


@pytest.mark.parametrize("cell", ["-5", "-", "-1,250.5", "-2.5%", "-£20", "a; b", "a; -b", "1;-2;-3", "a=b", "'a;'b"])
def test_format_table_keeps_ordinary_text(cell):
    assert escape_cell(cell) == cell


@settings(max_examples=1000)
@given(st.text("=+-@'\";\t\r\n5., a"))
def test_unescape_formula_inverts_escaping(cell):
    escaped_cell = escape_cell(cell)
    assert unescape_formula(escaped_cell) == cell
    for fragment in re.split(r"[;\t\r\n]", escaped_cell):
        assert not re.match(r"[=@]|[+-].*a", fragment)


def test_source_code_has_no_hardcoded_e2e_slot_names():
    repository_directory = Path(__file__).parents[1]
    for path in repository_directory.glob("e2e_core/**/*.py"):
        source_code = path.read_text("utf-8")
        hardcoded_slots = [slot for slot in ("name", "near", "food", "eatType") if f'"{slot}"' in source_code]
        assert hardcoded_slots == [], path
