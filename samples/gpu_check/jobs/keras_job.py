"""Usage: keras_job.py NOTES

Keras's fit, compiled by XLA where Keras chooses that, behind a generator that sleeps.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import tensorflow as tf

STEPS = 30
SHAPE = (32, 32, 32, 3)
SLEEP_SECONDS = 0.04


def slow_batches() -> Iterator[Any]:
    images = numpy.random.default_rng(0).random(SHAPE, dtype=numpy.float32)
    labels = numpy.arange(SHAPE[0], dtype=numpy.int32) % 10
    for _ in range(STEPS):
        time.sleep(SLEEP_SECONDS)
        yield images, labels


def main(notes: str) -> None:
    gpus = tf.config.list_physical_devices("GPU")
    if not gpus:
        raise SystemExit(f"TensorFlow {tf.__version__} sees no CUDA device")
    tf.config.set_visible_devices(gpus[0], "GPU")
    tf.config.experimental.set_memory_growth(gpus[0], True)
    keras = tf.keras
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(16, 3, activation="relu"), keras.layers.Flatten()]
    model = keras.Sequential([keras.Input(SHAPE[1:]), *layers, keras.layers.Dense(10)])
    criterion = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer=keras.optimizers.SGD(0.001), loss=criterion)
    signature = tf.TensorSpec(SHAPE, tf.float32), tf.TensorSpec(SHAPE[:1], tf.int32)
    batches = tf.data.Dataset.from_generator(slow_batches, output_signature=signature)
    history = model.fit(batches, steps_per_epoch=STEPS, shuffle=False, verbose=0).history
    noted = {"TensorFlow": tf.__version__, "steps": STEPS, "values": history["loss"]}
    Path(notes).write_text(json.dumps(noted))


if __name__ == "__main__":
    main(*sys.argv[1:])
