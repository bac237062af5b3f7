"""Mutation tests of the verifier: a verified text must not be verified against a mutated MR."""

import pytest

from e2e_core.data.rows import split_train_dev
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.slots.verifier import SlotVerifier

# Maximum fraction of the mutated MRs against which the text is still verified.
MAX_SURVIVAL_RATE = 0.01


@pytest.mark.parametrize("corpus_name", ["flats", "trains"])
def test_verifier_rejects_catalog_mutants(fixtures_directory, measure_mutant_survival_rate, corpus_name):
    rows = read_corpus(fixtures_directory / f"catalogues/{corpus_name}_train.csv").rows
    train_rows, dev_rows = split_train_dev(rows, 0.1, 0)
    verifier = SlotVerifier(infer_schema(train_rows))
    assert measure_mutant_survival_rate(verifier, dev_rows) <= MAX_SURVIVAL_RATE


@pytest.mark.slow
def test_verifier_rejects_e2e_mutants(e2e_directory, e2e_verifier, measure_mutant_survival_rate):
    dev_rows = read_corpus(e2e_directory / "devset.csv").rows
    assert measure_mutant_survival_rate(e2e_verifier, dev_rows) <= MAX_SURVIVAL_RATE


@pytest.mark.parametrize("train_path", ["viggo_small/train_103.csv", "viggo/train.csv"])
@pytest.mark.slow
def test_verifier_rejects_viggo_mutants(reference_directory, measure_mutant_survival_rate, train_path):
    verifier = SlotVerifier(infer_schema(read_corpus(reference_directory / "data" / train_path).rows))
    dev_rows = read_corpus(reference_directory / "data/viggo/valid.csv").rows
    assert measure_mutant_survival_rate(verifier, dev_rows) <= MAX_SURVIVAL_RATE
