"""Bundles of format 2, saved by the release that introduced it, from tiny models trained on the synthetic sample."""

import json

import pytest

from e2e_core import Generator
from e2e_core.slots.schema import RedactedValues


@pytest.mark.parametrize("model_type", ["gru", "pretrained"])
def test_format_2_bundle_generates_its_recorded_greedy_texts(fixtures_directory, model_type):
    expected_texts = json.loads((fixtures_directory / "bundle_v2_texts.json").read_bytes())[model_type]
    generator = Generator.load(fixtures_directory / f"bundle_v2_{model_type}")
    assert generator.generate(list(expected_texts), strategy="greedy") == list(expected_texts.values())
    assert {text.status for text in generator.generate(list(expected_texts))} == {"verified"}


def test_format_2_bundle_is_saved_as_format_3_with_all_its_values(fixtures_directory, tmp_path):
    model_directory = fixtures_directory / "bundle_v2_gru"
    Generator.load(model_directory).bundle.save(tmp_path)
    assert json.loads((tmp_path / "config.json").read_bytes())["format_version"] == 3
    slot = Generator.load(tmp_path).bundle.schema.slots["name"]
    assert slot.seen == json.loads((model_directory / "schema.json").read_bytes())["slots"]["name"]["seen"] != []
    assert slot.redacted == RedactedValues()
