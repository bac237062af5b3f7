"""Template-based generation, which produces a text for any MR without a model.

The slot values of a dialogue act are split into groups (see `group_list_values`). Corpus templates, custom sentences
and default sentences are candidates that each realize some of the groups. A beam search finds low-cost exact covers
of the groups, and the sentences of each cover are ordered, aggregated and verified.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from e2e_core.data.tokens import UNSPACED_SCRIPTS, format_placeholder, tokenize
from e2e_core.slots.delexicalization import PlaceholderMap
from e2e_core.slots.english import WORD_LISTS
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.results import VerificationResult
from e2e_core.slots.schema import DialogueActs, SlotValue, Template
from e2e_core.slots.slot_templates import (
    PRONOUN_PREFIX,
    group_list_values,
    render_act_heading,
    render_custom_sentences,
    render_default_sentence,
)
from e2e_core.slots.verifier import SlotVerifier

BEAM_SIZE = 24  # number of partial covers that the search keeps
VERIFIED_COVER_COUNT = 4  # number of best covers whose sentences are verified after each search
# A sentence from a corpus template costs about 1.
CUSTOM_SENTENCE_COST = 1.0
DEFAULT_SENTENCE_COST = 4.0
SUBJECT_SENTENCE_COST = 1.0  # the subject's default sentence, which aggregation usually merges into another sentence
NO_INITIAL_SENTENCE_COST = 2.0  # a cover without an opening sentence, for the default dialogue act
ACT_HEADING_COST = 12.0  # the same for any other act, which then needs a heading


class SentenceCandidate(NamedTuple):
    """A sentence that realizes some of the slot value groups. Candidates sort by cost, then by text."""

    cost: float
    text: str
    coverage_mask: int  # bit i is set if the sentence realizes group i
    position: float  # mean relative position in a text, from 0 to 1
    is_initial: bool = False  # it starts a text and realizes the dialogue act
    is_default: bool = False  # it comes from `render_default_sentence`


SentenceCover = tuple[SentenceCandidate, ...]  # sentences that realize each group exactly once
_CoverHypothesis = tuple[float, int, tuple[SentenceCandidate, ...]]  # a partial cover: cost, coverage mask, sentences
SlotValueGroups = list[tuple[SlotValue, ...]]


class TemplateText(NamedTuple):
    text: str
    verification: VerificationResult
    has_default_sentence: bool  # it has an act heading, or a default sentence for a slot other than the subject


class TemplateGenerator:
    """Generates texts from the templates of the verifier's schema."""

    def __init__(self, verifier: SlotVerifier) -> None:
        self.verifier = verifier
        self.schema = verifier.schema

    def generate(
        self,
        acts: DialogueActs,
        slot_values: list[SlotValue],
        count: int = 1,
        required: Collection[SlotValue] | None = None,
    ) -> list[TemplateText]:
        """Return up to `count` verified texts that realize `acts`, best first, or else one text that is not verified.

        That text is the best one without a slot error. If there is none, it has no corpus template.

        :param slot_values: The slot values of the MR, against which the texts are verified.
        :param required: Those of `slot_values` that a text must realize, or None for all.
        """
        for use_corpus_templates in (True, False):
            verified_texts: dict[str, TemplateText] = {}
            unverified_texts = []
            for text, has_default_sentence in self._iter_texts(acts, use_corpus_templates):
                verification = self.verifier.verify(slot_values, text, acts, required=required)
                result = TemplateText(text, verification, has_default_sentence)
                if verification.faithful:
                    verified_texts.setdefault(text, result)
                elif not verification.faults and not self.verifier.find_avoided_phrases(text, verification.evidence):
                    unverified_texts.append(result)
                if len(verified_texts) == count:
                    break
            if verified_texts or unverified_texts:
                return list(verified_texts.values()) or unverified_texts[:1]
        return [result]

    def _iter_texts(self, acts: DialogueActs, use_corpus_templates: bool) -> Iterator[tuple[str, bool]]:
        """Yield (text, has_default_sentence) for all of `acts` together, best first."""
        texts_by_act = [
            self._generate_act_texts(act, act_slot_values, len(acts) > 1, use_corpus_templates)
            for act, act_slot_values in _deduplicate_slot_values(acts)
        ]
        for rank in range(max(map(len, texts_by_act))):
            act_texts, default_flags = zip(*(texts[min(rank, len(texts) - 1)] for texts in texts_by_act))
            yield self.join_sentences(act_texts), any(default_flags)

    def _generate_act_texts(
        self, act: str, slot_values: tuple[SlotValue, ...], has_multiple_acts: bool, use_corpus_templates: bool
    ) -> list[tuple[str, bool]]:
        """Return (text, has_default_sentence) for each cover of one dialogue act, best first."""
        groups = group_list_values(self.schema, slot_values)
        subject_mask = next(
            (1 << index for index, group in enumerate(groups) if group[0].slot == self.schema.subject), 0
        )
        candidates = [*self._build_default_candidates(groups), *self.build_custom_candidates(groups)]
        if use_corpus_templates:
            candidates += self.build_corpus_candidates(act, groups)
        texts = []
        for cover in self._find_verified_covers(act, groups, candidates, subject_mask):
            sentences = self.aggregate_sentences(cover, groups, subject_mask)
            has_default_sentence = any(
                candidate.is_default and candidate.coverage_mask != subject_mask for candidate in cover
            )
            if act and not self._is_act_realized(act, cover, has_multiple_acts):
                heading = render_act_heading(self.schema, act)
                sentences.insert(0, heading if cover else heading + ".")
                has_default_sentence = True
            texts.append((self.join_sentences(sentences), has_default_sentence))
        return texts

    def _build_default_candidates(self, groups: SlotValueGroups) -> Iterator[SentenceCandidate]:
        for index, group in enumerate(groups):
            position = self.schema.get_slot(group[0].slot).position
            sentence = render_default_sentence(self.schema, group)
            yield SentenceCandidate(DEFAULT_SENTENCE_COST, sentence, 1 << index, position, is_default=True)

    def build_custom_candidates(self, groups: SlotValueGroups) -> Iterator[SentenceCandidate]:
        for sentence, indices in render_custom_sentences(self.schema, groups):
            position = self.schema.get_slot(groups[indices[0]][0].slot).position
            yield SentenceCandidate(CUSTOM_SENTENCE_COST, sentence, sum({1 << index for index in indices}), position)

    def build_corpus_candidates(self, act: str, groups: SlotValueGroups) -> Iterator[SentenceCandidate]:
        """Yield a sentence for each corpus template whose act, slot values and value types match the MR."""
        placeholders, masks_by_key = self._index_groups(groups)
        full_mask = (1 << len(groups)) - 1
        # A custom sentence takes precedence over all corpus templates for its group.
        custom_mask = sum({1 << indices[0] for _, indices in render_custom_sentences(self.schema, groups)})
        is_negative = act in self.schema.negative_acts
        for template in self.schema.templates:
            # A non-opening sentence of the default act can continue a text of any act that is not negative.
            is_continuation = not template.opens and template.act == self.schema.plain_act and not is_negative
            if template.act != act and not is_continuation:
                continue
            coverage_mask = _compute_coverage_mask(template, masks_by_key)
            if coverage_mask is None or coverage_mask & custom_mask:
                continue
            # A negative opening must realize all groups: "none in Soho" claims more than "none in Soho that is cheap".
            if is_negative and template.opens and coverage_mask != full_mask:
                continue
            text = relexicalize_tokens(self.schema, placeholders, tokenize(template.text))
            yield SentenceCandidate(template.cost, text, coverage_mask, template.position, template.opens)

    def _index_groups(self, groups: SlotValueGroups) -> tuple[PlaceholderMap, dict[str, int]]:
        """Return the group for each placeholder, and the group's bit for each `Template.needs` key that it matches."""
        placeholders: PlaceholderMap = {}
        masks_by_key = {}
        for index, group in enumerate(groups):
            slot_name, value = group[0]
            placeholder = format_placeholder(slot_name, sum(other[0].slot == slot_name for other in groups[:index]))
            placeholders[placeholder] = group
            if len(group) == 1:
                masks_by_key[str(group[0])] = 1 << index
            slot = self.schema.get_slot(slot_name)
            if value and not slot.is_paraphrased_only(value):
                masks_by_key[placeholder + slot.get_value_type(value, len(group))] = 1 << index
        return placeholders, masks_by_key

    def _find_verified_covers(
        self, act: str, groups: SlotValueGroups, candidates: list[SentenceCandidate], subject_mask: int
    ) -> list[SentenceCover]:
        """Return covers in order of cost. Every sentence of the first cover passes verification.

        Verification is slow, so only the sentences of the best covers are verified. The search is then repeated
        without those that fail.
        """
        no_initial_sentence_cost = NO_INITIAL_SENTENCE_COST if act == self.schema.plain_act else ACT_HEADING_COST
        is_valid: dict[SentenceCandidate, bool] = {}
        while True:
            candidates = [candidate for candidate in candidates if is_valid.get(candidate, True)]
            covers = _search_covers(candidates, len(groups), subject_mask, no_initial_sentence_cost)
            for cover in covers[:VERIFIED_COVER_COUNT]:
                for candidate in cover:
                    if candidate not in is_valid:
                        is_valid[candidate] = candidate.is_default or self.is_faithful(candidate, act, groups)
            if all(is_valid[candidate] for candidate in covers[0]):
                return covers

    def is_faithful(self, candidate: SentenceCandidate, act: str, groups: SlotValueGroups) -> bool:
        """Return whether `candidate` passes verification against the groups that it covers."""
        slot_values = [
            slot_value
            for index, group in enumerate(groups)
            if candidate.coverage_mask & (1 << index)
            for slot_value in group
        ]
        acts = ((act, tuple(slot_values)),)
        return self.verifier.verify(slot_values, candidate.text, acts, is_fragment=not candidate.is_initial).faithful

    def _is_act_realized(self, act: str, cover: SentenceCover, has_multiple_acts: bool) -> bool:
        """Return whether the sentences of `cover` express `act` without a heading."""
        if not cover:
            return False
        return (
            any(candidate.is_initial for candidate in cover)
            or (act == self.schema.plain_act and not has_multiple_acts)
            or (act in self.schema.question_acts and all(candidate.text.endswith("?") for candidate in cover))
        )

    def aggregate_sentences(self, cover: SentenceCover, groups: SlotValueGroups, subject_mask: int) -> list[str]:
        """Return the sentences of `cover` in text order, with pairs of simple "It ..." sentences conjoined."""
        sentences = []
        subject_sentence = None
        for candidate in sorted(cover, key=lambda candidate: (not candidate.is_initial, candidate.position)):
            if candidate.is_default and candidate.coverage_mask == subject_mask:
                subject_sentence = candidate.text
            else:
                sentences.append(candidate.text)
        if subject_sentence is None:
            return _conjoin_adjacent_sentences(sentences)
        if not sentences or not _extract_predicate(sentences[0]):
            return _conjoin_adjacent_sentences([subject_sentence, *sentences])
        # The subject's name replaces the first "It", which makes the subject's default sentence redundant.
        first_sentence, *other_sentences = sentences
        if other_sentences and _can_conjoin(first_sentence, other_sentences[0]):
            first_sentence = _conjoin_sentences(first_sentence, other_sentences.pop(0))
        subject_name = self._realize_subject(groups[subject_mask.bit_length() - 1][0])
        return _conjoin_adjacent_sentences([f"{subject_name} {_extract_predicate(first_sentence)}", *other_sentences])

    def _realize_subject(self, slot_value: SlotValue) -> str:
        """Return the surface form of `slot_value` at the start of a sentence."""
        placeholder = format_placeholder(slot_value.slot)
        return relexicalize_tokens(self.schema, {placeholder: (slot_value,)}, [f" {placeholder}"])

    def join_sentences(self, sentences: Sequence[str]) -> str:
        """Return `sentences` as one text, with a sentence terminator added between two where it is missing."""
        text = ""
        for sentence in sentences:
            if text:
                text += self._choose_separator(text[-1])
            text += sentence
        return text.lower() if self.schema.capitals == "none" else text

    def _choose_separator(self, last_character: str) -> str:
        if last_character in "。！？":
            return ""
        is_unterminated = last_character.isalnum() or last_character in ")%"
        if is_unterminated and not re.match(f"[{UNSPACED_SCRIPTS}]", last_character):
            return self.schema.stop + " "
        return " "


