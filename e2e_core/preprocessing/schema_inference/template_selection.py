"""Selection of the templates for the template generator from the verified sentences of the corpus."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple

from e2e_core.data.tokens import PLACEHOLDER_START, detokenize
from e2e_core.preprocessing.schema_inference.pairs import MRTextPair
from e2e_core.preprocessing.schema_inference.sentence_compression import SentenceVariant, compress_sentence
from e2e_core.preprocessing.schema_inference.template_extraction import ExtractedTemplate, TemplateExtractor
from e2e_core.slots.english import WORD_LISTS, WORD_SEQUENCES, is_finite_verb, is_verb
from e2e_core.slots.phrases import split_sentences, tokenize_normalized
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.results import AlignedSpan
from e2e_core.slots.schema import Schema, SlotValue, Template
from e2e_core.slots.verifier import SlotVerifier

# Number of evenly spaced training pairs from which templates are learned.
TEMPLATE_SAMPLE_SIZE = 6000
# Maximum number of templates that are compressed. The most frequent ones are chosen.
MAX_COMPRESSION_SOURCE_COUNT = 300
# Maximum number of templates with the same signature: dialogue act, text-initial flag and required slot values.
MAX_TEMPLATES_PER_SIGNATURE = 2
# Maximum number of templates in a schema.
MAX_TEMPLATE_COUNT = 1500
# cost = 1 + EDIT_COST * edit count + TOKEN_COST * token count + RARITY_COST / sqrt(instance count)
EDIT_COST = 0.15
TOKEN_COST = 0.005
RARITY_COST = 0.3


class TemplateKey(NamedTuple):
    """The identity of a template."""

    act: str
    is_initial: bool  # whether it starts a text, or a dialogue act in a text that has several
    text: str  # delexicalized


class VerifiedSentence(NamedTuple):
    """A sentence of a reference text that the verifier accepts in isolation."""

    act: str
    is_initial: bool
    relative_position: float  # in its text, from 0 to 1
    text: str
    aligned_spans: list[AlignedSpan]


def learn_templates(schema: Schema, pairs: Sequence[MRTextPair]) -> Schema:
    """Return `schema` with the templates extracted from `pairs`, and with each slot's `items` and `stacked`."""
    has_all_sentences = all(slot.sentence or name == schema.subject for name, slot in schema.slots.items())
    if has_all_sentences and not schema.selects_content:
        return schema  # custom sentences take precedence, so no learned template would be used
    verifier = SlotVerifier(schema)
    extractor = TemplateExtractor(verifier)
    templates: dict[TemplateKey, ExtractedTemplate] = {}
    for pair in pairs:
        for sentence in _iter_verified_sentences(verifier, pair):
            instance = extractor.extract_template(sentence.text, sentence.aligned_spans)
            if instance is None:
                continue
            template = templates.setdefault(TemplateKey(sentence.act, sentence.is_initial, instance.text), instance)
            template.relative_positions.append(sentence.relative_position)
            template.add_value_types(schema, instance.placeholders)

    schema = extractor.build_schema()
    # A placeholder that replaced an article can only be filled with items that have their own articles.
    templates = {
        key: template
        for key, template in templates.items()
        if schema.selects_content or all(schema.slots[name].takes_articles for name in template.slots_with_article)
    }
    if schema.english:
        _add_compressed_templates(SlotVerifier(schema), templates)
    return schema.copy_with(templates=_select_templates(templates))


