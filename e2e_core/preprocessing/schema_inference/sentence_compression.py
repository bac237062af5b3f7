"""Rule-based compression of English sentences, which provides templates for slot combinations that the corpus lacks.

The rules overgenerate. The caller keeps a variant only if the slot verifier accepts it for the remaining slot values.
"""

from collections.abc import Collection, Iterator
from itertools import chain, combinations, pairwise
from typing import NamedTuple

from e2e_core.data.tokens import PLACEHOLDER_START
from e2e_core.slots.english import WORD_LISTS

# Maximum number of conjuncts in a coordination that is compressed. Each subset of the conjuncts gives a variant.
MAX_CONJUNCT_COUNT = 5
# Maximum number of variants of one sentence, including the sentence itself.
MAX_VARIANT_COUNT = 120
# Minimum number of tokens in a clause that is split off as a sentence.
MIN_CLAUSE_LENGTH = 3

_CLAUSE_CONJUNCTIONS = ("and", "while", "but", ";")
_CLAUSE_INITIAL_WORDS = ("the", "it", "its", "there", "you")
_PREPOSITIONS = WORD_LISTS["prepositions"]
_DETERMINERS = WORD_LISTS["determiners"]
_NON_NOUNS = WORD_LISTS["function_words"] | _PREPOSITIONS | {",", "or", "."}
_PARTICIPLE_SUFFIXES = ("ed", "ing")


class TemplateToken(NamedTuple):
    """A token of a delexicalized sentence."""

    text: str  # including its leading space
    alignment: str = ""  # the placeholder or `slot[value]` that the token realizes, if any
    is_verb: bool = False  # whether it is the finite verb of a main clause

    @property
    def word(self) -> str:
        return self.text.strip().lower()


TemplateTokens = tuple[TemplateToken, ...]
_PADDING = (TemplateToken(" ."),) * 2  # lets the rules look past the end of a sentence


class SentenceVariant(NamedTuple):
    """The result of applying compression rules to a sentence."""

    tokens: TemplateTokens
    is_initial: bool  # whether it can start a text
    edit_count: int  # number of rules applied


def compress_sentence(
    tokens: TemplateTokens, is_initial: bool, verbs: Collection[str], allow_pronoun: bool, coordination_only: bool
) -> list[SentenceVariant]:
    """Return the variants that the rules derive from a sentence, in breadth-first order.

    :param tokens: The sentence without its terminator.
    :param is_initial: Whether the sentence starts a text.
    :param verbs: Words to treat as finite verbs.
    :param allow_pronoun: Whether the subject may be replaced by "It".
    :param coordination_only: Whether to apply only the rules for coordination. The others misparse freely written text.
    """
    if coordination_only and any(token.word in ("it's", "it’s") for token in tokens):  # the main verb is not a token
        return []
    tokens = _tag_verbs(tokens, verbs)
    visited = {(tokens, is_initial)}
    queue = [SentenceVariant(tokens, is_initial, 0)]
    for variant in queue:
        for successor in _apply_rules(variant.tokens, variant.is_initial, allow_pronoun, coordination_only):
            if successor not in visited and len(visited) < MAX_VARIANT_COUNT:
                visited.add(successor)
                queue.append(SentenceVariant(*successor, variant.edit_count + 1))
    return queue[1:]


def _tag_verbs(tokens: TemplateTokens, verbs: Collection[str]) -> TemplateTokens:
    """Set `is_verb`, except for homographic nouns ("its features") and for the verbs of relative clauses."""
    excluded_contexts = _DETERMINERS | {"that", "which", "who"}
    return tokens[:1] + tuple(
        token._replace(is_verb=token.word in verbs and previous_token.word not in excluded_contexts)
        for previous_token, token in pairwise(tokens)
    )


