"""Generation of a small synthetic corpus from a grammar, for the demo and the tests."""

import random
from pathlib import Path
from typing import Any

from e2e_core.data.mr import MR
from e2e_core.files import format_table, write_text
from e2e_core.settings import read_yaml

GRAMMAR_PATH = Path(__file__).with_name("sample.yaml")
# For each file, the number of MRs and the number of references per MR.
SIZES_BY_FILE = {"trainset.csv": (600, 2), "devset.csv": (50, 4), "testset_w_refs.csv": (50, 4)}
# Probability that an MR contains a slot other than the subject.
SLOT_PROBABILITY = 0.5
# The number of clauses in a sentence is drawn uniformly from this list.
CLAUSE_COUNT_CHOICES = (1, 2, 2)


def write_sample_corpus(output_directory: Path) -> None:
    """Write four files with the names and columns of the official E2E files. The content is deterministic."""
    grammar = read_yaml(GRAMMAR_PATH)
    rng = random.Random(0)
    seen_mrs: set[MR] = set()
    mrs_by_file = {}
    for file_name, (mr_count, reference_count) in SIZES_BY_FILE.items():
        mrs = _sample_unseen_mrs(grammar, mr_count, seen_mrs, rng)
        mrs_by_file[file_name] = mrs
        rows = [(str(mr), _sample_text(grammar, mr, rng)) for mr in mrs for _ in range(reference_count)]
        write_text(output_directory / file_name, format_table([("mr", "ref"), *rows]))
    test_rows = [(str(mr),) for mr in mrs_by_file["testset_w_refs.csv"]]
    write_text(output_directory / "testset.csv", format_table([("MR",), *test_rows]))


def _sample_unseen_mrs(grammar: dict[str, Any], mr_count: int, seen_mrs: set[MR], rng: random.Random) -> list[MR]:
    """Return `mr_count` MRs that have at least two slots and are not in `seen_mrs`, and add them to `seen_mrs`."""
    mrs: list[MR] = []
    while len(mrs) < mr_count:
        mr = _sample_mr(grammar, rng)
        if len(mr.pairs) > 1 and mr not in seen_mrs:
            seen_mrs.add(mr)
            mrs.append(mr)
    return mrs


def _sample_mr(grammar: dict[str, Any], rng: random.Random) -> MR:
    slots = [slot for slot in grammar["slots"] if slot == grammar["subject"] or rng.random() < SLOT_PROBABILITY]
    return MR.from_pairs((slot, rng.choice(grammar["slots"][slot]["values"])) for slot in slots)


def _sample_text(grammar: dict[str, Any], mr: MR, rng: random.Random) -> str:
    """Return a random text for `mr`, with its first slot value as the subject and one clause for each other value."""
    (_, subject), *predicate_pairs = mr.pairs
    clauses = []
    for slot, value in predicate_pairs:
        templates = grammar["slots"][slot]["templates"]
        if isinstance(templates, dict):
            templates = templates[value]
        clauses.append(rng.choice(templates).format(value=value))
    sentences = []
    while clauses:
        clause_count = rng.choice(CLAUSE_COUNT_CHOICES)
        sentences.append(f"{subject} {' and '.join(clauses[:clause_count])}.")
        clauses = clauses[clause_count:]
        subject = "It"
    return " ".join(sentences)
