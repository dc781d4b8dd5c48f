"""A JAX loop over a `datasets` stream with a slow map (`stream`), or over a generator of its own (`generator`)."""

import sys

import clock
import jax
import numpy
import peaks  # noqa: F401
import planted

WIDTH, BATCH = 8, 2
ROWS = numpy.random.default_rng(0).normal(size=(128, WIDTH)).astype(numpy.float32)


def generated():
    for start in range(0, len(ROWS), BATCH):
        yield {"row": [planted.look_up(row) for row in ROWS[start : start + BATCH]]}


def stream():
    import datasets

    return datasets.Dataset.from_dict({"row": ROWS[:24]}).to_iterable_dataset().map(planted.look_up)


@jax.jit
def step(weights, rows):
    loss, slope = jax.value_and_grad(lambda weights: ((rows @ weights - rows.sum(1)) ** 2).mean())(weights)
    return weights - 0.01 * slope, loss


def train(weights, batches):
    with clock.Epoch("train") as epoch:
        for batch in batches:
            with epoch.step:
                weights, loss = step(weights, numpy.asarray(batch["row"], numpy.float32))
                planted.use_device()
                print("loss", float(loss), flush=True)
    return weights


weights, _ = step(jax.numpy.zeros(WIDTH), ROWS[:BATCH])  # compiles
if sys.argv[1] == "stream":
    rows = stream()
    for _ in range(2):
        weights = train(weights, rows.iter(BATCH))
else:
    train(weights, generated())
