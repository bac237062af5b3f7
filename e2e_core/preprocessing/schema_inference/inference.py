"""Schema inference from MRs and their reference texts: the order of the steps, and the corpus-level properties."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import normalize_slot_name
from e2e_core.data.rows import Row
from e2e_core.errors import InputError, add_error_location, log_message
from e2e_core.parallel import MIN_TEXTS_PER_PROCESS, map_in_processes
from e2e_core.preprocessing.schema_inference.articles import learn_articles
from e2e_core.preprocessing.schema_inference.calibration import calibrate_slot_checks
from e2e_core.preprocessing.schema_inference.collocation_licensing import learn_collocations
from e2e_core.preprocessing.schema_inference.contexts import learn_contexts
from e2e_core.preprocessing.schema_inference.corrections import apply_corrections, load_e2e_corrections
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.phrase_extraction import extract_phrases
from e2e_core.preprocessing.schema_inference.private_values import mark_private_values
from e2e_core.preprocessing.schema_inference.quantities import find_constants
from e2e_core.preprocessing.schema_inference.slot_policy import learn_slot_policies
from e2e_core.preprocessing.schema_inference.slot_types import ValueSamples, find_canonical_spellings, infer_slot
from e2e_core.preprocessing.schema_inference.word_licensing import learn_word_licensing
from e2e_core.slots.aligner import SlotAligner, SlotAlignment
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, tokenize_normalized
from e2e_core.slots.schema import Schema, Slot
from e2e_core.slots.verifier import SlotVerifier

# Maximum number of distinct slots in a corpus.
MAX_SCHEMA_SLOTS = 200
# Maximum number of MR-text pairs from which phrases, contexts and word licensing are learned.
MAX_PAIR_COUNT = 12_000
# Minimum fraction of texts that are lowercase, or start in lowercase, for that to be the corpus's capitalization.
MIN_LOWERCASE_FRACTION = 0.95
# Minimum fraction of texts that end with a sentence terminator for the schema to require one.
MIN_TERMINATED_FRACTION = 0.8
# A corpus is English if more than this fraction of its tokens are English indicator words or verbs.
MIN_ENGLISH_TOKEN_FRACTION = 0.03
# Maximum number of rows that language detection samples.
MAX_LANGUAGE_SAMPLE_SIZE = 500


def infer_schema(
    rows: Sequence[Row],
    corrections_path: Path | None = None,
    *,
    e2e_phrases: bool = True,
    columns: ColumnSettings | None = None,
) -> Schema:
    """Return the schema that the slot verifier requires, inferred from the training set.

    Corrections are applied after each step, so that the next step uses the corrected schema.

    :param rows: Training MRs with their reference texts.
    :param corrections_path: YAML file with the user's overrides.
    :param e2e_phrases: Whether to apply the built-in corrections to a corpus that has the E2E slots.
    :param columns: The column roles of the training file. With `slot_columns`, its texts may omit slots.
    :raises InputError: If the corpus exceeds a size limit or the corrections are invalid.
    """
    schema = _infer_base_schema(rows).copy_with(columns=columns or ColumnSettings())
    e2e_corrections = load_e2e_corrections(schema, rows) if e2e_phrases else None
    # Dialogue acts and E2E's slots are content plans already, even if they are saved as columns.
    schema = schema.copy_with(
        selects_content=bool(schema.columns.slot_columns) and not (schema.acts or e2e_corrections)
    )
    schema = schema.copy_with(slots=_infer_slots(rows, schema))
    user_corrections = Schema.load(corrections_path) if corrections_path else Schema()

    def correct_schema(schema: Schema) -> Schema:
        if e2e_corrections is not None:
            schema = apply_corrections(schema, e2e_corrections, is_built_in=True)
        with add_error_location(str(corrections_path)):
            schema = apply_corrections(schema, user_corrections)
            SlotVerifier(schema)  # raises InputError for an invalid phrase pattern before a later step uses it
        return schema

    schema = correct_schema(schema)
    pairs = sample_pairs(schema, rows, MAX_PAIR_COUNT)
    schema = schema.copy_with(constants=find_constants(schema, pairs))
    schema = correct_schema(extract_phrases(schema, pairs))

    pairs = sample_pairs(schema, rows, MAX_PAIR_COUNT)  # the learned values can change how the MRs are normalized
    alignments = _align_pairs(schema, pairs)
    schema = correct_schema(calibrate_slot_checks(schema, pairs, alignments))
    if schema.selects_content:
        schema = correct_schema(learn_slot_policies(schema, pairs, alignments))
        schema = learn_contexts(schema, pairs, _align_pairs(schema, pairs))  # without the unmentioned slots
        alignments = _align_pairs(schema, pairs)  # the contexts now disambiguate the equal numbers of a row
        schema = learn_collocations(learn_articles(schema, alignments), pairs, alignments)
    else:
        schema = learn_contexts(schema, pairs, alignments)
    schema = correct_schema(learn_word_licensing(schema, pairs, alignments))
    if not schema.selects_content and any(slot.suppressed_values for slot in schema.slots.values()):
        log_message(f"note: {corrections_path}: an empty sentence omits no slot, since every slot of an MR is required")
    return mark_private_values(schema, rows, [user_corrections, e2e_corrections or Schema()])


def sample_pairs(schema: Schema, rows: Sequence[Row], max_pair_count: int) -> list[MRTextPair]:
    """Return at most `max_pair_count` evenly spaced MR-text pairs, with their MRs normalized by `schema`."""
    raw_pairs = [(row.mr, text) for row in rows for text in row.texts]
    stride = 1 + len(raw_pairs) // max_pair_count
    normalize_mr = cache(schema.normalize_mr)
    return [MRTextPair(*normalize_mr(mr), text) for mr, text in raw_pairs[::stride]]


def is_english(rows: Sequence[Row]) -> bool:
    """Return whether the reference texts are English, estimated from a sample of `rows`."""
    stride = 1 + len(rows) // MAX_LANGUAGE_SAMPLE_SIZE
    tokens = [token for row in rows[::stride] for token in tokenize_normalized(row.texts[0])]
    english_count = sum(token in WORD_LISTS["language_markers"] or token in WORD_LISTS["verbs"] for token in tokens)
    return english_count > MIN_ENGLISH_TOKEN_FRACTION * len(tokens)


def _align_pairs(schema: Schema, pairs: Sequence[MRTextPair]) -> list[SlotAlignment]:
    aligner = SlotAligner(schema)
    return [
        aligner.align_slots(slot_values, text, optional=slot_values if schema.selects_content else ())
        for _, slot_values, text in pairs
    ]


def _infer_base_schema(rows: Sequence[Row]) -> Schema:
    """Return a schema with the language, the orthographic conventions and the dialogue acts, but no slots."""
    texts = [text for row in rows for text in row.texts]
    acts, default_act = _infer_acts(rows)
    return Schema(
        full_stops=_has_sentence_terminators(texts),
        stop=_infer_period_style(texts),
        plain_act=default_act,
        english=is_english(rows),
        capitals=_infer_capitalization(rows),
        acts=acts,
    )


def _infer_slots(rows: Sequence[Row], schema: Schema) -> dict[str, Slot]:
    """Return the slots by name, in descending order of their text count."""
    slot_names = find_canonical_spellings((name for row in rows for name, _ in row.mr.pairs), normalize_slot_name)
    if len(slot_names) > MAX_SCHEMA_SLOTS:
        raise InputError(
            f"the corpus has {len(slot_names)} slots, over the limit of {MAX_SCHEMA_SLOTS}. Merge rare slots."
        )
    samples: dict[str, ValueSamples] = defaultdict(list)  # by normalized slot name
    multivalued_keys: set[str] = set()
    for row in rows:
        value_counts = Counter(normalize_slot_name(name) for name, _ in set(row.mr.pairs))
        multivalued_keys.update(key for key, count in value_counts.items() if count > 1)
        for name, value in row.mr.pairs:
            samples[normalize_slot_name(name)] += [(value, text) for text in row.texts]
    keys = sorted(slot_names, key=lambda key: (-len(samples[key]), key))
    slots = map_in_processes(
        lambda key: infer_slot(slot_names[key], samples[key], schema).copy_with(multivalued=key in multivalued_keys),
        keys,
        min_chunk_size=math.ceil(len(keys) * MIN_TEXTS_PER_PROCESS / len(rows)) or 1,
    )
    return {slot_names[key]: slot for key, slot in zip(keys, slots)}


def _infer_acts(rows: Sequence[Row]) -> tuple[list[str], str]:
    """Return the sorted dialogue act names (empty if no act is named) and the default act.

    The default act, which only states its slot values, is taken to be the one with the most slot values.
    """
    acts = [act for row in rows for act in row.mr.acts]
    act_names = find_canonical_spellings((act.name for act in acts), str.casefold)
    slot_value_counts = Counter(act_names[act.name.casefold()] for act in acts for _ in act.pairs)
    default_act = slot_value_counts.most_common(1)[0][0] if slot_value_counts else ""
    sorted_names = [act_names[key] for key in sorted(act_names)] if any(act_names) else []
    return sorted_names, default_act


def _has_sentence_terminators(texts: Sequence[str]) -> bool:
    """Return whether at least MIN_TERMINATED_FRACTION of `texts` end with a sentence terminator."""
    final_tokens = [token for text in texts for token in tokenize_normalized(text[-3:])[-1:]]
    return sum(token in SENTENCE_TERMINATORS for token in final_tokens) >= MIN_TERMINATED_FRACTION * len(texts)


def _infer_period_style(texts: Sequence[str]) -> str:
    """Return " ." if most texts with a period are pretokenized, otherwise "."."""
    texts_with_period = [text for text in texts if ". " in text + " "]
    pretokenized_count = sum(" ." in text for text in texts_with_period)
    return " ." if 2 * pretokenized_count > len(texts_with_period) else "."


def _infer_capitalization(rows: Sequence[Row]) -> Literal["sentences", "names", "none"]:
    """Return what the corpus capitalizes: sentence starts and names, only names, or nothing."""
    texts = [text for row in rows for text in row.texts]
    if _is_predominantly_lowercase(texts):
        return "none"
    # A text that starts with a slot value has the case of that value, so it is skipped.
    first_characters = [
        text[0]
        for row in rows
        for text in row.texts
        if not any(text.startswith(value) for _, value in row.mr.pairs if value)
    ]
    return "names" if first_characters and _is_predominantly_lowercase(first_characters) else "sentences"


def _is_predominantly_lowercase(texts: Sequence[str]) -> bool:
    return sum(map(str.islower, texts)) >= MIN_LOWERCASE_FRACTION * len(texts)
