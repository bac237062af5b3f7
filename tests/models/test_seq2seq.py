import ast
import itertools
import re
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e_core import Generator
from e2e_core.data.examples import Example
from e2e_core.models.gru import encoders
from e2e_core.models.gru.seq2seq import Seq2Seq
from e2e_core.models.kernels import optimize_for_inference
from e2e_core.models.settings import ENCODERS, ModelSettings
from e2e_core.models.vocabulary import END_ID, START_ID
from e2e_core.training.batches import BatchLoader
from e2e_core.training.loss import compute_loss

VOCABULARIES = {"source": ["price[high]", "rating[high]", "food[Thai]", "food[Lao]"], "target": list("abcde")}
BASELINE_SETTINGS = {"decoder": "bahdanau", "attend_absent": True}
ARCHITECTURES = [
    {"encoder": encoder, "decoder": decoder, "attention_score": attention_score}
    for encoder, decoder, attention_score in itertools.product(ENCODERS, ("luong", "bahdanau"), ("additive", "dot"))
] + [
    {"decoder": decoder, "cell": cell, "layers": layers}
    for decoder in ("luong", "bahdanau")
    for cell, layers in (("lstm", 1), ("lstm", 2), ("gru", 2))
]
EXAMPLE_STRATEGY = st.builds(
    lambda source, target: Example(tuple(source), tuple(target), [0] * len(target)),
    st.lists(st.sampled_from(VOCABULARIES["source"]), min_size=1, unique=True),
    st.text("abcdez", max_size=6),
)


def make_model(**overrides):
    torch.manual_seed(0)
    model_settings = ModelSettings(embedding=5, hidden=7, readout=6, attention=3, **overrides)
    model = Seq2Seq(model_settings, VOCABULARIES, ["price", "rating", "food"])
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.5)
    return model.double().eval()


def make_batch(model, examples):
    loader = BatchLoader(map(model.encode, examples), model.device)
    return loader.get_batch(loader.plan_epoch(batch_size=len(examples), seed=0, epoch=0)[0])


@settings(max_examples=25)
@given(EXAMPLE_STRATEGY)
def test_baseline_settings_match_baseline_equations(example):
    model = make_model(**BASELINE_SETTINGS)
    source_ids, target_ids, _ = model.encode(example)
    attention = model.decoder.attention
    embeddings = model.embedding.weight
    encoder_states = model.encoder.layer(embeddings[source_ids]).relu()
    hidden = encoder_states.sum(0)
    expected_loss = 0
    for previous_id, target_id in zip([START_ID, *target_ids], target_ids):
        scores = attention.energy((attention.key(encoder_states) + attention.query(hidden)).tanh())[:, 0]
        context = scores.softmax(0) @ encoder_states
        gru_input = model.decoder.join(torch.cat([embeddings[len(model.source) + previous_id], context]))
        hidden = torch.gru_cell(gru_input[None], hidden[None], *model.decoder.gru.parameters())[0]
        expected_loss -= model.output(hidden).log_softmax(0)[target_id].item()
    assert compute_loss(model, make_batch(model, [example])).total.item() == pytest.approx(expected_loss, rel=1e-5)


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
@settings(max_examples=10)
@given(st.lists(EXAMPLE_STRATEGY, min_size=2, max_size=4))
def test_padded_batch_loss_equals_sum_of_example_losses(architecture, examples):
    model = make_model(**architecture)

    def compute_total_loss(batch_examples):
        batch = make_batch(model, batch_examples)
        return compute_loss(model, batch, label_smoothing=0.1, alignment_weight=0.3).total.item()

    expected_loss = sum(compute_total_loss([example]) for example in examples)
    assert compute_total_loss(examples) == pytest.approx(expected_loss, rel=1e-5)


def test_label_smoothing_matches_torch_cross_entropy():
    model = make_model()
    batch = make_batch(model, [Example(("food[Thai]",), tuple(text), [None] * len(text)) for text in ("abc", "d")])
    logits = model(batch.sources, batch.targets).logits.transpose(1, 2)
    expected_loss = torch.nn.functional.cross_entropy(logits, batch.targets, label_smoothing=0.2, reduction="sum")
    assert compute_loss(model, batch, label_smoothing=0.2).total.item() == pytest.approx(expected_loss.item())


def test_encode_appends_absent_slot_tokens_and_end_token():
    model = make_model()
    price_example = model.encode(Example(("price[high]",), ("a",), [None]))
    rating_example = model.encode(Example(("rating[high]",), ("a",), [None]))
    assert model.source.decode(price_example.source) == ("price[high]", "no rating", "no food")
    assert model.source.decode(rating_example.source) == ("rating[high]", "no price", "no food")
    assert price_example.target[-1] == END_ID


def test_absent_slots_receive_attention_only_with_attend_absent():
    example = Example(("price[high]",), ("a",), [None])
    assert make_model().compute_attention(example).item() == 1
    assert make_model(**BASELINE_SETTINGS).compute_attention(example).item() < 1


def assert_learns_sample_corpus(trainer, model_directory):
    trainer.train_model().save(model_directory)
    assert trainer.state.history[-1].dev_bleu > 0.6
    text = Generator.load(model_directory).generate("name[Zed], food[Italian]", strategy="greedy")
    assert "Zed" in text
    assert "Italian" in text


@pytest.mark.parametrize(
    ("model_overrides", "train_overrides"),
    [
        (BASELINE_SETTINGS, {"alignment": 0}),
        ({"attention_score": "dot"}, {}),
        ({"encoder": "bigru"}, {}),
        ({}, {"label_smoothing": 0.1}),
    ],
    ids=str,
)
@pytest.mark.slow
def test_model_variant_learns_sample_corpus(make_trainer, tmp_path, model_overrides, train_overrides):
    trainer = make_trainer(model_overrides, epochs=12, eval_every=12, **train_overrides)
    assert_learns_sample_corpus(trainer, tmp_path / "model")


@pytest.mark.slow
def test_documented_custom_encoder_learns_sample_corpus(make_trainer, write_file, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/model.md").read_text("utf-8")
    section = page.partition("## Adding an encoder")[2]
    module_code, registry_entry = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    ((encoder_name, import_path),) = ast.literal_eval(f"{{{registry_entry}}}").items()
    module_name = import_path.partition(":")[0]
    module_path = write_file(f"{module_name}.py", module_code)
    monkeypatch.setattr(encoders, "__path__", [str(module_path.parent)])
    monkeypatch.setitem(ENCODERS, encoder_name, import_path)
    assert_learns_sample_corpus(make_trainer({"encoder": encoder_name}, epochs=12, eval_every=12), tmp_path / "model")


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_reordered_inference_steps_match_teacher_forcing(architecture):
    model = make_model(**architecture).float()
    sources = [("price[high]",), ("food[Thai]", "rating[high]")]
    target_ids = torch.tensor([model.target.encode("abc")] * 3)
    row_indices = torch.tensor([1, 0, 1])
    expected = model(model.encode_sources(sources)[row_indices], target_ids).logits
    inference_model = optimize_for_inference(model)
    with torch.inference_mode():
        state, _ = inference_model.step(inference_model.start(sources), None)
        state = inference_model.reorder(state, row_indices)
        for position in (1, 2):
            state, logits = inference_model.step(state, target_ids[:, position - 1])
            torch.testing.assert_close(logits[:, -5:], expected[:, position, -5:], atol=1e-4, rtol=1e-4)
