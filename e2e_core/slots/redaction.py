"""Removal of the private training values (`Slot.private`) from a schema, before it is saved in a bundle."""

import re
from collections.abc import Iterable, Mapping

from e2e_core.data.tokens import PLACEHOLDER_END, PLACEHOLDER_START
from e2e_core.slots.english import WORD_LISTS, classify_value_shape
from e2e_core.slots.phrases import SENTENCE_TERMINATORS, tokenize_normalized
from e2e_core.slots.schema import RedactedValues, Schema, Slot, SlotValue

REDACTED_TOKEN = "<redacted>"  # replaces a token of a trigram, whose other two tokens remain a known bigram
_PLACEHOLDER = re.compile(f"{PLACEHOLDER_START}[^{PLACEHOLDER_END}]*{PLACEHOLDER_END}")
_SLOT_MARKER = re.compile("<[^>]*>")  # stands for a copied value in a collocation
_VALUE_LIST_KEYS = ("special", "unchecked", "definite_values", "optional_values")  # of a `Slot`
_VALUE_INDEX = re.compile(r"#\d+$")  # ends the source token of a repeated slot


class Redactor:
    """Finds the private values of a schema, and the words that reveal part of one: "Anna" for `name[Anna Roy]`."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        slot_values = [SlotValue(name, value) for name, slot in schema.slots.items() for value in slot.private]
        self.private_features = set(map(str, slot_values))
        self.public_word_groups = [group for group in schema.words if self.private_features.isdisjoint(group.needs)]
        self.private_words = _collect_words(value for _, value in slot_values) - self._collect_public_words()

    def has_private_word(self, text: str) -> bool:
        """Return whether `text` has a word of a private value that no MR without a private value licenses."""
        return not self.private_words.isdisjoint(_collect_words([text]))

    def redact_vocabularies(self, source_tokens: set[str], target_tokens: set[str]) -> tuple[set[str], set[str]]:
        """Return the source tokens that are not private values, and the target tokens that have no private word."""
        return (
            {token for token in source_tokens if _VALUE_INDEX.sub("", token) not in self.private_features},
            {token for token in target_tokens if not self.has_private_word(token)},
        )

    def redact_schema(self, target_tokens: Iterable[str]) -> Schema:
        """Return the schema without its private values, and without the entries that contain or require one.

        :param target_tokens: The model's target vocabulary.
        """
        templates = [
            template
            for template in self.schema.templates
            if not self.has_private_word(template.text) and all(map(self.private_features.isdisjoint, template.needs))
        ]
        output_words = _collect_words([*target_tokens, *(template.text for template in templates)])
        return self.schema.copy_with(
            slots={name: self._redact_slot(slot, output_words) for name, slot in self.schema.slots.items()},
            words=self.public_word_groups,
            templates=templates,
            attested_frames=[frame for frame in self.schema.attested_frames if not self.has_private_word(frame)],
            collocations={
                collocation: list(map(self._redact_alternatives, requirements))
                for collocation, requirements in self.schema.collocations.items()
                if not self.has_private_word(_SLOT_MARKER.sub("", collocation))
            },
            plans=[plan for plan in self.schema.plans if self.private_features.isdisjoint(plan.slots)],
            ngrams=[ngram for ngram in self.schema.ngrams if not self.has_private_word(ngram.partition("\t")[2])],
            trigrams=sorted(set(map(self._redact_trigram, self.schema.trigrams))),
        )

    def _collect_public_words(self) -> set[str]:
        """Return the words that a verified text can contain without copying them from a private value."""
        phrases = [*WORD_LISTS["function_words"], *WORD_LISTS["negations"], *SENTENCE_TERMINATORS, ","]
        phrases += self.schema.ignore
        phrases += [group.words for group in self.public_word_groups]
        for slot in self.schema.slots.values():
            for value in slot.values.keys() - slot.private:
                phrases += [value, *slot.values[value]]
        return _collect_words(phrases)

    def _redact_slot(self, slot: Slot, output_words: set[str]) -> Slot:
        """Return `slot` without its private values.

        :param output_words: The words that the model or a template can generate. A value that has only such words
            stays in `seen`, so that the verifier reports it as added.
        """
        private_values = set(slot.private)
        redacted_values = {
            value for value in private_values.intersection(slot.seen) if not _collect_words([value]) <= output_words
        }
        return slot.copy_with(
            private=[],
            seen=[value for value in slot.seen if value not in redacted_values],
            redacted=RedactedValues(
                count=len(redacted_values),
                shapes=sorted(set(map(classify_value_shape, redacted_values))),
                lowercase=all(map(str.islower, redacted_values)),
            ),
            values={value: phrases for value, phrases in slot.values.items() if value not in private_values},
            items={value: form for value, form in slot.items.items() if value not in private_values},
            **{key: [value for value in getattr(slot, key) if value not in private_values] for key in _VALUE_LIST_KEYS},
            contexts=self._redact_contexts(slot.contexts),
            contexts_by_act={act: self._redact_contexts(counts) for act, counts in slot.contexts_by_act.items()},
        )

    def _redact_alternatives(self, features: list[str]) -> list[str]:
        """Return a collocation's requirement with each private value replaced by one that no MR has."""
        return sorted(
            {
                f"{feature.partition('[')[0]}[{REDACTED_TOKEN}]" if feature in self.private_features else feature
                for feature in features
            }
        )

    def _redact_contexts(self, context_counts: Mapping[str, int]) -> dict[str, int]:
        return {context: count for context, count in context_counts.items() if not self.has_private_word(context)}

    def _redact_trigram(self, trigram: str) -> str:
        return " ".join(REDACTED_TOKEN if self.has_private_word(token) else token for token in trigram.split(" "))


def _collect_words(texts: Iterable[str]) -> set[str]:
    """Return the normalized tokens of `texts`, without placeholders."""
    return {word for text in texts for word in tokenize_normalized(_PLACEHOLDER.sub(" ", text))}
