"""Conventions of the source that ruff and mypy do not check."""

import ast
import re
from collections import Counter
from pathlib import Path

from radon.complexity import cc_visit

ROOT = Path(__file__).parents[1]
SOURCES = {path: path.read_text("utf-8") for name in ("e2e_core", "stages") for path in (ROOT / name).rglob("*.py")}
MAX_COMPLEXITY = 15


def iter_type_names(source):
    """Yield the names of a module's classes and type aliases."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign) and re.fullmatch(r"[A-Z]+[a-z]\w*", name := ast.unparse(node.targets[0])):
            yield name


def test_no_function_exceeds_the_complexity_limit():
    complexities = {
        (path.name, block.fullname): block.complexity for path, source in SOURCES.items() for block in cc_visit(source)
    }
    assert {name: complexity for name, complexity in complexities.items() if complexity > MAX_COMPLEXITY} == {}


def test_no_two_types_share_a_name():
    counts = Counter(name for source in SOURCES.values() for name in iter_type_names(source))
    assert [name for name, count in counts.items() if count > 1] == []
