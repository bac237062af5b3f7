"""The slot verifier.

A text is verified only if it realizes every slot value, the MR licenses every other token, and it is well-formed.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from e2e_core.data.spans import Span, normalize_text
from e2e_core.slots.aligner import SlotAligner, SlotAlignment
from e2e_core.slots.collocations import find_unlicensed_mentions
from e2e_core.slots.english import WORD_LISTS, spell_number
from e2e_core.slots.features import collect_mr_features, collect_sign_features
from e2e_core.slots.frames import extract_frames
from e2e_core.slots.phrases import (
    SENTENCE_TERMINATORS,
    STATEMENT_TOKEN,
    build_pattern_trie,
    get_name_tokens,
    tokenize_normalized,
    tokenize_with_spans,
)
from e2e_core.slots.results import AlignedSpan, SlotError, VerificationResult, VerificationWarning
from e2e_core.slots.roles import RoleChecker
from e2e_core.slots.schema import DialogueActs, Schema, SlotValue
from e2e_core.slots.sentence_masking import SentenceMasker
from e2e_core.slots.well_formedness import find_malformed_spans

# Punctuation that any text may contain. A question mark must be licensed by the MR.
PUNCTUATION = (SENTENCE_TERMINATORS | {",", "、"}) - {"?"}
_DIGITS_BY_NUMBER_WORD = {spell_number(number): str(number) for number in range(21)}


class SlotVerifier:
    """Verifies texts against their MRs, using the phrases, contexts and word licensing of a schema."""

    supports_constraints = True  # whether its word licensing can drive constrained beam search

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.aligner = SlotAligner(schema)
        self.sentence_masker = SentenceMasker(schema)
        self.avoided_phrases = build_pattern_trie(schema.avoid)
        self.attested_frames = frozenset(schema.attested_frames)
        self.has_custom_sentences = any(slot.sentence for slot in schema.slots.values())
        function_words = WORD_LISTS["function_words"] if schema.english else frozenset()
        self.always_licensed_words = PUNCTUATION | {STATEMENT_TOKEN} | function_words
        # An MR licenses a word if it has all features of at least one of the word's feature sets.
        self.required_features: dict[str, list[frozenset[str]]] = {}
        for word_group in schema.words:
            for word in tokenize_normalized(word_group.words):
                self.required_features.setdefault(word, []).append(frozenset(word_group.needs))
        for slot_name, slot in schema.slots.items():
            if slot.yes_no and not slot.unmentioned:  # its name is a phrase for it: "available on Steam"
                for word in get_name_tokens(slot_name):
                    self.required_features.setdefault(word, []).append(frozenset([slot_name]))
        self.role_checker = RoleChecker(self.aligner, self.required_features)

    def verify(
        self,
        slot_values: Sequence[SlotValue],
        text: str,
        acts: DialogueActs = (),
        *,
        required: Collection[SlotValue] | None = None,
        is_fragment: bool = False,
    ) -> VerificationResult:
        """Return the slot errors, warnings, aligned spans and omitted slot values of `text`.

        :param slot_values: Slot values of the MR, in the schema's canonical spelling.
        :param text: Text to verify, not tokenized.
        :param acts: Dialogue acts of the MR, each with its slot values.
        :param required: The slot values that `text` must realize, or None for all.
        :param is_fragment: Whether `text` is only a fragment of a text, which need not realize the dialogue acts.
        """
        required_acts = [] if is_fragment else [act for act, _ in acts]
        optional = set() if required is None else set(slot_values).difference(required)
        verification = self._verify_text(slot_values, text, acts, required_acts, optional)
        if not verification.faithful and self.has_custom_sentences:
            verification = self._verify_masked_text(slot_values, text, acts, required_acts, optional) or verification
        verification.doubts.extend(self._find_multivalued_slots(slot_values))
        return verification

    def _find_multivalued_slots(self, slot_values: Sequence[SlotValue]) -> list[VerificationWarning]:
        """Return a warning for each slot with several values that training had with only one."""
        slot_names = [slot_name for slot_name, _ in slot_values]
        if self.schema.acts or len(set(slot_names)) == len(slot_names):  # a dialogue act may offer a choice
            return []
        return [
            VerificationWarning("multivalued", name, "")
            for name, slot in self.schema.slots.items()
            if slot_names.count(name) > 1 and not (slot.is_list or slot.multivalued)
        ]

    def _verify_masked_text(
        self,
        slot_values: Sequence[SlotValue],
        text: str,
        acts: DialogueActs,
        required_acts: Sequence[str],
        optional: Collection[SlotValue],
    ) -> VerificationResult | None:
        """Return the result for `text` with its custom sentences masked, or None unless that verifies it."""
        masked_text, aligned_spans = self.sentence_masker.mask_sentences(slot_values, text)
        if not aligned_spans:
            return None
        masked_slot_values = {span.fact for span in aligned_spans}
        remaining_slot_values = [slot_value for slot_value in slot_values if slot_value not in masked_slot_values]
        masked = self._verify_text(remaining_slot_values, masked_text, acts, required_acts, optional)
        if not masked.faithful:
            return None
        return masked._replace(evidence=sorted(masked.evidence + aligned_spans, key=attrgetter("start")))

    def find_avoided_phrases(self, text: str, aligned_spans: Sequence[AlignedSpan]) -> list[str]:
        """Return the phrases of `schema.avoid` in `text`, except within the copied values among `aligned_spans`."""
        if not self.schema.avoid:
            return []
        copied_spans = [Span(span.start, span.end, 0) for span in aligned_spans if self.schema.is_copied(span.fact)]
        tokens, _ = tokenize_with_spans(text, copied_spans)
        return [" ".join(tokens[start:end]) for start, end, _ in self.avoided_phrases.scan(tokens)]

    def is_acceptable(self, verification: VerificationResult) -> bool:
        """Return whether generation with `decode.faithful` may return a text that has this result."""
        return verification.faithful

    def find_value_type_warnings(self, slot_values: Sequence[SlotValue]) -> list[VerificationWarning]:
        """Return a warning for each slot value whose value type does not occur in the training data."""
        return [
            VerificationWarning("frame", *slot_value)
            for slot_value in slot_values
            if not self.schema.has_known_value_type(slot_value)
        ]

    def is_imprecise(self, verification: VerificationResult, text: str) -> bool:
        """Return whether `text` has an ambiguous phrase instead of a literal value.

        :param verification: Result of `verify` for `text`.
        """
        lowercase_text = text.lower()
        for (slot_name, value), surface_form, _, _ in verification.evidence:
            is_ambiguous = len(self.aligner.phrase_trie.find(tokenize_normalized(surface_form)).slot_values) > 1
            if is_ambiguous and self.schema.slots[slot_name].verbatim and value.lower() not in lowercase_text:
                return True
        return False

    def _verify_text(
        self,
        slot_values: Sequence[SlotValue],
        text: str,
        acts: DialogueActs,
        required_acts: Sequence[str],
        optional: Collection[SlotValue],
    ) -> VerificationResult:
        """Run every check on `text` as it is. It has to realize `required_acts`, and may omit `optional`."""
        alignment = self.aligner.align_slots(slot_values, text, optional)
        slot_errors = list(alignment.slot_errors)
        warnings = [VerificationWarning("unproved", *slot_value) for slot_value in alignment.unchecked_slot_values]
        unlicensed_warnings = list(self._find_unlicensed_tokens(alignment, slot_values, acts))
        if len(slot_errors) == 1 and self._is_uncertain_error(slot_errors[0], unlicensed_warnings):
            slot_error = slot_errors.pop()
            warnings.append(VerificationWarning("unproved", slot_error.slot, slot_error.value))
        if not alignment.tokens and not slot_errors:
            slot_errors.append(SlotError("cut_off", "", ""))

        warnings += self._find_mention_warnings(alignment, slot_values, acts)
        warnings += unlicensed_warnings
        warnings += self._find_value_warnings(alignment, slot_values)
        warnings += self._find_frame_warnings(alignment)
        warnings += [VerificationWarning("broken", "", span) for span in find_malformed_spans(self.schema, alignment)]
        if WORD_LISTS["negations"].isdisjoint(alignment.tokens):
            warnings += [
                VerificationWarning("act", "", act) for act in required_acts if act in self.schema.negative_acts
            ]
        aligned_spans = alignment.aligned_spans
        warnings += [
            VerificationWarning("avoided", "", phrase) for phrase in self.find_avoided_phrases(text, aligned_spans)
        ]
        wrong_slot_values = {(error.slot, error.value) for error in alignment.slot_errors}
        omitted = tuple(value for value in alignment.omitted_slot_values if value not in wrong_slot_values)
        return VerificationResult(slot_errors, list(dict.fromkeys(warnings)), aligned_spans, omitted)

    def _find_frame_warnings(self, alignment: SlotAlignment) -> Iterator[VerificationWarning]:
        """Yield a warning for each mention in a frame that training lacks, if the schema stores the frames."""
        for (start, end, (slot_value,), _), frame in extract_frames(alignment) if self.attested_frames else ():
            if frame not in self.attested_frames:
                yield VerificationWarning("role", slot_value.slot, alignment.get_substring(start, end))

    def _find_value_warnings(
        self, alignment: SlotAlignment, slot_values: Sequence[SlotValue]
    ) -> Iterator[VerificationWarning]:
        """Yield a warning for each copied value that has a new type, fits no collocation, or lacks its sign."""
        if not self.schema.collocations:
            return
        yield from self.find_value_type_warnings(
            [value for value in alignment.realized_slot_values if value in slot_values]
        )
        for mention in find_unlicensed_mentions(self.schema, alignment, slot_values):
            yield VerificationWarning("frame", *mention.slot_values[0])
        for slot_value, surface_form, _, _ in alignment.aligned_spans:
            if self.schema.slots[slot_value.slot].get_value_type(slot_value.value) != "negative":
                continue
            (sign_feature,) = collect_sign_features(self.schema, [slot_value])
            feature_sets = chain.from_iterable(self.required_features.get(token, ()) for token in alignment.tokens)
            has_sign_word = any(sign_feature in features for features in feature_sets)
            if has_sign_word == ("-" in normalize_text(surface_form)):  # "fell 2.5%" and "-2.5%" have one sign each
                yield VerificationWarning("unproved", *slot_value)

    def _find_unlicensed_tokens(
        self, alignment: SlotAlignment, slot_values: Sequence[SlotValue], acts: DialogueActs
    ) -> Iterator[VerificationWarning]:
        """Yield a warning for each token that is neither covered by the alignment nor licensed by the MR."""
        mr_features = collect_mr_features(slot_values, acts, alignment.omitted_slot_values)
        if self.schema.selects_content:
            mr_features |= collect_sign_features(self.schema, slot_values)
        for index, token in enumerate(alignment.tokens):
            if token in self.always_licensed_words or index in alignment.covered_indices:
                continue
            if self.schema.english and token in WORD_LISTS["negations"]:
                is_licensed = self.schema.has_negative_act(acts)
            else:
                is_licensed = any(map(mr_features.issuperset, self.required_features.get(token, ())))
            if not is_licensed:
                yield VerificationWarning("unsupported", "", alignment.get_substring(index, index + 1))

    def _is_uncertain_error(self, slot_error: SlotError, unlicensed_warnings: list[VerificationWarning]) -> bool:
        """Return whether an unlicensed word could realize a missing value or invert a Boolean: "unsuitable"."""
        if slot_error.kind not in ("missing", "wrong"):
            return False
        slot_value = SlotValue(slot_error.slot, slot_error.value)
        slot = self.schema.slots[slot_value.slot]
        if slot_error.kind == "wrong" and not slot.yes_no:
            return False
        if self.schema.is_copied(slot_value) and (slot.names or slot.numeric):  # these have no paraphrases
            return False
        return any(
            self._can_realize(warning.words, slot_value) for warning in unlicensed_warnings if warning.words.isalpha()
        )

    def _can_realize(self, word: str, slot_value: SlotValue) -> bool:
        """Return whether `word` is out of vocabulary, or requires `slot_value`, or requires its slot and no other."""
        feature_sets = self.required_features.get(normalize_text(word))
        if not feature_sets:
            return True
        slot_names = self.schema.slots.keys()
        return any(
            str(slot_value) in features or features & slot_names == {slot_value.slot} for features in feature_sets
        )

    def _find_mention_warnings(
        self, alignment: SlotAlignment, slot_values: Sequence[SlotValue], acts: DialogueActs
    ) -> Iterator[VerificationWarning]:
        """Yield a warning for each mention that the MR does not license, or whose context does not confirm it."""
        unconfirmed_mentions = self.role_checker.find_unconfirmed_mentions(alignment, slot_values, acts)
        for mention in alignment.mentions:
            start, end, (slot_value,), match_type = mention
            is_inexact = match_type != "copy" and self._is_inexact_synonym(alignment.tokens[start:end], slot_value)
            if is_inexact or slot_value not in slot_values:
                if not any(slot_error.slot == slot_value.slot for slot_error in alignment.slot_errors):
                    yield VerificationWarning("unsupported", slot_value.slot, alignment.get_substring(start, end))
            elif mention in unconfirmed_mentions:
                yield VerificationWarning("role", slot_value.slot, alignment.get_substring(start, end))

    def _is_inexact_synonym(self, phrase: list[str], slot_value: SlotValue) -> bool:
        """Return whether `phrase` matches several values of the slot and differs from `slot_value` in its number.

        Such a phrase is not a slot error, but it is inconclusive: "cheap" does not entail "less than £20".
        """
        candidates = self.aligner.phrase_trie.find(phrase).slot_values
        is_ambiguous = len(candidates) > 1 and sum(candidate.slot == slot_value.slot for candidate in candidates) > 1
        return is_ambiguous and _find_first_number(phrase) != _find_first_number(tokenize_normalized(slot_value.value))


def _find_first_number(tokens: Sequence[str]) -> str | None:
    """Return the first number in `tokens` as digits, or None if there is none."""
    for token in tokens:
        if token[0].isdigit() or token in _DIGITS_BY_NUMBER_WORD:
            return _DIGITS_BY_NUMBER_WORD.get(token, token)
    return None
