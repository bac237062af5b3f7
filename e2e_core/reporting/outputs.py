"""Convert prediction records to the rows that templates/texts.js displays, filters and sorts."""

from pathlib import Path
from typing import Any

from e2e_core.data.mr import normalize_slot_name
from e2e_core.data.mr_parser import parse_mr
from e2e_core.errors import format_choices
from e2e_core.files import read_json_lines
from e2e_core.reporting.proofreading import get_proofreading_reason
from e2e_core.slots.results import SlotError, VerificationWarning
from e2e_core.text import get_severity_key, select_worst_indices

MAX_ROW_COUNT = 50_000  # per set; a browser is slow to load more


def load_report_rows(predictions_directory: Path, set_name: str) -> list[dict[str, Any]]:
    """Return the report rows of a set in file order, limited to the `MAX_ROW_COUNT` worst predictions.

    :param set_name: `dev` or `test`.
    """
    records = list(read_json_lines(predictions_directory / f"{set_name}.jsonl"))
    attention_by_index = {}
    for attention in read_json_lines(predictions_directory / "attention" / f"{set_name}.jsonl"):
        index = attention.pop("row")
        attention_by_index[index] = attention
    return [
        {"set": set_name, "number": index + 1, "attention": attention_by_index.get(index)}
        | _convert_record(records[index])
        for index in select_worst_indices(records, MAX_ROW_COUNT)
    ]


def _convert_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a report row that come from the prediction record. Added keys use JavaScript casing."""
    slot_errors = [SlotError(**fields) for fields in record["faults"]]
    warnings = [VerificationWarning(**fields) for fields in record["doubts"]]
    aligned_spans = record["evidence"]
    findings = {
        *((error.kind, error.slot) for error in slot_errors),
        *(("doubt", warning.slot) for warning in warnings),
        *(("unchecked", slot_value["slot"]) for slot_value in record["unchecked"]),
        *(("omitted", slot) for slot in record["omitted"]),
    }

    # The MR may spell a slot name differently from the schema. Use the schema's name where the verification has it.
    schema_slots = [*(slot for _, slot in findings), *(span["slot"] for span in aligned_spans)]
    slot_names_by_key = {normalize_slot_name(slot): slot for slot in schema_slots}
    pairs = [
        (slot_names_by_key.get(normalize_slot_name(slot), slot), value) for slot, value in parse_mr(record["mr"]).pairs
    ]

    return {key: record.get(key) for key in ("mr", "status", "method", "omitted", "references", "bleu")} | {
        "needsProofreading": bool(get_proofreading_reason(record["status"], record["method"])),
        "spans": _split_into_spans(record["text"], aligned_spans),
        "slotErrors": list(dict.fromkeys(_describe_error(error, aligned_spans) for error in slot_errors)),
        "warnings": list(map(str, warnings)),
        "pairs": pairs,
        "findings": sorted(findings),  # each is a kind and a slot, which may be empty
        "severityKey": get_severity_key(record),
    }


def _describe_error(error: SlotError, aligned_spans: list[dict[str, Any]]) -> str:
    """Return the error as text. For a wrong value, distinguish the expected value from those that the text has."""
    if error.kind != "wrong":
        return str(error)
    found_values = {span["value"] for span in aligned_spans if span["slot"] == error.slot} - {error.value}
    found_text = f", found {format_choices(sorted(found_values))}" if found_values else ""
    return f"wrong {error.slot}: expected {error.value}{found_text}"


def _split_into_spans(text: str, aligned_spans: list[dict[str, Any]]) -> list[list[str]]:
    """Return consecutive spans of the text: `[substring, slot, value]` if aligned, and otherwise `[substring]`."""
    spans = []
    offset = 0
    for aligned_span in sorted(aligned_spans, key=lambda span: span["start"]):
        start, end = aligned_span["start"], aligned_span["end"]
        if start < offset:  # overlaps the previous span
            continue
        spans.append([text[offset:start]])
        spans.append([text[start:end], aligned_span["slot"], aligned_span["value"]])
        offset = end
    spans.append([text[offset:]])
    return [span for span in spans if span[0]]
