"""Attention heat maps and the selection of their MRs."""

import numpy as np
import pytest

from e2e_core.data.attention_map import AttentionMap
from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.errors import InputError
from e2e_core.reporting.examples import select_heat_map_examples
from e2e_core.reporting.figures import draw_heat_map

DEV_ROWS = [Row(parse_mr("name[Secret]"), (), "")]


@pytest.mark.parametrize("word_count", [1, 120])
def test_draw_heat_map_labels_every_word(tmp_path, word_count):
    words = [f"word{index}" for index in range(word_count)]
    draw_heat_map(AttentionMap("a[b]", ["a[b]"], words, np.ones((word_count, 1), np.float32)), tmp_path / "map.svg")
    svg = (tmp_path / "map.svg").read_text("utf-8")
    for label in [*words, "MR value", "Generated word"]:
        assert f">{label}<" in svg


def test_select_heat_map_examples_selects_dev_row_by_number(packaged_generator):
    assert select_heat_map_examples(["1"], DEV_ROWS, packaged_generator.schema) == [(DEV_ROWS[0].mr, True)]


def test_select_heat_map_examples_falls_back_to_synthetic_mr(packaged_generator):
    ((mr, _),) = select_heat_map_examples(["color[red]"], DEV_ROWS, packaged_generator.schema)
    assert str(mr).startswith("name[NAME]")


def test_select_heat_map_examples_rejects_row_number_out_of_range(packaged_generator):
    with pytest.raises(InputError, match="numbered 1 to 1"):
        select_heat_map_examples(["2"], DEV_ROWS, packaged_generator.schema)
