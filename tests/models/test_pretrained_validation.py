import hashlib
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import HfApi, constants
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from e2e_core.errors import InputError
from e2e_core.models.pretrained.download import resolve_model_directory
from e2e_core.models.pretrained.validation import validate_pretrained_model
from e2e_core.models.settings import ModelSettings

COMMIT = "a" * 40
HUB_MODEL_NAME = "test/tiny"


class HubRequestHandler(BaseHTTPRequestHandler):
    """Serves the files of `server.directory`, after one failure for each status in `server.failure_statuses`."""

    def do_GET(self):
        self.server.requested_paths.append(self.path)
        files = {path.name: path.read_bytes() for path in self.server.directory.iterdir()}
        if self.server.failure_statuses:
            self.send_error(self.server.failure_statuses.pop())
            return
        if "/resolve/" in self.path:
            content = files[self.path.rpartition("/")[2]]
        elif "/tree/" in self.path:
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in files.items()
            ]
            content = json.dumps(entries).encode()
        else:
            siblings = [{"rfilename": name} for name in files]
            content = json.dumps({"id": HUB_MODEL_NAME, "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def set_hub_port(monkeypatch, port):
    endpoint = f"http://127.0.0.1:{port}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr("huggingface_hub.model_info", HfApi(endpoint).model_info)


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("e2e_core.retries.RETRY_DELAYS_SECONDS", (0, 0))


@pytest.fixture
def model_directory(make_tiny_pretrained, tmp_path):
    return shutil.copytree(make_tiny_pretrained("t5"), tmp_path / "model")


@pytest.fixture
def hub(model_directory, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubRequestHandler) as server:
        server.directory, server.failure_statuses, server.requested_paths = model_directory, [], []
        set_hub_port(monkeypatch, server.server_port)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


def validate_model(name):
    validate_pretrained_model(ModelSettings(type="pretrained", pretrained=str(name)))


def split_into_shards(model_directory):
    """Replace the weights file with shards, and return the path of the last one."""
    network = AutoModelForSeq2SeqLM.from_pretrained(model_directory)
    network.save_pretrained(model_directory, max_shard_size="100KB")
    (model_directory / "model.safetensors").unlink(missing_ok=True)
    return max(model_directory.glob("model-*.safetensors"))


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_supported_model_is_run_only_once(make_tiny_pretrained, monkeypatch, family):
    validate_model(make_tiny_pretrained(family))
    monkeypatch.delattr("e2e_core.models.pretrained.smoke_test.run_smoke_test")
    validate_model(make_tiny_pretrained(family))


@pytest.mark.parametrize("file_name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_file_that_is_truncated_after_validation_is_rejected(model_directory, file_name):
    validate_model(model_directory)
    path = model_directory / file_name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="is corrupt"):
        validate_model(model_directory)


def test_missing_shard_is_named(model_directory):
    shard_path = split_into_shards(model_directory)
    validate_model(model_directory)
    shard_path.unlink()
    with pytest.raises(InputError, match=f"has no {shard_path.name}"):
        validate_model(model_directory)


def test_missing_tensor_is_named(model_directory):
    tensors = load_file(model_directory / "model.safetensors")
    save_file(
        {key: tensor.clone() for key, tensor in tensors.items() if key != "encoder.final_layer_norm.weight"},
        model_directory / "model.safetensors",
    )
    with pytest.raises(InputError, match=r"lack encoder\.final_layer_norm\.weight"):
        validate_model(model_directory)


def test_encoder_decoder_with_its_own_attention_is_rejected(model_directory):
    config = AutoConfig.for_model(
        "longt5", d_model=32, d_kv=16, d_ff=64, num_layers=1, num_heads=2, vocab_size=99, decoder_start_token_id=0
    )
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(model_directory)
    with pytest.raises(InputError, match="T5 or BART"):
        validate_model(model_directory)


@pytest.mark.parametrize("model_type", ["gpt2", "distilbert", "whisper"])
def test_unsupported_architecture_is_rejected_before_its_weights_are_downloaded(hub, model_type):
    AutoConfig.for_model(model_type).save_pretrained(hub.directory)
    with pytest.raises(InputError, match=f"{model_type}, is not a text-to-text"):
        validate_model(HUB_MODEL_NAME)
    assert not any("safetensors" in path for path in hub.requested_paths)


def test_download_succeeds_after_two_server_errors_and_is_then_cached(hub):
    hub.failure_statuses = [502, 503]
    validate_model(HUB_MODEL_NAME)
    hub.requested_paths.clear()
    validate_model(HUB_MODEL_NAME)
    assert hub.requested_paths == []


def test_interrupted_download_of_shards_is_completed(hub):
    shard_name = split_into_shards(hub.directory).name
    cached_shard_path = resolve_model_directory(HUB_MODEL_NAME) / shard_name
    cached_shard_path.unlink()
    resolve_model_directory(HUB_MODEL_NAME)
    assert cached_shard_path.is_file()


@pytest.mark.parametrize(("status", "expected_request_count"), [(401, 1), (404, 1), (500, 3)])
def test_failed_download_reports_its_http_status(hub, status, expected_request_count):
    hub.failure_statuses = [status] * 9
    with pytest.raises(InputError, match=rf"can't be downloaded \(HTTP {status} "):
        validate_model(HUB_MODEL_NAME)
    assert len(hub.requested_paths) == expected_request_count


def test_failed_download_reports_a_refused_connection(monkeypatch):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        set_hub_port(monkeypatch, non_listening_socket.getsockname()[1])
        with pytest.raises(InputError, match="ConnectionRefusedError"):
            validate_model(HUB_MODEL_NAME)
