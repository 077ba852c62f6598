"""A pipeline under construction: its tokens, its rates, and the styles in which a stage may be written."""

import math
import random
import re
import textwrap
from dataclasses import dataclass
from string import Template

# On any link, in an iteration.
MOST_BYTES = 4 << 20
BLOCKS = [12, 17, 24, 30, 37, 50, 64, 96, 100, 125, 160, 250, 256, 333, 441, 480, 1000, 1024, 1500, 4096]
FRAMES = [(45, 31), (64, 48), (100, 75), (176, 144), (250, 130), (321, 243), (512, 96), (642, 361), (720, 288), (1024, 200), (1366, 768)]
INSTANCES = [2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 31, 32, 48, 64, 100]


class TooLarge(Exception):
    """The blocks' sizes have too large a common multiple."""


@dataclass(frozen=True)
class Kind:
    """A type of token. `wide` is the type of its sums of products, and `bits` is 0 for a float."""

    name: str
    c: str
    size: int
    wide: str = "int"
    bits: int = 0
    low: int = -1
    high: int = 1
    fields: str = ""

    def number(self, value: float) -> str:
        return str(round(value)) if self.bits else f"{float(f'{value:.5g}')}{self.suffix}"

    def level(self, share: float) -> str:
        """The value that is so far from the lowest to the highest."""
        return self.number(self.low + share * (self.high - self.low))

    def fit(self, value: str) -> str:
        return f"saturate_{self.name}({value})" if self.bits else value

    def shifted(self, value: str, shift: int) -> str:
        """Divided by a power of two, and rounded."""
        return f"({value} + {1 << shift - 1}) >> {shift}" if self.bits else f"({value}) * {self.number(0.5**shift)}"

    @property
    def suffix(self) -> str:
        return "f" if self.c == "float" else ""

    @property
    def definition(self) -> str:
        if self.fields:
            return f"typedef struct {{ {self.fields}; }} {self.c};"
        wide, low, high = self.wide, self.low, self.high
        return f"static {self.c} saturate_{self.name}({wide} v) {{ return v < {low} ? {low} : v > {high} ? {high} : v; }}"


U8 = Kind("u8", "uint8_t", 1, "int", 8, 0, 255)
I16 = Kind("i16", "int16_t", 2, "int", 16, -32768, 32767)
I32 = Kind("i32", "int32_t", 4, "int64_t", 24, -(1 << 23), (1 << 23) - 1)
F32 = Kind("f32", "float", 4, "float")
F64 = Kind("f64", "double", 8, "double")
RGB = Kind("rgb", "Rgb", 3, fields="uint8_t r, g, b")
IQ = Kind("iq", "Iq", 4, fields="int16_t re, im")
COMPLEX = Kind("complex", "Complex", 8, fields="float re, im")
# A kind that is listed twice is drawn twice as often.
INTEGERS = (U8, U8, I16, I16, I32)
REALS = (F32, F32, F32, F64)
NUMBERS = INTEGERS + REALS

# What a program gets if its text has the key.
PREAMBLE = {
    **{rf"\b{name}<": f"#include <sigmac/{name.lower()}.sc>" for name in ("Biquad", "Convert", "Delay", "Fft", "Fir", "Transpose")},
    r"\b(Re|Up|Down)sample<": "#include <sigmac/resample.sc>",
    **{rf"\b{kind.c}\b": kind.definition for kind in (RGB, IQ, COMPLEX)},
    **{rf"\bsaturate_{kind.name}\(": kind.definition for kind in (U8, I16, I32)},
    r"\bclamp\(": "static int clamp(int v, int low, int high) { return v < low ? low : v > high ? high : v; }",
}


@dataclass(frozen=True)
class Part:
    """An expression that makes an instance, and the tokens that go in and come out in its cycle."""

    new: str
    takes: int
    gives: int
    kind: Kind


def lines(text: str, depth: int = 0) -> str:
    return textwrap.indent("\n".join(filter(None, textwrap.dedent(text).splitlines())), "  " * depth)


def indexed(body: str, names: str, index: str) -> str:
    return re.sub(rf"\b({names})\b", rf"\1[{index}]", body)


def over_block(body: str) -> str:
    return f"for (int i = 0; i < n; i++) {{\n{lines(body, 1)}\n}}"


