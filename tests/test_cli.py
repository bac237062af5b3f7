import json
import subprocess
import sys
import threading
from functools import partial

import pandas as pd
import pytest

from e2e_core import InputError, __version__, score
from e2e_core.project.create import create_project

EAGLE_MR = "name[The Eagle], food[French]"
PIPE_TIMEOUT_SECONDS = 120


@pytest.fixture
def run_cli(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.chdir(tmp_path)  # so that the API, like the command, finds no project with a trained model

    def run_cli(*arguments, stdin="", python_options=()):
        command = [sys.executable, *python_options, "-m", "e2e_core", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", cwd=tmp_path)

    return run_cli


def test_generate_reads_mrs_from_arguments(run_cli, packaged_generator):
    result = run_cli("generate", EAGLE_MR, "name[Café]")
    assert result.returncode == 0
    assert result.stderr == ""
    assert result.stdout.splitlines() == packaged_generator.generate([EAGLE_MR, "name[Café]"])


def test_generate_reads_standard_input_and_writes_json_lines(run_cli, packaged_generator):
    expected_texts = packaged_generator.generate([EAGLE_MR, "name[Café]"])
    result = run_cli("generate", "--json", stdin=f"{EAGLE_MR}\nname[Café]\n")
    assert list(map(json.loads, result.stdout.splitlines())) == [text.to_dict() for text in expected_texts]


def test_generate_rejects_arguments_combined_with_input_file(run_cli):
    result = run_cli("generate", EAGLE_MR, "--input", "x")
    assert result.returncode == 2
    assert "exactly one source" in result.stderr


def test_generate_strict_fails_on_unfaithful_text(run_cli):
    result = run_cli("generate", EAGLE_MR, "--strategy", "sample", "--temperature", "50", "--strict")
    assert result.returncode == 3
    assert result.stderr.startswith(f"Unfaithful: {EAGLE_MR}")
    assert result.stderr.endswith("1 of 1 row to proofread: 1 not verified\n")


def test_generate_keeps_existing_output_on_input_error(run_cli, write_file, tmp_path):
    input_path = write_file("in.csv", f'mr,id\n"{EAGLE_MR}",1\n"open,2\n')
    output_path = write_file("out.txt", "original")
    result = run_cli("generate", "-i", input_path, "-o", output_path, "--overwrite")
    assert result.returncode == 1
    assert "in.csv, line 3" in result.stderr
    assert "Traceback" not in result.stderr
    assert output_path.read_text() == "original"
    assert sorted(tmp_path.iterdir()) == [input_path, output_path]


@pytest.mark.parametrize(
    ("output_format", "read_output", "expected_result_columns", "expected_formula_cell"),
    [
        ("csv", pd.read_csv, ["MR", "output", "status", "faults", "method", "omitted"], "'=1+1"),
        ("xlsx", pd.read_excel, ["MR", "output", "status", "faults", "method", "omitted"], "=1+1"),
        ("jsonl", partial(pd.read_json, lines=True), ["mr", "text", "status", "faithful", "faults"], "=1+1"),
    ],
    ids=["csv", "xlsx", "jsonl"],
)
def test_generate_copies_input_columns_and_reports_refused_row(
    run_cli, packaged_generator, tmp_path, output_format, read_output, expected_result_columns, expected_formula_cell
):
    input_frame = pd.DataFrame(
        {"id": [7, -8, 9], "name": ["Okra", "Wren", "=1+1"], "familyFriendly": ["no", "maybe", ""], "status": "open"}
    )
    input_frame.to_csv(tmp_path / "in.csv", index=False)
    [[refusal]] = packaged_generator.stream(["name[Wren], familyFriendly[maybe]"], 1)
    assert "familyFriendly[maybe]" in refusal.refusal_reason

    result = run_cli("generate", "-i", "in.csv", "-o", f"out.{output_format}", "--ignore-column", "status")
    assert result.returncode == 1
    assert f"in.csv, line 3: {refusal.refusal_reason}" in result.stderr
    assert result.stderr.endswith("1 of 3 rows to proofread: 1 refused\n")

    output_frame = read_output(tmp_path / f"out.{output_format}")
    expected_columns = ["id", "name", "familyFriendly", "input_status", *expected_result_columns]
    assert list(output_frame.columns)[: len(expected_columns)] == expected_columns
    assert list(output_frame["id"]) == [7, -8, 9]
    assert list(output_frame["status"]) == ["verified", "faulty", "verified"]
    assert list(output_frame["method"]) == ["model", "none", "model"]
    expected_slot_errors = refusal.to_dict()["faults"] if output_format == "jsonl" else refusal.diagnostics
    assert output_frame["faults"][1] == expected_slot_errors
    assert output_frame["name"][2] == expected_formula_cell


@pytest.mark.parametrize("output_format", ["tsv", "csv", "xlsx", "jsonl", "txt"])
def test_score_reads_each_output_format_of_generate(run_cli, fixtures_directory, packaged_generator, output_format):
    reference_path = fixtures_directory / "tables/refs.csv"
    output_name = f"out.{output_format}"
    assert run_cli("generate", "-i", reference_path, "-o", output_name).returncode == 0
    expected_texts = packaged_generator.generate(["name[Okra], eatType[pub]", "name[Juniper], food[French]"])
    result = run_cli("score", reference_path, output_name, "--json")
    assert json.loads(result.stdout) == score(reference_path, expected_texts)


@pytest.mark.parametrize(
    "input_chunks",
    [
        [EAGLE_MR, "name[Okra]"],
        [f"{EAGLE_MR}\nname[Okra]\nname[Fern]", "name[Juniper]"],  # forks while a thread reads the pipe
        ["name,food\nThe Eagle,French", "Okra,"],
        ['{"name": "The Eagle"}', '{"name": "Okra", "food": "Thai"}'],
    ],
)
def test_generate_streams_output_before_pipe_closes(input_chunks):
    command = [sys.executable, "-m", "e2e_core", "generate"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(PIPE_TIMEOUT_SECONDS, process.kill)
        watchdog.start()
        for chunk, expected_name in zip(input_chunks, ["The Eagle", "Okra"]):
            print(chunk, file=process.stdin, flush=True)
            assert expected_name in process.stdout.readline()
        process.communicate()
        watchdog.cancel()
    assert process.returncode == 0


def test_score_and_compare_read_generated_tsv_without_torch(run_cli, write_file, sample_directory, tmp_path):
    reference_path = sample_directory / "devset.csv"
    input_path = write_file("mrs.txt", "\n".join(pd.read_csv(reference_path)["mr"].unique()))
    assert run_cli("generate", "--input", input_path, "--output", "out.tsv").returncode == 0

    file_result = run_cli("score", reference_path, "out.tsv", "--json", python_options=["-X", "importtime"])
    assert json.loads(file_result.stdout)["slot_error_rate"] == 0
    assert " e2e_core.scoring.scorer" in file_result.stderr
    assert "| torch" not in file_result.stderr

    stdin_result = run_cli("score", reference_path, "-", stdin=(tmp_path / "out.tsv").read_text("utf-8"))
    assert "95% interval" in stdin_result.stdout
    assert "+0.0000" in run_cli("compare", reference_path, "out.tsv", "out.tsv").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="requires RLIMIT_FSIZE")
@pytest.mark.parametrize("row_count", [1, 200], ids=["on_close", "on_append"])
def test_generate_reports_failed_workbook_write_once(write_file, tmp_path, monkeypatch, row_count):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    input_path = write_file("in.txt", f"{EAGLE_MR}\n" * row_count)
    script = "import resource, e2e_core.cli as cli; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); cli.main()"
    command = [sys.executable, "-B", "-c", script, "generate", "-i", "in.txt", "-o", "out.xlsx"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert result.stderr == "error: [Errno 27] File too large: 'out.xlsx'\n"
    assert list(tmp_path.iterdir()) == [input_path]


@pytest.mark.skipif(sys.platform == "win32", reason="requires /dev/stdout")
def test_generate_appends_to_redirected_dev_stdout(write_file, packaged_generator, tmp_path):
    log_path = write_file("log.txt", "original\n")
    command = [sys.executable, "-m", "e2e_core", "generate", EAGLE_MR, "-o", "/dev/stdout"]
    with log_path.open("a") as log_file:
        subprocess.run(command, stdout=log_file, cwd=tmp_path, check=True)
    assert log_path.read_text() == f"original\n{packaged_generator.generate(EAGLE_MR)}\n"


def test_help_does_not_import_torch(run_cli):
    result = run_cli("--help", python_options=["-X", "importtime"])
    assert "e2e-nlg generate" in result.stdout
    assert "torch" not in result.stderr


def test_version_option_prints_version(run_cli):
    assert run_cli("--version").stdout == f"e2e-nlg {__version__}\n"


def test_attention_renders_markup_literally(run_cli, tmp_path):
    assert run_cli("attention", r"name[<script> $\x$ {{ }}]", "--output", "map.svg").returncode == 0
    assert r">&lt;script&gt; $\x$ {{ }}</text>" in (tmp_path / "map.svg").read_text("utf-8")


def test_init_does_not_overwrite_existing_files(run_cli, write_file, tmp_path):
    params_path = write_file("params.yaml", "original")
    result = run_cli("init", ".", "--sample")
    assert result.returncode == 1
    assert "params.yaml" in result.stderr
    assert params_path.read_text() == "original"
    assert list(tmp_path.iterdir()) == [params_path]


@pytest.mark.parametrize("project_directory", [".", "new/project"])
def test_create_project_rolls_back_on_failure(write_file, tmp_path, fixtures_directory, monkeypatch, project_directory):
    (tmp_path / "data").mkdir()
    write_file("data/existing.csv", "original")
    original_paths = sorted(tmp_path.rglob("*"))
    train_path = fixtures_directory / "tables/refs.csv"
    monkeypatch.setenv("GIT_AUTHOR_DATE", "no date")  # an invalid date makes the last step, `git commit`, fail
    with pytest.raises(InputError, match="commit"):
        create_project(tmp_path / project_directory, sample=False, files={"train": train_path})
    assert sorted(tmp_path.rglob("*")) == original_paths