def _deduplicate_slot_values(acts: DialogueActs) -> Iterator[tuple[str, tuple[SlotValue, ...]]]:
    """Yield each act without the slot values of earlier acts. An act that loses all its slot values is skipped."""
    previous_slot_values: set[SlotValue] = set()
    for act, slot_values in acts:
        new_slot_values = tuple(slot_value for slot_value in slot_values if slot_value not in previous_slot_values)
        if new_slot_values or not slot_values:
            yield act, new_slot_values
        previous_slot_values.update(slot_values)


def _compute_coverage_mask(template: Template, masks_by_key: dict[str, int]) -> int | None:
    """Return the bit mask of the groups that `template` realizes, or None if the MR lacks one that it requires."""
    coverage_mask = 0
    for alternative_keys in template.needs:
        group_mask = next((masks_by_key[key] for key in alternative_keys if key in masks_by_key), None)
        if group_mask is None:
            return None
        coverage_mask |= group_mask
    return coverage_mask


def _search_covers(
    candidates: list[SentenceCandidate], group_count: int, subject_mask: int, no_initial_sentence_cost: float
) -> list[SentenceCover]:
    """Return the exact covers with at most one opening sentence that a beam search finds, in order of cost.

    :param subject_mask: Bit of the subject's group, or 0 if the act has no subject.
    :param no_initial_sentence_cost: Cost added to a cover that has no opening sentence.
    """
    beam: list[_CoverHypothesis] = [(no_initial_sentence_cost, 0, ())]
    beam += [
        (candidate.cost, candidate.coverage_mask, (candidate,)) for candidate in candidates if candidate.is_initial
    ]
    continuations = sorted(candidate for candidate in candidates if not candidate.is_initial)
    for group_index in range(group_count):
        group_mask = 1 << group_index
        extensions = [
            (
                SUBJECT_SENTENCE_COST if candidate.is_default and group_mask == subject_mask else candidate.cost,
                candidate,
            )
            for candidate in continuations
            if candidate.coverage_mask & group_mask
        ]
        beam = _extend_hypotheses(beam, group_mask, extensions)
        # The future cost estimate is 1 for each uncovered group.
        beam.sort(key=lambda hypothesis: (hypothesis[0] + group_count - hypothesis[1].bit_count(), hypothesis[2]))
        beam = beam[:BEAM_SIZE]
    return [cover for _, _, cover in sorted(beam)]


