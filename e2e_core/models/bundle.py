"""The model bundle: a directory of safetensors weights and JSON files. Loading a bundle executes no code from it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from e2e_core.errors import InputError, add_error_location, format_choices
from e2e_core.files import write_bytes, write_json
from e2e_core.models.base import Model
from e2e_core.models.gru.seq2seq import Seq2Seq
from e2e_core.models.migrations import FORMAT_VERSION, StoredBundle, migrate_bundle
from e2e_core.models.ngram_predictor import NgramPredictor
from e2e_core.models.settings import ModelSettings
from e2e_core.slots.schema import Schema

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
SCHEMA_FILE = "schema.json"
VOCABULARIES_FILE = "vocabularies.json"
BUNDLE_FILES = (CONFIG_FILE, WEIGHTS_FILE, SCHEMA_FILE, VOCABULARIES_FILE)

_NGRAM_PREDICTOR_PREFIX = "expectation."  # prefix of the n-gram predictor's keys in WEIGHTS_FILE
_CORRUPT_BUNDLE_HINT = "Get a new copy of the bundle, or retrain the model."


def build_model(
    settings: ModelSettings,
    vocabularies: Mapping[str, Sequence[str]],
    schema: Schema,
    config: Mapping[str, Any] | None = None,
) -> Model:
    """Return a new model of type `settings.type`.

    :param vocabularies: The "source" and "target" token lists.
    :param config: `Model.config` of a trained model, whose weights the caller then loads. With None, the model is
        initialized for training.
    """
    if settings.type == "gru":
        return Seq2Seq(settings, vocabularies, list(schema.slots))
    from e2e_core.models.pretrained.transformer import Transformer  # importing Transformers takes seconds

    if config is None:
        return Transformer.from_pretrained(settings, vocabularies, schema)
    return Transformer(settings, vocabularies, config)


class Bundle(NamedTuple):
    """A trained model with everything else that generation needs."""

    model: Model
    schema: Schema
    max_text_length: int  # length of the longest training text, in tokens
    training_summary: dict[str, Any]  # the resolved training settings and statistics of the run
    ngram_predictor: NgramPredictor | None = None  # only for a GRU model trained on a large corpus

    @classmethod
    def load(cls, model_directory: Path) -> Self:
        """Return the bundle in `model_directory`, migrated to the current format, with its model in eval mode.

        :raises InputError: If a file is missing or corrupt, or the format version is newer than FORMAT_VERSION.
        """
        config = _read_config(model_directory)
        if missing_files := [name for name in BUNDLE_FILES if not (model_directory / name).is_file()]:
            raise InputError(f"{model_directory} is missing {format_choices(missing_files)}. {_CORRUPT_BUNDLE_HINT}")
        schema = Schema.load(model_directory / SCHEMA_FILE)
        vocabularies_path = model_directory / VOCABULARIES_FILE
        with _convert_parse_errors(vocabularies_path):
            vocabularies = json.loads(vocabularies_path.read_bytes())
        weights_path = model_directory / WEIGHTS_FILE
        with _convert_parse_errors(weights_path):
            tensors = safetensors.torch.load(weights_path.read_bytes())

        with add_error_location(str(model_directory)):
            try:
                config, vocabularies, tensors = migrate_bundle(StoredBundle(config, vocabularies, tensors))
                bundle = cls._build_from_config(config, vocabularies, schema)
            except (KeyError, TypeError) as error:
                raise InputError(
                    f"{CONFIG_FILE} or {VOCABULARIES_FILE} has a missing or invalid entry: {error}. "
                    f"{_CORRUPT_BUNDLE_HINT}"
                ) from None

        state_dict = bundle._get_state_dict()
        with add_error_location(str(weights_path)):
            _validate_state_dict(state_dict, tensors)
        for name, tensor in state_dict.items():
            tensor.copy_(tensors[name])
        return bundle

    def save(self, model_directory: Path) -> None:
        """Write the bundle's files. CONFIG_FILE is written last, so that `load` rejects an interrupted save."""
        (model_directory / CONFIG_FILE).unlink(missing_ok=True)
        write_json(model_directory / SCHEMA_FILE, self.schema.model_dump())

        vocabularies = self.model.get_vocabularies()
        if self.ngram_predictor:
            vocabularies = vocabularies | {"ngrams": self.ngram_predictor.ngrams}
        write_json(model_directory / VOCABULARIES_FILE, vocabularies)

        dtype = self.model.storage_dtype
        tensors = {name: tensor.to("cpu", dtype, copy=True) for name, tensor in self._get_state_dict().items()}
        write_bytes(model_directory / WEIGHTS_FILE, safetensors.torch.save(tensors))

        config = {
            "format_version": FORMAT_VERSION,
            "model": self.model.settings.model_dump(),
            "longest_text": self.max_text_length,
            "training": self.training_summary,
        }
        if self.model.config:
            config["network"] = self.model.config
        write_json(model_directory / CONFIG_FILE, config)

    @classmethod
    def _build_from_config(cls, config: dict[str, Any], vocabularies: dict[str, list[str]], schema: Schema) -> Self:
        """Return a bundle with the stored architecture, before its weights are loaded."""
        if missing_keys := [key for key in ModelSettings.model_fields if key not in config["model"]]:
            raise KeyError(f"model.{missing_keys[0]}")
        model = build_model(ModelSettings.parse(config["model"]), vocabularies, schema, config.get("network", {}))
        ngrams = vocabularies.get("ngrams")
        ngram_predictor = NgramPredictor(vocabularies["source"], ngrams) if ngrams else None
        return cls(model.eval(), schema, int(config["longest_text"]), config["training"], ngram_predictor)

    def _get_state_dict(self) -> dict[str, Tensor]:
        """Return the tensors of the model and the n-gram predictor, under their keys in WEIGHTS_FILE."""
        state_dict = self.model.state_dict()
        if self.ngram_predictor:
            state_dict |= self.ngram_predictor.state_dict(prefix=_NGRAM_PREDICTOR_PREFIX)
        return state_dict


