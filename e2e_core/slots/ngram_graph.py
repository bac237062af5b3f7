"""The n-grams of a spreadsheet's verified training examples, as a graph that a generated text must follow.

A model that is trained on a hundred freely written texts puts licensed words in ungrammatical orders. On this graph, it
can leave one training sentence for another only where the two have NGRAM_ORDER - 1 tokens in common and are in the same
state: before the verb, after it, or after a verb that follows "and".
"""

from collections.abc import Iterator, Sequence

from e2e_core.slots.english import is_finite_verb
from e2e_core.slots.phrases import SENTENCE_TERMINATORS

NGRAM_ORDER = 6  # bundles store their n-grams, so a change to the contexts needs a migration
END_TOKEN = ""

# A node of the graph: the state of the sentence, then its last NGRAM_ORDER - 1 normalized tokens, padded with "".
Context = tuple[str, ...]

_PADDING = ("",) * (NGRAM_ORDER - 1)
START_CONTEXT: Context = ("opening", *_PADDING)
_SENTENCE_CONTEXT: Context = ("continuation", *_PADDING)
_AFTER_VERB = "predicate"
_AFTER_CONJOINED_VERB = "last predicate"


def normalize_token(token: str) -> str:
    """Return a model's token as it is in an n-gram. Relexicalization selects the indefinite article."""
    return {" an": " a", " An": " A"}.get(token, token)


def advance_context(context: Context, token: str) -> Context:
    """Return the context after `token`. Any sentence that is not an opening can follow any other."""
    if token.strip() in SENTENCE_TERMINATORS - {";"}:
        return _SENTENCE_CONTEXT
    state = context[0]
    if state != _AFTER_CONJOINED_VERB and is_finite_verb(token.strip().lower()):
        state = _AFTER_CONJOINED_VERB if context[-1] == " and" else _AFTER_VERB
    return (state, *context[2:], normalize_token(token))


def extract_ngrams(tokens: Sequence[str]) -> Iterator[str]:
    """Yield each context of a delexicalized text with its next token, separated by tabs. END_TOKEN ends the text."""
    context = START_CONTEXT
    for token in (*tokens, END_TOKEN):
        yield "\t".join((*context, normalize_token(token)))
        context = advance_context(context, token)


def build_successor_map(ngrams: Sequence[str]) -> dict[Context, set[str]]:
    """Return the normalized tokens that may follow each context."""
    successors: dict[Context, set[str]] = {}
    for ngram in ngrams:
        *context, token = ngram.split("\t")
        successors.setdefault(tuple(context), set()).add(token)
    return successors
