"""Compute all metrics for one system, with confidence intervals and detailed statistics."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from e2e_core.data.ngrams import FloatArray
from e2e_core.scoring.bootstrap import compute_bootstrap_scores, compute_confidence_interval
from e2e_core.scoring.corpus import EvaluationCorpus, Segment
from e2e_core.scoring.overlap import Metric, MetricUnavailableError
from e2e_core.scoring.registry import METRICS
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.slots.results import SLOT_ERROR_KINDS
from e2e_core.slots.schema import Schema
from e2e_core.version import __version__

MAX_DISTINCT_NGRAM_ORDER = 3  # the details count the distinct n-grams of the hypotheses up to this order


class CorpusScorer(EvaluationCorpus):
    """An evaluation corpus with the results of all registered metrics."""

    def __init__(self, segments: Sequence[Segment], schema: Schema, settings: ScoreSettings) -> None:
        super().__init__(segments, schema, settings)
        self.scores: dict[str, float | None] = {}  # of the metrics that apply, by name; None if one is unavailable
        self.metrics: dict[str, Metric] = {}  # those of them that can be resampled
        self.notes: list[str] = []  # why each unavailable metric is None
        for name, metric_format in METRICS.items():
            try:
                result = import_module(f"{__package__}.{name}").compute_metric(self)
                if isinstance(result, Metric):
                    self.metrics[name] = result
                    self.scores[name] = result.value
                elif result is not None:
                    self.scores[name] = float(result)
            except MetricUnavailableError as error:
                self.scores[name] = None
                self.notes.append(f"{metric_format.label} is null: {error}")

    @cached_property
    def references_hash(self) -> str:
        """An order-independent hash of the references. Scores are comparable only if their hashes are equal."""
        sorted_references = sorted(map(sorted, self.references))
        return hashlib.sha256(json.dumps(sorted_references).encode()).hexdigest()[:8]

    def resample_metrics(self) -> dict[str, FloatArray]:
        """Return each metric's scores on the bootstrap resamples."""
        return compute_bootstrap_scores(self.metrics, self.settings.resamples, self.settings.seed)

    def compute_summary(self) -> dict[str, Any]:
        """Return the content of a metrics file: the scores, `references_hash`, and the confidence intervals.

        The intervals are lists, which `dvc metrics show` omits, so they add no columns to its table.
        """
        scores: dict[str, Any] = {
            name: None if value is None else round(value, 6) for name, value in self.scores.items()
        }
        for name in ("slot_error_rate", "unverified_rate"):
            scores.setdefault(name, None)
        intervals = {name: compute_confidence_interval(samples) for name, samples in self.resample_metrics().items()}
        return scores | {"references_hash": self.references_hash, "ci95": intervals}

    def compute_sentence_bleu(self) -> list[float]:
        """Return the smoothed BLEU score of each segment."""
        bleu = self.metrics["bleu"]
        return [round(float(score), 4) for score in bleu.compute_scores(bleu.statistics)]

    def to_dict(self) -> dict[str, Any]:
        """Return the summary, with the detailed statistics under `details`."""
        return self.compute_summary() | {"details": self.compute_details()}

    def compute_details(self) -> dict[str, Any]:
        """Return the signature, the corpus size, statistics on length, diversity and slot errors, and any notes."""
        distinct_ngram_counts = {
            f"distinct_{order}grams": len(np.unique(matches.hypothesis_ngrams.ngram_ids))
            for order, matches in enumerate(self.overlap.matches_by_order[:MAX_DISTINCT_NGRAM_ORDER], 1)
        }
        slot_errors = [error for verification in self.verifications for error in verification.faults]
        return {
            "signature": self.format_signature(),
            "mrs": len(self.segments),
            "references": len(self.overlap.reference_lengths),
            "mean_length": round(self.metrics["mean_length"].value, 2),
            "distinct_texts": len(set(self.hypotheses)),
            **distinct_ngram_counts,
            "texts_with_errors": sum(bool(verification.faults) for verification in self.verifications),
            "texts_unverified": sum(verification.status == "unverified" for verification in self.verifications),
            "texts_cut_off": sum(error.kind == "cut_off" for error in slot_errors),
            "slots": self._compute_slot_statistics(),
            **({"notes": self.notes} if self.notes else {}),
        }

    def format_signature(self) -> str:
        """Return a sacreBLEU-style signature of the version, settings and inputs that determine the scores."""
        fields = [
            f"e2e-nlg:{__version__}",
            f"order:{self.settings.bleu_order}",
            f"case:{'mixed' if self.settings.cased else 'lc'}",
            f"tok:{self.tokenized.tokenizer_name},ptb",
        ]
        if "meteor" in self.metrics:
            fields.append("meteor:1.5")
        fields += [
            f"refs:{self.references_hash}",
            f"schema:{self.schema.digest}",
            f"resamples:{self.settings.resamples}",
            f"seed:{self.settings.seed}",
        ]
        return "|".join(fields)

    def _compute_slot_statistics(self) -> dict[str, dict[str, float | None]]:
        """Return the error counts and rates of each slot, in descending order of its frequency in the MRs."""
        value_counts = Counter(slot for slot_values in self.slot_values_by_segment for slot, _ in slot_values)
        scored_counts = Counter(slot for slot_values in self.scored_slot_values for slot, _ in slot_values)
        unchecked_counts: Counter[str] = Counter()
        warning_counts: Counter[str] = Counter()
        error_counts: Counter[tuple[str, str]] = Counter()
        for verification in self.verifications:
            for slot_value in verification.unchecked:
                unchecked_counts[slot_value.slot] += 1
            for warning in verification.doubts:
                warning_counts[warning.slot] += 1
            for error in verification.faults:
                error_counts[error.slot, error.kind] += 1

        slots = set(value_counts) | {slot for slot, _ in error_counts if slot}  # an added slot may be in no MR
        statistics = {}
        for slot in sorted(slots, key=lambda slot: (-value_counts[slot], slot)):
            counts_by_kind: dict[str, int] = {kind: error_counts[slot, kind] for kind in SLOT_ERROR_KINDS}
            checked_count = scored_counts[slot] - unchecked_counts[slot]
            statistics[slot] = {
                "slot_error_rate": round(sum(counts_by_kind.values()) / checked_count, 6) if checked_count else None,
                "unverified_rate": round(warning_counts[slot] / max(1, scored_counts[slot]), 6),
                "checked": checked_count,
                "unchecked": unchecked_counts[slot],
                "omitted": value_counts[slot] - scored_counts[slot],
                **counts_by_kind,
            }
        return statistics
