"""Decoding a dev or test set, scoring it, and writing the results."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from e2e_core.data.attention_map import AttentionMap, compute_alignment_accuracy
from e2e_core.data.rows import Row
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.errors import InputError, log_message
from e2e_core.files import format_table, write_json, write_json_lines, write_text
from e2e_core.generator import Generator
from e2e_core.scoring import fallback_rate, slot_error_rate, unverified_rate
from e2e_core.scoring.corpus import EvaluationCorpus, Segment
from e2e_core.scoring.scorer import CorpusScorer
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.text import Text, select_worst_indices

MAX_ALIGNMENT_TEXT_COUNT = 1000  # `attention_aligned` is measured on the first texts that the model generated
MAX_HEAT_MAP_COUNT = 600  # the report has heat maps for the worst texts
MAX_LOGGED_TEXT_COUNT = 10  # unverified texts that are listed in the log
_UNLOGGED_METRICS = ("ci95", "references_hash")


class Evaluation:
    """The predictions and metrics of one split. Call `generate_texts` first.

    :param split_name: `dev` or `test`; the stem of the output files.
    :param rows: The split's MRs, with any references.
    """

    def __init__(self, split_name: str, generator: Generator, rows: Sequence[Row], settings: DecodeSettings) -> None:
        self.split_name = split_name
        self.generator = generator
        self.rows = rows
        self.settings = settings
        self.has_references = any(row.texts for row in rows)
        self.texts: list[Text] = []
        self.sentence_bleu: list[float] = []
        self.metrics: dict[str, Any] = {}
        self.metric_details: dict[str, Any] = {}
        self._get_attention_map = cache(self._compute_attention_map)

    def generate_texts(self) -> None:
        """Generate a text for each row, and log the texts that are unverified or come from templates."""
        self.texts = generate_predictions(self.generator, self.rows, self.settings)
        if metric := fallback_rate.measure_texts(self.texts):  # the only metric of a split without references
            self.metrics = {"fallback_rate": round(metric.value, 6)}
        unverified = [text for text in self.texts if not text.faithful]
        for text in unverified[:MAX_LOGGED_TEXT_COUNT]:
            log_message(f"{text.status.capitalize()}: {text.mr}: {text.diagnostics}")
        if unverified:
            log_message(f"{len(unverified)} of {len(self.rows)} {self.split_name} texts are not verified")
        if template_count := sum(text.method != "model" for text in self.texts):
            log_message(f"{template_count} of {len(self.rows)} texts are composed, since the model had no verified one")

    def compute_scores(self, settings: ScoreSettings) -> None:
        """Score the texts against the references, and log the metrics."""
        scorer = CorpusScorer(self._build_segments(self.texts), self.generator.schema, settings)
        self.metrics = scorer.compute_summary() | {"attention_aligned": self._compute_alignment_accuracy()}
        self.metric_details = self._compute_greedy_error_rates(settings) | scorer.compute_details()
        self.sentence_bleu = scorer.compute_sentence_bleu()
        for note in scorer.notes:
            log_message(f"note: {self.split_name}: {note}")
        scores = (f"{name} {value}" for name, value in self.metrics.items() if name not in _UNLOGGED_METRICS)
        log_message(f"{self.split_name}: {'  '.join(scores)}")

    def write_predictions(self, directory: Path) -> None:
        """Write the texts as `.tsv` and `.jsonl`, and the attention weights of the worst ones under `attention/`."""
        records = [text.to_dict() | {"references": row.texts} for row, text in zip(self.rows, self.texts)]
        for record, bleu in zip(records, self.sentence_bleu):
            record["bleu"] = bleu
        write_json_lines(directory / f"{self.split_name}.jsonl", records)
        table = [("MR", "output"), *((record["mr"], record["text"]) for record in records)]
        write_text(directory / f"{self.split_name}.tsv", format_table(table, "\t"))
        attention_records = (
            {"row": index} | attention_map.to_dict()
            for index in select_worst_indices(records, MAX_HEAT_MAP_COUNT)
            if (attention_map := self._get_attention_map(index))
        )
        write_json_lines(directory / "attention" / f"{self.split_name}.jsonl", attention_records)

    def write_metrics(self, directory: Path, *, is_synthetic: bool) -> None:
        """Write the metrics, and their details under `details/`. Both are labeled if the corpus `is_synthetic`."""
        label: dict[str, Any] = {"data": "synthetic"} if is_synthetic else {}
        decoding_details = {
            "mrs": len(self.rows),
            "methods": dict(sorted(Counter(text.method for text in self.texts).items())),
            "strategy": self.settings.strategy,
            "only_verified": self.settings.only_verified,
        }
        write_json(directory / f"{self.split_name}.json", label | self.metrics)
        write_json(directory / "details" / f"{self.split_name}.json", label | decoding_details | self.metric_details)

    def _build_segments(self, texts: Sequence[Text]) -> list[Segment]:
        return [Segment(row.mr, text, row.texts) for row, text in zip(self.rows, texts)]

    def _compute_attention_map(self, index: int) -> AttentionMap | None:
        try:
            return self.generator.attention(self.texts[index])
        except InputError:  # the model can't encode an MR that is outside the schema
            return None

    def _compute_alignment_accuracy(self) -> float | None:
        indices = [index for index, text in enumerate(self.texts) if text.method == "model"]
        attention_maps = map(self._get_attention_map, indices[:MAX_ALIGNMENT_TEXT_COUNT])
        return compute_alignment_accuracy(filter(None, attention_maps))

    def _compute_greedy_error_rates(self, settings: ScoreSettings) -> dict[str, float | None]:
        """Return the error rates of greedy decoding, in which the verifier does not select the texts."""
        texts = self.texts
        if self.settings.strategy != "greedy":
            texts = generate_predictions(self.generator, self.rows, self.settings.copy_with(strategy="greedy"))
        corpus = EvaluationCorpus(self._build_segments(texts), self.generator.schema, settings)
        metrics = {
            "greedy_slot_error_rate": slot_error_rate.compute_metric(corpus),
            "greedy_unverified_rate": unverified_rate.compute_metric(corpus),
        }
        return {name: round(metric.value, 6) if metric else None for name, metric in metrics.items()}


def generate_predictions(generator: Generator, rows: Sequence[Row], settings: DecodeSettings) -> list[Text]:
    """Return one text for each row. A row with a slot, value or act that is outside the schema gets a template text."""
    stream = generator.stream((row.mr for row in rows), 1, **settings.model_dump())
    texts = [text for (text,) in tqdm(stream, "Decoding", len(rows), leave=False, disable=None)]
    return [generator.compose(row.mr) if text.refusal_reason else text for row, text in zip(rows, texts)]
