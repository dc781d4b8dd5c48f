"""An eager TensorFlow loop over tf.data, whose parallel map sleeps in Python (`sleep`) or computes natively (`cpu`)."""

import sys

import clock
import peaks  # noqa: F401
import planted
import tensorflow as tf

SIDE, CLASSES, BATCH = 16, 2, 4


def shrink(index, side):
    pixels = tf.random.stateless_uniform((side, side, 3), (index, 0))
    return tf.reshape(tf.image.resize(pixels, (SIDE, SIDE), "lanczos5", antialias=True), [-1]), index % CLASSES


def sleeping(index):
    return shrink(tf.ensure_shape(tf.numpy_function(planted.look_up, [index], tf.int64), ()), SIDE)


def computing(index):
    return shrink(index, 768)


def step(images, labels):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, images @ weights))
    weights.assign_sub(0.01 * tape.gradient(loss, weights))
    planted.use_device()
    return float(loss)


weights = tf.Variable(tf.zeros((3 * SIDE * SIDE, CLASSES)))
load = {"sleep": sleeping, "cpu": computing}[sys.argv[1]]
# On a busy machine, the autotuner's thread often misses the end of an epoch, traced or not, and the loop then waits
# until its next round. That can outweigh the planted cause.
options = tf.data.Options()
options.autotune.enabled = False
indices = tf.data.Dataset.range(12 * BATCH).with_options(options)
dataset = indices.map(load, num_parallel_calls=2).batch(BATCH).prefetch(2)
step(tf.zeros((BATCH, 3 * SIDE * SIDE)), tf.zeros(BATCH, tf.int64))  # the first one sets up kernels
for _ in range(2):
    with clock.Epoch("train") as epoch:
        for batch in dataset:
            with epoch.step:
                print("loss", step(*batch), flush=True)
