"""Makes up ΣC pipelines, from a raw stream on standard input to one on standard output. A seed always gives the same one.

A pipeline treats its stream as a signal or as images, and has one to six stages, with conversions where their tokens differ.
`stages` says what a stage can do, and `builder` has the styles in which it may be written.

Any bytes are a valid input, because of these rules:

- The input is of integers. An `int32_t` holds a sample of 24 bits, and its products are summed in 64.
- Floats are about 1 in size, but no stage relies on that: what becomes an integer or an index is clamped first.
- Every recursive filter is stable, and one of floats has a small offset, so that silence does not decay into subnormals.

A change to either module changes what the seeds mean, so figures from before it can't be compared with later ones.
"""

import random

from .builder import INTEGERS, Pipeline, TooLarge
from .stages import STAGES, Stage, convert

__all__ = ["Pipeline", "generate"]


def generate(seed: int) -> Pipeline:
    rng = random.Random(seed)
    length, image = rng.randint(1, 6), rng.random() < 0.4
    while True:
        try:
            return attempt(rng, length, image)
        except TooLarge:
            continue


def attempt(rng: random.Random, length: int, image: bool) -> Pipeline:
    p = Pipeline(rng, image)
    for left in reversed(range(length)):
        stage = choose(p, left)
        if p.kind not in stage.kinds or (p.kind in INTEGERS and rng.random() < 0.15):
            convert(p, rng.choice(stage.kinds))
        p.stages.append(f"{stage.write.__name__}:{p.kind.name}")
        stage.write(p)
    p.finish()
    return p


def choose(p: Pipeline, left: int) -> Stage:
    def weight(stage: Stage) -> float:
        if (stage.image and not p.image) or (stage.shrinks and left > 1):
            return 0
        if p.kind in stage.kinds:
            return stage.weight
        return 0 if stage.kinds[0].fields else stage.weight * 0.6

    return p.rng.choices(STAGES, [weight(stage) for stage in STAGES])[0]
