"""The overlap metrics on scripts with combining marks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2e_core import score
from e2e_core.scoring.tokenizers import TOKENIZERS, tokenize_ptb, tokenize_without_punctuation

MAX_SCORES = {"bleu": 1, "bleu_pooled": 1, "rouge_l": 1, "cider": 10}
# Two references, and two hypotheses that differ from them only in the marks, but in every word.
TEXTS_BY_SCRIPT = {
    "hindi": (["काली नीली पीली माला।", "राम ने दाल रोटी"], ["केला नाला पुल मेला।", "रोम ना दिल रूट"]),
    "tamil": (["கா மீ பூ தே", "சி நா வீ ரோ"], ["கி மா பீ தா", "சா நீ வா ரீ"]),
    "thai": (["กีดีมีปี", "ตูรูหูงู"], ["กูดูมูปู", "ตีรีหีงี"]),
    "arabic": (["كَتَبَ عَلِمَ، ذَهَبَ حَمَلَ", "قَتَلَ شَرِبَ فَتَحَ ضَرَبَ"], ["كُتُب عِلْم، ذَهَب حِمْل", "قُتِلَ شُرْب فُتِحَ ضُرِبَ"]),
    "hebrew": (["סֵפֶר דָּבָר מֶלֶךְ שֵׁם", "בֹּקֶר עֶרֶב זָכָר חָלָב"], ["סָפַר דֶּבֶר מָלַךְ שָׁם", "בָּקָר עָרֵב זֵכֶר חֵלֶב"]),
}


@pytest.mark.parametrize("script", TEXTS_BY_SCRIPT)
def test_score_is_zero_without_shared_words_and_maximal_for_equal_texts(script):
    references, hypotheses = TEXTS_BY_SCRIPT[script]
    disjoint_result = score(references, hypotheses, resamples=100)
    assert {disjoint_result[name] for name in [*MAX_SCORES, "nist"]} == {0}
    equal_result = score(references, references, resamples=100)
    assert {name: equal_result[name] for name in MAX_SCORES} == MAX_SCORES


@given(st.sampled_from("aकகبש𑀓"), st.text("कبि्ா\u064e\u05b8\u0301\u200c\u200d\U00011038", max_size=6))
def test_tokenizers_keep_marks_and_joiners_in_their_word(first_letter, suffix):
    word = first_letter + suffix
    assert tokenize_ptb(f"«{word}»\u200f") == tokenize_without_punctuation(f"«{word}»\u200f") == [word]


def test_tokenizers_keep_marks_with_their_unspaced_character():
    expected = ["ที่", "นี่", "ดี"]
    assert TOKENIZERS["char"]("ที่นี่ ดี").split() == expected
    assert tokenize_ptb("ที่นี่ ดี") == tokenize_without_punctuation("ที่นี่ ดี") == expected
