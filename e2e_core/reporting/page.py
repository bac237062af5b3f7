"""Render the report as one self-contained HTML page, which makes no network requests."""

import base64
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from e2e_core.reporting.outputs import load_report_rows
from e2e_core.scoring.registry import METRICS
from e2e_core.settings import read_yaml

_TEMPLATES_DIRECTORY = Path(__file__).with_name("templates")
_PUBLISHED_SCORES_PATH = Path(__file__).with_name("published.yaml")


def render_report(
    metrics_directory: Path, plots_directory: Path, predictions_directory: Path, model_directory: Path, origin: str
) -> str:
    """Return the HTML of the report, built from the outputs of the train, evaluate and predict stages.

    :param origin: Origin of the corpus: `e2e`, `synthetic` or `custom`. Published scores are shown only for `e2e`.
    """
    results_by_set = _load_results(metrics_directory)
    rows = [row for set_name in results_by_set for row in load_report_rows(predictions_directory, set_name)]
    metrics = {name: metric for name, metric in METRICS.items() if name in results_by_set["dev"]["scores"]}
    template = _create_environment().get_template("page.html")
    return template.render(
        origin=origin,
        results_by_set=results_by_set,
        rows=rows,
        slots=_list_slots(rows),
        metric_labels={name: metric.label for name, metric in metrics.items() if metric.is_primary},
        secondary_labels={name: metric.label for name, metric in metrics.items() if not metric.is_primary},
        published_scores=_load_published_scores(),
        config=_read_json(model_directory / "config.json"),
        curve_uris={name: _encode_data_uri(plots_directory / f"{name}.png") for name in ("loss", "bleu", "lr")},
        heat_map_uris=[_encode_data_uri(path) for path in sorted((plots_directory / "attention").glob("*.png"))],
    )


def _list_slots(rows: list[dict[str, Any]]) -> list[str]:
    """Return the slots that the MRs or the findings of `rows` have, in alphabetical order."""
    slots = {slot for row in rows for slot, _ in row["pairs"]}
    slots |= {slot for row in rows for _, slot in row["findings"] if slot}
    return sorted(slots, key=lambda slot: (slot.casefold(), slot))


def _create_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters["format_metric"] = lambda value, metric_name: METRICS[metric_name].format_value(value)
    return environment


def _load_results(metrics_directory: Path) -> dict[str, dict[str, Any]]:
    """Return the scores and details of the dev and test sets, omitting a set that has no MRs."""
    results_by_set = {}
    for set_name in ("dev", "test"):
        scores = _read_json(metrics_directory / f"{set_name}.json")
        details = _read_json(metrics_directory / "details" / f"{set_name}.json")
        if details["mrs"]:
            results_by_set[set_name] = {"scores": scores, "details": details}
    return results_by_set


def _load_published_scores() -> list[dict[str, Any]]:
    """Return one row per published system. `read_yaml` loads every scalar as a string, so scores are converted."""
    return [
        {key: float(value) if key in METRICS else value for key, value in row.items()}
        for row in read_yaml(_PUBLISHED_SCORES_PATH)
    ]


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _encode_data_uri(png_path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(png_path.read_bytes()).decode()
