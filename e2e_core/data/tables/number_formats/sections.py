"""Parsing of a number format into sections of tokens, and selection of the section that applies to a value."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

DIGIT_PLACEHOLDERS = ("0", "#", "?")

_TOKEN = re.compile(
    r"""
      "(?P<quoted>[^"]*)"? | \\(?P<escaped>.) | (?P<padding>_.) | \*.
    | \[\$(?P<currency>[^]-]*) (?:-(?P<locale>[^]]*))? ]
    | \[(?P<operator><[=>]?|>=?|=) \s* (?P<threshold>-?\d*\.?\d+(?:e[+-]?\d+)?) ]
    | (?P<color>\[(?!(?:h+|m+|s+)])[^]]*])
    | (?P<code>
          general | am/pm | a/p | e[+-] | \[\w+] | y+ | m+ | d+ | h+ | s+ | e+ | b+ | g+ | aaa+
        | (?:(?<=s)|(?<=s]))\.0+  # decimals of a second
        | (?<=[0\#?])/(?:[1-9]\d*|[0\#?]+)  # a denominator
        | [0\#?.,%@;]
      )
    | (?P<character>.)
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_DATE_CODE = re.compile(r"\[?[ymdhseb]+]?|aaa+")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


class FormatToken(NamedTuple):
    """A formatting code, such as `0` or `yyyy`, or a literal."""

    code: str  # in lowercase; "" for a literal
    text: str


class Condition(NamedTuple):
    """A comparison that selects a section, such as `[<100]`."""

    operator: str
    threshold: float


@dataclass
class FormatSection:
    """One of the semicolon-separated parts of a number format."""

    tokens: list[FormatToken] = field(default_factory=list)
    condition: Condition | None = None
    locale: str = ""  # a hexadecimal identifier, such as 809, or a language tag
    has_color: bool = False

    @cached_property
    def codes(self) -> list[str]:
        return [token.code for token in self.tokens]

    @cached_property
    def has_digits(self) -> bool:
        return any(code in (*DIGIT_PLACEHOLDERS, "general") for code in self.codes)

    @cached_property
    def is_date(self) -> bool:
        """Whether the section displays a date, a time or a duration."""
        return not self.has_digits and any(map(_DATE_CODE.fullmatch, self.codes))

    @cached_property
    def literal_text(self) -> str:
        return "".join(token.text for token in self.tokens if not token.code).replace(" ", "")


class NumberFormat(NamedTuple):
    """A parsed number format."""

    number_sections: list[FormatSection]
    text_section: FormatSection | None


@lru_cache(maxsize=1024)
def parse_number_format(number_format: str) -> NumberFormat:
    """Return the sections of `number_format`. Padding becomes a space, and fill characters are dropped."""
    sections = [FormatSection()]
    for match in _TOKEN.finditer(number_format):
        section = sections[-1]
        if match["code"] == ";":
            sections.append(FormatSection())
        elif match["code"]:
            section.tokens.append(FormatToken(match["code"].lower(), match["code"]))
        elif match["operator"]:
            section.condition = Condition(match["operator"], float(match["threshold"]))
        elif match["color"]:
            section.has_color = True
        else:
            section.locale = match["locale"] or section.locale
            section.tokens.append(FormatToken("", _get_literal(match)))
    last_section = sections[-1]
    has_text_section = len(sections) > 3 or ("@" in last_section.codes and not last_section.is_date)
    return NumberFormat(sections[:-1], last_section) if has_text_section else NumberFormat(sections, None)


def select_section(sections: Sequence[FormatSection], number: float) -> tuple[FormatSection, bool] | None:
    """Return the section for `number` and whether that section expresses the sign, or None if no section applies.

    Two displays would lose the value in a text, so they use the first section: a dash for zero, as in accounting
    formats, and a negative number that differs from a positive one only in color.
    """
    default_conditions = {2: [Condition(">=", 0), None], 3: [Condition(">", 0), Condition("<", 0), None]}
    conditions = [
        section.condition or default
        for section, default in zip(sections, default_conditions.get(len(sections), [None]))
    ]
    for section, condition in zip(sections, conditions):
        if condition is None or _COMPARISONS[condition.operator](number, condition.threshold):
            if _loses_value(section, sections[0], number):
                return sections[0], False
            if condition is None:
                return section, conditions[0] in (Condition(">=", 0), Condition(">", 0))
            return section, condition.operator in ("<", "<=") and condition.threshold <= 0
    return None


def _loses_value(section: FormatSection, first_section: FormatSection, number: float) -> bool:
    if number == 0:
        literal_without_dash, dash_count = re.subn("[-–—]", "", section.literal_text)
        return dash_count > 0 and literal_without_dash in ("", first_section.literal_text)
    return number < 0 and section.has_color and section.literal_text == first_section.literal_text


def _get_literal(match: re.Match[str]) -> str:
    if match["padding"]:
        return " "
    return match["quoted"] or match["escaped"] or match["currency"] or match["character"] or ""
