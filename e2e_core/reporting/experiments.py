"""The experiments table: one row per configuration, with the mean and standard deviation over its seeds."""

from collections.abc import Mapping, Sequence
from statistics import mean, stdev
from typing import Any, NamedTuple

from e2e_core.errors import InputError, format_choices, log_message, quote_value
from e2e_core.reporting.result_table import MAX_TABLE_WIDTH, ResultTable, TableStyle
from e2e_core.scoring.registry import METRICS

SEED_PARAMS = ("train.seed", "decode.seed")
# Params that do not distinguish configurations: the seeds, and those that affect only speed, floating-point rounding,
# confidence intervals or plots.
IGNORED_PARAMS = (
    *SEED_PARAMS,
    "train.threads",
    "train.workers",
    "decode.threads",
    "decode.batch_size",
    "score.seed",
    "score.resamples",
    "plots.attention",
)
# Maximum number of param columns. If more params differ, a single column lists each row's changes from the baseline.
MAX_PARAM_COLUMNS = 4
MISSING_VALUE = "–"


class ExperimentRun(NamedTuple):
    """A commit or DVC experiment that has scores."""

    name: str
    params: Mapping[str, str]  # keyed by `section.key`
    inputs_digest: str  # hash of the code and the data
    metrics: Mapping[str, Any]
    split_name: str  # the set that `metrics` are for


class ExperimentGroup(NamedTuple):
    """The runs of one configuration."""

    configuration: dict[str, str]  # only the keys whose values differ between groups
    runs: list[ExperimentRun]  # one per seed

    def get_scores(self, metric_name: str) -> list[float]:
        """Return the metric's value in each run that has it."""
        return [run.metrics[metric_name] for run in self.runs if run.metrics.get(metric_name) is not None]


def group_runs(runs: Sequence[ExperimentRun]) -> list[ExperimentGroup]:
    """Return the runs grouped by configuration, in order of first appearance. A repeated seed keeps its first run."""
    runs_by_configuration: dict[frozenset[tuple[str, str]], dict[tuple[str | None, ...], ExperimentRun]] = {}
    for run in runs:
        runs_by_seed = runs_by_configuration.setdefault(frozenset(_get_configuration(run).items()), {})
        seeds = tuple(run.params.get(key) for key in SEED_PARAMS)
        runs_by_seed.setdefault(seeds, run)
    run_lists = [list(runs_by_seed.values()) for runs_by_seed in runs_by_configuration.values()]

    configurations = [_get_configuration(run_list[0]) for run_list in run_lists]
    all_keys = dict.fromkeys(key for configuration in configurations for key in configuration)
    varying_keys = [key for key in all_keys if len({configuration.get(key) for configuration in configurations}) > 1]
    return [
        ExperimentGroup({key: configuration.get(key, MISSING_VALUE) for key in varying_keys}, run_list)
        for configuration, run_list in zip(configurations, run_lists)
    ]


def build_experiments_table(runs: Sequence[ExperimentRun], style: TableStyle, sort_metric: str) -> ResultTable:
    """Return a table with one row per configuration, best first.

    :param runs: The runs to tabulate. The first is the baseline.
    :param style: The output style. Markdown and LaTeX tables, which are meant for papers, omit the experiment names.
    :param sort_metric: Name of the metric that ranks the rows. Rows without it come last.
    """
    groups = group_runs(runs)
    baseline = groups[0].configuration
    metric_names = [name for name in METRICS if any(group.get_scores(name) for group in groups)]
    _log_null_metrics(runs)
    if sort_metric not in metric_names:
        raise InputError(
            f"--sort: no run has the metric {quote_value(sort_metric)}. "
            f"Available metrics: {format_choices(metric_names)}."
        )
    groups.sort(key=lambda group: _get_sort_key(group, sort_metric))
    if style == "csv":
        return _build_csv_table(groups, metric_names)

    metric_names = [name for name in metric_names if METRICS[name].is_primary or name == sort_metric]
    if len(baseline) <= MAX_PARAM_COLUMNS:
        label_rows = [list(group.configuration.values()) for group in groups]
        table = _build_table(groups, list(baseline), label_rows, metric_names, style)
        if style != "text" or table.width <= MAX_TABLE_WIDTH:
            return table
    return _build_changes_table(groups, baseline, metric_names, sort_metric, style)


