"""The Python API for generating texts from meaning representations (MRs) and verifying them."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import torch
from numpy.typing import NDArray

from e2e_core.data.attention_map import AttentionMap
from e2e_core.data.cells import extract_texts
from e2e_core.data.columns import ColumnSettings
from e2e_core.data.mr import MR, normalize_slot_name
from e2e_core.data.mr_parser import MRLike, convert_to_mr
from e2e_core.data.tables.reader import read_table
from e2e_core.decoding.constraint_builder import ConstraintBuilder
from e2e_core.decoding.fallback import generate_template_texts
from e2e_core.decoding.generation import BatchGenerator
from e2e_core.decoding.requests import GenerationRequest
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.decoding.strategies import is_constrained_from_start
from e2e_core.default_model import require_default_model_directory
from e2e_core.errors import InputError, format_choices, quote_value
from e2e_core.models.base import Model
from e2e_core.models.bundle import Bundle
from e2e_core.models.devices import choose_device
from e2e_core.models.kernels import optimize_for_inference
from e2e_core.models.threads import map_batches
from e2e_core.mr_table import MRTable, drop_non_slot_keys
from e2e_core.slots.content_selection import ALL_SLOTS, select_required
from e2e_core.slots.delexicalization import DelexicalizedMR, build_example
from e2e_core.slots.fluency import FluencyFilter
from e2e_core.slots.input_values import convert_numbers, drop_unknown_markers
from e2e_core.slots.migrations import create_verifier
from e2e_core.slots.results import VerificationResult
from e2e_core.slots.schema import SlotValue
from e2e_core.slots.template_generator import TemplateGenerator
from e2e_core.text import Text

# Upper bound on `count`, the number of texts per MR.
MAX_TEXT_COUNT = 100
# Batches per thread that `stream` reads ahead. This bounds its memory use.
_CHUNK_BATCH_COUNT = 8
# Multiplies the default `max_length` in constrained search. A hypothesis ends only when it realizes all slot values,
# and an MR may have more of them than any training example.
_CONSTRAINED_LENGTH_FACTOR = 2
# An attention map gets a column for absent slots if their weight exceeds this for any token.
_MIN_ABSENT_SLOT_WEIGHT = 1e-4


class Generator:
    """Generates and verifies texts with a trained model.

    An MR is a string or a dict. A string is a content plan, so a text must realize all of its slots. For a model of a
    spreadsheet, a dict is a row, of which a text realizes the required slots and some others.

    `options` are the keys of the `decode` section of params.yaml.
    """

    def __init__(self, bundle: Bundle, path: Path | None = None) -> None:
        """Create a generator for `bundle`. `path` is the directory that it was loaded from, if any."""
        self.bundle = bundle
        self.schema = bundle.schema
        self.path = path
        self.verifier = create_verifier(bundle.schema)
        self.constraint_builder = ConstraintBuilder(self.verifier)
        self.fluency_filter = FluencyFilter(bundle.schema)

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None, *, device: str = "cpu") -> Self:
        """Return a generator for a saved bundle. Its `path` attribute is the directory that was loaded.

        :param path: The model directory. The default is the current project's trained model if there is one, and
            otherwise the packaged E2E model. In an untrained project with a custom corpus, it is an InputError.
        :param device: The device to run the model on, such as "cpu" or "cuda".
        """
        model_directory = require_default_model_directory() if path is None else Path(path)
        bundle = Bundle.load(model_directory)
        bundle.model.to(choose_device(device))
        return cls(bundle, model_directory)

    def __reduce__(self) -> tuple[type[Self], tuple[Bundle, Path | None]]:
        return type(self), (self.bundle, self.path)

    @cached_property
    def _inference_model(self) -> Model:
        """The model for decoding. It is always float32, so that outputs do not depend on bf16 hardware support."""
        return optimize_for_inference(self.bundle.model)

    @overload
    def generate(self, mrs: MRLike, **options: object) -> Text: ...  # type: ignore[overload-overlap]
    @overload
    def generate(self, mrs: Iterable[MRLike], **options: object) -> list[Text]: ...
    def generate(self, mrs: Any, **options: object) -> Text | list[Text]:
        """Return one text for a single MR, or a list with one text per MR.

        :param mrs: An MR, a DataFrame row, an iterable of MRs, or a DataFrame with one MR per row. A summary
            row or a row of units in a DataFrame gets an empty text, so that the texts stay aligned with the rows.
        :param options: Decoding options and, for a DataFrame, column settings such as `mr_column`.
        :raises InputError: If an MR or an option is invalid.
        """
        column_options = {key: options.pop(key) for key in ColumnSettings.model_fields if key in options}
        column_settings = ColumnSettings.parse(column_options)
        if self._is_dataframe_row(mrs):
            mrs = mrs.to_dict()
        if isinstance(mrs, str | MR | Mapping):
            return self.alternatives(mrs, 1, **options)[0]
        if hasattr(mrs, "columns"):
            return self._generate_for_dataframe(mrs, column_settings, options)
        return [
            _require_text(text, f"MR {mr_number}")
            for mr_number, (text,) in enumerate(self.stream(mrs, 1, **options), 1)
        ]

    def alternatives(self, mr: MRLike, count: int, **options: object) -> list[Text]:
        """Return up to `count` distinct texts for `mr`, best first. With the default options, each is verified.

        :raises InputError: If `mr`, `count` or an option is invalid.
        """
        texts = next(self.stream([mr], count, **options))
        _require_text(texts[0], "the MR")
        return texts

    def stream(self, mrs: Iterable[MRLike], count: int = 1, **options: object) -> Iterator[list[Text]]:
        """Yield up to `count` texts per MR, in input order and in bounded memory.

        An invalid MR does not raise an error. It yields one empty text that has a `refusal_reason`.
        """
        settings = DecodeSettings.parse(options)
        if not 1 <= count <= MAX_TEXT_COUNT:
            raise InputError(f"count, the number of texts per MR, must be from 1 to {MAX_TEXT_COUNT}, not {count}.")
        batch_generator = self._create_batch_generator(settings, count)

        model = self._inference_model
        if model.device.type == "cpu":
            max_row_count = min(settings.batch_size, model.max_search_rows)
            thread_count = settings.threads
        else:
            max_row_count = settings.batch_size
            thread_count = 1
        max_batch_size = max(1, max_row_count // batch_generator.rows_per_mr)  # in MRs

        required_slots = self._resolve_required_slots(settings.required_slots)

        def generate_batch(raw_mrs: Sequence[MRLike]) -> list[list[Text]]:
            items = [self._build_request(raw_mr, required_slots, settings.max_words) for raw_mr in raw_mrs]
            results = iter(batch_generator.generate([item for item in items if not isinstance(item, Text)]))
            return [[item] if isinstance(item, Text) else next(results) for item in items]

        # An iterator may modify and yield the same dict again.
        remaining_mrs = (dict(raw_mr) if isinstance(raw_mr, Mapping) else raw_mr for raw_mr in mrs)
        while chunk := list(islice(remaining_mrs, max_batch_size * thread_count * _CHUNK_BATCH_COUNT)):
            batches = _split_into_batches(chunk, max_batch_size, thread_count)
            yield from chain.from_iterable(map_batches(generate_batch, batches, thread_count))

    def check(self, mr: MRLike, text: str) -> VerificationResult:
        """Return the result of verifying any `text` against `mr`.

        It has a `status`, the slot errors in `faults`, the warnings in `doubts`, and in `evidence` the span of the text
        that realizes each slot value.
        """
        request = self._normalize_request(mr, self._parse_mr(mr))
        text = " ".join(extract_texts(text))
        return self.verifier.verify(request.slot_values, text, request.acts, required=request.required)

    def compose(self, mr: MRLike) -> Text:
        """Return a text from templates, without the model. A slot that is not in the schema gets a default sentence."""
        request = self._normalize_request(mr, self._parse_mr(mr))
        if self.schema.selects_content and all(slot_name in self.schema.slots for slot_name, _ in request.slot_values):
            request = request.add_sources(self.schema, ())
        return generate_template_texts(TemplateGenerator(self.verifier), request, 1)[0]

    def attention(self, text: Text) -> AttentionMap:
        """Return the model's attention weights over the slot values, for each token of `text`.

        :param text: A result of `generate`, which carries its MR.
        """
        if not isinstance(text, Text):
            raise InputError(
                f"attention requires a Text from `generate`, which carries its MR, not a {type(text).__name__}."
            )
        acts, slot_values = self.schema.validate_mr(convert_numbers(self._parse_mr(text.mr or ""), self.schema))
        if self.schema.selects_content:  # the content plan that the text realizes
            realized_slot_values = dict.fromkeys(span.fact for span in text.verification.evidence)
            slot_values = list(filter(slot_values.__contains__, realized_slot_values)) or slot_values
        source = DelexicalizedMR.from_slot_values(self.schema, acts, slot_values, self.bundle.model.placeholders)
        example, surface_tokens = build_example(self.schema, source, text, text.verification.evidence)
        with torch.inference_mode():
            token_weights = self.bundle.model.compute_attention(example).cpu().numpy()  # [T, S]

        # A source token is labeled with its slot values, or with itself if it has none (a dialogue act).
        source_labels = [
            ", ".join(map(str, slot_values)) or token
            for token, slot_values in zip(source.tokens, source.token_slot_values)
        ]
        column_labels, weights = _sum_weights_by_label(token_weights, source_labels)
        aligned_columns = [
            None if source_index is None else column_labels.index(source_labels[source_index])
            for source_index in example.alignment
        ]
        visible_indices = [index for index, token in enumerate(surface_tokens) if token]
        return AttentionMap(
            mr=str(text.mr),
            slots=column_labels,
            words=[surface_tokens[index].strip() for index in visible_indices],
            weights=weights[visible_indices],
            aligned_slot_indices=[aligned_columns[index] for index in visible_indices],
            is_supervised=bool(self.bundle.training_summary.get("alignment")),
            is_template_text=text.method != "model",
        )

    def _is_dataframe_row(self, mrs: Any) -> bool:
        """Return whether `mrs` is a pandas Series indexed by slot names, as opposed to a Series of MRs."""
        if not hasattr(mrs, "iloc") or mrs.ndim != 1:
            return False
        return any(normalize_slot_name(str(key)) in self.schema.slot_names_by_key for key in mrs.index)

    def _generate_for_dataframe(
        self, dataframe: Any, column_settings: ColumnSettings, options: dict[str, object]
    ) -> list[Text]:
        mrs: list[MR | None] = []
        if len(dataframe):
            table = read_table(dataframe, "mrs").load_all()
            mr_table = MRTable(table, column_settings, self.schema.columns, self.schema.slots)
            mrs += mr_table.iter_mrs()
            options = options | mr_table.decode_options
        text_lists = iter(list(self.stream(filter(None, mrs), 1, **options)))
        return [
            _require_text(next(text_lists)[0], f"MR {mr_number}")
            if mr
            else Text.create_refusal(None, "the row has only summary values, units or missing values")
            for mr_number, mr in enumerate(mrs, 1)
        ]

    def _create_batch_generator(self, settings: DecodeSettings, text_count: int) -> BatchGenerator:
        """Return a batch generator for `settings`, with a `max_length` of 0 replaced by the model's default."""
        model = self._inference_model
        default_max_length = self.bundle.max_text_length
        if is_constrained_from_start(model, settings) or self.schema.selects_content:
            default_max_length *= _CONSTRAINED_LENGTH_FACTOR
        settings = settings.model_copy(update={"max_length": settings.max_length or default_max_length})
        return BatchGenerator(
            model, self.bundle.ngram_predictor, self.constraint_builder, self.fluency_filter, settings, text_count
        )

    def _parse_mr(self, raw_mr: MRLike) -> MR:
        if isinstance(raw_mr, Mapping):
            raw_mr = drop_non_slot_keys(raw_mr, self.schema.columns)
        return drop_unknown_markers(convert_to_mr(raw_mr), self.schema)

    def _resolve_required_slots(self, names: Iterable[str]) -> list[str]:
        """Return the value of `required_slots` with each slot name in the schema's spelling."""
        slot_names_by_key = {ALL_SLOTS: ALL_SLOTS} | self.schema.slot_names_by_key
        for name in names:
            if normalize_slot_name(name) not in slot_names_by_key:
                raise InputError(
                    f"cannot require {quote_value(name)}, which is not a slot of the model. "
                    f"Use {ALL_SLOTS}, or any of {format_choices(self.schema.slots)}."
                )
        return [slot_names_by_key[normalize_slot_name(name)] for name in names]

    def _normalize_request(self, raw_mr: MRLike, mr: MR, required_slots: Collection[str] = ()) -> GenerationRequest:
        """Return the request for `mr`, which is parsed from `raw_mr`, without its `sources`."""
        acts, slot_values = self.schema.normalize_mr(convert_numbers(mr, self.schema))
        required = select_required(self.schema, slot_values, [ALL_SLOTS] if isinstance(raw_mr, str) else required_slots)
        return GenerationRequest(mr, acts, slot_values, required, [])

    def _build_request(
        self, raw_mr: MRLike, required_slots: Collection[str], max_words: int
    ) -> GenerationRequest | Text:
        """Return the request for `raw_mr`, or a refusal if it violates the schema or contradicts itself."""
        mr = None
        try:
            mr = self._parse_mr(raw_mr)
            request = self._normalize_request(raw_mr, mr, required_slots)
            self.schema.validate_normalized_mr(request.acts, request.slot_values)
            self._reject_contradictions(request.slot_values)
            request = request.add_sources(self.schema, self.bundle.model.placeholders, max_words)
        except InputError as error:
            return Text.create_refusal(mr, str(error))
        if self.schema.selects_content and not request.sources:
            return Text.create_refusal(mr, "the row has no value that the training texts realize. Fill in more cells.")
        return request

    def _reject_contradictions(self, slot_values: list[SlotValue]) -> None:
        if self.schema.acts:  # a dialogue act may offer a choice between opposite values
            return
        for slot, value in slot_values:
            opposite_value = self.schema.slots[slot].get_opposite_value(value)
            if opposite_value and (slot, opposite_value) in slot_values:
                raise InputError(f"slot {slot} is both {value} and {opposite_value}. Remove one of the values.")