def _iter_verified_sentences(verifier: SlotVerifier, pair: MRTextPair) -> Iterator[VerifiedSentence]:
    """Yield each sentence of the text that is verified in isolation for the slot values that it realizes."""
    is_slotless_mr = len(pair.acts) == 1 and not pair.acts[0][1]
    sentences = [pair.text] if is_slotless_mr else split_sentences(pair.text)
    started_acts = set()
    for index, sentence in enumerate(sentences):
        realized_slot_values = verifier.aligner.align_slots(pair.slot_values, sentence).realized_slot_values
        slot_values = [slot_value for slot_value in pair.slot_values if slot_value in realized_slot_values]
        act = _find_sentence_act(pair, slot_values)
        if act is None or _is_context_dependent(verifier.schema, sentence):
            continue
        is_initial = index == 0 or (len(pair.acts) > 1 and act not in started_acts)
        if verifier.schema.selects_content:  # the sentence that names the subject can open a text
            is_initial |= any(slot_value.slot == verifier.schema.subject for slot_value in slot_values)
        started_acts.add(act)
        verification = verifier.verify(slot_values, sentence, ((act, tuple(slot_values)),), is_fragment=not is_initial)
        if verification.faithful and (slot_values or is_initial):
            yield VerifiedSentence(act, is_initial, index / len(sentences), sentence, verification.evidence)


def _find_sentence_act(pair: MRTextPair, slot_values: list[SlotValue]) -> str | None:
    """Return the dialogue act of a sentence that realizes `slot_values`, or None unless exactly one act matches."""
    if slot_values:
        acts = [act for act, act_slot_values in pair.acts if set(slot_values) <= set(act_slot_values)]
    else:
        acts = [act for act, act_slot_values in pair.acts if not act_slot_values]
    return acts[0] if len(acts) == 1 else None


def _is_context_dependent(schema: Schema, sentence: str) -> bool:
    """Return whether `sentence` starts with a discourse connective, or is a fragment of a freely written text."""
    tokens = tokenize_normalized(sentence)
    if not (schema.english and tokens):
        return False
    is_fragment = schema.is_free_form and "s" not in tokens and not any(map(is_verb, tokens))  # "s" is from "it's"
    return is_fragment or tokens[0] in WORD_LISTS["connectives"]


def _add_compressed_templates(verifier: SlotVerifier, templates: dict[TemplateKey, ExtractedTemplate]) -> None:
    """Add the verified compressions of the most frequent templates to `templates`."""
    allow_pronoun = _has_inanimate_subjects(templates)
    verbs = _collect_verbs(verifier.schema, templates)
    rejected_keys: set[TemplateKey] = set()
    for source_key in _select_compression_sources(templates):
        source = templates[source_key]
        if source.tokens[-1].word in (".", "!"):
            tokens, terminator = source.tokens[:-1], source.tokens[-1:]
        else:
            tokens, terminator = source.tokens, ()
        for variant in compress_sentence(
            tokens, source_key.is_initial, verbs, allow_pronoun, verifier.schema.is_free_form
        ):
            variant = variant._replace(tokens=variant.tokens + terminator)
            key = TemplateKey(source_key.act, variant.is_initial, detokenize(token.text for token in variant.tokens))
            if key in templates or key in rejected_keys:
                continue
            template = _build_compressed_template(verifier.schema, source, source_key.is_initial, variant)
            if template is None:
                continue
            if _is_verified(verifier, key, template):
                templates[key] = template
            else:
                rejected_keys.add(key)


def _select_compression_sources(templates: dict[TemplateKey, ExtractedTemplate]) -> list[TemplateKey]:
    """Return the keys of the most frequent templates that have several slots, except questions and first person."""
    keys = [
        key
        for key, template in templates.items()
        if len(template.placeholders) > 1 and template.tokens[0].word != "i" and "?" not in template.text
    ]
    keys.sort(key=lambda key: -len(templates[key].relative_positions))
    return keys[:MAX_COMPRESSION_SOURCE_COUNT]


