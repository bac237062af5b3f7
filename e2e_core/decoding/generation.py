"""Generate texts for a batch of MRs: search, relexicalize, verify, and fall back to templates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from e2e_core.data.examples import Tokens
from e2e_core.decoding.constrained_beam_search import run_constrained_beam_search
from e2e_core.decoding.constraint_builder import ConstraintBuilder
from e2e_core.decoding.fallback import find_length_warnings, generate_template_texts
from e2e_core.decoding.hypotheses import Hypothesis
from e2e_core.decoding.plan_search import PLAN_PASSES, PlanSearch, perturb_ranking
from e2e_core.decoding.requests import GenerationRequest
from e2e_core.decoding.settings import DecodeSettings
from e2e_core.decoding.strategies import get_sample_count, is_constrained_from_start, rerank_mbr, run_search
from e2e_core.models.base import Model
from e2e_core.models.ngram_predictor import NgramPredictor
from e2e_core.slots.delexicalization import DelexicalizedMR
from e2e_core.slots.fluency import FluencyFilter, is_repetitive
from e2e_core.slots.relexicalization import relexicalize_tokens
from e2e_core.slots.results import SlotError
from e2e_core.slots.slot_templates import has_custom_wording
from e2e_core.slots.template_generator import TemplateGenerator
from e2e_core.text import Text

# Added to the rank of a pretrained model's candidate for each bigram that does not occur in the training texts.
NOVEL_BIGRAM_RANK_PENALTY = 5
# The slot error of a hypothesis that reached `decode.max_length`.
_TRUNCATION_ERROR = SlotError("cut_off", "", "")

SearchFunction = Callable[[Sequence[DelexicalizedMR]], dict[Tokens, list[Hypothesis]]]


class BatchGenerator:
    """Generates texts for batches of MRs with fixed decoding options."""

    def __init__(
        self,
        model: Model,
        ngram_predictor: NgramPredictor | None,
        constraint_builder: ConstraintBuilder,
        fluency_filter: FluencyFilter,
        settings: DecodeSettings,
        text_count: int,
    ) -> None:
        """Store the components of the generation pipeline.

        :param ngram_predictor: Replaces sampling in MBR, unless `settings.samples` is a number.
        :param settings: Decoding options, with a nonzero `max_length`.
        :param text_count: Maximum number of texts per MR.
        """
        self.model = model
        self.ngram_predictor = ngram_predictor if settings.samples == "auto" else None
        self.constraint_builder = constraint_builder
        self.verifier = constraint_builder.verifier
        self.schema = constraint_builder.schema
        self.fluency_filter = fluency_filter
        self.settings = settings
        self.text_count = text_count
        self.plan_search = PlanSearch(model, constraint_builder, settings)

    @property
    def rows_per_mr(self) -> int:
        """The approximate number of decoder rows that one MR occupies."""
        if self.settings.strategy == "greedy":
            return 1
        if self.settings.strategy == "sample":
            return self.text_count
        if self.settings.only_verified and self.schema.selects_content:
            return self.plan_search.beam_size
        beam_size = max(self.text_count, self.settings.beam_size)
        if self.settings.strategy == "beam" or self.ngram_predictor is not None:
            return beam_size
        is_constrained = is_constrained_from_start(self.model, self.settings)
        sample_count = get_sample_count(self.settings, is_constrained=is_constrained)
        return max(beam_size, sample_count // 2)  # samples with a common prefix occupy a single row

    def generate(self, batch: Sequence[GenerationRequest]) -> list[list[Text]]:
        """Return up to `text_count` distinct texts per MR, best first. An MR that has none gets a fallback."""
        if not self.settings.only_verified:
            return [
                texts or self._generate_fallback(request) for request, texts in zip(batch, self._generate_texts(batch))
            ]
        return self._generate_verified_texts(batch)

    def _generate_fallback(self, request: GenerationRequest, candidates: Sequence[Hypothesis] = ()) -> list[Text]:
        """Return template texts, unless they are not verified and a candidate has doubts only about its frames."""
        texts = generate_template_texts(
            TemplateGenerator(self.verifier), request, self.text_count, self.settings.max_words
        )
        if texts[0].faithful or not self.schema.attested_frames:
            return texts
        model_texts = self._iter_texts(request, request.sources[0], candidates)
        plausible_texts = (
            text for text in model_texts if not text.faults and {doubt.kind for doubt in text.doubts} == {"role"}
        )
        return list(islice(self._filter_wording(request, plausible_texts), 1)) or texts

    def _generate_texts(self, batch: Sequence[GenerationRequest]) -> list[list[Text]]:
        """Return the model's best texts for each MR, whether verified or not, except those with an avoided phrase."""
        candidates_by_source = self._search_candidates([request.sources[0] for request in batch], is_constrained=False)
        texts_by_mr = []
        for request in batch:
            source = request.sources[0]
            texts = self._iter_texts(request, source, candidates_by_source[source.tokens][: self.text_count])
            texts_by_mr.append([text for text in texts if all(warning.kind != "avoided" for warning in text.doubts)])
        return texts_by_mr

    def _generate_verified_texts(self, batch: Sequence[GenerationRequest]) -> list[list[Text]]:
        """Return the model's acceptable texts for each MR, or else its fallback.

        Each pass searches only for the MRs that have fewer than `text_count` texts after the previous one.
        """
        texts_by_mr: list[list[Text]] = [[] for _ in batch]
        last_candidates: list[Sequence[Hypothesis]] = [() for _ in batch]
        # No candidate can be verified if a required value has a type that does not occur in the training data.
        pending_indices = [
            index for index, request in enumerate(batch) if not self.verifier.find_value_type_warnings(request.required)
        ]
        for plan_slice, search in self._list_search_passes():
            sources = [(index, source) for index in pending_indices for source in batch[index].sources[plan_slice]]
            candidates_by_source = search([source for _, source in sources])
            for index, source in sources:
                if len(texts_by_mr[index]) < self.text_count:
                    last_candidates[index] = candidates_by_source[source.tokens]
                    new_texts = self._select_acceptable_texts(batch[index], source, last_candidates[index])
                    texts_by_mr[index] = list(dict.fromkeys(texts_by_mr[index] + new_texts))[: self.text_count]
            pending_indices = [index for index in pending_indices if len(texts_by_mr[index]) < self.text_count]
        return [
            texts or self._generate_fallback(request, candidates)
            for texts, request, candidates in zip(texts_by_mr, batch, last_candidates)
        ]

    def _list_search_passes(self) -> list[tuple[slice, SearchFunction]]:
        """Return the content plans and the search of each pass, cheapest first."""
        if self.schema.selects_content:
            return [
                (plans, partial(self.plan_search.search_plans, is_ordered=is_ordered))
                for plans, is_ordered in PLAN_PASSES
            ]
        constraint_flags = [] if is_constrained_from_start(self.model, self.settings) else [False]
        if self.verifier.supports_constraints:
            constraint_flags.append(True)
        return [(slice(1), partial(self._search_candidates, is_constrained=flag)) for flag in constraint_flags]

    def _search_candidates(
        self, sources: Sequence[DelexicalizedMR], *, is_constrained: bool
    ) -> dict[Tokens, list[Hypothesis]]:
        """Return the ranked candidates, by source tokens. MRs that differ only in copied values are searched once."""
        sources_by_tokens = {source.tokens: source for source in sources}
        if not sources_by_tokens:
            return {}
        if is_constrained:
            distinct_sources = list(sources_by_tokens.values())
            beam_size = max(2 * self.text_count, self.settings.beam_size)
            candidate_lists = run_constrained_beam_search(
                self.model, self.constraint_builder, distinct_sources, self.settings.max_length, beam_size
            )
        else:
            candidate_lists = run_search(self.model, list(sources_by_tokens), self.settings, self.text_count)
        candidates_by_source = dict(zip(sources_by_tokens, candidate_lists))
        if self.settings.strategy != "mbr":
            return candidates_by_source
        sample_count = get_sample_count(self.settings, is_constrained=is_constrained)
        return rerank_mbr(self.model, self.ngram_predictor, candidates_by_source, self.settings, sample_count)

    def _iter_texts(
        self, request: GenerationRequest, source: DelexicalizedMR, candidates: Sequence[Hypothesis]
    ) -> Iterator[Text]:
        """Yield each distinct relexicalized candidate, with its verification result."""
        type_warnings = self.verifier.find_value_type_warnings(source.slot_values)
        seen_texts = set()
        for candidate in candidates:
            text = relexicalize_tokens(self.schema, source.placeholders, candidate.tokens)
            if text in seen_texts:
                continue
            seen_texts.add(text)
            verification = self.verifier.verify(request.slot_values, text, request.acts, required=request.required)
            if not candidate.is_finished and _TRUNCATION_ERROR not in verification.faults:
                verification.faults.append(_TRUNCATION_ERROR)
            verification.doubts.extend(warning for warning in type_warnings if warning not in verification.doubts)
            verification.doubts.extend(find_length_warnings(text, self.settings.max_words))
            yield Text.create(text, request.mr, verification, "model")

    def _select_acceptable_texts(
        self, request: GenerationRequest, source: DelexicalizedMR, candidates: Sequence[Hypothesis]
    ) -> list[Text]:
        """Return the verified and fluent texts, in rank order, stopping at the `text_count`-th precise one.

        Texts with an imprecise surface form ("cheap" for "less than £20") are moved to the end.
        """
        if self.schema.selects_content:
            candidates = perturb_ranking(candidates, request.slot_values)
        verified_texts = (
            text
            for text in self._iter_texts(request, source, candidates)
            if self.verifier.is_acceptable(text.verification)
        )
        precise_texts: list[Text] = []
        imprecise_texts: list[Text] = []
        for text in self._filter_wording(request, verified_texts):
            if self.verifier.is_imprecise(text.verification, text):
                imprecise_texts.append(text)
            else:
                precise_texts.append(text)
            if len(precise_texts) == self.text_count:
                break
        return precise_texts + imprecise_texts

    def _filter_wording(self, request: GenerationRequest, texts: Iterable[Text]) -> Iterable[Text]:
        """Return the texts that pass the fluency filter. For a pretrained model, novel bigrams also lower the rank.

        A spreadsheet's texts are on the n-gram graph already, which sees neither custom sentences nor repetition.
        """
        if self.schema.selects_content:
            return (
                text
                for text in texts
                if has_custom_wording(self.schema, request.slot_values, text, text.verification.omitted)
                and not (self.schema.is_free_form and is_repetitive(text))
            )
        if not self.model.is_pretrained:
            # Lazy, so that candidates after the last one that the caller needs are never verified.
            return (
                text for text in texts if self.fluency_filter.has_only_known_trigrams(text, text.verification.evidence)
            )
        penalized_ranks: dict[Text, int] = {}
        for text in texts:
            novel_bigram_count = self.fluency_filter.count_novel_bigrams(text, text.verification.evidence)
            if novel_bigram_count is not None:
                rank = len(penalized_ranks)
                penalized_ranks[text] = rank + NOVEL_BIGRAM_RANK_PENALTY * novel_bigram_count
        return sorted(penalized_ranks, key=penalized_ranks.__getitem__)
