"""Recurrent decoders, with attention after the RNN (Luong) or before it (Bahdanau).

A decoder takes the embeddings of the previous tokens [B, T, E], the RNN's state [K, B, H] and the encoder memory.
Training passes whole sequences; decoding passes one token at a time (T = 1).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from e2e_core.models.gru.attention import ATTENTION_CLASSES, Memory
from e2e_core.models.settings import ModelSettings


class DecoderOutput(NamedTuple):
    outputs: Tensor  # [B, T, output_size] input of the output layer
    attention: Tensor  # [B, T, S]
    hidden: Tensor  # [K, B, H] state after the last token


class RecurrentDecoder(nn.Module):
    """Gives a GRU and an LSTM one interface, in which the state is one tensor [K, B, H].

    It has the hidden state of each layer, followed for an LSTM by the cell state of each layer.
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings

    def add_rnn(self, input_size: int) -> None:
        """Add the submodule `gru` or `lstm`."""
        rnn_class = nn.LSTM if self.settings.cell == "lstm" else nn.GRU
        rnn = rnn_class(input_size, self.settings.hidden, self.settings.layers, batch_first=True)
        self.add_module(self.settings.cell, rnn)

    def create_state(self, summary: Tensor) -> Tensor:
        """Return the initial state: the encoder's `summary` [B, H] in each layer, and zeros as the cell states."""
        hidden = summary.repeat(self.settings.layers, 1, 1)
        return torch.cat([hidden, torch.zeros_like(hidden)]) if self.settings.cell == "lstm" else hidden

    def run_rnn(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return the top layer's outputs [B, T, H] and the final state."""
        rnn = self.get_submodule(self.settings.cell)
        if self.settings.cell == "lstm":
            outputs, hidden_and_cell = rnn(inputs, state.chunk(2))
            return outputs, torch.cat(hidden_and_cell)
        outputs, state = rnn(inputs, state)
        return outputs, state


class LuongDecoder(RecurrentDecoder):
    """Attention after the RNN (Luong et al., 2015, without input feeding), computed for all time steps at once.

    s_t = RNN(y_t-1, s_t-1)
    c_t = attention(s_t), over the values U h_i
    o_t = tanh(W s_t + c_t)
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.add_rnn(settings.embedding)
        self.attention = ATTENTION_CLASSES[settings.attention_score](settings)
        self.value = nn.Linear(settings.hidden, settings.readout, bias=False)  # U
        self.join = nn.Linear(settings.hidden, settings.readout)  # W
        self.tanh = nn.Tanh()
        self.output_size = settings.readout

    def forward(self, embedded: Tensor, hidden: Tensor, memory: Memory) -> DecoderOutput:
        states, final_hidden = self.run_rnn(embedded, hidden)  # [B, T, H], [K, B, H]
        contexts, weights = self.attention(states, memory)
        return DecoderOutput(self.tanh(self.join(states) + contexts), weights, final_hidden)


class BahdanauDecoder(RecurrentDecoder):
    """Attention before the RNN (Bahdanau et al., 2015), as in the baseline. The time steps run sequentially.

    c_t = attention(s_t-1)
    s_t = RNN(W [y_t-1; c_t], s_t-1)
    o_t = s_t
    """

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self.attention = ATTENTION_CLASSES[settings.attention_score](settings)
        self.value = nn.Identity()
        self.join = nn.Linear(settings.embedding + settings.hidden, settings.hidden)  # W
        self.add_rnn(settings.hidden)
        self.output_size = settings.hidden

    def forward(self, embedded: Tensor, hidden: Tensor, memory: Memory) -> DecoderOutput:
        outputs, weights = [], []
        for step_input in embedded.split(1, dim=1):  # [B, 1, E]
            top_hidden = hidden[self.settings.layers - 1]  # [B, H]
            context, step_weights = self.attention(top_hidden[:, None], memory)
            step_output, hidden = self.run_rnn(self.join(torch.cat([step_input, context], 2)), hidden)
            outputs.append(step_output)
            weights.append(step_weights)
        return DecoderOutput(torch.cat(outputs, 1), torch.cat(weights, 1), hidden)


DECODER_CLASSES: dict[str, type[LuongDecoder | BahdanauDecoder]] = {"luong": LuongDecoder, "bahdanau": BahdanauDecoder}