def _build_compressed_template(
    schema: Schema, source: ExtractedTemplate, is_source_initial: bool, variant: SentenceVariant
) -> ExtractedTemplate | None:
    """Return the template for a variant of `source`, or None if it moves the subject slot out of the first sentence."""
    alignments = {token.alignment for token in variant.tokens}
    placeholders = {label: group for label, group in source.placeholders.items() if label in alignments}
    slot_names = [slot_value.slot for group in placeholders.values() for slot_value in group]
    if is_source_initial and not variant.is_initial and schema.subject in slot_names:
        return None
    relative_positions = source.relative_positions
    if variant.is_initial != is_source_initial:  # the source's positions don't apply, so estimate one from the slots
        estimated_position = mean(schema.slots[name].position for name in slot_names) / 2
        relative_positions = [estimated_position] * len(relative_positions)
    return ExtractedTemplate(variant.tokens, placeholders, variant.edit_count, relative_positions, source.value_types)


def _is_verified(verifier: SlotVerifier, key: TemplateKey, template: ExtractedTemplate) -> bool:
    """Return whether the verifier accepts `template` when it is relexicalized with the slot values of its instance."""
    slot_values = [slot_value for group in template.placeholders.values() for slot_value in group]
    text = relexicalize_tokens(verifier.schema, template.placeholders, [token.text for token in template.tokens])
    return verifier.verify(slot_values, text, ((key.act, tuple(slot_values)),), is_fragment=not key.is_initial).faithful


def _has_inanimate_subjects(templates: dict[TemplateKey, ExtractedTemplate]) -> bool:
    """Return whether at least as many sentences start with "It" as with a pronoun that refers to people."""
    first_word_counts: Counter[str] = Counter()
    for template in templates.values():
        first_word_counts[template.tokens[0].word] += len(template.relative_positions)
    return first_word_counts["it"] >= sum(first_word_counts[word] for word in WORD_SEQUENCES["personal_pronouns"])


def _collect_verbs(schema: Schema, templates: dict[TemplateKey, ExtractedTemplate]) -> set[str]:
    """Return the known finite verbs and the -s words after a sentence-initial pronoun, except units as in "3 stops"."""
    sentences = [[token.word for token in template.tokens] for template in templates.values()]
    verbs = set(WORD_LISTS["verbs"])
    if schema.selects_content:
        verbs.update(word for words in sentences for word in words if is_finite_verb(word) and word.isalpha())
    verbs.update(match[1] for words in sentences if (match := re.match(r"(?:it|he|she) (\w\w+s)\b", " ".join(words))))
    return verbs - {word for slot in schema.slots.values() for word in slot.plurals.values()}


def _build_schema_template(key: TemplateKey, template: ExtractedTemplate) -> Template:
    """Return the stored representation of `template`, with its requirements, mean position and cost."""
    requirements = []
    for label in sorted(template.placeholders):
        if PLACEHOLDER_START in label:
            requirements.append([label + value_type for value_type in sorted(template.value_types[label])])
        else:
            requirements.append([label])
    rarity_cost = RARITY_COST / math.sqrt(len(template.relative_positions))
    cost = 1 + EDIT_COST * template.edit_count + TOKEN_COST * len(template.tokens) + rarity_cost
    return Template(
        text=key.text,
        needs=requirements,
        act=key.act,
        opens=key.is_initial,
        position=round(mean(template.relative_positions), 3),
        cost=round(cost, 3),
    )


def _select_templates(templates: dict[TemplateKey, ExtractedTemplate]) -> list[Template]:
    """Return the lowest-cost templates of each signature, with all first-ranked templates before any second-ranked."""
    candidates = [_build_schema_template(key, template) for key, template in templates.items()]
    signature_counts: Counter[str] = Counter()
    ranked_templates = []
    for candidate in sorted(candidates, key=lambda candidate: (candidate.cost, candidate.text)):
        signature = str((candidate.act, candidate.opens, candidate.needs))
        signature_counts[signature] += 1
        rank = signature_counts[signature]
        if rank <= MAX_TEMPLATES_PER_SIGNATURE:
            ranked_templates.append((rank, candidate))
    ranked_templates.sort(key=lambda ranked_template: ranked_template[0])
    return [template for _, template in ranked_templates[:MAX_TEMPLATE_COUNT]]
