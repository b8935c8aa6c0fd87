"""Invents a job and a card from a seed: the rows that replay.c issues, and the variables."""

import math
import random

# What is drawn from a third to three times its default, each by itself.
CARD = {
    "LATENCY_US": 9,
    "GAP_US": 1,
    "MARKER_HOST_US": 2.5,
    "MARKER_LATENCY_US": 4,
    "MARKER_DEVICE_US": 1,
    "OVERLAP_US": 3,
    "QUEUE_DEPTH": 1024,
    "PAGEABLE_GBPS": 8,
    "PINNED_GBPS": 11,
    "DEVICE_GBPS": 700,
}

# By kind of job: the host's microseconds between two launches, and its longest kernel's.
KINDS = {
    "launch-bound": ((8, 40), (30, 100)),
    "mixed": ((10, 80), (150, 600)),
    "GPU-bound": ((8, 40), (1000, 4000)),
    "loader-bound": ((8, 40), (150, 2000)),
}
JOB_NS = 700_000_000
MAIN, SIDE, INNER = range(3)


def between(dice, low, high):
    return math.exp(dice.uniform(math.log(low), math.log(high)))


def hand_over(source, target, event):
    return [(source, "r", event), (target, "w", event)]


def collective(duration_ns):
    """In NCCL's order of calls."""
    return [
        *hand_over(MAIN, SIDE, 0),
        *hand_over(INNER, SIDE, 1),
        (SIDE, "c", 9999, 16, 512, duration_ns),
        *hand_over(SIDE, INNER, 2),
    ]


class Job:
    def __init__(self, seed):
        dice = self.dice = random.Random(seed)
        self.kind = list(KINDS)[seed % 4]
        self.dependent = seed // 4 % 2 == 1
        self.queues = 1 if seed // 8 % 2 else 8
        self.communicates = dice.random() < 0.4
        self.card = {name: value * between(dice, 1 / 3, 3) for name, value in CARD.items()}
        self.host_ns, longest_ns = (1000 * between(dice, *span) for span in KINDS[self.kind])
        shapes = [self.shape(i, longest_ns) for i in range(round(between(dice, 4, 80)))]
        layer = [dice.choice(shapes) for _ in range(dice.randint(len(shapes), 2 * len(shapes)))]
        # A shape may take longer in some places, as a product with a larger inner size does.
        self.layer = [(*shape, ns * (3 if dice.random() < 0.05 else 1)) for *shape, ns in layer]
        layer_ns = max(sum(item[-1] for item in self.layer), len(layer) * self.host_ns)
        self.layers = max(1, round(between(dice, 5e6, 40e6) / layer_ns))
        self.collective_ns = round(layer_ns * between(dice, 0.1, 1.5))
        pause = between(dice, 0.3, 3) if self.kind == "loader-bound" else dice.random() / 20
        self.pause_ns = round(pause * self.layers * layer_ns)
        self.steps = max(6, round(JOB_NS / (self.layers * layer_ns + self.pause_ns)))
        self.batch = round(between(dice, 1e4, 2e7)), dice.random() < 0.6
        self.syncs = dice.random() < 0.7
        # Some change pace part of the way through, as when sequences grow or the card throttles.
        self.change = dice.random(), between(dice, 0.5, 2) if dice.random() < 0.25 else 1

    def shape(self, function, longest_ns):
        action = "K" if self.dependent and self.dice.random() < 0.5 else "k"
        return action, function, 1 + function, 128, between(self.dice, 1200, longest_ns)

    def environment(self):
        variables = {f"WHYIDLE_SIM_{name}": f"{value:.3f}" for name, value in self.card.items()}
        return {**variables, "CUDA_DEVICE_MAX_CONNECTIONS": str(self.queues)}

    def step(self, number):
        pace = self.change[1] if number > self.change[0] * self.steps else 1
        yield MAIN, "p", self.pause_ns
        yield MAIN, "u", *self.batch
        for _ in range(self.layers):
            for *kernel, ns in self.layer:
                yield MAIN, "p", round(self.host_ns * self.dice.uniform(0.5, 1.5))
                yield MAIN, *kernel, round(ns * pace * self.dice.uniform(0.97, 1.03))
            if self.communicates:
                yield from collective(self.collective_ns)
        if self.communicates:
            yield from hand_over(SIDE, MAIN, 3)
        if self.syncs:
            yield MAIN, "d", 4, True
            yield MAIN, "s"

    def rows(self):
        return [(0, *row) for number in range(self.steps) for row in self.step(number)]
