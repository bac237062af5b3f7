import pytest

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.data.tokens import format_placeholder
from e2e_core.errors import InputError
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.relabeling import align_pairs, clean_noisy_pairs
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.slots.aligner import SlotAligner
from e2e_core.slots.delexicalization import DelexicalizedMR, build_example
from e2e_core.slots.english import choose_article
from e2e_core.slots.relexicalization import relexicalize_tokens


def delexicalize_mr(schema, mr):
    return DelexicalizedMR.from_slot_values(schema, *schema.validate_mr(parse_mr(mr)))


def test_build_example_aligns_target_tokens_with_source_tokens(packaged_generator):
    source = delexicalize_mr(packaged_generator.schema, "name[Le Okra], priceRange[high]")
    text = "Le Okra's prices are high."
    aligned_spans = packaged_generator.verifier.verify(source.slot_values, text).evidence
    example, surface_tokens = build_example(packaged_generator.schema, source, text, aligned_spans)
    assert example.source == (format_placeholder("name"), "priceRange[high]")
    assert surface_tokens == [" Le Okra", "'", "s", " prices", " are", " high", "."]
    assert example.alignment == [0, None, None, 1, 1, 1, None]


def test_target_vocabulary_is_sorted_by_frequency_and_respects_min_count():
    rows = [Row(parse_mr("a[x]"), ("x is very very very rare", "x is very good", "x is good"), "")]
    dataset = build_dataset(infer_schema(rows), rows, rows, PreprocessSettings(min_count=2, augment=False))
    assert [token for token in dataset.vocabularies["target"] if token[1].isalpha()] == [" very", " is", " good"]


@pytest.mark.parametrize(
    ("mode", "expected_slots"), [("keep", [["name", "food"]]), ("drop", []), ("relabel", [["name", "eatType"]])]
)
def test_clean_noisy_pairs_applies_mode(packaged_generator, mode, expected_slots):
    schema = packaged_generator.schema
    rows = [Row(parse_mr("name[Okra], food[French]"), ("Okra is a pub.",), "")]
    pairs = clean_noisy_pairs(schema, align_pairs(SlotAligner(schema), rows), mode)
    assert [[slot_value.slot for slot_value in pair.slot_values] for pair in pairs] == expected_slots


def test_build_dataset_rejects_text_over_max_tokens(sample_directory, sample_data):
    rows = read_corpus(sample_directory / "trainset.csv").rows
    with pytest.raises(InputError, match=r"trainset.csv, line \d+: .*preprocess.max_tokens"):
        build_dataset(sample_data.schema, rows, rows, PreprocessSettings(max_tokens=20))


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        ("an", "Italian hour 8-bit 18th MMORPG RPG Xbox Éthiopien Uzbek unusual M HDMI LCD"),
        ("a", "French European Ukrainian one-star 1 180 UK unique hotel Ugandan NASA SLAM"),
    ],
)
def test_choose_article_follows_initial_sound(expected, words):
    assert {word: choose_article(word) for word in words.split()} == dict.fromkeys(words.split(), expected)


def test_relexicalize_tokens_drops_word_that_repeats_end_of_value(packaged_generator):
    schema = packaged_generator.schema
    placeholders = delexicalize_mr(schema, "food[street food]").placeholders
    assert relexicalize_tokens(schema, placeholders, [f" {format_placeholder('food')}", " food"]) == "street food"


def test_relexicalize_tokens_restores_values_and_corrects_grammar(packaged_generator):
    schema = packaged_generator.schema
    name, food, near = (f" {format_placeholder(slot)}" for slot in ("name", "food", "near"))
    tokens = [name, " is", " a", food, " pub", ".", " it", " is", " near", " the", near, "."]
    placeholders = delexicalize_mr(schema, "name[iPub], food[Afghan], near[The A Inn Ltd.]").placeholders
    assert relexicalize_tokens(schema, placeholders, tokens) == "iPub is an Afghan pub. It is near The A Inn Ltd."


def test_large_corpus_vocabulary_drops_rare_tokens_unless_aligned(monkeypatch):
    rows = [
        Row(parse_mr("a[x]"), ("it is x and so on and so forth",) * 200 + ("it is x oddly",) * 14, ""),
        Row(parse_mr("a[y]"), ("it is y",) * 14, ""),
    ]
    schema = infer_schema(rows)
    schema = schema.copy_with(
        slots={"a": schema.slots["a"].copy_with(values={"x": ["x"], "y": ["y"]}, seen=[], private=[])}
    )

    def find_retained_rare_tokens():
        dataset = build_dataset(schema, rows, rows, PreprocessSettings(augment=False))
        return {" oddly", " y"}.intersection(dataset.vocabularies["target"])

    assert find_retained_rare_tokens() == {" oddly", " y"}
    monkeypatch.setattr("e2e_core.preprocessing.vocabularies.MIN_LARGE_CORPUS_SIZE", 200)
    assert find_retained_rare_tokens() == {" y"}
