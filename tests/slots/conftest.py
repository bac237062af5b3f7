import pytest

from e2e_core.data.tables.corpus import read_corpus
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.slots.verifier import SlotVerifier


@pytest.fixture(scope="session")
def e2e_verifier(e2e_directory):
    """Return a verifier whose schema the current code infers from the E2E training set. Skips without the corpus."""
    return SlotVerifier(infer_schema(read_corpus(e2e_directory / "trainset.csv").rows))
