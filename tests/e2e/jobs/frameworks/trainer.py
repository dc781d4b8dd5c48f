"""transformers.Trainer with accumulation, evaluations, checkpoints and max_steps; then resumed; then accelerate."""

import sys
import time

import accelerate
import torch
import transformers
from clock import Clock, Naps, train


class Model(torch.nn.Linear):
    def forward(self, x, labels):
        time.sleep(0.03)
        return {"loss": (super().forward(x) - labels).square().mean()}


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return map(Naps(999, 0.03).__getitem__, range(999))


def fit(dataset, resume=None, **options):
    arguments = dict(per_device_train_batch_size=2, per_device_eval_batch_size=2, dataloader_num_workers=1)
    arguments = transformers.TrainingArguments("runs", use_cpu=True, disable_tqdm=True, **{**arguments, **options})
    transformers.Trainer(Model(4, 1), arguments, train_dataset=dataset, eval_dataset=Naps(8, 0.03)).train(resume)


def timed_fit(name, *arguments, **options):
    """Trainer takes every batch from accelerate's adapter, so that is where the clock is."""
    clock = Clock()
    adapters = accelerate.data_loader.DataLoaderShard, accelerate.data_loader.DataLoaderDispatcher
    originals = [adapter.__iter__ for adapter in adapters]

    def timed(original):
        def batches(loader):
            iterator = original(loader)
            try:
                while (batch := clock.timed(next)(iterator, None)) is not None:
                    yield batch
            finally:
                clock.timed(iterator.close)()

        return batches

    for adapter, original in zip(adapters, originals):
        adapter.__iter__ = timed(original)
    fit(*arguments, **options)
    for adapter, original in zip(adapters, originals):
        adapter.__iter__ = original
    clock.tell(name)


if sys.argv[1] == "evaluate":
    timed_fit("fit", Naps(999, 0.06), max_steps=40, eval_strategy="steps", eval_steps=10, save_steps=10)
else:
    timed_fit("accumulate", Naps(999, 0.012), max_steps=6, gradient_accumulation_steps=16, save_strategy="no")
    options = dict(max_steps=6, gradient_accumulation_steps=16, save_strategy="no", dataloader_prefetch_factor=16)
    timed_fit("accumulate, deeper", Naps(999, 0.012), **options)
    timed_fit("no workers", Naps(999, 0.03), max_steps=16, save_strategy="no", dataloader_num_workers=0)
    timed_fit("stream", Stream(), max_steps=20, save_steps=20)
    timed_fit("resume", Stream(), "runs/checkpoint-20", max_steps=30, save_strategy="no")
    loader = torch.utils.data.DataLoader(Naps(80, 0.02), 2, num_workers=1)
    train("accelerate", accelerate.Accelerator(cpu=True).prepare(loader))
