"""The text that a number format displays."""

from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from e2e_core.data.tables.number_formats.display import apply_number_format

MARCH_1 = 45352  # 2024
ACCOUNTING = '_-"£"* #,##0.00_-;\\-"£"* #,##0.00_-;_-"£"* "-"??_-;_-@_-'
EXAMPLES = [
    (r"0\%", 15, "15%"),
    ('0"%"', 15, "15%"),
    ("0.0%_)", 0.15, "15.0%"),
    ("#,##0", 4550 / 3, "1,517"),
    ("#,##0", -1234567, "-1,234,567"),
    ("0", 2.5, "3"),
    ("0", -2.5, "-3"),
    ("0.00", 1.005, "1.01"),
    ("0.00", -0.001, "0.00"),
    ("0.0#", 5, "5.0"),
    ("0.##", 5, "5"),
    ("#.00", 0.5, ".50"),
    ("0.0,,\\M", 1_250_000, "1.3M"),
    ('#,##0,"k"', 1_234_567, "1,235k"),
    ("[$£-809]#,##0.00", 1295, "£1,295.00"),
    ('"£"#,##0', -5, "-£5"),
    ("#,##0.00\\ [$€-407]", 9.5, "9.50 €"),
    ('0.0" m; high"', 2, "2.0 m; high"),
    ("0 kg", 2, "2 kg"),
    ('General" days"', 2.5, "2.5 days"),
    (ACCOUNTING, 1295, "£1,295.00"),
    (ACCOUNTING, -3, "-£3.00"),
    (ACCOUNTING, 0, "£0.00"),
    (ACCOUNTING, "free", "free"),
    ("#,##0_);(#,##0)", -1200, "(1,200)"),
    ("0.0;[Red]0.0", -2, "-2.0"),
    ("+0%;-0%;0%", 0.02, "+2%"),
    ('"yes";;"no"', 0, "no"),
    ('0;-0;"sold-out"', 0, "sold-out"),
    ("00000-0000", 21340001, "02134-0001"),
    ('"SKU-"000', 12345, "SKU-12345"),
    ("[<=9999999]###-####;(###) ###-####", 5551234, "555-1234"),
    ("[<=9999999]###-####;(###) ###-####", 2125551234, "(212) 555-1234"),
    ('[=1]0" bed";0" beds"', 2, "2 beds"),
    ("[Blue][>100]0;0.0", -5, "-5.0"),
    ("# ?/?", 2.5, "2 1/2"),
    ("# ?/?", 0.25, "1/4"),
    ("# ?/?", 0, "0"),
    ("# ?/?", 1.99, "2"),
    ('# ??/16" in"', 1.25, "1 4/16 in"),
    ("#-?/?", 3, "3"),
    ("?/?", 1.5, "3/2"),
    ("0.00E+00", 12345, "1.23E+04"),
    ("0.00E+00", 0.0009999, "1.00E-03"),
    ("##0.0E+0", 12345, "12.3E+3"),
    (";;;", 5, ""),
    (";;;", "secret", ""),
    ('"Flat "@', "2b", "Flat 2b"),
    ("mmm yyyy", MARCH_1, "Mar 2024"),
    ("mm/yy", MARCH_1, "03/24"),
    ("dddd", MARCH_1, "Friday"),
    ("[$-809]d mmmm yyyy;@", MARCH_1, "1 March 2024"),
    ("mmmm d, yyyy", MARCH_1, "March 1, 2024"),
    ("mm-dd-yy", MARCH_1 + 0.5, "2024-03-01"),
    ("DD.MM.YYYY", MARCH_1, "2024-03-01"),
    ("d-mmm-yy", MARCH_1, "2024-03-01"),
    ("[$-F800]dddd, mmmm dd, yyyy", MARCH_1, "2024-03-01"),
    ("[$-407]d. mmmm yyyy", MARCH_1, "2024-03-01"),
    ("m/d/yy h:mm", MARCH_1 + 0.5001, "2024-03-01 12:00"),
    ("yyyy-mm-dd hh:mm:ss", MARCH_1, "2024-03-01"),
    ("h:mm:ss", 2.25 / 24, "2:15:00"),
    ("mm:ss", 0.75 / 24, "45:00"),
    ("mm:ss.00", 83.456 / 86400, "01:23.46"),
    ("h:mm AM/PM", 0.5, "12:00 PM"),
    ("h:mm AM/PM", 0.01, "12:14 AM"),
    ("[h]:mm", 26.5 / 24, "26:30"),
    ("[h]:mm", -1.5 / 24, "-1:30"),
    ("[mm]:ss", 1.5 / 24, "90:00"),
]


@pytest.mark.parametrize(("number_format", "value", "expected"), EXAMPLES)
def test_apply_number_format_returns_displayed_text(number_format, value, expected):
    assert apply_number_format(value, number_format, WINDOWS_EPOCH) == expected


@pytest.mark.parametrize(
    ("number_format", "serial", "epoch", "expected"),
    [
        ("0", 1.25, WINDOWS_EPOCH, 1.25),
        ("mmm yyyy", MARCH_1 - 1462, MAC_EPOCH, datetime(2024, 3, 1)),
        ("h:mm", 0.25, WINDOWS_EPOCH, time(6)),
        ("[h]:mm", 1.5, MAC_EPOCH, timedelta(hours=36)),
    ],
)
def test_formatted_cell_keeps_value_and_format(number_format, serial, epoch, expected):
    cell = apply_number_format(serial, number_format, epoch)
    assert (cell.value, cell.number_format) == (expected, number_format)


@given(st.decimals(0, 10**9, places=4))
def test_grouped_decimals_round_half_up(number):
    expected = f"{number.quantize(Decimal('0.01'), ROUND_HALF_UP):,}"
    assert apply_number_format(float(number), "#,##0.00", WINDOWS_EPOCH) == expected


@given(st.text('0#?.,%/;@"\\_*[]$<=-+ 1EeymdhsAP', max_size=12), st.floats(-20_000, 50_000))
def test_arbitrary_format_returns_text_or_the_value(number_format, number):
    cell = apply_number_format(number, number_format, WINDOWS_EPOCH)
    assert cell is number or cell.number_format == number_format
