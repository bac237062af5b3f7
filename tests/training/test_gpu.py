import pytest
import torch

from e2e_core import Generator
from e2e_core.models.threads import create_thread_pool

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA GPU")


def test_gpu_gradients_match_cpu_gradients(make_trainer):
    gradients = {}
    for device in ("cpu", "cuda"):
        trainer = make_trainer({"embedding_dropout": 0, "output_dropout": 0}, device=device, precision="float32")
        loader = trainer.train_loader
        batch = loader.get_batch(loader.plan_epoch(batch_size=64, seed=0, epoch=1)[0])
        with create_thread_pool(2) as pool:
            trainer.gradient_computer.compute_gradients(batch, 0, pool)
        gradients[device] = [parameter.grad.cpu() for parameter in trainer.state.parameters]
    torch.testing.assert_close(gradients["cpu"], gradients["cuda"], rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("strategy", ["greedy", "beam", "sample", "mbr"])
def test_gpu_trained_model_generates_matching_texts_on_cpu_and_gpu(make_trainer, sample_data, tmp_path, strategy):
    make_trainer(device="cuda", epochs=8).train_model().save(tmp_path)
    mrs = [row.mr for row in sample_data.dev_rows]
    cpu_texts = Generator.load(tmp_path, device="cpu").generate(mrs, strategy=strategy)
    gpu_texts = Generator.load(tmp_path, device="cuda").generate(mrs, strategy=strategy)
    match_count = sum(cpu_text == gpu_text for cpu_text, gpu_text in zip(cpu_texts, gpu_texts))
    assert match_count >= 0.9 * len(mrs)
