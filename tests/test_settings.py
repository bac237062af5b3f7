import re
import shutil
from pathlib import Path

import pytest
import yaml

from e2e_core.decoding.settings import DecodeSettings
from e2e_core.errors import InputError
from e2e_core.models.settings import ModelSettings
from e2e_core.project.params import SECTIONS, set_params, validate_params
from e2e_core.settings import read_yaml
from e2e_core.training.hyperparameters import recommend_hyperparameters
from e2e_core.training.params import format_recommendation, load_train_settings
from e2e_core.training.settings import TrainSettings

PARAMS_PATH = Path(__file__).parents[1] / "params.yaml"
FORMAT_1_PATH = Path(__file__).with_name("fixtures") / "params_v1.yaml"
FORMAT_2_PATH = FORMAT_1_PATH.with_name("params_v2.yaml")
E2E_SIZE = 45_036


@pytest.fixture
def edit_params(tmp_path):
    def edit_params(source, values):
        path = shutil.copyfile(source, tmp_path / "params.yaml")
        set_params(path, values)
        return path

    return edit_params


def test_params_file_has_every_setting_with_a_comment():
    keys = {name: set(section) for name, section in read_yaml(PARAMS_PATH).items()}
    assert keys == {settings_class.section: set(settings_class.model_fields) for settings_class in SECTIONS}
    assert all(" # " in line for line in PARAMS_PATH.read_text("utf-8").splitlines() if re.match(r"  \w", line))


@pytest.mark.parametrize("model_type", ["gru", "pretrained"])
def test_params_file_has_the_recommended_values_as_literals(model_type):
    params = yaml.safe_load(PARAMS_PATH.read_bytes())
    for name, expected in recommend_hyperparameters(model_type, params["meta"]["tuned_for"], 0).items():
        section, key = name.split(".")
        assert params[section][key] == expected


@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        (FORMAT_1_PATH, {}, ([], 0)),
        (FORMAT_2_PATH, {}, ([], 0)),
        (PARAMS_PATH, {}, ([], 0)),
        (PARAMS_PATH, {"decode.required_slots": "all", "decode.max_words": 30}, (["all"], 30)),
        (PARAMS_PATH, {"decode.required_slots": ["rent", "area"]}, (["rent", "area"], 0)),
    ],
)
def test_content_selection_params_are_optional(edit_params, source, values, expected):
    settings = DecodeSettings.from_params(edit_params(source, values))
    assert (settings.required_slots, settings.max_words) == expected


def test_parse_accepts_numbers_as_dvc_writes_them(write_file):
    settings = TrainSettings.parse(read_yaml(write_file("p.yaml", "lr: 1e-05\nepochs: 1000.0")))
    assert (settings.lr, settings.epochs) == (1e-5, 1000)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"train.lrr": "1"}, "train.lrr is not a known key. The keys are .*lr,"),
        ({"train.lr": "-1"}, "train.lr can't be '-1'"),
        ({"train.lr": "nan"}, "train.lr can't be 'nan'"),
        ({"train.epochs": "many"}, "train.epochs can't be 'many'.*integer.*auto"),
        ({"train.device": "gpu"}, "train.device can't be 'gpu'.*cuda"),
        ({"finetune.seed": "1"}, "finetune.seed is not a known key"),
        ({"training.lr": "1"}, "training is not a known section"),
    ],
)
def test_validate_params_names_the_invalid_key(edit_params, values, message):
    with pytest.raises(InputError, match=message):
        validate_params(edit_params(PARAMS_PATH, values))


@pytest.mark.parametrize(
    ("source", "values", "model_type", "example_count", "expected"),
    [
        (PARAMS_PATH, {}, "gru", E2E_SIZE, ("sgd", 4.0, 10, 128)),
        (PARAMS_PATH, {}, "gru", 100, ("sgd", 4.0, 10, 128)),
        (PARAMS_PATH, {"train.batch_size": 32}, "gru", E2E_SIZE, ("sgd", 4.0, 10, 32)),
        (PARAMS_PATH, {"train.batch_size": 32, "train.lr": "auto"}, "gru", E2E_SIZE, ("sgd", 4.0, 10, 32)),
        (PARAMS_PATH, {"train.lr": "auto", "train.epochs": "auto"}, "gru", 100, ("sgd", 1.0, 100, 128)),
        (PARAMS_PATH, {"train.lr": 0.1}, "pretrained", E2E_SIZE, ("adamw", 0.003, 2, 16)),
        (PARAMS_PATH, {"finetune.lr": 0.01, "finetune.epochs": "auto"}, "pretrained", 400, ("adamw", 0.01, 4, 16)),
        # Released files keep their meaning.
        (FORMAT_1_PATH, {}, "gru", E2E_SIZE, ("sgd", 2.0, 10, 128)),
        (FORMAT_2_PATH, {}, "gru", E2E_SIZE, ("sgd", 4.0, 10, 128)),
        (FORMAT_2_PATH, {}, "gru", 10_000, ("sgd", 2.0, 39, 128)),
        (FORMAT_2_PATH, {}, "gru", 100, ("sgd", 1.0, 100, 32)),
        (FORMAT_2_PATH, {"train.batch_size": 32}, "gru", E2E_SIZE, ("sgd", 2.0, 10, 32)),
        (FORMAT_2_PATH, {"train.batch_size": 64}, "gru", 100, ("sgd", 2.0, 100, 64)),
        (FORMAT_2_PATH, {"train.optimizer": "adamw", "train.batch_size": 32}, "gru", 100, ("adamw", 0.004, 100, 32)),
        (FORMAT_2_PATH, {"train.batch_size": 4}, "pretrained", 400, ("adamw", 0.003, 4, 4)),
        (FORMAT_2_PATH, {"train.lr": 0.01, "train.epochs": 7}, "pretrained", 400, ("adamw", 0.01, 7, 16)),
    ],
)
def test_load_train_settings_resolves_each_format(edit_params, source, values, model_type, example_count, expected):
    path = edit_params(source, values)
    validate_params(path)
    settings = load_train_settings(model_type, example_count, path).resolve_auto_values(model_type, example_count, 10)
    assert (settings.optimizer, settings.lr, settings.epochs, settings.batch_size) == expected


@pytest.mark.parametrize(
    ("source", "values", "example_count", "expected_flags"),
    [
        (PARAMS_PATH, {}, E2E_SIZE, None),
        (PARAMS_PATH, {"train.lr": 0.1}, E2E_SIZE, None),
        (PARAMS_PATH, {}, 25_000, "-S train.epochs=14"),
        (PARAMS_PATH, {"train.epochs": 14}, 25_000, None),
        (PARAMS_PATH, {"train.epochs": "auto"}, 25_000, None),
        (PARAMS_PATH, {"model.type": "pretrained"}, 400, "-S finetune.epochs=4"),
        (FORMAT_2_PATH, {}, 400, None),
    ],
)
def test_format_recommendation_lists_values_for_other_corpus(
    edit_params, source, values, example_count, expected_flags
):
    path = edit_params(source, values)
    model_settings = ModelSettings.from_params(path)
    train_settings = load_train_settings(model_settings.type, example_count, path)
    message = format_recommendation(model_settings, train_settings, example_count, 0, path)
    assert (message.splitlines()[-1] if message else None) == expected_flags
