"""Denoising of a spreadsheet's texts: delete the words that are true of one row only.

"A handsome addition to any hallway, the Marlowe is a low table." becomes "The Marlowe is a table."
"""

import re
from collections.abc import Iterator, Sequence

from e2e_core.slots.english import WORD_LISTS, choose_article, is_finite_verb, is_superlative
from e2e_core.slots.phrases import split_sentences, tokenize_normalized
from e2e_core.slots.schema import SlotValue
from e2e_core.slots.verifier import SlotVerifier

# The start of an independent clause after an introductory phrase.
_CLAUSE_START = re.compile(r"(?<=[,:;] )(?:(?:the|this|our|it|it's|it’s)\b|[A-Z])")
# The end of a clause after which the rest of a sentence is optional.
CLAUSE_END = re.compile(r"[,;:] | and (?=[a-z]+s\b|it\b|the\b|you\b)| (?:that|which|where|so|with) ")
# The end of a clause that may be cut within a list: "sleeps two, welcomes dogs", or "is an organic".
UNFINISHED_LIST = re.compile(r", (?!an? |and |with |\w+(?:ing|ed) )(?:(?!, | and ).)*$|\bis an? \S+$")
_RELATIVE_PRONOUNS = ("that", "which", "who", "where")


def denoise_text(verifier: SlotVerifier, slot_values: Sequence[SlotValue], text: str) -> str:
    """Return `text` with each sentence reduced to its longest verified part, and without those that realize nothing.

    A sentence that has no verified part is kept as it is.
    """
    if verifier.verify(slot_values, text, required=()).faithful:
        return text
    sentences = []
    for sentence in split_sentences(text):
        if not verifier.aligner.align_slots(slot_values, sentence).realized_slot_values:
            continue
        variants = _iter_clauses(delete_modifiers(verifier, slot_values, sentence)) if verifier.schema.english else ()
        verifications = ((variant, verifier.verify(slot_values, variant, required=())) for variant in variants)
        verified_variants = (variant for variant, result in verifications if result.faithful and result.evidence)
        sentences.append(max(verified_variants, key=len, default=sentence))
    return " ".join(sentences)


def delete_modifiers(verifier: SlotVerifier, slot_values: Sequence[SlotValue], sentence: str) -> str:
    """Return `sentence` without the unlicensed words between a determiner and a word value, or before a number."""
    verification = verifier.verify(slot_values, sentence, required=())
    unlicensed_words = {warning.words for warning in verification.doubts if warning.kind == "unsupported"}
    for slot_value, surface_form, start, _ in reversed(verification.evidence):
        match = re.search(r"(\w+) ([a-z]+) ([£$€]?)$", sentence[:start])
        if match is None or match[2] not in unlicensed_words or is_superlative(match[2]):
            continue
        previous_word, modifier, currency = match.groups()
        is_noun = verifier.schema.is_copied(slot_value) and not verifier.schema.slots[slot_value.slot].numeric
        is_adjective = is_noun and previous_word.lower() in (*WORD_LISTS["determiners"], "s")  # "s" is a possessive
        if is_adjective or modifier in WORD_LISTS["exhaustivity_words"]:
            if previous_word.lower() in ("a", "an"):
                previous_word = previous_word[0] + choose_article(surface_form)[1:]
            sentence = f"{sentence[: match.start()]}{previous_word} {currency}{sentence[start:]}"
    return sentence


def _iter_clauses(sentence: str) -> Iterator[str]:
    """Yield `sentence`, and each part of it from a clause start to a clause end that has a main verb."""
    yield sentence
    for start in (0, *(match.start() for match in _CLAUSE_START.finditer(sentence))):
        for end in (len(sentence) - 1, *(match.start() for match in CLAUSE_END.finditer(sentence, start))):
            clause = sentence[start:end]
            is_cut_list = end < len(sentence) - 1 and UNFINISHED_LIST.search(clause)
            if sentence.endswith(".") and not is_cut_list and _has_main_verb(tokenize_normalized(clause)):
                yield clause[0].upper() + clause[1:] + "."


def _has_main_verb(tokens: list[str]) -> bool:
    """Return whether a finite verb follows the first token, outside of any dependent clause."""
    for index, token in enumerate(tokens):
        if token in WORD_LISTS["subordinators"] or token in _RELATIVE_PRONOUNS:
            break
        if index > 0 and (is_finite_verb(token) or tokens[index - 1 : index + 1] == ["it", "s"]):
            return tokens[index - 1] not in WORD_LISTS["determiners"]
    return False