def _apply_rules(
    tokens: TemplateTokens, is_initial: bool, allow_pronoun: bool, coordination_only: bool
) -> Iterator[tuple[TemplateTokens, bool]]:
    """Yield (tokens, is_initial) for each sentence that one rule application derives."""
    for start, end in () if coordination_only else chain(_find_prepositional_phrases(tokens), _find_modifiers(tokens)):
        if _are_separable(tokens[start:end], tokens[:start] + tokens[end:]):
            yield tokens[:start] + tokens[end:], is_initial
    verb_index = next((index for index, token in enumerate(tokens) if token.is_verb), None)
    if verb_index is None:
        return
    for compressed_tokens in _delete_conjuncts(tokens, verb_index):
        yield compressed_tokens, is_initial
    yield from _split_clauses(tokens, is_initial, verb_index)
    if is_initial and not coordination_only:
        yield from _split_subject(tokens[:verb_index], tokens[verb_index:], allow_pronoun)


def _get_alignments(tokens: TemplateTokens) -> set[str]:
    return {token.alignment for token in tokens if token.alignment}


def _are_separable(*parts: TemplateTokens) -> bool:
    """Return whether each part realizes a slot value, and no two parts realize the same one."""
    alignments = list(map(_get_alignments, parts))
    return all(alignments) and sum(map(len, alignments)) == len(set().union(*alignments))


def _split_clauses(tokens: TemplateTokens, is_initial: bool, verb_index: int) -> Iterator[tuple[TemplateTokens, bool]]:
    """Yield coordinated clauses as sentences: "The beach is 2 km away and the station is 3 km away" gives two."""
    for index in range(verb_index + 1, len(tokens) - MIN_CLAUSE_LENGTH):
        if tokens[index].word in _CLAUSE_CONJUNCTIONS and tokens[index + 1].word in _CLAUSE_INITIAL_WORDS:
            first_clause, second_clause = _strip_trailing_comma(tokens[:index]), tokens[index + 1 :]
            has_verb = any(token.is_verb or token.word in WORD_LISTS["auxiliaries"] for token in second_clause)
            if has_verb and _are_separable(first_clause, second_clause):
                yield first_clause, is_initial
                yield second_clause, False


def _strip_trailing_comma(tokens: TemplateTokens) -> TemplateTokens:
    return tokens[:-1] if tokens and tokens[-1].word == "," else tokens


def _split_subject(
    subject: TemplateTokens, predicate: TemplateTokens, allow_pronoun: bool
) -> Iterator[tuple[TemplateTokens, bool]]:
    """Yield the two halves of a sentence: "The red car costs X" gives "It costs X" and "This is the red car"."""
    if not _get_alignments(subject) or any(token.word in (",", "'") for token in subject):
        return
    if allow_pronoun and _get_alignments(predicate):
        yield (TemplateToken(" It"), *predicate), False
    if subject[0].word in ("the", "a", "an", "this") and not subject[0].alignment:
        article = TemplateToken(" the" if subject[0].word == "the" else " a")
        yield (TemplateToken(" This"), TemplateToken(" is", is_verb=True), article, *subject[1:]), True


def _find_prepositional_phrases(tokens: TemplateTokens) -> Iterator[tuple[int, int]]:
    """Yield the span of each optional prepositional phrase: "to Y" in "the train to Y", but not "located in X"."""
    padded_tokens = tokens + _PADDING
    boundaries = [
        index
        for index, token in enumerate(tokens)
        if index == 0 or token.is_verb or token.word in _PREPOSITIONS or token.word in (",", "and")
    ]
    for previous_start, start, end in zip(boundaries, boundaries[1:], [*boundaries[2:], len(tokens)]):
        words = tokens[start].word, padded_tokens[end].word
        if words[0] not in _PREPOSITIONS or "of" in words:
            continue
        precedes_phrase = words[1] in _PREPOSITIONS
        ends_clause = end == len(tokens) or any(token.is_verb for token in tokens[end : end + 2])
        follows_noun = _is_noun_final(tokens[previous_start:start])
        if (precedes_phrase or ends_clause) if follows_noun else (precedes_phrase and words != ("from", "to")):
            yield start, end


def _is_noun_final(phrase: TemplateTokens) -> bool:
    """Return whether `phrase` ends with a placeholder or with the head of a noun phrase."""
    is_noun_phrase = any(token.alignment or token.word in _DETERMINERS for token in phrase)
    last_word = phrase[-1].word
    return is_noun_phrase and not last_word.endswith(_PARTICIPLE_SUFFIXES) and last_word not in WORD_LISTS["verbs"]