class Pipeline:
    """`kind`, `width` and `height` describe the stream after the last stage so far. A signal has a height of 1.

    In the C that the methods take, `$T` is the type of that stream's tokens and `$W` that of their sums. `$f` ends the name
    of a function of `<math.h>` or a literal, and `$abs` is the absolute value of a sum.
    An agent's input is `x`, and its output `y`.
    """

    def __init__(self, rng: random.Random, image: bool) -> None:
        self.rng = rng
        self.width, self.height = rng.choice(FRAMES) if image else (rng.choice(BLOCKS), 1)
        self.kind = rng.choice([U8, U8, U8, I16, RGB, RGB] if image else [U8, I16, I16, I16, I32, IQ, IQ])
        self.stages: list[str] = []
        self.entities: list[str] = []
        # In an iteration: the tokens at the end so far, the bytes that are read, and those on the busiest link.
        self.tokens = rng.choice([1, self.width, self.width * self.height])
        self.input_bytes = self.busiest = self.tokens * self.kind.size
        self.chain = [f'new StreamReader<{self.kind.c}>("-", {self.tokens})']
        if self.kind == I32:
            self.pointwise("Align", "y = x >> 8;")

    @property
    def image(self) -> bool:
        return self.height > 1

    @property
    def output_bytes(self) -> int:
        return self.tokens * self.kind.size

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: int) -> int:
        return self.rng.choice(choices)

    def block(self) -> int:
        """An image's row. A signal's blocks mostly keep their length from stage to stage."""
        if not self.image and (self.width < 8 or self.chance(0.2)):
            self.width = self.rng.choice(BLOCKS)
        return self.width

    def instances(self) -> int:
        """How many share the work: for images, a number that divides the rows."""
        if self.image:
            return self.rng.choice([n for n in range(2, min(self.height, 400) + 1) if self.height % n == 0] or [2])
        return self.rng.choice(INSTANCES)

    def define(self, name: str, text: str) -> str:
        """Adds an entity, in whose text `$N` is its name, and returns that name."""
        kind, name = self.kind, f"{name}{len(self.entities) + 1}"
        absolute = {"int": "abs", "int64_t": "llabs"}.get(kind.wide, f"fabs{kind.suffix}")
        if kind.wide in (kind.c, "int"):  # C needs no cast to those
            text = text.replace("($W)", "")
        self.entities.append(Template(text).substitute(N=name, T=kind.c, W=kind.wide, f=kind.suffix, abs=absolute))
        return name

    def agent(
        self, name: str, body: str, takes: str = "", gives: str = "", *, kind: Kind | None = None, window: str = "", members: str = "", **sizes: int
    ) -> Part:
        """`sizes` are the agent's parameters. `takes` and `gives` are products of those and of numbers, or empty for a plain token."""
        kind = kind or self.kind

        def count(rate: str) -> int:
            return math.prod(sizes[factor] if factor in sizes else int(factor) for factor in (rate or "1").split(" * "))

        x, y = (f"[{rate}]" if rate else "" for rate in (takes, gives))
        text = [
            f"agent $N({', '.join(f'int {size}' for size in sizes)}) {{",
            f"  interface {{ in<$T> input{f' window({window})' if window else ''}; out<{kind.c}> output; spec {{ input{x}; output{y} }}; }}",
            lines(members, 1),
            f"  void start() exchange(input x{x}, output y{y}) {{",
            lines(body, 2),
            "  }\n}",
        ]
        name = self.define(name, "\n".join(filter(None, text)))
        return Part(f"new {name}({', '.join(map(str, sizes.values()))})", count(takes), count(gives), kind)

    def subgraph(self, name: str, body: str, takes: int, gives: int, kind: Kind | None = None) -> Part:
        kind = kind or self.kind
        text = f"subgraph $N() {{\n  interface {{ in<$T> input; out<{kind.c}> output; }}\n  map {{\n{lines(body, 2)}\n  }}\n}}"
        return Part(f"new {self.define(name, text)}()", takes, gives, kind)

    def library(self, name: str, *arguments: object, takes: int = 1, gives: int = 1) -> Part:
        return Part(f"new {name}<{self.kind.c}>({', '.join(map(str, arguments))})", takes, gives, self.kind)

    def dealt(self, part: Part, n: int, run: int = 1) -> Part:
        """n instances, each of which gets the tokens for `run` cycles in turn."""
        takes, gives = part.takes * run, part.gives * run
        body = f"""
            agent split = new Split<$T>({n}, {takes}), join = new Join<{part.kind.c}>({n}, {gives});
            connect(input, split.input);
            for (int i = 0; i < {n}; i++) chain(split.output[i], {part.new}, join.input[i]);
            connect(join.output, output);"""
        return self.subgraph("Deal", body, n * takes, n * gives, part.kind)

    def add(self, part: Part) -> None:
        repeats = math.lcm(self.tokens, part.takes) // self.tokens
        self.tokens, self.kind = self.tokens * repeats // part.takes * part.gives, part.kind
        self.input_bytes *= repeats
        self.busiest = max(self.busiest * repeats, self.output_bytes)
        if self.busiest > MOST_BYTES:
            raise TooLarge
        self.chain.append(part.new)

    def spread(self, part: Part, probability: float = 0.3) -> None:
        """Adds one instance, or many."""
        self.add(self.dealt(part, self.instances()) if self.chance(probability) else part)

    def pointwise(self, name: str, body: str, kind: Kind | None = None, members: str = "") -> None:
        """Adds a stage that makes a token from a token. Its body must leave the names `i` and `n` alone."""
        if self.chance(0.55):
            part = self.agent(name, body, kind=kind, members=members)
            self.add(self.dealt(part, self.instances(), self.pick(1, self.block())) if self.chance(0.2) else part)
        else:
            loop = over_block(indexed(body, "x|y", "i"))
            n = self.width * self.height if self.image and self.chance(0.3) else self.block()
            self.spread(self.agent(name, loop, "n", "n", kind=kind, members=members, n=n), 0.25 if n == self.width else 0)

    def recursive(self, name: str, body: str, *state: str) -> None:
        """Like `pointwise`, with variables of the type `$W` that last, for the whole stream or for each channel or column."""
        style = self.rng.choice(["sample", "block", "instances", "array"])
        members = f"$W {', '.join(state)};"
        if style == "array":
            n = self.width if self.image else self.instances()
            body, members = (indexed(text, "|".join(state), index) for text, index in ((body, "i"), (members, "n")))
        elif style == "block":
            n = self.block()
        else:
            part = self.agent(name, body, members=members)
            n = self.width if self.image and self.width < 400 else self.rng.choice(INSTANCES)
            self.add(part if style == "sample" else self.dealt(part, n))
            return
        loop = over_block(indexed(body, "x|y", "i"))
        self.add(self.agent(name, loop, "n", "n", members=members, n=n))

    def sliding(self, name: str, body: str, taps: int, step: int = 1, members: str = "") -> None:
        """Adds a stage that makes `y` from `x[0]` to `x[taps - 1]`, for every `step` tokens."""
        if self.chance(0.6):
            part = self.agent(name, body, str(step), window=f"taps - {step}", members=members, taps=taps)
            self.spread(part, 0 if self.image else 0.25)
        else:
            first, n = "i" if step == 1 else f"{step} * i", max(1, self.block() // step)
            loop = over_block(indexed(body, "y", "i").replace("x[", f"x[{first} + "))
            takes = "n" if step == 1 else f"{step} * n"
            self.add(self.agent(name, loop, takes, "n", window=f"taps - {step}", members=members, n=n, taps=taps))
        self.width = max(1, self.width // step)

    def finish(self) -> None:
        self.chain.append(f'new StreamWriter<{self.kind.c}>("-", {self.pick(1, math.gcd(self.tokens, self.width))})')

    def source(self) -> str:
        chain = ",\n          ".join(self.chain)
        text = "\n\n".join([*self.entities, f"subgraph root() {{\n  map {{\n    chain({chain});\n  }}\n}}\n"])
        preamble = [f"#include <{name}.h>" for name in ("math", "stdint", "stdlib")]
        preamble += [line for key, line in PREAMBLE.items() if re.search(key, text)]
        return "\n".join([f"// {', '.join(self.stages)}", *preamble, "", text])