def _split_into_batches(mrs: Sequence[MRLike], max_batch_size: int, worker_count: int) -> list[Sequence[MRLike]]:
    """Return consecutive batches of about equal size, as many for each worker."""
    batch_count = worker_count * math.ceil(len(mrs) / (max_batch_size * worker_count))
    batch_size = math.ceil(len(mrs) / batch_count)
    return [mrs[start : start + batch_size] for start in range(0, len(mrs), batch_size)]


def _sum_weights_by_label(
    token_weights: NDArray[np.float32], source_labels: list[str]
) -> tuple[list[str], NDArray[np.float32]]:
    """Return the distinct labels and their attention weights [T, labels], whose rows sum to 1.

    :param token_weights: Attention weights [T, S]. The weight missing from a row is on slots absent from the MR.
    :param source_labels: The label of each of the S source tokens.
    """
    column_labels = list(dict.fromkeys(source_labels))
    weights = token_weights @ np.equal.outer(source_labels, column_labels).astype(np.float32)
    absent_slot_weights = (1 - weights.sum(1)).clip(min=0)
    if absent_slot_weights.max() > _MIN_ABSENT_SLOT_WEIGHT:
        return [*column_labels, "(absent slots)"], np.column_stack([weights, absent_slot_weights])
    return column_labels, weights


def _require_text(text: Text, location: str) -> Text:
    """Return `text`, or raise InputError if it is a refusal."""
    if text.refusal_reason:
        raise InputError(f"{location}: {text.refusal_reason}")
    return text
