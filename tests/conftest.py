import os
import random
import string
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR
from e2e_core.data.sample import write_sample_corpus
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.generator import Generator
from e2e_core.models.settings import ModelSettings
from e2e_core.paths import PACKAGED_MODEL_DIRECTORY
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.settings import TrainSettings

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each subprocess would compile the package again
torch.set_num_threads(1)  # pytest-xdist runs one process for each core
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

TINY_MODEL_SIZES = {"embedding": 24, "hidden": 48, "readout": 48, "attention": 16}


def get_directory_or_skip(variable, content_description):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a directory that contains {content_description}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def e2e_directory():
    return get_directory_or_skip("E2E_NLG_MIRROR", "the four official E2E files")


@pytest.fixture(scope="session")
def reference_directory():
    return get_directory_or_skip("E2E_NLG_REFERENCE", "the challenge's outputs and ViGGO; see docs/architecture.md")


@pytest.fixture(scope="session")
def fixtures_directory():
    return Path(__file__).with_name("fixtures")


@pytest.fixture(scope="session")
def sample_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sample")
    write_sample_corpus(directory)
    return directory


def build_training_data(train_rows, dev_rows, **schema_options):
    dataset = build_dataset(infer_schema(train_rows, **schema_options), train_rows, dev_rows, PreprocessSettings())
    return TrainingData(dataset.schema, dataset.vocabularies, dataset.train, dataset.dev, dev_rows)


@pytest.fixture(scope="session")
def sample_data(sample_directory):
    return build_training_data(*(read_corpus(sample_directory / name).rows for name in ("trainset.csv", "devset.csv")))


@pytest.fixture(scope="session")
def make_trainer(sample_data):
    def make_trainer(model=None, **overrides):
        model_settings = ModelSettings(**TINY_MODEL_SIZES, **model or {})
        train_values = {"lr": 2.0, "epochs": 3, "batch_size": 64, "device": "cpu"} | overrides
        return Trainer(sample_data, model_settings, TrainSettings(**train_values))

    return make_trainer


@pytest.fixture(scope="session")
def train_bundle():
    def train_bundle(rows, epochs=20, **schema_options):
        train_settings = TrainSettings(epochs=epochs, eval_every=epochs, batch_size=32, lr=0.5, device="cpu")
        data = build_training_data(rows, rows[:20], **schema_options)
        return Trainer(data, ModelSettings(**TINY_MODEL_SIZES), train_settings).train_model()

    return train_bundle


@pytest.fixture(scope="session")
def read_sheet(fixtures_directory):
    """Return a function from a name such as `sheets/furniture` to the rows and the column settings of its file."""

    @cache
    def read_sheet(name):
        columns = ColumnSettings(slot_columns=["stock_qty"] if name == "sheets/furniture" else [])  # unmentioned
        rows, roles = read_corpus(fixtures_directory / f"{name}_train.csv", columns=columns)
        return rows, roles.to_settings()

    return read_sheet


@pytest.fixture(scope="session")
def infer_sheet_schema(read_sheet):
    @cache
    def infer_sheet_schema(name, corrections_path=None):
        rows, columns = read_sheet(name)
        return infer_schema(rows, corrections_path, columns=columns)

    return infer_sheet_schema


@pytest.fixture(scope="session")
def load_sheet_generator(read_sheet, train_bundle):
    @cache
    def load_sheet_generator(name, corrections_path=None):
        rows, columns = read_sheet(name)
        return Generator(train_bundle(rows, epochs=8, columns=columns, corrections_path=corrections_path))

    return load_sheet_generator


@pytest.fixture(scope="session")
def packaged_generator():
    return Generator.load(PACKAGED_MODEL_DIRECTORY)


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write_file


def generate_mutants(schema, slot_values, pool, rng):
    """Yield mutated MRs: drop a slot, add a slot, change a value, flip a Boolean, and swap two slots' values."""

    def replace_values(replacements):
        return [replacements.get(slot_value, slot_value) for slot_value in slot_values]

    def get_opposite(slot_value):
        return schema.slots[slot_value.slot].get_opposite_value(slot_value.value)

    target, present_slots = rng.choice(slot_values), {slot for slot, _ in slot_values}
    yield [other for other in slot_values if other.slot != target.slot]
    if additions := [other for other in pool if other.slot not in present_slots]:
        yield [*slot_values, rng.choice(additions)]
    if alternatives := [other for other in pool if other.slot == target.slot and other not in slot_values]:
        yield replace_values({target: rng.choice(alternatives)})
    if booleans := list(filter(get_opposite, slot_values)):
        flipped = rng.choice(booleans)
        yield replace_values({flipped: flipped._replace(value=get_opposite(flipped))})
    if swappable := [other for other in slot_values if other.slot != target.slot and other.value != target.value]:
        other = rng.choice(swappable)
        yield replace_values({target: target._replace(value=other.value), other: other._replace(value=target.value)})


@pytest.fixture(scope="session")
def measure_mutant_survival_rate():
    def measure_mutant_survival_rate(verifier, rows):
        """Return the fraction of the verified pairs' mutants that are still verified."""
        schema, rng, survivors, mutant_count = verifier.schema, random.Random(0), [], 0
        pool = sorted({slot_value for row in rows for slot_value in schema.extract_slot_values(row.mr)})
        pairs = [(*schema.normalize_mr(row.mr), text) for row in rows for text in row.texts]
        statuses = [verifier.verify(slot_values, text, acts).status for acts, slot_values, text in pairs]
        verified_pairs = [pair for pair, status in zip(pairs, statuses) if status == "verified"]
        for acts, slot_values, text in verified_pairs:
            for _ in range(3):
                for mutant in generate_mutants(schema, slot_values, pool, rng):
                    mutant = schema.extract_slot_values(MR.from_pairs(mutant))
                    mutant_count += 1
                    if verifier.verify(mutant, text, ((acts[0][0], tuple(mutant)),)).faithful:
                        survivors.append((set(mutant) ^ set(slot_values), text))
        print(Counter(statuses), f"{len(survivors)} of {mutant_count} mutants survive", *survivors[:10], sep="\n")
        assert mutant_count > 100
        return len(survivors) / mutant_count

    return measure_mutant_survival_rate


@pytest.fixture(scope="session")
def make_tiny_pretrained(tmp_path_factory):
    @cache
    def make_tiny_pretrained(family):
        """Return a model directory in the Hub's layout, with random weights and an ASCII character tokenizer."""
        import transformers
        from tokenizers import Tokenizer, models, pre_tokenizers

        directory = tmp_path_factory.mktemp(family)
        subwords = ["<pad>", "</s>", "<unk>", "▁", *string.printable[:62], "."]
        tokenizer = Tokenizer(models.Unigram([(subword, -1.0) for subword in subwords], unk_id=2))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
        sizes = {
            "t5": {"d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2, "feed_forward_proj": "gated-gelu"},
            "bart": {
                f"{side}_{key}": value
                for side in ("encoder", "decoder")
                for key, value in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 64))
            },
        }[family]
        ids = {"vocab_size": len(subwords), "pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, d_model=32, **sizes, **ids)
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(directory)
        return directory

    return make_tiny_pretrained
