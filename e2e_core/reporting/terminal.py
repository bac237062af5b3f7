"""Format scores and system comparisons for the terminal."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from e2e_core.errors import format_choices
from e2e_core.reporting.result_table import ResultTable, TableStyle, replace_control_characters
from e2e_core.scoring.registry import METRICS
from e2e_core.scoring.scorer import CorpusScorer
from e2e_core.slots.results import VerificationResult

SIGNIFICANCE_LEVEL = 0.05  # a difference with a smaller p-value gets an asterisk


class _ScoredHypothesis(NamedTuple):
    text: str
    verification: VerificationResult
    bleu: float


def format_scores(result: dict[str, Any]) -> str:
    """Return one system's scores and confidence intervals, followed by corpus statistics and the signature.

    :param result: The return value of `CorpusScorer.to_dict`.
    """
    details = result["details"]
    lines = [f"{'':16}{'score':>7}   95% interval"]
    for name in METRICS:
        if result.get(name) is not None:
            lower_bound, upper_bound = result["ci95"].get(name, (0, 0))
            interval = f"   {lower_bound:.4f} to {upper_bound:.4f}" if lower_bound < upper_bound else ""
            lines.append(f"{name:16}{result[name]:7.4f}{interval}")
        elif name in result and METRICS[name].higher_is_better:  # null error rates are explained below
            lines.append(f"{name:16}{'null':>7}")
    if result["slot_error_rate"] is None:
        lines.append("slot_error_rate unchecked: there is no MR with a slot that can be checked")
    lines.append(
        f"\n{details['mrs']} MRs, {details['references']} references. Outputs: {details['distinct_texts']} distinct, "
        f"{details['texts_with_errors']} with slot errors, {details['texts_unverified']} unverified."
    )
    unchecked_slots = [
        f"{slot} ({statistics['unchecked']})"
        for slot, statistics in details["slots"].items()
        if statistics["unchecked"]
    ]
    if unchecked_slots:
        lines.append(f"Unchecked values: {format_choices(unchecked_slots)}.")
    lines.append(details["signature"])
    return "\n".join(lines)


def build_systems_table(scorers: Mapping[str, CorpusScorer], style: TableStyle) -> ResultTable:
    """Return a table with a row for each system and a column for each metric that applies to any of them.

    :param scorers: The scorer of each system, by system name.
    """
    metric_names = [name for name in METRICS if any(name in scorer.scores for scorer in scorers.values())]
    rows = []
    for system_name, scorer in scorers.items():
        scores = {name: value for name, value in scorer.scores.items() if value is not None}
        row: list[object] = [system_name]
        if style == "csv":
            row += [round(scores[name], 6) if name in scores else "" for name in metric_names]
        else:
            row += [METRICS[name].format_value(scores.get(name)) for name in metric_names]
        rows.append(row)
    if style == "csv":
        header = ["system", *metric_names]
    else:
        header = ["System", *(METRICS[name].label for name in metric_names)]
    return ResultTable(header, rows, label_column_count=1)


def format_changes(scorer_a: CorpusScorer, scorer_b: CorpusScorer, max_count: int) -> str:
    """Return the number of segments whose hypotheses differ between two systems, and the largest changes.

    Segments in which exactly one hypothesis is verified rank first, then those with larger sentence BLEU differences.

    :param max_count: Maximum number of segments to list.
    """
    if scorer_a.references_hash != scorer_b.references_hash:
        return "The texts cannot be paired, because the references of A and B are grouped differently."
    pairs = zip(_collect_scored_hypotheses(scorer_a), _collect_scored_hypotheses(scorer_b))
    changes = [(segment, pair) for segment, pair in zip(scorer_a.segments, pairs) if pair[0].text != pair[1].text]
    changes.sort(key=lambda change: _get_change_sort_key(*change[1]))

    summary = f"{len(changes)} of {len(scorer_a.segments)} texts differ."
    if changes and max_count:
        summary += " These changed most:"
    lines = [summary]
    for segment, pair in changes[:max_count]:
        lines += ["", str(segment.mr or segment.references[0])]
        for system_label, hypothesis in zip("AB", pair):
            status = f"{hypothesis.verification.status:12}" if segment.mr else ""
            lines.append(f"  {system_label}  BLEU {hypothesis.bleu:.2f}  {status}{hypothesis.text}")
    return "\n".join(map(replace_control_characters, lines))


def format_comparison(results_by_metric: Mapping[str, dict[str, Any] | None]) -> str:
    """Return a table of both systems' scores, with their difference, its confidence interval and its p-value.

    :param results_by_metric: The return value of `compare_scores`.
    """
    lines = [f"{'':16}{'A':>7}{'B':>9}{'B - A':>10}   {'95% interval':20}{'p':>6}"]
    for name, result in results_by_metric.items():
        if result is None:
            lines.append(f"{name:16}{'null':>7}{'null':>9}")
            continue
        lower_bound, upper_bound = result["ci95"]
        line = f"{name:16}{result['a']:7.4f}{result['b']:9.4f}{result['difference']:+10.4f}"
        line += f"   {lower_bound:+.4f} to {upper_bound:+.4f}  {result['p_value']:6.3f}"
        if result["p_value"] < SIGNIFICANCE_LEVEL:
            line += " *"
        lines.append(line)
    lines.append(f"\n* p < {SIGNIFICANCE_LEVEL} by a two-sided paired bootstrap over the MRs.")
    return "\n".join(lines)


def _collect_scored_hypotheses(scorer: CorpusScorer) -> list[_ScoredHypothesis]:
    return list(map(_ScoredHypothesis, scorer.hypotheses, scorer.verifications, scorer.compute_sentence_bleu()))


def _get_change_sort_key(hypothesis_a: _ScoredHypothesis, hypothesis_b: _ScoredHypothesis) -> tuple[bool, float]:
    has_same_faithfulness = hypothesis_a.verification.faithful == hypothesis_b.verification.faithful
    return has_same_faithfulness, -abs(hypothesis_b.bleu - hypothesis_a.bleu)
