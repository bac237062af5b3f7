"""The encoder of Puzikov and Gurevych (2018), which is invariant to the order of the slots."""

from torch import Tensor, nn

from e2e_core.models.settings import ModelSettings

# Multiplier of the default weight initialization, which keeps the summary within the range of a GRU state.
INITIAL_WEIGHT_SCALE = 0.3


class MLPEncoder(nn.Module):
    """h_i = ReLU(W x_i + b), and the summary is the sum of all h_i.

    A sum over many positions would exceed the range of a GRU state. For a source longer than
    `settings.summed_positions`, the sum is therefore multiplied by summed_positions / length. 0 disables this scaling.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.max_summed_positions = settings.summed_positions
        self.layer = nn.Linear(settings.embedding, settings.hidden)
        self.layer.weight.data *= INITIAL_WEIGHT_SCALE

    def forward(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        states = self.layer(embedded).relu() * mask[:, :, None]  # [B, S, H]
        summary = states.sum(1)  # [B, H]
        if self.max_summed_positions:
            lengths = mask.sum(1, keepdim=True)  # [B, 1]
            summary = summary * (self.max_summed_positions / lengths).clamp(max=1).to(states.dtype)
        return states, summary
