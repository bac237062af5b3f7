"""Delexicalization of a verified sentence into a template, whose placeholders accept other slot values."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from e2e_core.data.spans import find_value_spans
from e2e_core.data.tokens import PLACEHOLDER_START, detokenize, format_placeholder
from e2e_core.preprocessing.schema_inference.sentence_compression import TemplateToken, TemplateTokens
from e2e_core.slots.delexicalization import PlaceholderMap, delexicalize_text
from e2e_core.slots.english import WORD_LISTS, is_phrase_end
from e2e_core.slots.phrases import tokenize_normalized
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema, SlotValue
from e2e_core.slots.slot_templates import group_list_values
from e2e_core.slots.verifier import SlotVerifier

_LIST_SEPARATOR = re.compile(r"(?: ?[,、/&]| and| or)* ?")


@dataclass
class ExtractedTemplate:
    """A template with its corpus statistics."""

    tokens: TemplateTokens
    # The slot values of one instance, on which compressed variants are verified. A value that stays lexicalized has
    # the key `slot[value]` instead of a placeholder.
    placeholders: PlaceholderMap
    edit_count: int = 0  # number of compression rules applied
    relative_positions: list[float] = field(default_factory=list)  # of each instance in its text, from 0 to 1
    value_types: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by placeholder
    slots_with_article: set[str] = field(default_factory=set)  # list slots whose first item included an article

    @property
    def text(self) -> str:
        return detokenize(token.text for token in self.tokens)

    def add_value_types(self, schema: Schema, placeholders: PlaceholderMap) -> None:
        """Record the value types of one instance of the template.

        :param placeholders: The slot values of that instance.
        """
        text = self.text
        for placeholder, slot_values in placeholders.items():
            if PLACEHOLDER_START not in placeholder:
                continue
            # The length of a list matters only if an adjacent verb, noun or "both" agrees with it.
            pattern = re.escape(placeholder)
            has_agreement = re.search(rf"(is|are|both) {pattern}|{pattern} (is|are)", text)
            if has_agreement or not _is_phrase_head(text, text.index(placeholder) + len(placeholder)):
                item_counts = [len(slot_values)]
            else:
                item_counts = [1, 2]
            slot_name, value = slot_values[0]
            for item_count in item_counts:
                self.value_types[placeholder].add(schema.slots[slot_name].get_value_type(value, item_count))


class TemplateExtractor:
    """Extracts templates, and counts the surface forms of list items and categorical values in their sentences."""

    def __init__(self, verifier: SlotVerifier) -> None:
        self.verifier = verifier
        self.schema = verifier.schema
        self.surface_form_counts: dict[SlotValue, Counter[str]] = defaultdict(Counter)
        # By slot name: for each list of several items, whether only spaces separate them.
        self.space_separated_flags: dict[str, list[bool]] = defaultdict(list)

    def extract_template(self, text: str, aligned_spans: list[AlignedSpan]) -> ExtractedTemplate | None:
        """Return the template of a sentence, or None if the sentence has a list that cannot be delexicalized.

        Each value that occurs literally becomes a placeholder, and so does each complete list.

        :param text: A verified sentence.
        :param aligned_spans: The spans of `text` that realize slot values.
        """
        placeholders: PlaceholderMap = {}
        placeholder_counts: Counter[str] = Counter()  # by slot name
        slots_with_article = set()
        labeled_spans: list[tuple[int, int, str]] = []
        slot_values = list(dict.fromkeys(span.fact for span in aligned_spans))
        for group in group_list_values(self.schema, slot_values):
            slot_name, value = group[0]
            mentions = [span for span in aligned_spans if span.fact in group]
            label = format_placeholder(slot_name, placeholder_counts[slot_name])
            if self.schema.slots[slot_name].is_list and value:
                items = self._extract_list_items(text, mentions)
                if not items:
                    return None
                if items[0].words.startswith(("a ", "an ")):
                    slots_with_article.add(slot_name)
                labeled_spans.append((items[0].start, items[-1].end, label))
            else:
                if not self._is_delexicalizable(mentions):
                    if self.schema.is_copied(group[0]):  # "for a fixed term" is no context for `fixed-term`
                        return None
                    label = str(group[0])
                self._count_surface_form(text, mentions[0])
                labeled_spans += [(mention.start, mention.end, label) for mention in mentions]
            placeholders[label] = group
            if PLACEHOLDER_START in label:
                placeholder_counts[slot_name] += 1
        tokens = self._tokenize_template(text, placeholders, labeled_spans)
        return ExtractedTemplate(tokens, placeholders, slots_with_article=slots_with_article)

    def build_schema(self) -> Schema:
        """Return the schema with each slot's most frequent surface forms (`items`) and its list style (`stacked`)."""
        surface_forms: dict[str, dict[str, str]] = defaultdict(dict)
        for (slot_name, value), counts in sorted(self.surface_form_counts.items()):
            surface_forms[slot_name][value] = counts.most_common(1)[0][0]
        slots = {}
        for name, slot in self.schema.slots.items():
            flags = self.space_separated_flags[name]
            slots[name] = slot.copy_with(items=surface_forms[name] | slot.items, stacked=2 * sum(flags) > len(flags))
        return self.schema.copy_with(slots=slots)

    def _tokenize_template(
        self, text: str, placeholders: PlaceholderMap, labeled_spans: list[tuple[int, int, str]]
    ) -> TemplateTokens:
        tokens, _, token_alignment = delexicalize_text(self.schema, placeholders, text, sorted(labeled_spans))
        return tuple(TemplateToken(token, label or "") for token, label in zip(tokens, token_alignment))

    def _is_delexicalizable(self, mentions: list[AlignedSpan]) -> bool:
        """Return whether a placeholder can replace all `mentions` of one slot value."""
        slot_value = mentions[0].fact
        if self.schema.is_copied(slot_value) and not self.schema.selects_content:
            return True
        if self.schema.slots[slot_value.slot].is_paraphrased_only(slot_value.value):
            return False
        surface_forms = self.schema.get_surface_forms(slot_value)
        return all(
            any(span[:2] == (0, len(mention.words)) for span in find_value_spans(mention.words, surface_forms))
            for mention in mentions
        )

    def _count_surface_form(self, text: str, mention: AlignedSpan) -> None:
        """Count the surface form of a categorical value, extended to whole hyphenated words ("full-time")."""
        slot = self.schema.slots[mention.fact.slot]
        if mention.fact.value and not (slot.verbatim or slot.yes_no):
            match = re.search(rf"[\w-]*{re.escape(mention.words)}[\w-]*", text)
            surface_form = match[0] if match else mention.words
            self.surface_form_counts[mention.fact][surface_form.lower()] += 1

    def _extract_list_items(self, text: str, mentions: list[AlignedSpan]) -> list[AlignedSpan]:
        """Return a list's items and count their surface forms. Return [] if no other list could be substituted."""
        if len({mention.fact for mention in mentions}) < len(mentions):
            return []
        items = [self._extend_item_span(text, mention) for mention in mentions]
        # A spreadsheet's model sees one placeholder for a list of any length, so no verb may agree with it.
        if self.schema.selects_content and text.startswith((" is ", " are "), items[-1].end):
            return []
        separators = [text[first.end : second.start] for first, second in pairwise(items)]
        # In "an indie puzzle platformer", the last item is the head noun.
        follows_article = not {"a", "an"}.isdisjoint(tokenize_normalized(text[: items[0].start])[-2:])
        has_head_noun = _is_phrase_head(text, items[-1].end) and (" " in separators or follows_article)
        if has_head_noun or not all(map(_LIST_SEPARATOR.fullmatch, separators)):
            return []
        for slot_value, surface_form, start, _ in items:
            if start == 0 and slot_value.value.islower():  # undo sentence-initial capitalization
                surface_form = surface_form[0].lower() + surface_form[1:]
            self.surface_form_counts[slot_value][surface_form] += 1
        if separators:
            self.space_separated_flags[items[0].fact.slot].append(set(separators) == {" "})
        return items

    def _extend_item_span(self, text: str, mention: AlignedSpan) -> AlignedSpan:
        """Return `mention` extended by the adjacent words that its value licenses: "a private balcony", "lift access".

        A determiner is included only if the item is the head of its noun phrase.
        """
        end = mention.end
        while match := re.match(r" ([\w-]+)", text[end:]):
            if not self._is_licensed_by(match[1], mention.fact) or match[1].endswith("ly"):
                break
            end += len(match[0])

        start = mention.start
        if _is_phrase_head(text, end):
            while match := re.search(r"([\w-]+) $", text[:start]):
                word = match[1]
                if word.lower() in WORD_LISTS["determiners"]:
                    start -= len(match[0])
                    break
                if word in WORD_LISTS["verbs"] or not self._is_licensed_by(word, mention.fact):
                    break
                start -= len(match[0])
        return AlignedSpan(mention.fact, text[start:end], start, end)

    def _is_licensed_by(self, word: str, slot_value: SlotValue) -> bool:
        feature_sets = self.verifier.required_features.get(word.lower(), ())
        return any(str(slot_value) in features for features in feature_sets)


def _is_phrase_head(text: str, end: int) -> bool:
    """Return whether the span that ends at character offset `end` is not followed by a noun."""
    match = re.match(r" (\w+)", text[end:])
    return match is None or is_phrase_end(match[1])
