"""Training and generation on corpora with unspaced scripts, lowercase texts or several dialogue acts per MR."""

import random

import pytest

from e2e_core import Generator
from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.reporting import fonts
from e2e_core.reporting.figures import draw_heat_map

TOWNS = ["Ely", "York", "Bath", "Hull", "Ripon", "Wells", "Derby", "Leeds", "Perth", "Truro", "Stoke", "Luton", "Bury"]


def build_rows(values, *template_pairs):
    """Return 300 rows, each a random (MR template, text template) pair filled with two random `values`."""
    rng = random.Random(0)
    rows = []
    for _ in range(300):
        sampled_values = rng.sample(values, 2)
        mr_template, text_template = rng.choice(template_pairs)
        rows.append(Row(parse_mr(mr_template.format(*sampled_values)), (text_template.format(*sampled_values),), ""))
    return rows


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{}是一家川菜馆，在{}附近。", "老川是一家川菜馆，在KFC广场附近。"),
        ("{}は{}の近くのカフェです。", "老川はKFC广场の近くのカフェです。"),
    ],
)
def test_generator_copies_values_in_unspaced_scripts(train_bundle, tmp_path, capsys, monkeypatch, template, expected):
    names = [direction + landmark for direction in "东南西北" for landmark in "湖山桥门"]
    generator = Generator(train_bundle(build_rows(names, ("name[{}], near[{}]", template))))
    text = generator.generate("name[老川], near[KFC广场]")
    assert text == expected
    assert text.faithful
    monkeypatch.setattr(fonts, "_list_installed_fonts", list)
    draw_heat_map(generator.attention(text), tmp_path / "map.png")
    assert "Install Noto Sans CJK" in capsys.readouterr().err


def test_generator_preserves_lowercase_and_assigns_values_to_their_acts(train_bundle):
    rows = build_rows(
        [town.lower() for town in TOWNS],
        ("sorry ( area = {} ) @ recommend ( area = {} )", "there is none in {} . try {} instead ."),
        ("inform ( area = {} ) @ request ( food = ? )", "it is in {} . what food do you want ?"),
    )
    generator = Generator(train_bundle(rows))
    mrs = ["recommend(area[Soho]), sorry(area[old_town])", "request(food[]), inform(area[Kew])"]
    assert generator.generate(mrs) == [
        "there is none in old town . try soho instead .",
        "it is in kew . what food do you want ?",
    ]
