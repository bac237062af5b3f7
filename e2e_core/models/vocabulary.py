"""The mapping between tokens and token ids."""

from collections.abc import Iterable, Sequence

from e2e_core.data.examples import Tokens

PAD_ID, START_ID, END_ID, UNKNOWN_ID = range(4)
SPECIAL_TOKENS = ("<pad>", "<start>", "<end>", "<unknown>")


class Vocabulary:
    """Assigns consecutive ids to SPECIAL_TOKENS and then to `tokens`."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.regular_tokens = list(tokens)
        self.tokens = [*SPECIAL_TOKENS, *tokens]
        self.ids = {token: token_id for token_id, token in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Return the id of each token, or UNKNOWN_ID for an out-of-vocabulary token."""
        return [self.ids.get(token, UNKNOWN_ID) for token in tokens]

    def decode(self, token_ids: Iterable[int]) -> Tokens:
        return tuple(map(self.tokens.__getitem__, token_ids))