def _find_modifiers(tokens: TemplateTokens) -> Iterator[tuple[int, int]]:
    """Yield the span of each slot value between a determiner and a noun: "a <color> <type>", "a <n>-bedroom flat"."""
    tokens += _PADDING
    # A unit is a word or a mention, with the tokens that are attached to it.
    starts = [
        index
        for index, token in enumerate(tokens)
        if (token.text[0] == " " or token.word == ",")
        and not (token.alignment and token.alignment == tokens[index - 1].alignment)
    ]
    follows_determiner = False
    for start, end in pairwise(starts[:-1]):
        if not tokens[start].alignment:
            follows_determiner = tokens[start].word in _DETERMINERS
        elif follows_determiner and _is_informative_noun(tokens[start - 1], *tokens[end : end + 2]):
            yield start, end


def _is_informative_noun(previous_token: TemplateToken, head: TemplateToken, next_token: TemplateToken) -> bool:
    """Return whether `head` is a noun that is informative without one modifier, unlike "display" in "has a display"."""
    if head.word in _NON_NOUNS or head.is_verb:
        return False
    has_other_modifier = previous_token.alignment or next_token.is_verb or next_token.word in _PREPOSITIONS
    return bool(head.alignment or (has_other_modifier and not head.word.endswith(_PARTICIPLE_SUFFIXES)))


def _delete_conjuncts(tokens: TemplateTokens, verb_index: int) -> Iterator[TemplateTokens]:
    """Yield the sentence with each subset of its coordinated predicates or objects.

    "X has A and costs B" gives "X costs B", and "X has A and B" gives "X has B".
    """
    separator_indices = [
        index
        for index in range(verb_index, len(tokens) - 1)
        if tokens[index].word in (",", "and") and not tokens[index].alignment and tokens[index + 1].word != "and"
    ]
    if predicate_separator_indices := [index for index in separator_indices if tokens[index + 1].is_verb]:
        yield from _iter_conjunct_subsets(tokens, verb_index, predicate_separator_indices)
    elif separator_indices and _is_object_coordination(tokens, separator_indices):
        # The objects depend on the last "with" before them, or else on the verb.
        with_indices = [index for index in range(verb_index, separator_indices[0]) if tokens[index].word == "with"]
        yield from _iter_conjunct_subsets(tokens, max(with_indices, default=verb_index) + 1, separator_indices)


def _is_object_coordination(tokens: TemplateTokens, separator_indices: list[int]) -> bool:
    """Return whether the separators join noun phrases up to the end of the sentence, as in "A, B and C"."""
    for index in separator_indices:
        next_token = tokens[index + 1]
        is_possible_verb = next_token.word.endswith("s") and PLACEHOLDER_START not in next_token.text
        if is_possible_verb or not (next_token.alignment or next_token.word in ("a", "an", "£", "$", "€")):
            return False
    has_verb = any(token.is_verb for token in tokens[separator_indices[0] :])
    return tokens[separator_indices[-1]].word == "and" and not has_verb


def _iter_conjunct_subsets(
    tokens: TemplateTokens, start: int, separator_indices: list[int]
) -> Iterator[TemplateTokens]:
    """Yield the sentence with each proper subset of its conjuncts, if each conjunct has its own slot values.

    :param start: Index of the first token of the coordination, which extends to the end of the sentence.
    """
    conjuncts = [
        _strip_trailing_comma(tokens[separator_index + 1 : end])
        for separator_index, end in pairwise([start - 1, *separator_indices, len(tokens)])
    ]
    if len(conjuncts) > MAX_CONJUNCT_COUNT or not _are_separable(*conjuncts):
        return
    for subset_size in range(1, len(conjuncts)):
        for first_conjunct, *other_conjuncts in combinations(conjuncts, subset_size):
            compressed_tokens = tokens[:start] + first_conjunct
            for index, conjunct in enumerate(other_conjuncts, 2):
                compressed_tokens += (TemplateToken(" and" if index == subset_size else ","), *conjunct)
            yield compressed_tokens
