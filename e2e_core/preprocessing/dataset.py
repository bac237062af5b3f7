"""The preprocessing steps that turn training and dev rows into delexicalized examples and vocabularies."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from e2e_core.data.examples import Example
from e2e_core.data.rows import Row
from e2e_core.data.tokens import tokenize
from e2e_core.errors import InputError, quote_value
from e2e_core.preprocessing.augmentation import augment_pairs
from e2e_core.preprocessing.relabeling import (
    AlignedPair,
    AnnotatedPair,
    SelectedPairs,
    align_pairs,
    build_examples,
    clean_noisy_pairs,
)
from e2e_core.preprocessing.schema_inference.inference import sample_pairs
from e2e_core.preprocessing.schema_inference.template_selection import TEMPLATE_SAMPLE_SIZE, learn_templates
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.preprocessing.spreadsheet_pairs import select_spreadsheet_pairs
from e2e_core.preprocessing.vocabularies import build_vocabularies
from e2e_core.slots.aligner import SlotAligner
from e2e_core.slots.fluency import MIN_FROM_SCRATCH_TEXT_COUNT, estimate_novel_bigram_count, extract_trigrams
from e2e_core.slots.frames import extract_frames
from e2e_core.slots.schema import Schema

_FINAL_PUNCTUATION = ".!?。！？…\"')"  # a text that ends with one of these characters needs no sentence terminator


class PreprocessedDataset(NamedTuple):
    schema: Schema  # with templates, and with fluency statistics if the corpus is small
    vocabularies: dict[str, list[str]]  # "source" and "target" tokens, most frequent first
    train: list[Example]
    dev: list[Example]
    noisy_fraction: float  # fraction of the training texts that have a slot error
    unknown_fraction: float  # fraction of the target token occurrences that is out of vocabulary


def build_dataset(
    schema: Schema, train_rows: Sequence[Row], dev_rows: Sequence[Row], settings: PreprocessSettings
) -> PreprocessedDataset:
    """Return the training and dev examples, their vocabularies, and the completed schema.

    :param schema: The result of `infer_schema` for `train_rows`.
    :raises InputError: If a text exceeds `settings.max_tokens`, or if either set has no usable pair.
    """
    _validate_text_lengths([*train_rows, *dev_rows], settings.max_tokens)
    if schema.full_stops and schema.english:
        train_rows = _add_missing_terminators(train_rows, schema.stop)

    dev_rows = _select_valid_rows(schema, dev_rows)
    select_pairs = select_spreadsheet_pairs if schema.selects_content else _select_pairs
    schema, train_pairs, dev_pairs, noisy_fraction = select_pairs(schema, train_rows, dev_rows, settings)
    train_examples = build_examples(schema, train_pairs)
    dev_examples = build_examples(schema, dev_pairs or train_pairs[:1])
    if not train_examples:
        raise InputError(
            "every training text has a slot error. Set preprocess.noisy_pairs to keep, or correct the schema."
        )
    vocabularies, unknown_fraction = build_vocabularies(schema, train_examples, settings.min_count)
    return PreprocessedDataset(schema, vocabularies, train_examples, dev_examples, noisy_fraction, unknown_fraction)


def _select_pairs(
    schema: Schema, train_rows: Sequence[Row], dev_rows: Sequence[Row], settings: PreprocessSettings
) -> SelectedPairs:
    """Return the cleaned and augmented pairs of a corpus whose texts should realize all of their MRs."""
    aligner = SlotAligner(schema)
    annotated_pairs = align_pairs(aligner, train_rows)
    train_pairs = list(clean_noisy_pairs(schema, annotated_pairs, settings.noisy_pairs))
    schema = learn_templates(schema, sample_pairs(schema, train_rows, TEMPLATE_SAMPLE_SIZE))
    if settings.augment:
        train_pairs += augment_pairs(schema, aligner, annotated_pairs, train_pairs)
    dev_pairs = _build_dev_pairs(schema, aligner, dev_rows, settings.noisy_pairs)
    if len(annotated_pairs) < MIN_FROM_SCRATCH_TEXT_COUNT:
        schema = _add_fluency_statistics(schema, train_pairs, annotated_pairs)
        if schema.english:
            alignments = (aligner.align_slots(pair.slot_values, pair.text) for pair, _ in annotated_pairs)
            frames = {frame for alignment in alignments for _, frame in extract_frames(alignment)}
            schema = schema.copy_with(attested_frames=sorted(frames))
    noisy_fraction = sum(bool(summary.slot_errors) for _, summary in annotated_pairs) / len(annotated_pairs)
    return SelectedPairs(schema, train_pairs, dev_pairs, noisy_fraction)


def _validate_text_lengths(rows: Sequence[Row], max_tokens: int) -> None:
    for row in rows:
        for text in row.texts:
            if len(text) <= max_tokens:  # a text has no more tokens than characters
                continue
            token_count = len(tokenize(text))
            if token_count > max_tokens:
                raise InputError(
                    f"{row.location}: the text {quote_value(text, 40)} has {token_count} tokens, "
                    f"over the limit of {max_tokens}. Shorten it, or increase preprocess.max_tokens."
                )


def _add_missing_terminators(rows: Sequence[Row], terminator: str) -> list[Row]:
    return [
        row._replace(texts=tuple(text if text[-1] in _FINAL_PUNCTUATION else text + terminator for text in row.texts))
        for row in rows
    ]


def _select_valid_rows(schema: Schema, dev_rows: Sequence[Row]) -> list[Row]:
    """Return the dev rows that a model can encode. The evaluate stage uses the template generator for the others."""
    valid_rows = []
    for row in dev_rows:
        with suppress(InputError):
            schema.validate_mr(row.mr)
            valid_rows.append(row)
    if not valid_rows:
        raise InputError(
            "every dev MR has an act, slot or value that is not in the training set; "
            f"the first is at {dev_rows[0].location}. Add training rows that contain them."
        )
    return valid_rows


def _build_dev_pairs(
    schema: Schema, aligner: SlotAligner, dev_rows: Sequence[Row], noisy_pairs_mode: str
) -> list[AlignedPair]:
    """Return the cleaned pairs of the dev rows, or the uncleaned pairs if cleaning drops them all."""
    annotated_pairs = align_pairs(aligner, dev_rows)
    return list(clean_noisy_pairs(schema, annotated_pairs, noisy_pairs_mode)) or [pair for pair, _ in annotated_pairs]


def _add_fluency_statistics(
    schema: Schema, train_pairs: Sequence[AlignedPair], annotated_pairs: Sequence[AnnotatedPair]
) -> Schema:
    """Return `schema` with the n-gram statistics that `FluencyFilter` uses.

    :param train_pairs: The cleaned and augmented pairs, which give `trigrams`.
    :param annotated_pairs: The original pairs, which give `novelty`.
    """
    trigrams = {trigram for pair in train_pairs for trigram in extract_trigrams(schema, pair.text, pair.aligned_spans)}
    trigrams_by_text = [extract_trigrams(schema, pair.text, pair.aligned_spans) for pair, _ in annotated_pairs]
    return schema.copy_with(trigrams=sorted(trigrams), novelty=estimate_novel_bigram_count(trigrams_by_text))
