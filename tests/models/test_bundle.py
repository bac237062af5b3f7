import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from safetensors.torch import load, save

from e2e_core import Generator, InputError
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.files import format_table
from e2e_core.models.bundle import BUNDLE_FILES

FORMAT_1_DIRECTORY = Path(__file__).parents[1] / "fixtures/bundle_v1"
FORMAT_1_COMMIT = "5fc1956"  # its packaged model has format 1


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(FORMAT_1_DIRECTORY, tmp_path / "model")


def test_format_1_bundle_loads_and_generates():
    text = Generator.load(FORMAT_1_DIRECTORY).generate("name[Okra], food[French]", strategy="greedy")
    assert text == "Okra serves French food."


def test_format_1_bundle_returns_model_output_as_unverified():
    text = Generator.load(FORMAT_1_DIRECTORY).generate("name[Okra], food[French]")
    assert text.method == "model"
    assert text.status == "unverified"
    assert "train the model again" in text.diagnostics


def test_save_and_load_preserve_weights_and_schema(tmp_path):
    original = Generator.load(FORMAT_1_DIRECTORY).bundle
    original.save(tmp_path)
    reloaded = Generator.load(tmp_path).bundle
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(BUNDLE_FILES)
    assert save(reloaded.model.state_dict()) == save(original.model.state_dict())
    assert reloaded.schema.model_dump() == original.schema.model_dump()


@pytest.mark.parametrize("file_name", BUNDLE_FILES)
def test_load_rejects_truncated_file(model_directory, file_name):
    path = model_directory / file_name
    path.write_bytes(path.read_bytes()[:-20])
    # `Schema.load` raises the error for schema.json, with a different message.
    expected_message = file_name if file_name == "schema.json" else f"{file_name} is corrupt or truncated"
    with pytest.raises(InputError, match=expected_message):
        Generator.load(model_directory)


@pytest.mark.parametrize("file_name", BUNDLE_FILES)
def test_load_rejects_missing_file(model_directory, file_name):
    (model_directory / file_name).unlink()
    with pytest.raises(InputError, match=file_name):
        Generator.load(model_directory)


def test_load_rejects_missing_tensor(model_directory):
    weights_path = model_directory / "model.safetensors"
    tensors = load(weights_path.read_bytes())
    del tensors["energy"]
    weights_path.write_bytes(save(tensors))
    with pytest.raises(InputError, match=r"energy\.weight is missing"):
        Generator.load(model_directory)


def test_load_rejects_unexpected_tensor_key(model_directory):
    weights_path = model_directory / "model.safetensors"
    tensors = load(weights_path.read_bytes())
    weights_path.write_bytes(save(tensors | {"gate": tensors["energy"].clone()}))
    with pytest.raises(InputError, match=r"model\.safetensors: unexpected tensor keys: gate"):
        Generator.load(model_directory)


def test_load_rejects_newer_format_version(model_directory):
    (model_directory / "config.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="version 99 is newer"):
        Generator.load(model_directory)


def test_format_1_packaged_model_reproduces_its_greedy_outputs(e2e_directory, tmp_path):
    for file_name in BUNDLE_FILES:
        command = ["git", "show", f"{FORMAT_1_COMMIT}:e2e_core/pretrained/{file_name}"]
        result = subprocess.run(command, cwd=FORMAT_1_DIRECTORY, capture_output=True)
        if result.returncode:
            pytest.skip("requires the Git history")
        (tmp_path / file_name).write_bytes(result.stdout)
    mrs = [row.mr for row in read_corpus(e2e_directory / "testset_w_refs.csv").rows]
    texts = Generator.load(tmp_path).generate(mrs, strategy="greedy")
    table = format_table([("MR", "output"), *zip(map(str, mrs), texts)], "\t")
    assert hashlib.sha256(table.encode()).hexdigest().startswith("2d3537ba63c8e5ba")
