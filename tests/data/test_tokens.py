import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core.data.mr import clean_text
from e2e_core.data.spans import find_value_spans, normalize_text
from e2e_core.data.tokens import detokenize, format_placeholder, tokenize


@given(st.text().map(clean_text))
def test_detokenize_inverts_tokenize(text):
    assert detokenize(tokenize(text)) == text


@given(st.text().map(clean_text))
def test_normalize_text_preserves_length(text):
    assert len(normalize_text(text)) == len(text)


def test_tokenize_preserves_punctuation_case_and_placeholders():
    placeholder = format_placeholder("my name")
    assert tokenize(f"{placeholder}'s kid-friendly, £20-25.") == [
        f" {placeholder}",
        "'",
        "s",
        " kid-friendly",
        ",",
        " £20",
        "-",
        "25",
        ".",
    ]


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("The Mill is near the mill house.", ["The Mill", "The Mill House"], "0 is near 1."),
        ("Cottontail, not COTTO's", ["Cotto"], "Cottontail, not 0's"),
        ("by Cafe Nord and Old Forge", ["Café Nord", "The Old Forge"], "by 0 and 1"),
        ("Okra is near Okra", ["Okra", "Okra"], "0 is near 1"),
        ("C++ (2nd) is out", ["C++ (2nd)"], "0 is out"),
    ],
)
def test_find_value_spans_matches_whole_words_longest_first(text, values, expected):
    for start, end, value_index in reversed(find_value_spans(text, values)):
        text = f"{text[:start]}{value_index}{text[end:]}"
    assert text == expected
