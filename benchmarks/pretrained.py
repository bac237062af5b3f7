"""Compare fine-tuning and decoding speed with Transformers and CTranslate2: python -m benchmarks.pretrained TRAIN

All systems use the default pretrained model, the same rows, a training batch size of 16 and two threads. Transformers
and CTranslate2 get the conventional setup: linearized MRs without delexicalization, and the model's full vocabulary.
Both decode with the model that `Seq2SeqTrainer` fine-tuned. Requires `pip install accelerate ctranslate2`.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import ctranslate2
import torch
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from e2e_core import Generator
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.files import write_json
from e2e_core.models.pretrained.download import resolve_model_directory
from e2e_core.models.settings import DEFAULT_PRETRAINED, ModelSettings
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.settings import TrainSettings

TRAIN_ROW_COUNT = 160
TEST_MR_COUNT = 64
EPOCH_COUNT = 3
TRAIN_BATCH_SIZE = 16
BEAM_SIZE = 8
THREAD_COUNT = 2
# Maximum output length in tokens, for Transformers and CTranslate2.
MAX_OUTPUT_LENGTH = 80


def linearize_mr(mr):
    """Return `mr` as a prompt of the format "act | slot: value | slot: value"."""
    act_names = [act.name for act in mr.acts if act.name]
    return " | ".join(act_names + [f"{slot}: {value}" for slot, value in mr.pairs])


def compute_throughput(search_name, texts, seconds):
    """Return the MRs per second, and also the mean word count, because the systems' texts differ in length."""
    return {
        f"{search_name}_mrs_per_s": len(texts) / seconds,
        f"{search_name}_words": sum(len(text.split()) for text in texts) / len(texts),
    }


def select_test_mrs(generator, mrs):
    """Return up to TEST_MR_COUNT of `mrs` that `generator` accepts and that are distinct after delexicalization.

    MRs that differ only in copied values would be searched once, which the other systems cannot do.
    """
    valid_mrs = [mr for mr, (text,) in zip(mrs, generator.stream(mrs, strategy="greedy")) if not text.refusal_reason]
    mrs_by_source = {generator._build_request(mr, (), 0).sources[0].tokens: mr for mr in valid_mrs}
    return list(mrs_by_source.values())[:TEST_MR_COUNT]


def measure_e2e_nlg(train_rows, held_out_mrs):
    """Return the training and decoding throughput of this package, and the test MRs selected from `held_out_mrs`."""
    dev_rows = train_rows[:2]
    preprocess_settings = PreprocessSettings(augment=False, noisy_pairs="keep")
    dataset = build_dataset(infer_schema(train_rows), train_rows, dev_rows, preprocess_settings)
    training_data = TrainingData(dataset.schema, dataset.vocabularies, dataset.train, dataset.dev, dev_rows)
    train_settings = TrainSettings(
        epochs=EPOCH_COUNT, eval_every=EPOCH_COUNT, batch_size=TRAIN_BATCH_SIZE, threads=THREAD_COUNT, device="cpu"
    )
    trainer = Trainer(training_data, ModelSettings(type="pretrained"), train_settings)
    start_time = time.perf_counter()
    generator = Generator(trainer.train_model())
    results = {"train_texts_per_s": EPOCH_COUNT * len(train_rows) / (time.perf_counter() - start_time)}

    test_mrs = select_test_mrs(generator, held_out_mrs)
    for search_name, strategy in (("greedy", "greedy"), ("beam", "beam"), ("verified", "mbr")):
        start_time = time.perf_counter()
        texts = generator.generate(test_mrs, strategy=strategy, beam_size=BEAM_SIZE)
        results |= compute_throughput(search_name, texts, time.perf_counter() - start_time)
    return results, test_mrs


