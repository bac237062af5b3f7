import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.mark.slow
def test_finetuning_resumes_to_identical_lock_file_and_tracks_its_inputs(project, make_tiny_pretrained, tmp_path):
    shutil.copytree(make_tiny_pretrained("t5"), project.path / "data/tiny")
    project.set_params(
        {"model.type": "pretrained", "model.pretrained": "data/tiny", "finetune.epochs": "3", "finetune.lr": "0.05"}
    )
    project.set_params({"decode.beam_size": "2"})
    uninterrupted = project.copy_to(tmp_path / "uninterrupted")
    assert "optimizer adamw" in uninterrupted.run("dvc repro", HF_HUB_OFFLINE="1")
    assert uninterrupted.read_json("metrics/dev.json")["unverified_rate"] == 0
    assert "fine-tuned" in uninterrupted.read_bytes("data/report.html").decode()

    project.interrupt_at_step(uninterrupted.steps_per_epoch)
    assert "Resuming" in project.run("dvc repro")
    assert project.read_bytes("dvc.lock") == uninterrupted.read_bytes("dvc.lock")

    project.set_params({"finetune.lr": "0.04"})
    assert project.run_stages("dvc repro train") == {"check", "train"}
    assert project.training_summary["lr"] == 0.04

    shutil.copytree(make_tiny_pretrained("bart"), project.path / "data/tiny", dirs_exist_ok=True)
    project.run("dvc repro check")
    assert "data/code/train" in project.run("dvc status train")


class ForbiddenHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    "hub_behavior", ["refuses", "is closed", pytest.param("never answers", marks=pytest.mark.slow)]
)
def test_failed_download_keeps_the_model_and_names_the_remedies(project, tmp_path, hub_behavior):
    weights = project.read_bytes("data/model/model.safetensors")
    project.set_params({"model.type": "pretrained"})
    with HTTPServer(("127.0.0.1", 0), ForbiddenHandler) as server, socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        if hub_behavior == "refuses":
            threading.Thread(target=server.handle_request, daemon=True).start()
        port = closed_socket.getsockname()[1] if hub_behavior == "is closed" else server.server_port
        hub_settings = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_CACHE": str(tmp_path / "empty")}
        output = project.run("dvc repro", expect_failure=True, **hub_settings)
    assert "can't be downloaded" in output
    assert "Set model.pretrained to a" in output
    assert "model.type to gru" in output
    assert "Traceback" not in output
    assert project.read_bytes("data/model/model.safetensors") == weights
