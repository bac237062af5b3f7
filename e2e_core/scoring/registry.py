"""The registry of metrics.

To add a metric, create a module in this package with a function `compute_metric(corpus)`, and add an entry to
`METRICS`. The key of the entry is the module name and the metric's key in the results. The stages, the command line
and the report then include the metric.

The function returns None if the metric does not apply, or else a float. If the metric is a function of sums over the
segments, it can return a `Metric` instead, which also gives a confidence interval and a paired test.
"""

from typing import NamedTuple


class MetricFormat(NamedTuple):
    """How tables display and rank a metric."""

    label: str
    format_spec: str  # for the built-in `format`
    higher_is_better: bool = True
    is_primary: bool = True  # whether the metric has a column in the report and in the experiments table

    def format_value(self, value: float | None) -> str:
        """Return the formatted value, or a dash for None."""
        return "–" if value is None else format(value, self.format_spec)


METRICS = {
    "bleu": MetricFormat("BLEU", ".3f"),
    "bleu_pooled": MetricFormat("Pooled BLEU", ".3f", is_primary=False),
    "nist": MetricFormat("NIST", ".2f"),
    "meteor": MetricFormat("METEOR", ".3f"),
    "rouge_l": MetricFormat("ROUGE-L", ".3f"),
    "cider": MetricFormat("CIDEr", ".2f"),
    "chrf": MetricFormat("chrF", ".3f", is_primary=False),
    "distinct_2": MetricFormat("Distinct-2", ".3f", is_primary=False),
    "mean_length": MetricFormat("Length", ".1f", is_primary=False),
    "slot_error_rate": MetricFormat("Slot errors", ".2%", higher_is_better=False),
    "unverified_rate": MetricFormat("Unverified", ".1%", higher_is_better=False),
    "fallback_rate": MetricFormat("Fallback", ".1%", higher_is_better=False),
}
