"""The source vocabulary of the GRU model, which also encodes the slots that an MR lacks."""

from collections.abc import Iterable, Sequence

from e2e_core.data.tokens import PLACEHOLDER_END, PLACEHOLDER_START
from e2e_core.models.vocabulary import UNKNOWN_ID, Vocabulary


class SourceVocabulary(Vocabulary):
    """A vocabulary with an additional absent-slot token, such as `no area`, for each slot."""

    def __init__(self, tokens: Sequence[str], slot_names: Sequence[str]) -> None:
        absent_slot_tokens = {slot: f"no {slot}" for slot in slot_names}
        super().__init__(list(dict.fromkeys([*tokens, *absent_slot_tokens.values()])))
        self.absent_slot_ids = {slot: self.ids[token] for slot, token in absent_slot_tokens.items()}

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Return the ids of an MR's tokens, followed by the absent-slot id of each slot that the MR lacks."""
        tokens = list(tokens)
        present_slots = {
            token.removeprefix(PLACEHOLDER_START).partition("[")[0].rstrip(PLACEHOLDER_END) for token in tokens
        }
        # An out-of-vocabulary `price[cheap]#3` (the third value of a slot) falls back to `price[cheap]`.
        token_ids = [self.ids.get(token) or self.ids.get(token.rpartition("#")[0], UNKNOWN_ID) for token in tokens]
        return token_ids + [token_id for slot, token_id in self.absent_slot_ids.items() if slot not in present_slots]
