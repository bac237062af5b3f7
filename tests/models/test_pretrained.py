import json
import pickle
import shutil
from string import ascii_lowercase

import pytest
import torch
from safetensors.torch import load_file

from e2e_core.data.mr_parser import parse_mr
from e2e_core.data.rows import Row
from e2e_core.data.tokens import format_placeholder
from e2e_core.errors import InputError
from e2e_core.generator import Generator
from e2e_core.models.bundle import build_model
from e2e_core.models.kernels import optimize_for_inference
from e2e_core.models.pretrained.download import resolve_model_directory
from e2e_core.models.pretrained.prompt import build_prompt
from e2e_core.models.settings import ModelSettings
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.settings import TrainSettings

SENTENCE_TEMPLATES = {"town": "It is in {}.", "price": "It costs £{}.", "guide": "Your guide is {}."}


def build_tour_row(index):
    """Return a row with a name and two of the three slots in SENTENCE_TEMPLATES."""
    name = f"Tour {index}X"
    slot_values = {
        "town": f"Town{ascii_lowercase[index % 15]}",
        "price": str(20 + index),
        "guide": f"Guide{ascii_lowercase[index % 26]}",
    }
    omitted_slot = list(slot_values)[index % 3]
    del slot_values[omitted_slot]
    mr = ", ".join(f"{slot}[{value}]" for slot, value in ({"name": name} | slot_values).items())
    sentences = [SENTENCE_TEMPLATES[slot].format(value) for slot, value in slot_values.items()]
    return Row(parse_mr(mr), (" ".join([f"{name} is a walk.", *sentences]),), "")


@pytest.fixture(scope="module")
def tour_data():
    train_rows = [build_tour_row(index) for index in range(60)]
    dev_rows = train_rows[:9]
    dataset = build_dataset(infer_schema(train_rows), train_rows, dev_rows, PreprocessSettings())
    return TrainingData(dataset.schema, dataset.vocabularies, dataset.train, dataset.dev, dev_rows)


def make_model_settings(model_directory):
    return ModelSettings(type="pretrained", pretrained=str(model_directory))


def build_pretrained_model(model_directory, data):
    return build_model(make_model_settings(model_directory), data.vocabularies, data.schema)


@pytest.fixture(scope="module")
def fine_tuned_generator(tour_data, make_tiny_pretrained):
    train_settings = TrainSettings(epochs=12, lr=0.05, device="cpu", eval_every=12)
    return Generator(Trainer(tour_data, make_model_settings(make_tiny_pretrained("t5")), train_settings).train_model())


@pytest.fixture
def directory_without_weights(make_tiny_pretrained, tmp_path):
    for file_name in ("config.json", "tokenizer.json"):
        shutil.copy(make_tiny_pretrained("t5") / file_name, tmp_path)
    return tmp_path


def test_build_prompt_linearizes_source_tokens():
    placeholder = format_placeholder("name")
    source = [placeholder, "genres[puzzle]", "genres[a|b]", "has_demo[]", "price[low]#2", "give_opinion()"]
    expected = f" name: {placeholder}| genres: puzzle| a/b| has demo: ?| price: low| give opinion|"
    assert "".join(build_prompt(source)) == expected
    assert "".join(build_prompt(["inform(area)#2", "size (m)[x (y)]"])) == " inform: area| size (m): x (y)|"


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_incremental_decoding_matches_teacher_forcing_logits(tour_data, make_tiny_pretrained, family):
    model = optimize_for_inference(build_pretrained_model(make_tiny_pretrained(family), tour_data))
    examples = tour_data.train[:2]
    sources = [examples[0].source, examples[1].source[:1]]  # different lengths, so that one is padded
    targets = torch.tensor([model.encode(example).target[:6] for example in examples])
    row_indices = [1, 0, 0, 1]  # unsorted, with two hypotheses per MR
    with torch.inference_mode():
        expected_logits = model(model.encode_sources(sources), targets).logits[row_indices]
        state, _ = model.step(model.start(sources), None)
        state = model.reorder(state, torch.tensor(row_indices))
        for position in range(1, 6):
            state, logits = model.step(state, targets[row_indices, position - 1])
            is_unmasked = logits.isfinite()
            assert is_unmasked.any(1).all()
            assert torch.allclose(logits[is_unmasked], expected_logits[:, position][is_unmasked], atol=1e-4)


def test_build_model_copies_pretrained_layer_weights(tour_data, make_tiny_pretrained):
    model_directory = make_tiny_pretrained("t5")
    state_dict = build_pretrained_model(model_directory, tour_data).network.state_dict()
    pretrained_tensors = load_file(model_directory / "model.safetensors")
    layer_keys = [key for key in pretrained_tensors if ".block." in key]
    assert layer_keys
    for key in layer_keys:
        assert state_dict[key].equal(pretrained_tensors[key]), key


@pytest.mark.parametrize("name", ["Győri", "A < B", "寿司 £"])
def test_generate_copies_out_of_vocabulary_values(fine_tuned_generator, name):
    text = fine_tuned_generator.generate({"name": name, "town": "Łódź", "price": "999"})
    assert text == f"{name} is a walk. It is in Łódź. It costs £999."
    assert text.method == "model"


def test_generate_realizes_more_slots_than_any_training_mr(fine_tuned_generator):
    text = fine_tuned_generator.generate("name[Owl Walk], town[Ely], price[12], guide[Zoë]")
    assert text.faithful
    for phrase in ("in Ely", "costs £12", "is Zoë"):
        assert phrase in text


@pytest.mark.parametrize("strategy", ["greedy", "beam", "sample", "mbr"])
def test_each_strategy_generates_text_with_normalized_attention(fine_tuned_generator, strategy):
    text = fine_tuned_generator.generate("name[Owl Walk], town[Ely], price[12]", strategy=strategy)
    assert "Owl Walk" in text
    attention = fine_tuned_generator.attention(text)
    assert attention.weights.shape == (len(attention.words), 3)
    assert attention.weights.sum(1) == pytest.approx(1, abs=1e-4)


def test_bundle_loads_and_pickles_without_pretrained_directory(fine_tuned_generator, tmp_path):
    fine_tuned_generator.bundle.save(tmp_path)
    config_path = tmp_path / "config.json"
    config = json.loads(config_path.read_bytes())
    config["model"]["pretrained"] = "nonexistent"
    config_path.write_text(json.dumps(config))
    unpickled_generator = pickle.loads(pickle.dumps(Generator.load(tmp_path)))
    mrs = [f"name[Walk {index}], town[Ely], guide[Ann]" for index in range(3)]
    assert unpickled_generator.generate(mrs) == fine_tuned_generator.generate(mrs)


def test_resolve_model_directory_rejects_pickled_weights(directory_without_weights):
    (directory_without_weights / "pytorch_model.bin").touch()
    with pytest.raises(InputError, match=r"has no model\.safetensors.*a directory.*gru"):
        resolve_model_directory(str(directory_without_weights))


@pytest.mark.parametrize(
    "config",
    [{"model_type": "gpt2"}, {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}],
    ids=["decoder_only", "custom_code"],
)
def test_build_model_rejects_unsupported_architecture_without_running_its_code(
    tour_data, directory_without_weights, config
):
    model_directory = directory_without_weights
    marker_path = model_directory / "executed"
    (model_directory / "model.safetensors").touch()
    (model_directory / "config.json").write_text(json.dumps(config))
    (model_directory / "custom.py").write_text(f"open({str(marker_path)!r}, 'w')")
    with pytest.raises(InputError, match="not an encoder-decoder model"):
        build_pretrained_model(model_directory, tour_data)
    assert not marker_path.exists()
