"""keras_fit.py BACKEND DATA WORKERS: Keras's `fit`, on a `dataset` with threads or on a `generator`."""

import os
import sys
import time

import clock
import numpy as np
import peaks  # noqa: F401
import planted
import remote

BACKEND, DATA = sys.argv[1:3]
os.environ.update(KERAS_BACKEND=BACKEND, TF_CPP_MIN_LOG_LEVEL="3")

import keras  # noqa: E402
from keras.src.trainers import epoch_iterator  # noqa: E402
from keras.src.trainers.data_adapters import py_dataset_adapter  # noqa: E402


class Rows(keras.utils.PyDataset):
    def __len__(self):
        return 2 * remote.BATCHES

    def __getitem__(self, index):
        rows = np.stack([remote.download(index * remote.BATCH + each) for each in range(remote.BATCH)])
        return rows, rows[:, :1]


class Timer(keras.callbacks.Callback):
    """On TensorFlow, a step waits from when its graph asks for a batch until it comes to the model."""

    def on_epoch_begin(self, epoch, logs=None):
        self.began = None

    def on_train_batch_begin(self, batch, logs=None):
        self.began = self.began or time.monotonic()

    def note_request(self):
        self.asked = time.monotonic()

    def note_arrival(self):
        if self.model.built and hasattr(self, "asked"):
            clock.record(clock.WAITING, self.asked, "train")

    def on_train_batch_end(self, batch, logs=None):
        if batch < self.params["steps"] - 1:
            planted.use_device()
        else:
            clock.record(clock.TRAINING, self.began, "train")
        print("loss", float(logs["loss"]), flush=True)


class Model(keras.Sequential):
    def train_step(self, *arguments):
        if BACKEND == "tensorflow":
            import tensorflow as tf

            tf.numpy_function(lambda _: timer.note_arrival(), [arguments[0][0]], [])
        return super().train_step(*arguments)


def generated():
    rows = Rows()
    while True:
        with clock.Span(clock.WAITING, "train"):
            batch = rows[0]
        yield batch


keras.utils.set_random_seed(0)
remote.serve()
timer = Timer()
timer.async_safe = False
model = Model([keras.Input((remote.WIDTH,)), keras.layers.Dense(1)])
model.compile("sgd", "mse", jit_compile=BACKEND == "jax")
timer.set_model(model)
model.train_on_batch(np.zeros((remote.BATCH, remote.WIDTH), "float32"), np.zeros((remote.BATCH, 1), "float32"))
adapter = py_dataset_adapter.PyDatasetAdapter
get_iterator = adapter._get_iterator
if BACKEND == "torch":
    iterate = epoch_iterator.EpochIterator.__next__

    def timed_next(epoch):
        with clock.Epoch("train"):
            return iterate(epoch)

    epoch_iterator.EpochIterator.__next__ = timed_next
elif BACKEND == "tensorflow":
    import tensorflow as tf
    from tensorflow.python.data.ops.iterator_ops import OwnedIterator

    get_next = OwnedIterator.get_next

    def timed_get_next(iterator):
        """Starting the graph takes over a millisecond, which is no wait: the fastest loader leaves it as it is."""
        tf.numpy_function(timer.note_request, [], [])
        return get_next(iterator)

    def begin_epoch(self):
        """What TensorFlow does to set up its iterator comes before this, and does not show in Python."""
        timer.began = timer.asked = time.monotonic()
        return get_iterator(self)

    adapter._get_iterator, OwnedIterator.get_next = begin_epoch, timed_get_next
else:

    def timed_batches(batches):
        while True:
            with clock.Span(clock.WAITING, "train"):
                batch = next(batches)
            yield batch

    adapter._get_iterator = lambda self: timed_batches(get_iterator(self))
data = Rows(workers=remote.WORKERS) if DATA == "dataset" else generated()
steps = None if DATA == "dataset" else 2 * remote.BATCHES
model.fit(data, epochs=remote.EPOCHS, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[timer])