def _extend_hypotheses(
    beam: list[_CoverHypothesis], group_mask: int, extensions: list[tuple[float, SentenceCandidate]]
) -> list[_CoverHypothesis]:
    """Return the hypotheses that already cover `group_mask`, and all non-overlapping extensions of the others.

    :param extensions: (cost, candidate) for each sentence that covers `group_mask`.
    """
    return [hypothesis for hypothesis in beam if hypothesis[1] & group_mask] + [
        (cost + extension_cost, coverage_mask | candidate.coverage_mask, (*sentences, candidate))
        for cost, coverage_mask, sentences in beam
        for extension_cost, candidate in extensions
        if not coverage_mask & candidate.coverage_mask
    ]


def _extract_predicate(sentence: str) -> str:
    """Return the rest of a sentence that starts with "It" or "it", or the empty string for any other sentence."""
    return sentence[len(PRONOUN_PREFIX) :] if sentence[: len(PRONOUN_PREFIX)].capitalize() == PRONOUN_PREFIX else ""


def _can_conjoin(first_sentence: str, second_sentence: str) -> bool:
    """Return whether both are "It ..." statements without coordination, and the first has no negation."""
    sentences = (first_sentence, second_sentence)
    words = " ".join(sentences).replace(",", " , ").split()
    return (
        all(_extract_predicate(sentence) and sentence.endswith(".") for sentence in sentences)
        and {"and", "but", ",", "or"}.isdisjoint(words)
        and WORD_LISTS["negations"].isdisjoint(first_sentence.split())
    )


def _conjoin_sentences(first_sentence: str, second_sentence: str) -> str:
    return f"{first_sentence.removesuffix('.').rstrip()} and {_extract_predicate(second_sentence)}"


def _conjoin_adjacent_sentences(sentences: list[str]) -> list[str]:
    conjoined_sentences: list[str] = []
    for sentence in sentences:
        if conjoined_sentences and _can_conjoin(conjoined_sentences[-1], sentence):
            conjoined_sentences[-1] = _conjoin_sentences(conjoined_sentences[-1], sentence)
        else:
            conjoined_sentences.append(sentence)
    return conjoined_sentences