def _read_config(model_directory: Path) -> dict[str, Any]:
    """Return the contents of CONFIG_FILE, after checking that its format version is supported."""
    path = model_directory / CONFIG_FILE
    if not path.is_file():
        raise InputError(
            f"{model_directory} is not a model bundle: it has no {CONFIG_FILE}. "
            "`dvc repro` writes a bundle to data/model."
        )
    with _convert_parse_errors(path):
        config: dict[str, Any] = json.loads(path.read_bytes())
        version = int(config["format_version"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version} is newer than the latest supported version, {FORMAT_VERSION}. "
            "Upgrade e2e-nlg."
        )
    return config


@contextmanager
def _convert_parse_errors(path: Path) -> Iterator[None]:
    """Re-raise an error from parsing the file at `path` as an InputError."""
    try:
        yield
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(f"{path} is corrupt or truncated ({error}). {_CORRUPT_BUNDLE_HINT}") from None


def _validate_state_dict(expected_tensors: Mapping[str, Tensor], loaded_tensors: Mapping[str, Tensor]) -> None:
    """Raise an InputError unless `loaded_tensors` has the expected keys and shapes, and only finite values."""
    if unexpected_keys := sorted(loaded_tensors.keys() - expected_tensors.keys()):
        raise InputError(
            f"unexpected tensor keys: {format_choices(unexpected_keys)}. "
            "Load the bundle with the e2e-nlg version that saved it."
        )
    for name, expected in expected_tensors.items():
        if name not in loaded_tensors:
            raise InputError(f"the tensor {name} is missing. {_CORRUPT_BUNDLE_HINT}")
        loaded = loaded_tensors[name]
        if loaded.shape != expected.shape or not loaded.isfinite().all():
            raise InputError(
                f"the tensor {name} must have shape {list(expected.shape)} and finite values. {_CORRUPT_BUNDLE_HINT}"
            )
