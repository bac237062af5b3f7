"""Download of the official E2E files (Novikova, Dušek and Rieser, 2017; CC BY-SA 4.0), verified by SHA-256."""

import hashlib
import io
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pooch

from e2e_core.errors import InputError, log_message
from e2e_core.files import write_bytes
from e2e_core.retries import retry_download

OFFICIAL_URL = "https://raw.githubusercontent.com/tuetschek/e2e-dataset/ab0d967dd5729ce455ef14ba9ffafc456a335264"
SHA256_BY_FILE = {
    "trainset.csv": "f27d48df45815288ab15619d47a79028c300fbb7f42e373668aba0b98c1d57c6",
    "devset.csv": "fc26b78cdb849c80545f513b223d1e051138b43882eeb79e3eb153e689c864f9",
    "testset.csv": "9b90c8f88feae14d9e1ef37350b14d17294c5958e90a3f1a7846590ee97bdbb9",
    "testset_w_refs.csv": "edc8db685e39bb9824d5bd70c18b1c9b0412d14b527aa960e2d1c8251ee15ccd",
}
CONNECT_TIMEOUT_SECONDS = 10
READ_TIMEOUT_SECONDS = 60
CHUNK_SIZE_BYTES = 1 << 16
_DOWNLOAD_ERROR_HINT = (
    "Set E2E_NLG_MIRROR to a directory (an absolute path) or URL that contains the four official files, "
    "or use the sample corpus, which requires no download: `make demo`, or `e2e-nlg init DIR --sample`."
)


def download_corpus(output_directory: Path, base_url: str, sha256_by_file: dict[str, str] = SHA256_BY_FILE) -> None:
    """Download each file, verify its checksum, and write it to `output_directory`.

    :param base_url: HTTP(S) URL, file URL or local path of the directory that contains the files.
    :param sha256_by_file: Expected hexadecimal digest for each file name.
    """
    for file_name, expected_digest in sha256_by_file.items():
        url = f"{base_url.rstrip('/')}/{file_name}"
        try:
            content = _fetch_bytes(url)
        except OSError as error:
            raise InputError(f"could not fetch {url}: {error}\n{_DOWNLOAD_ERROR_HINT}") from None
        digest = hashlib.sha256(content).hexdigest()
        if digest != expected_digest:
            raise InputError(
                f"{url} is truncated or modified: its SHA-256 is {digest}, expected {expected_digest}.\n"
                f"{_DOWNLOAD_ERROR_HINT}"
            )
        write_bytes(output_directory / file_name, content)
        log_message(f"Fetched {file_name}")


def _fetch_bytes(url: str) -> bytes:
    """Return the content of an HTTP(S) URL, a file URL or a local path."""
    parsed_url = urlparse(url)
    if parsed_url.scheme not in ("http", "https"):
        local_path = url2pathname(parsed_url.path) if parsed_url.scheme == "file" else url
        return Path(local_path).expanduser().read_bytes()
    return retry_download(lambda: _request_bytes(url))


def _request_bytes(url: str) -> bytes:
    downloader = pooch.HTTPDownloader(
        timeout=(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS), chunk_size=CHUNK_SIZE_BYTES
    )
    buffer = io.BytesIO()
    downloader(url, buffer, pooch=None)
    return buffer.getvalue()