def measure_transformers(train_rows, test_mrs, model_directory):
    """Return the training and decoding throughput of Transformers. Save the fine-tuned model to `model_directory`."""
    tokenizer = AutoTokenizer.from_pretrained(resolve_model_directory(DEFAULT_PRETRAINED))
    model = AutoModelForSeq2SeqLM.from_pretrained(resolve_model_directory(DEFAULT_PRETRAINED))
    examples = [tokenizer(linearize_mr(row.mr), text_target=row.texts[0]) for row in train_rows]
    results = {}
    for phase_name, use_bf16, epoch_count in (("train_bf16", True, 1), ("train", False, EPOCH_COUNT - 1)):
        training_arguments = Seq2SeqTrainingArguments(
            model_directory,
            per_device_train_batch_size=TRAIN_BATCH_SIZE,
            num_train_epochs=epoch_count,
            learning_rate=1e-3,
            bf16=use_bf16,
            use_cpu=True,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
            report_to=[],
        )
        trainer = Seq2SeqTrainer(model, training_arguments, DataCollatorForSeq2Seq(tokenizer, model), examples)
        results[f"{phase_name}_texts_per_s"] = trainer.train().metrics["train_samples_per_second"]
        model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    model.eval().save_pretrained(model_directory)
    tokenizer.save_pretrained(model_directory)

    for search_name, beam_size, batch_size in (("greedy", 1, 64), ("beam", BEAM_SIZE, 16)):
        start_time = time.perf_counter()
        texts = []
        for start in range(0, len(test_mrs), batch_size):
            prompts = [linearize_mr(mr) for mr in test_mrs[start : start + batch_size]]
            inputs = tokenizer(prompts, return_tensors="pt", padding=True)
            output_ids = model.generate(**inputs, num_beams=beam_size, max_length=MAX_OUTPUT_LENGTH)
            texts += tokenizer.batch_decode(output_ids, skip_special_tokens=True)
        results |= compute_throughput(search_name, texts, time.perf_counter() - start_time)
    return results


def measure_ctranslate2(test_mrs, model_directory, compute_type):
    """Return the decoding throughput of CTranslate2 with the Transformers model in `model_directory`."""
    tokenizer = AutoTokenizer.from_pretrained(model_directory)
    converter = ctranslate2.converters.TransformersConverter(model_directory)
    converted_directory = converter.convert(f"{model_directory}/converted", force=True)
    translator = ctranslate2.Translator(
        converted_directory, compute_type=compute_type, inter_threads=THREAD_COUNT, intra_threads=1
    )
    sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(linearize_mr(mr))) for mr in test_mrs]
    results: dict[str, float] = {}
    for search_name, beam_size in (("greedy", 1), ("beam", BEAM_SIZE)):
        start_time = time.perf_counter()
        translations = translator.translate_batch(
            sources, beam_size=beam_size, max_batch_size=32, max_decoding_length=MAX_OUTPUT_LENGTH
        )
        texts = [tokenizer.convert_tokens_to_string(translation.hypotheses[0]) for translation in translations]
        results |= compute_throughput(search_name, texts, time.perf_counter() - start_time)
    return results


def main(corpus_path):
    torch.set_num_threads(THREAD_COUNT)
    rows = [row._replace(texts=row.texts[:1]) for row in read_corpus(corpus_path).rows]
    train_rows = rows[:TRAIN_ROW_COUNT]
    held_out_mrs = [row.mr for row in rows[TRAIN_ROW_COUNT : TRAIN_ROW_COUNT + 2 * TEST_MR_COUNT]]

    e2e_nlg_results, test_mrs = measure_e2e_nlg(train_rows, held_out_mrs)
    results = {"ours": e2e_nlg_results}
    with tempfile.TemporaryDirectory() as model_directory:
        results["Transformers"] = measure_transformers(train_rows, test_mrs, model_directory)
        for compute_type in ("float32", "int8"):
            results[f"CTranslate2 {compute_type}"] = measure_ctranslate2(test_mrs, model_directory, compute_type)
    rounded_results = {
        system: {key: round(value, 2) for key, value in measurements.items()}
        for system, measurements in results.items()
    }
    write_json(Path(__file__).with_name("pretrained.json"), rounded_results)
    print(json.dumps(rounded_results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
