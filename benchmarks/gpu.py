"""Compare a device with the CPU, without DVC: python -m benchmarks.gpu TRAIN DEV [--device cuda] [--type gru]"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.measure import measure_median_seconds
from e2e_core import Generator, score
from e2e_core.data.tables.corpus import read_corpus
from e2e_core.models.settings import ModelSettings
from e2e_core.preprocessing.dataset import build_dataset
from e2e_core.preprocessing.schema_inference.inference import infer_schema
from e2e_core.preprocessing.settings import PreprocessSettings
from e2e_core.training.loop import Trainer, TrainingData
from e2e_core.training.settings import TrainSettings

# Maximum relative difference between the dev losses on the device and on the CPU.
MAX_LOSS_DIFFERENCE = 0.05
# Minimum fraction of MRs for which the device generates the same text as the CPU.
MIN_IDENTICAL_FRACTION = 0.95
# `decode.batch_size` in the throughput measurement.
DECODE_BATCH_SIZE = 8192


def train_model(training_data, model_type, epochs, device, model_directory):
    """Train on `device`, save the bundle to `model_directory`, print the wall time, and return the dev loss."""
    train_settings = TrainSettings.parse({"device": device, "epochs": epochs})
    trainer = Trainer(training_data, ModelSettings(type=model_type), train_settings)
    start_time = time.perf_counter()
    trainer.train_model().save(model_directory)
    dev_loss = trainer.state.selected_epoch.dev_loss
    print(f"{device}: trained in {time.perf_counter() - start_time:.1f} s to dev loss {dev_loss}")
    return dev_loss


def measure_throughput(generator, mrs, strategy):
    """Return the number of MRs per second that `generator` decodes."""
    generate_texts = partial(generator.generate, mrs, strategy=strategy, batch_size=DECODE_BATCH_SIZE)
    return len(mrs) / measure_median_seconds(generate_texts)


def compare_decoding(cpu_generator, device_generator, mrs, references_path, strategy):
    """Print the device's BLEU and throughput. Exit if too many of its texts differ from the CPU's."""
    cpu_texts = cpu_generator.generate(mrs, strategy=strategy)
    device_texts = device_generator.generate(mrs, strategy=strategy)
    cpu_throughput = measure_throughput(cpu_generator, mrs, strategy)
    device_throughput = measure_throughput(device_generator, mrs, strategy)
    identical_count = sum(cpu_text == device_text for cpu_text, device_text in zip(cpu_texts, device_texts))
    identical_fraction = identical_count / len(mrs)
    bleu = score(references_path, device_texts)["bleu"]
    print(
        f"{strategy}: BLEU {bleu:.4f}, {identical_fraction:.1%} of texts identical to the CPU's, "
        f"{device_throughput:.0f} MRs/s (CPU: {cpu_throughput:.0f})"
    )
    if identical_fraction < MIN_IDENTICAL_FRACTION:
        raise SystemExit(f"FAILED: fewer than {MIN_IDENTICAL_FRACTION:.0%} of the texts are identical to the CPU's")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="training corpus")
    parser.add_argument("dev", type=Path, help="dev corpus")
    parser.add_argument("--device", default="cuda", help="device to compare with the CPU")
    parser.add_argument("--type", default="gru", help="value of model.type")
    parser.add_argument("--epochs", default="3", help="value of train.epochs")
    arguments = parser.parse_args()

    train_rows = read_corpus(arguments.train).rows
    dev_rows = read_corpus(arguments.dev).rows
    dataset = build_dataset(infer_schema(train_rows), train_rows, dev_rows, PreprocessSettings())
    training_data = TrainingData(dataset.schema, dataset.vocabularies, dataset.train, dataset.dev, dev_rows)

    with tempfile.TemporaryDirectory() as temporary_directory:
        model_directory = Path(temporary_directory)
        cpu_loss = train_model(training_data, arguments.type, arguments.epochs, "cpu", model_directory)
        device_loss = train_model(training_data, arguments.type, arguments.epochs, arguments.device, model_directory)
        # Both generators load the bundle that was trained on the device.
        cpu_generator = Generator.load(model_directory, device="cpu")
        device_generator = Generator.load(model_directory, device=arguments.device)
    if abs(device_loss / cpu_loss - 1) > MAX_LOSS_DIFFERENCE:
        raise SystemExit(f"FAILED: the dev loss differs from the CPU's by more than {MAX_LOSS_DIFFERENCE:.0%}")

    mrs = [row.mr for row in dev_rows]
    for strategy in ("greedy", "beam", "mbr"):
        compare_decoding(cpu_generator, device_generator, mrs, arguments.dev, strategy)


if __name__ == "__main__":
    main()
