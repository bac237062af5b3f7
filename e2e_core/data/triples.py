"""Recognition of RDF triples, as in WebNLG and DART. An MR has slots of one entity, so it cannot represent them."""

import re
from collections.abc import Iterable, Mapping

from e2e_core.data.mr import normalize_slot_name
from e2e_core.errors import InputError

# `subject | predicate | object`, `(subject, predicate, object)`, or `<H> subject <R> predicate <T> object`.
_TRIPLE = re.compile(
    r"(?:\[['\"])?[^|:=\[]++\|[^|:=\[()]++\|.|\(\w[^,()]*+, ?[a-z]\w*+,[^,]++(?<=\))|.*?<[HS]>.+?<[RP]>.+?<[TO]>"
)
# The repr of a list that starts with a list of three strings.
_NESTED_LIST = re.compile(r"""\[\s*[\[(](?:\s*(?:'[^']*+'|"[^"]*+")\s*,?){3}\s*[\])]""")
_ROLE_NAMES = (
    {"subject", "predicate", "object"},
    {"subject", "property", "object"},
    {"subject", "relation", "object"},
    {"s", "p", "o"},
    {"head", "relation", "tail"},
)
# An Entity_Name, a camelCase predicate, a tag or nesting.
_RDF_SYNTAX = re.compile(r"[A-Z]\w*_\w+ ?\||\| ?[a-z]{2,}[A-Z]\w* ?\||<[RP]>|^[\[{]")
# Maximum number of characters of a cell to examine.
_MAX_PREFIX_CHARS = 500


def has_triple_roles(names: Iterable[object]) -> bool:
    """Return whether `names`, which are column names or keys, include a subject, a predicate and an object."""
    normalized_names = {normalize_slot_name(str(name)) for name in names}
    return any(role_names <= normalized_names for role_names in _ROLE_NAMES)


def contains_triples(cell: object) -> bool:
    """Return whether `cell` has the shape of a triple, or of a collection of triples."""
    if isinstance(cell, str):
        return bool(_TRIPLE.match(cell[:_MAX_PREFIX_CHARS]) or _NESTED_LIST.match(cell))
    if isinstance(cell, Mapping):
        return has_triple_roles(cell) or any(
            "triple" in str(key).lower() and contains_triples(value) for key, value in cell.items()
        )
    if isinstance(cell, list | tuple):
        return any(is_triple_sequence(item) or contains_triples(item) for item in cell[:1])
    return hasattr(cell, "tolist") and contains_triples(cell.tolist())


def has_rdf_syntax(cell: object) -> bool:
    """Return whether `cell` has a feature that distinguishes a triple from a list such as `wifi | pool | gym`."""
    return bool(_RDF_SYNTAX.search(str(cell)[:_MAX_PREFIX_CHARS]))


def is_triple_sequence(item: object) -> bool:
    """Return whether `item` is a list or tuple of three strings, the second of which can be a predicate."""
    return isinstance(item, list | tuple) and len(item) == 3 and bool(re.fullmatch(r"[\w/ ]+", str(item[1])))


def create_triples_error(source: str) -> InputError:
    """Return the error that refuses triples. `source` names the cell or the column that has them."""
    return InputError(
        f"found triples (subject | predicate | object) in {source}, and triples are not supported. "
        "Write one MR for each subject, as in `name[subject], predicate[object]`, or one column for each predicate."
    )