def _log_null_metrics(runs: Sequence[ExperimentRun]) -> None:
    """Log a note for each metric that was unavailable in any of `runs`, and is therefore left out of their means."""
    for name, metric_format in METRICS.items():
        run_names = [run.name for run in runs if name in run.metrics and run.metrics[name] is None]
        if run_names and metric_format.higher_is_better:  # an error rate is null if no slot value can be checked
            log_message(
                f"note: {metric_format.label} is null in {format_choices(run_names)}. "
                "The reason is under `notes` in metrics/details/."
            )


def _get_configuration(run: ExperimentRun) -> dict[str, str]:
    """Return the values that identify the run's configuration.

    They include the hashes of the inputs and the references, so that scores from different code, data or references
    are never averaged, and the table shows the difference.
    """
    params = {key: value for key, value in run.params.items() if key not in IGNORED_PARAMS}
    return params | {"inputs": run.inputs_digest, "references": run.metrics.get("references_hash", MISSING_VALUE)}


def _get_sort_key(group: ExperimentGroup, metric_name: str) -> tuple[bool, float]:
    """Return a key that sorts the best mean score first, and the groups without a score last."""
    scores = group.get_scores(metric_name)
    if not scores:
        return True, 0
    return False, -mean(scores) if METRICS[metric_name].higher_is_better else mean(scores)


def _build_csv_table(groups: Sequence[ExperimentGroup], metric_names: Sequence[str]) -> ResultTable:
    """Return a table with separate numeric columns for the mean and the standard deviation of each metric."""
    label_header = [*groups[0].configuration, "experiments"]
    metric_header = [f"{name}_{statistic}" for name in metric_names for statistic in ("mean", "std")]
    rows = []
    for group in groups:
        run_names = " ".join(run.name for run in group.runs)
        row: list[object] = [*group.configuration.values(), run_names, len(group.runs)]
        for scores in map(group.get_scores, metric_names):
            row.append(round(mean(scores), 6) if scores else "")
            row.append(round(stdev(scores), 6) if len(scores) > 1 else "")
        rows.append([*row, group.runs[0].split_name])
    return ResultTable([*label_header, "seeds", *metric_header, "set"], rows, len(label_header))


def _build_changes_table(
    groups: Sequence[ExperimentGroup],
    baseline: Mapping[str, str],
    metric_names: Sequence[str],
    sort_metric: str,
    style: TableStyle,
) -> ResultTable:
    """Return a table whose first column lists each group's changes from the `baseline` configuration."""
    label_rows = []
    for group in groups:
        changes = [f"{key}={value}" for key, value in group.configuration.items() if value != baseline[key]]
        label_rows.append([" ".join(changes) or "baseline"])

    # Drop metrics from the right until a text table fits. The sort metric and the error rates are never dropped.
    visible_metrics = list(metric_names)
    optional_metrics = [name for name in metric_names if name != sort_metric and METRICS[name].higher_is_better]
    table = _build_table(groups, ["Changes"], label_rows, visible_metrics, style)
    while style == "text" and optional_metrics and not table.is_within_max_width:
        visible_metrics.remove(optional_metrics.pop())
        table = _build_table(groups, ["Changes"], label_rows, visible_metrics, style)
    return table


def _build_table(
    groups: Sequence[ExperimentGroup],
    label_header: list[str],
    label_rows: list[list[str]],
    metric_names: Sequence[str],
    style: TableStyle,
) -> ResultTable:
    """Return a table of the labels, the experiment name (text style only), the set, the seeds and metrics."""
    if style == "text":
        label_header = [*label_header, "Experiment"]
        label_rows = [[*labels, group.runs[0].name] for labels, group in zip(label_rows, groups)]
    header = [*label_header, "Set", "Seeds", *(METRICS[name].label for name in metric_names)]
    rows = [
        [
            *labels,
            group.runs[0].split_name,
            len(group.runs),
            *(_format_score_cell(group, name, style) for name in metric_names),
        ]
        for labels, group in zip(label_rows, groups)
    ]
    return ResultTable(header, rows, len(label_header))


def _format_score_cell(group: ExperimentGroup, metric_name: str, style: TableStyle) -> str:
    """Return `mean ± sample standard deviation`, or a single value if there is one score or all scores are zero."""
    scores = group.get_scores(metric_name)
    if not scores:
        return MISSING_VALUE
    format_value = METRICS[metric_name].format_value
    if len(scores) == 1 or not any(scores):
        return format_value(scores[0])
    separator = "±" if style == "text" else " ± "
    return f"{format_value(mean(scores))}{separator}{format_value(stdev(scores))}"
