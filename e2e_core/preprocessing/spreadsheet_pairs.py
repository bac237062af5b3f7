"""The training pairs of a spreadsheet, and the content plans and n-grams that generation takes from them."""

from collections.abc import Iterable, Sequence

from e2e_core.data.rows import Row
from e2e_core.preprocessing.denoising import denoise_text
from e2e_core.preprocessing.phrase_recombination import recombine_phrases
from e2e_core.preprocessing.relabeling import AlignedPair, SelectedPairs, build_examples, label_texts
from e2e_core.preprocessing.schema_inference.inference import sample_pairs
from e2e_core.preprocessing.schema_inference.template_selection import TEMPLATE_SAMPLE_SIZE, learn_templates
from e2e_core.preprocessing.sentence_recombination import RECOMBINED_PAIR_COUNT, recombine_sentences
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.slots.content_selection import get_plan_key
from e2e_core.slots.ngram_graph import extract_ngrams
from e2e_core.slots.schema import ContentPlan, Schema
from e2e_core.slots.verifier import SlotVerifier

# If whole sentences give fewer texts, they have too few openings, and phrases are recombined too.
MIN_RECOMBINED_PAIR_COUNT = 0.75 * RECOMBINED_PAIR_COUNT


def select_spreadsheet_pairs(
    schema: Schema, train_rows: Sequence[Row], dev_rows: Sequence[Row], settings: PreprocessSettings
) -> SelectedPairs:
    """Return the denoised texts, each labeled with its content plan, and recombinations of their sentences."""
    verifier = SlotVerifier(schema)
    original_pairs = [pair for pair, _ in label_texts(verifier, train_rows)]
    denoised_rows = _denoise_rows(verifier, train_rows)
    template_pairs = sample_pairs(schema, denoised_rows, TEMPLATE_SAMPLE_SIZE)
    schema = learn_templates(verifier.schema, template_pairs)

    recombined_pairs = []
    if settings.augment and original_pairs:
        recombined_pairs = recombine_sentences(SlotVerifier(schema), train_rows, original_pairs)
        if len(recombined_pairs) < MIN_RECOMBINED_PAIR_COUNT and schema.is_free_form and schema.english:
            template_pairs += recombine_phrases(verifier, sample_pairs(schema, train_rows, TEMPLATE_SAMPLE_SIZE))
            schema = learn_templates(verifier.schema, template_pairs)
            recombined_pairs = recombine_sentences(SlotVerifier(schema), train_rows, original_pairs)

    labeled_pairs = list(label_texts(verifier, denoised_rows))
    train_pairs = [pair for pair, _ in labeled_pairs]
    verified_pairs = recombined_pairs or [pair for pair, is_verified in labeled_pairs if is_verified]
    return SelectedPairs(
        schema=_add_content_plans(schema, (verified_pairs or train_pairs)[:RECOMBINED_PAIR_COUNT]),
        train=train_pairs + recombined_pairs,
        dev=[pair for pair, _ in label_texts(verifier, _denoise_rows(verifier, dev_rows))],
        noisy_fraction=1 - len(original_pairs) / sum(len(row.texts) for row in train_rows),
    )


def _denoise_rows(verifier: SlotVerifier, rows: Iterable[Row]) -> list[Row]:
    denoised_rows = []
    for row in rows:
        _, slot_values = verifier.schema.normalize_mr(row.mr)
        denoised_rows.append(row._replace(texts=tuple(denoise_text(verifier, slot_values, text) for text in row.texts)))
    return denoised_rows


def _add_content_plans(schema: Schema, pairs: Sequence[AlignedPair]) -> Schema:
    """Return `schema` with the content plans and the n-grams of `pairs`."""
    word_counts = {
        tuple(dict.fromkeys(get_plan_key(schema, slot_value) for slot_value in pair.slot_values)): len(
            pair.text.split()
        )
        for pair in pairs
    }
    return schema.copy_with(
        plans=[ContentPlan(slots=list(keys), word_count=word_count) for keys, word_count in word_counts.items()],
        ngrams=sorted({ngram for example in build_examples(schema, pairs) for ngram in extract_ngrams(example.target)}),
    )
