import hashlib
import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from e2e_core.data.download import download_corpus
from e2e_core.errors import InputError

CONTENT = b"mr,ref\n" * 1000
SHA256_BY_FILE = {"a.csv": hashlib.sha256(CONTENT).hexdigest()}
FLAKY_FAILURE_COUNT = 2


class MirrorRequestHandler(BaseHTTPRequestHandler):
    """Serves CONTENT. The first path segment selects the scenario: valid, truncated, corrupt, flaky, reset, silent
    or an HTTP status.
    """

    def do_GET(self):
        scenario = self.path.split("/")[1]
        self.server.request_count += 1
        if scenario == "flaky" and self.server.request_count <= FLAKY_FAILURE_COUNT:
            scenario = "truncated"
        if scenario == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            return
        if scenario == "silent":
            self.rfile.read()  # until the client disconnects
            return
        self.send_response(int(scenario) if scenario.isdigit() else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"truncated": CONTENT[:99], "corrupt": CONTENT.upper()}.get(scenario, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def disable_retry_delay(monkeypatch):
    monkeypatch.setattr("e2e_core.retries.RETRY_DELAYS_SECONDS", (0, 0))


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), MirrorRequestHandler) as server:
        server.request_count = 0
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server_url(server):
    return f"http://127.0.0.1:{server.server_port}"


def test_download_corpus_accepts_url_and_directory(server_url, tmp_path):
    download_corpus(tmp_path / "from_url", f"{server_url}/valid/", SHA256_BY_FILE)
    download_corpus(tmp_path / "from_directory", str(tmp_path / "from_url"), SHA256_BY_FILE)
    assert (tmp_path / "from_directory/a.csv").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("scenario", "expected_cause", "expected_request_count"),
    [
        ("404", "HTTP 404 Not Found", 1),
        ("503", "HTTP 503", 3),
        ("429", "HTTP 429", 3),
        ("truncated", "IncompleteRead", 3),
        ("reset", "ConnectionResetError", 3),
        ("silent", "timed out", 3),
        ("corrupt", "SHA-256", 1),
    ],
)
def test_download_corpus_reports_failure_and_writes_no_file(
    server, server_url, tmp_path, monkeypatch, scenario, expected_cause, expected_request_count
):
    if scenario == "silent":
        monkeypatch.setattr("e2e_core.data.download.READ_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(InputError, match=f"(?s){expected_cause}.*E2E_NLG_MIRROR.*make demo"):
        download_corpus(tmp_path, f"{server_url}/{scenario}", SHA256_BY_FILE)
    assert list(tmp_path.iterdir()) == []
    assert server.request_count == expected_request_count


def test_download_corpus_retries_truncated_response_twice(server_url, tmp_path):
    download_corpus(tmp_path, f"{server_url}/flaky", SHA256_BY_FILE)
    assert (tmp_path / "a.csv").read_bytes() == CONTENT


def test_download_corpus_reports_refused_connection(tmp_path):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        _, port = non_listening_socket.getsockname()
        with pytest.raises(InputError, match=r"(?s)could not fetch.*ConnectionRefusedError.*E2E_NLG_MIRROR"):
            download_corpus(tmp_path, f"http://127.0.0.1:{port}", SHA256_BY_FILE)
