"""Template texts for a request, for which the model has no acceptable text."""

from e2e_core.decoding.requests import GenerationRequest
from e2e_core.slots.results import VerificationWarning
from e2e_core.slots.template_generator import TemplateGenerator
from e2e_core.text import Text

# Number of a row's content plans for which the template generator is tried.
MAX_TEMPLATE_PLAN_COUNT = 3


def generate_template_texts(
    template_generator: TemplateGenerator, request: GenerationRequest, text_count: int, max_words: int = 0
) -> list[Text]:
    """Return up to `text_count` template texts, best first.

    The `method` of a text is "plain" if it contains a default sentence, and "composed" otherwise. A spreadsheet's row
    gets optional slots only in a verified text that has no default sentence.

    :param max_words: The value of `decode.max_words`.
    """
    act_candidates = [request.acts]
    if template_generator.schema.selects_content:
        plans = [*(source.slot_values for source in request.sources[:MAX_TEMPLATE_PLAN_COUNT]), request.required]
        act_candidates = [(("", plan),) for plan in dict.fromkeys(map(tuple, filter(None, plans)))] or act_candidates
    for acts in act_candidates:
        texts = []
        for text, verification, is_plain in template_generator.generate(
            acts, request.slot_values, text_count, request.required
        ):
            verification.doubts.extend(find_length_warnings(text, max_words))
            texts.append(Text.create(text, request.mr, verification, "plain" if is_plain else "composed"))
        if texts[0].faithful and texts[0].method == "composed":
            break
    return texts


def find_length_warnings(text: str, max_words: int) -> list[VerificationWarning]:
    """Return a warning if `text` has more than `max_words` words. A limit of 0 is no limit."""
    return [VerificationWarning("long", "", str(max_words))] if 0 < max_words < len(text.split()) else []
