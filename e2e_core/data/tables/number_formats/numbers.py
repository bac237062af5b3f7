"""Rendering of a number with a section of a number format."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction

from e2e_core.data.tables.number_formats.sections import DIGIT_PLACEHOLDERS, FormatSection, FormatToken

# Excel's precision. Rounding to it first makes 1.005, whose binary value is slightly less, round up to 1.01.
_SIGNIFICANT_DIGIT_COUNT = 15


def render_number(number: float, section: FormatSection) -> str:
    """Return the text of a non-negative `number`."""
    value = Decimal(f"{number:.{_SIGNIFICANT_DIGIT_COUNT}g}").scaleb(2 * section.codes.count("%"))
    tokens = section.tokens
    if "general" in section.codes:
        return "".join(f"{value.normalize():f}" if code == "general" else text for code, text in tokens)
    for index, code in enumerate(section.codes):
        if code in ("e+", "e-"):
            return _render_scientific(value, tokens[:index], tokens[index], tokens[index + 1 :])
        if code.startswith("/"):
            return _render_fraction(value, tokens[:index], code[1:]) + _join_texts(tokens[index + 1 :])
    return _render_decimal(value, tokens) if section.has_digits else _join_texts(tokens)


def _render_decimal(value: Decimal, tokens: Sequence[FormatToken]) -> str:
    tokens, has_grouping, scale_exponent = _extract_commas(tokens)
    integer_tokens, decimal_tokens = _split_at_point(tokens)
    decimal_count = len(_find_placeholders(decimal_tokens))
    digits = str(_round_half_up(value.scaleb(decimal_count - scale_exponent))).zfill(decimal_count + 1)
    point_index = len(digits) - decimal_count
    return _fill_integer(digits[:point_index], integer_tokens, has_grouping) + _fill_decimals(
        digits[point_index:], decimal_tokens
    )


def _render_scientific(
    value: Decimal, mantissa_tokens: Sequence[FormatToken], marker: FormatToken, exponent_tokens: Sequence[FormatToken]
) -> str:
    """Return `value` with an exponent that is a multiple of the number of integer placeholders, as in `##0.0E+0`."""
    integer_count, decimal_count = (len(_find_placeholders(part)) for part in _split_at_point(mantissa_tokens))
    step = max(integer_count, 1)
    exponent = value.adjusted() // step * step if value else 0
    if _round_half_up(value.scaleb(decimal_count - exponent)) >= 10 ** (step + decimal_count):
        exponent += step
    sign = "-" if exponent < 0 else marker.code[1].strip("-")
    mantissa = _render_decimal(value.scaleb(-exponent), mantissa_tokens)
    return mantissa + marker.text[0] + sign + _fill_integer(str(abs(exponent)), exponent_tokens)


def _render_fraction(value: Decimal, tokens: Sequence[FormatToken], denominator_code: str) -> str:
    """Return `value` as a fraction, or as a mixed number if `tokens` have placeholders before the numerator's.

    :param tokens: The tokens before the slash.
    :param denominator_code: A fixed denominator, or one placeholder per digit.
    """
    if denominator_code.startswith(DIGIT_PLACEHOLDERS):
        numerator, denominator = Fraction(value).limit_denominator(10 ** len(denominator_code) - 1).as_integer_ratio()
    else:
        denominator = int(denominator_code)
        numerator = _round_half_up(value * denominator)
    prefix_tokens = list(tokens)
    while prefix_tokens and prefix_tokens[-1].code in DIGIT_PLACEHOLDERS:
        prefix_tokens.pop()
    integer_indices = _find_placeholders(prefix_tokens)
    if not integer_indices:
        return f"{_join_texts(prefix_tokens)}{numerator}/{denominator}"
    integer, numerator = divmod(numerator, denominator)
    separator_index = integer_indices[-1] + 1
    prefix = _render_decimal(Decimal(integer), prefix_tokens[:separator_index])
    has_integer = prefix[-1:].isdigit()
    if not numerator:
        return prefix if has_integer else prefix + "0"
    separator = _join_texts(prefix_tokens[separator_index:]) if has_integer else ""
    return f"{prefix}{separator}{numerator}/{denominator}"


def _extract_commas(tokens: Sequence[FormatToken]) -> tuple[list[FormatToken], bool, int]:
    """Return the other tokens, whether a comma groups thousands, and the power of 10 by which commas divide."""
    other_tokens: list[FormatToken] = []
    has_grouping = False
    scale_exponent = 0
    for token, next_token in zip(tokens, [*tokens[1:], FormatToken("", "")]):
        if token.code != "," or not other_tokens or other_tokens[-1].code not in (*DIGIT_PLACEHOLDERS, "."):
            other_tokens.append(token)
        elif next_token.code in DIGIT_PLACEHOLDERS:
            has_grouping = True
        else:
            scale_exponent += 3
    return other_tokens, has_grouping, scale_exponent


def _fill_integer(digits: str, tokens: Sequence[FormatToken], has_grouping: bool = False) -> str:
    """Return `tokens` with `digits` in their placeholders, from the right. The first takes any remaining digits."""
    indices = _find_placeholders(tokens)
    min_digit_count = len("".join(tokens[index].code for index in indices).lstrip("#?"))
    remaining_digits = [
        digit + "," if has_grouping and power > 0 and power % 3 == 0 else digit
        for power, digit in enumerate(reversed(digits.lstrip("0").zfill(min_digit_count)))
    ][::-1]
    texts = [token.text for token in tokens]
    for index in reversed(indices):
        texts[index] = remaining_digits.pop() if remaining_digits else ""
    texts.insert(indices[0] if indices else len(texts), "".join(remaining_digits))
    return "".join(texts)


def _fill_decimals(digits: str, tokens: Sequence[FormatToken]) -> str:
    """Return `tokens`, which start with the decimal point, with `digits` in their placeholders, from the left."""
    indices = _find_placeholders(tokens)
    min_digit_count = len("".join(tokens[index].code for index in indices).rstrip("#?"))
    digits = digits.rstrip("0").ljust(min_digit_count, "0")
    texts = [token.text for token in tokens]
    for digit_index, index in enumerate(indices):
        texts[index] = digits[digit_index : digit_index + 1]
    return "".join(texts if digits else texts[1:])


def _split_at_point(tokens: Sequence[FormatToken]) -> tuple[Sequence[FormatToken], Sequence[FormatToken]]:
    point_index = next((index for index, token in enumerate(tokens) if token.code == "."), len(tokens))
    return tokens[:point_index], tokens[point_index:]


def _find_placeholders(tokens: Sequence[FormatToken]) -> list[int]:
    return [index for index, token in enumerate(tokens) if token.code in DIGIT_PLACEHOLDERS]


def _join_texts(tokens: Sequence[FormatToken]) -> str:
    return "".join(token.text for token in tokens)


def _round_half_up(value: Decimal) -> int:
    return int(value.to_integral_value(ROUND_HALF_UP))
