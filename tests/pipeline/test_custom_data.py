import json
import random

import pytest

from e2e_core.files import format_table

MARKUP = "<script>alert(1)</script> $x$ {{ 7*7 }}"


def generate_laptop_pairs(count):
    rng = random.Random(count)
    for number in range(count):
        model, ram, light = f"Secretbook {count}-{number}", rng.choice([4, 8, 16]), rng.choice(["true", "false"])
        weight = "is light" if light == "true" else "is not light"
        yield f"inform(model='{model}';ram={ram} gb;light={light})", f"The {model} has {ram} gb of memory and {weight}."


@pytest.mark.slow
def test_single_file_trains_and_keeps_markup_as_text(make_project, write_file):
    train = write_file(
        "laptops.csv", format_table([("Meaning_Representation", "Target"), *generate_laptop_pairs(200)], ";")
    )
    mrs = [
        f"inform(model[{MARKUP}], ram[8 gb], light[true])",
        "inform(model[=1+1], ram[64 gb], light[false])",
        "inform(model[X], light[maybe])",
    ]
    project = make_project(train=train, test=write_file("new.txt", "\n".join(mrs)))
    project.set_params({"train.epochs": "auto", "train.batch_size": "128", "train.eval_every": "10"})
    output = project.run("dvc exp run", E2E_NLG_MIRROR="nowhere")
    assert "25 of 200 MRs are held out" in output
    assert project.read_json("metrics/dev.json")["bleu"] > 0.9
    results = [json.loads(line) for line in project.read_bytes("data/predictions/test.jsonl").splitlines()]
    assert [result["faithful"] for result in results] == [True, True, False]
    assert results[1]["text"] == "The =1+1 has 64 gb of memory and is not light."
    assert (results[2]["method"], results[2]["text"].endswith("Light: maybe.")) == ("plain", True)
    assert "Values that can be verified" in output

    report = project.read_bytes("data/report.html").decode()
    assert "$x$ {{ 7*7 }}" in report
    assert MARKUP not in report
    assert "http" not in report.replace("base64", "\n").split("<script>")[1]
    assert 'src="http' not in report


@pytest.mark.slow
def test_train_prints_flags_for_another_corpus(project, fixtures_directory):
    command = ["dvc", "exp", "run", "train", "-S", f"data.train={fixtures_directory / 'catalogues/flats_train.csv'}"]
    (flags,) = [line.split() for line in project.run(command).splitlines() if line.startswith("-S ")]
    assert {"train.lr=1.0", "train.epochs=90", "train.batch_size=32", "model.hidden=256"} <= set(flags)
    assert "\n-S " not in project.run(["dvc", "exp", "run", "train", *flags])
    assert project.training_summary["epochs"] == 90
