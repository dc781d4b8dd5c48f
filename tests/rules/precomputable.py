import os
from pathlib import Path

import numpy as np
from harness import Job, case, job, near_miss


@case("store what a sample uses as arrays of the same dtype")
def text_files(fixed):
    np.savetxt("0.txt", np.random.default_rng(0).random((6000, 6)))
    for index in range(1, 160):
        os.link("0.txt", f"{index}.txt")
    np.save("points.npy", np.loadtxt("0.txt"))
    return job(lambda index: np.load("points.npy") if fixed else np.loadtxt(f"{index}.txt"), 160)


def tokenizing(fixed, epochs):
    from transformers import BertTokenizerFast

    Path("vocabulary").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nword\n")
    tokenizer = BertTokenizerFast("vocabulary")
    texts = ["word " * (2000 + index) for index in range(80)]
    tokens = tokenizer(texts, truncation=True, max_length=32)["input_ids"]

    def collate(batch):
        if fixed:
            return tokenizer.pad({"input_ids": batch}, return_tensors="np")["input_ids"]
        return tokenizer(batch, truncation=True, max_length=32, padding=True, return_tensors="np")["input_ids"]

    return Job(tokens if fixed else texts, {"collate_fn": collate, "num_workers": 0}, epochs=epochs)


@case("Tokenize the texts once", imports=["transformers.models.bert.tokenization_bert"])
def tokenizer_in_collate(fixed):
    return tokenizing(fixed, 4)


@near_miss(imports=["transformers.models.bert.tokenization_bert"])
def one_epoch(_):
    return tokenizing(False, 1)


@case("Resample the data once", imports=["scipy.signal"])
def resampling_in_collate(fixed):
    from scipy import signal

    def resample(clips):
        return np.stack([signal.resample_poly(clip, 160, 441) for clip in clips])

    clips = list(np.random.default_rng(0).random((80, 200000), np.float32))
    return Job(
        list(resample(clips)) if fixed else clips,
        {"collate_fn": np.stack if fixed else resample, "num_workers": 0},
        epochs=3,
    )
