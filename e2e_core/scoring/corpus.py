"""The corpus under evaluation, in the representations that the metrics use."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from e2e_core.data.mr import MR, normalize_slot_name
from e2e_core.data.ngrams import EncodedTexts
from e2e_core.data.tables.column_roles import normalize_column_name
from e2e_core.parallel import map_in_processes
from e2e_core.scoring.overlap import NgramOverlap, TokenizedCorpus
from e2e_core.scoring.settings import ScoreSettings
from e2e_core.scoring.tokenizers import tokenize_ptb
from e2e_core.slots.content_selection import select_required
from e2e_core.slots.migrations import create_verifier
from e2e_core.slots.results import VerificationResult
from e2e_core.slots.schema import Schema, SlotValue

NIST_NGRAM_ORDER = 5  # maximum n-gram order of NIST, which uses the same n-gram counts as BLEU


class Segment(NamedTuple):
    """A hypothesis with its references and, if known, its MR."""

    mr: MR | None
    hypothesis: str
    references: tuple[str, ...]


class EvaluationCorpus:
    """The input of every metric. Tokens, n-gram counts and verifications are computed on first use and cached."""

    def __init__(self, segments: Sequence[Segment], schema: Schema, settings: ScoreSettings) -> None:
        self.segments = segments
        self.schema = schema
        self.settings = settings
        self.hypotheses = [segment.hypothesis for segment in segments]
        self.references = [segment.references for segment in segments]
        # The dialogue acts and slot values of each segment. Both are empty if the segment has no MR.
        self.normalized_mrs = [
            schema.normalize_mr(drop_ignored_columns(segment.mr, schema)) if segment.mr else ((), [])
            for segment in segments
        ]
        self.slot_values_by_segment = [slot_values for _, slot_values in self.normalized_mrs]

    @cached_property
    def tokenized(self) -> TokenizedCorpus:
        return TokenizedCorpus(self.hypotheses, self.references)

    @cached_property
    def overlap(self) -> NgramOverlap:
        """The n-gram overlap of the lowercased BLEU tokens, for BLEU and NIST."""
        max_order = max(NIST_NGRAM_ORDER, self.settings.bleu_order)
        return NgramOverlap(self.tokenized.tokenize_for_bleu(), self.tokenized.reference_counts, max_order)

    @cached_property
    def ptb_tokens(self) -> EncodedTexts:
        """The hypotheses, followed by the references, as Penn Treebank tokens."""
        return self.tokenized.whitespace_tokens.retokenize(tokenize_ptb)

    def iter_ptb_segments(self) -> Iterator[tuple[list[int], list[list[int]]]]:
        """Yield the Penn Treebank token IDs of each segment's hypothesis and references."""
        encoded_references = islice(self.ptb_tokens.iter_texts(), len(self.segments), None)
        for hypothesis, references in zip(self.ptb_tokens.iter_texts(), self.references):
            yield hypothesis, list(islice(encoded_references, len(references)))

    @cached_property
    def verifications(self) -> list[VerificationResult]:
        """The verification of each hypothesis against its MR. It is empty if the segment has no MR."""
        verifier = create_verifier(self.schema)

        def verify_segment(index: int) -> VerificationResult:
            acts, slot_values = self.normalized_mrs[index]
            if not acts:
                return VerificationResult([], [], [])
            required = select_required(self.schema, slot_values)
            return verifier.verify(slot_values, self.hypotheses[index], acts, required=required)

        return map_in_processes(verify_segment, range(len(self.segments)))

    @cached_property
    def scored_slot_values(self) -> list[list[SlotValue]]:
        """The slot values of each segment, except the optional ones that its hypothesis omits."""
        return [
            [slot_value for slot_value in slot_values if slot_value not in verification.omitted]
            for slot_values, verification in zip(self.slot_values_by_segment, self.verifications)
        ]


def drop_ignored_columns(mr: MR, schema: Schema) -> MR:
    """Return `mr` without the slots that are ignored columns of the spreadsheet that `schema` was inferred from."""
    if not schema.selects_content:
        return mr
    ignored_keys = set(map(normalize_column_name, schema.columns.ignore_columns))
    return MR.from_pairs([pair for pair in mr.pairs if normalize_slot_name(pair[0]) not in ignored_keys])
