"""The bidirectional encoder of Bahdanau et al. (2015)."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from e2e_core.models.settings import ModelSettings


class BiGRUEncoder(nn.Module):
    """h_i = forward state + backward state. The summary is the sum of the final states of both directions."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.gru = nn.GRU(settings.embedding, settings.hidden, batch_first=True, bidirectional=True)

    def forward(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        packed_inputs = pack_padded_sequence(embedded, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        packed_states, final_states = self.gru(packed_inputs)  # final_states: [2, B, H]
        states, _ = pad_packed_sequence(packed_states, batch_first=True, total_length=mask.shape[1])  # [B, S, 2H]
        forward_states, backward_states = states.chunk(2, 2)
        return forward_states + backward_states, final_states.sum(0)
