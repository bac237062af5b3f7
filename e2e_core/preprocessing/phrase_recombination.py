"""New sentences from the subjects and the predicates of a spreadsheet's texts, if too few whole sentences are verified.

"Nobody loses a red Pipit in a car park" has a usable subject, and "It sips fuel and costs £900" a usable predicate.
Together they give "This red Pipit costs £900."
"""

import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from e2e_core.preprocessing.denoising import CLAUSE_END, UNFINISHED_LIST, delete_modifiers
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.slots.english import is_finite_verb, is_phrase_end, is_verb
from e2e_core.slots.phrases import split_sentences
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.verifier import SlotVerifier

RANDOM_SEED = 0
TEXT_COUNT = 200
MAX_SOURCE_COUNT = 500  # number of pairs that are searched for phrases

_MASK = "\x00"  # replaces each character of a mention
_MENTIONS = rf"{_MASK}+(?:-?[a-z]+|['’]s)?(?: {_MASK}+(?:-?[a-z]+|['’]s)?)*"
_NOUN_PHRASE = re.compile(
    rf"(?<![\w£$€{_MASK}])(?:(?P<determiner>(?i:this|the|our|an?)) )?"
    rf"(?P<head>{_MENTIONS})(?: (?:from|by|in) {_MENTIONS})?"
)
_PRONOUN = re.compile(r"(?i)\bit\b")
_WORD = re.compile(r"\w+")


class Phrase(NamedTuple):
    text: str
    slot_values: list[SlotValue]


def recombine_phrases(verifier: SlotVerifier, pairs: Sequence[MRTextPair]) -> list[MRTextPair]:
    """Return texts of the form "SUBJECT A and B. It C and D.", from which the verified sentences become templates."""
    subjects: list[Phrase] = []
    predicates: list[Phrase] = []
    for _, slot_values, text in pairs[:MAX_SOURCE_COUNT]:
        for original_sentence in split_sentences(text):
            sentence = re.sub(r"\b([Ii]t)['’]s\b", r"\1 is", delete_modifiers(verifier, slot_values, original_sentence))
            spans = verifier.verify(slot_values, sentence, required=()).evidence
            subject_ends = [match.end() for match in _PRONOUN.finditer(sentence)]
            for subject, end in _iter_subjects(verifier.schema, sentence, spans):
                subjects.append(subject)
                subject_ends.append(end)
            predicates += _iter_predicates(verifier, slot_values, sentence, subject_ends)
    if not (subjects and predicates):
        return []
    rng = random.Random(RANDOM_SEED)
    return [
        _join_phrases(rng.choice(subjects), rng.sample(predicates, len(predicates)), rng) for _ in range(TEXT_COUNT)
    ]


def _iter_subjects(schema: Schema, sentence: str, spans: Sequence[AlignedSpan]) -> Iterator[tuple[Phrase, int]]:
    """Yield each noun phrase that consists of copied values and denotes the row's item, with its end offset."""
    copied_spans = [span for span in spans if schema.is_copied(span.fact)]
    masked_sentence = sentence
    for _, _, start, end in copied_spans:
        masked_sentence = masked_sentence[:start] + _MASK * (end - start) + masked_sentence[end:]
    for match in _NOUN_PHRASE.finditer(masked_sentence):
        slot_values = [span.fact for span in copied_spans if match.start() <= span.start < match.end()]
        has_subject = any(slot_name == schema.subject for slot_name, _ in slot_values)
        has_start = match["determiner"] or schema.slots[slot_values[0].slot].names
        if has_subject and has_start and _denotes_item(match):
            text = re.sub(r"(?i)^an? ", "this ", sentence[match.start() : match.end()])
            yield Phrase(text[0].upper() + text[1:] if match["determiner"] else text, slot_values), match.end()


def _denotes_item(noun_phrase: re.Match[str]) -> bool:
    """Return whether a match of `_NOUN_PHRASE` is complete, and is more than a name that may be the item's maker's."""
    next_word = "".join(re.findall(r"^ (\w+)", noun_phrase.string[noun_phrase.end() :]))
    is_complete = is_phrase_end(next_word) or is_verb(next_word) or next_word.endswith("s")
    is_described = noun_phrase.string.startswith((", a ", " is a "), noun_phrase.end("head"))
    return is_complete and not noun_phrase[0].endswith("s") and (" " in noun_phrase["head"] or is_described)


def _iter_predicates(
    verifier: SlotVerifier, slot_values: Sequence[SlotValue], sentence: str, subject_ends: Sequence[int]
) -> Iterator[Phrase]:
    """Yield the longest verified verb phrase at each finite verb that follows a subject, or is conjoined after one."""
    for word in _WORD.finditer(sentence):
        is_conjunct = sentence.endswith((", ", " and "), 0, word.start()) and any(
            end < word.start() for end in subject_ends
        )
        if not is_finite_verb(word[0]) or not (is_conjunct or word.start() - 1 in subject_ends):
            continue
        ends = [*(match.start() for match in CLAUSE_END.finditer(sentence, word.end())), len(sentence.rstrip(".!"))]
        for end in reversed(ends):
            text = sentence[word.start() : end]
            verification = verifier.verify(slot_values, f"It {text}.", required=())
            realized_slot_values = [span.fact for span in verification.evidence]
            has_subject = any(slot_name == verifier.schema.subject for slot_name, _ in realized_slot_values)
            if verification.faithful and realized_slot_values and not (has_subject or UNFINISHED_LIST.search(text)):
                yield Phrase(text, realized_slot_values)
                break


def _join_phrases(subject: Phrase, predicates: Sequence[Phrase], rng: random.Random) -> MRTextPair:
    """Return two sentences, each with the next one or two `predicates` that repeat no slot."""
    slot_values = list(subject.slot_values)
    sentences = []
    for subject_text in (subject.text, "It"):
        conjuncts: list[str] = []
        conjunct_count = rng.randint(1, 2)
        for text, predicate_values in predicates:
            is_new = {name for name, _ in slot_values}.isdisjoint(name for name, _ in predicate_values)
            words = " ".join([*conjuncts, text]).replace(",", " and").split()
            is_conjoinable = not conjuncts or ("and" not in words and words.count(words[0]) == 1)
            if is_new and is_conjoinable and len(conjuncts) < conjunct_count:
                conjuncts.append(text)
                slot_values += predicate_values
        if conjuncts:
            sentences.append(f"{subject_text} {' and '.join(conjuncts)}.")
    return MRTextPair((("", tuple(slot_values)),), slot_values, " ".join(sentences))
