"""Parsing of MRs from dicts and from strings.

The string notations are `slot[value], slot[value]`, `slot=value; slot=value` (or with commas) and
`slot : value | slot : value`. The first two may be wrapped in dialogue acts, as in `inform(slot=value)`.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from e2e_core.data.cells import format_cell, is_empty, reject_formula_error
from e2e_core.data.mr import MR, Act, clean_text, normalize_slot_name
from e2e_core.data.triples import contains_triples, create_triples_error, is_triple_sequence
from e2e_core.errors import InputError, quote_value

# Maximum length of an MR string, in characters.
MAX_MR_CHARS = 10_000
# Maximum number of unparsed characters that a syntax error quotes.
MAX_EXCERPT_CHARS = 40
# The dict key whose value is the name of the dialogue act.
ACT_KEY = "act"

MRLike = str | MR | Mapping[str, object]

# Possessive quantifiers keep the matching time linear in the length of the input.
_ACT_NAME = r"[^\s\[\]()=;,'\"]++"
_SLOT_NAME = r"[^\[\]=;,]++"
_VALUE_CHARACTER = r"\\[\\\[\]]|[^\[\]]"  # an escape sequence, or any character but a square bracket
_BRACKETED_VALUE = rf"(?:{_VALUE_CHARACTER}|\[(?:{_VALUE_CHARACTER})*+\])*+"  # allows one level of nested brackets
_QUOTED_VALUE = r"= ?(?:'[^']*+'|\"[^\"]*+\")"
_ESCAPE_SEQUENCE = re.compile(r"\\([\\\[\]])")

# Dialogue acts. Group 1 is the name, and group 2 is the body between the parentheses.
_SINGLE_ACT = re.compile(rf"({_ACT_NAME}) ?\((.*)\)")
_NEXT_ACT = re.compile(
    rf"({_ACT_NAME}) ?\(((?:\[{_BRACKETED_VALUE}\]|{_QUOTED_VALUE}|\([^()]*+\)|[^()\[])*+)\) ?[@,;&|]? ?"
)
# The body of an act without slots in FewShotWOZ and MultiWOZ.
_EMPTY_ACT_BODY = re.compile(r"= ?\??|none ?= ?none|none\[none\]")

# One (slot, value) pair and its trailing separator, in each notation.
_BRACKET_PAIR = re.compile(rf"(?P<slot>{_SLOT_NAME})\[(?P<value>{_BRACKETED_VALUE})\] ?[,;，；、]? ?")
_PIPE_PAIR = re.compile(r"(?P<slot>[^\[\]=;,:|]++):(?P<value>(?:(?! : )[^|])*+)(?:\| ?|$)")
# END stands for the pattern that terminates an unquoted value.
_ASSIGNMENT_TEMPLATE = (
    rf"(?P<slot>{_SLOT_NAME})"
    r"(?:= ?(?:(?P<quote>['\"])(?P<quoted>.*?)(?P=quote) ?(?=[,;]|$)|(?!['\"])(?P<unquoted>.*?)(?=END)))?[,;]? ?"
)
_SEMICOLON_PAIR = re.compile(_ASSIGNMENT_TEMPLATE.replace("END", rf";|,{_SLOT_NAME}=|$"))
# Without semicolons, a comma is part of the value unless a slot follows: `a=x, y` has one slot, and `a=x,y` has two.
_COMMA_PAIR = re.compile(_ASSIGNMENT_TEMPLATE.replace("END", rf",(?:{_SLOT_NAME}=|[^\W\d]|$)|$"))

_PIPE_NOTATION_PREFIX = re.compile(r"[^\[\]=;,:|]++(?:(?<= ): |: [^|]*+\|)")
# A `)` before the first `(`, which indicates two acts with an unsupported separator.
_MISORDERED_PARENTHESES = re.compile(r"[^()]*+\).*\(")
# Syntax that occurs only in MRs. `Drill [used]` and `T (for Teen)` parse as MRs, but are slot values.
_UNAMBIGUOUS_MR_SYNTAX = re.compile(
    r"""
      \S\[.*\]$ | \]\ ?[,;)]                          # slot[value]
    | ^[^\s(]++\ ?\((?:.*=.*|\ ?)\)$ | ^\?\w+\(      # act(slot=value), act() and ?act(slot)
    | ^[a-z_]++(?:\ \(\ [a-z_]++\ |\([a-z_]{2,}+)\)$   # act(slot)
    | ^\w[\w ]*+=\ ?[\w'"]                            # slot=value
    | ^\w[\w ]*+(?:(?<=\ ):\ [^.]*+$|:.*\|)           # slot : value | slot : value
    """,
    re.VERBOSE,
)


def convert_to_mr(raw_mr: MRLike) -> MR:
    """Return `raw_mr` as an MR, or raise InputError.

    :param raw_mr: An MR, a string in any supported notation, or a dict from slot names to values.
    """
    if isinstance(raw_mr, MR):
        return raw_mr
    if isinstance(raw_mr, str):
        mr = parse_mr(raw_mr)
        if "#" in raw_mr:
            for _, value in mr.pairs:
                reject_formula_error(value)
        return mr
    if contains_triples(raw_mr) or is_triple_sequence(raw_mr):
        raise create_triples_error(quote_value(raw_mr))
    if isinstance(raw_mr, Mapping):
        return _convert_mapping(raw_mr)
    if is_empty(raw_mr):
        raise InputError("the MR is empty. Provide a string or a dict.")
    raise InputError(f"an MR must be a string or a dict, not {quote_value(raw_mr)}")


def parse_mr(text: str) -> MR:
    """Return the MR that `text` encodes in any supported notation, or raise InputError."""
    if len(text) > MAX_MR_CHARS:
        raise InputError(
            f"the MR has {len(text):,} characters, over the limit of {MAX_MR_CHARS:,}. Split it into several MRs."
        )
    return _parse_mr_cached(text)


def is_mr(text: str) -> bool:
    """Return whether `text` parses as an MR and contains syntax that a slot value would not contain."""
    try:
        parse_mr(text)
    except InputError:
        return False
    return bool(_UNAMBIGUOUS_MR_SYNTAX.search(clean_text(text)))


@lru_cache(maxsize=4096)
def sanitize_slot_name(column_name: str) -> str:
    """Return `column_name` without MR delimiters or unbalanced parentheses: `price [EUR]` becomes `price (EUR)`."""
    slot = column_name.translate(str.maketrans("[]=;,", "()   "))
    if slot.count("(") != slot.count(")"):
        slot = re.sub("[()]", " ", slot)
    return clean_text(slot)


@lru_cache(maxsize=8192)  # a corpus repeats an MR for each of its references
def _parse_mr_cached(text: str) -> MR:
    if contains_triples(text):
        raise create_triples_error(quote_value(text))
    acts = [_parse_act(act_name, body.strip(), text) for act_name, body in _split_acts(clean_text(text))]
    return MR(tuple(acts)).validate()


def _split_acts(text: str) -> list[tuple[str, str]]:
    """Return the name and the body of each dialogue act. A text without act syntax is the body of one unnamed act."""
    acts = []
    position = 0
    while match := _NEXT_ACT.match(text, position):
        acts.append((match[1], match[2]))
        position = match.end()
    if acts and position == len(text):
        return acts
    if match := _SINGLE_ACT.fullmatch(text):  # a value may contain an unbalanced parenthesis
        return [(match[1], match[2])]
    return [("", text)]


def _parse_act(act_name: str, body: str, mr_text: str) -> Act:
    """Return the act with the (slot, value) pairs in `body`. `mr_text` is the full MR, for error messages."""
    if act_name and _EMPTY_ACT_BODY.fullmatch(body):
        return Act(act_name, ())
    pair_pattern = _select_pair_pattern(act_name, body)
    pairs = []
    position = 0
    while position < len(body):
        match = pair_pattern.match(body, position)
        if not match or not _is_valid_pair(match):
            raise InputError(
                f"can't read the MR {quote_value(mr_text)}: "
                f"syntax error at {quote_value(body[position:], MAX_EXCERPT_CHARS)}. "
                "Use the notation `slot[value], slot[value]` or `act(slot=value; slot=value)`."
            )
        pairs.append((match["slot"].strip(), _extract_value(match).strip()))
        position = match.end()
    return Act(act_name, tuple(pairs))


def _select_pair_pattern(act_name: str, body: str) -> re.Pattern[str]:
    """Return the pattern for a (slot, value) pair in the notation that `body` uses."""
    if not act_name and _PIPE_NOTATION_PREFIX.match(body) and not body.endswith("]"):
        return _PIPE_PAIR
    prefix, equals_sign, _ = body.partition("=")
    if "[" in prefix or not (act_name or equals_sign):
        return _BRACKET_PAIR
    return _SEMICOLON_PAIR if ";" in body else _COMMA_PAIR


def _is_valid_pair(match: re.Match[str]) -> bool:
    """Return whether the slot name is non-blank and balanced, and the pair does not cross an act boundary."""
    slot = match["slot"]
    if not slot.strip() or slot.count("(") != slot.count(")") or _MISORDERED_PARENTHESES.match(slot):
        return False
    return not (match.lastgroup == "unquoted" and _MISORDERED_PARENTHESES.match(match["unquoted"]))


def _extract_value(match: re.Match[str]) -> str:
    """Return the value of a matched pair, without quotes or escape sequences."""
    if match.re is _BRACKET_PAIR:
        value = match["value"]
        return _ESCAPE_SEQUENCE.sub(r"\1", value) if "\\" in value else value
    if match.re is _PIPE_PAIR:
        return match["value"]
    return match["quoted"] or match["unquoted"] or ""


def _convert_mapping(mapping: Mapping[str, object]) -> MR:
    act_name = ""
    pairs = []
    for key, cell in mapping.items():
        slot = sanitize_slot_name(str(key))
        value = format_cell(cell)
        if not slot:
            raise InputError(f"{quote_value(key)} is not a valid slot name. Use at least one letter or digit.")
        if normalize_slot_name(slot) == ACT_KEY:
            act_name = value
        elif value or (isinstance(cell, str) and not cell.strip()):  # "" is an empty value; None and N/A omit the slot
            pairs.append((slot, value))
    if act_name and not re.fullmatch(_ACT_NAME, act_name):
        raise InputError(f"{quote_value(act_name)} is not a valid act name. Use a single word, such as inform.")
    return MR.from_pairs(pairs, act_name).validate()
