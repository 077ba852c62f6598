"""What a stage can do. Each function adds one to a pipeline whose tokens are of a kind that it asks for."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from .builder import (
    COMPLEX,
    F32,
    I16,
    I32,
    INTEGERS,
    IQ,
    NUMBERS,
    REALS,
    RGB,
    U8,
    Kind,
    Part,
    Pipeline,
    lines,
)

Write = Callable[[Pipeline], None]


@dataclass(frozen=True)
class Stage:
    write: Write
    kinds: tuple[Kind, ...]
    weight: float
    # Only for images.
    image: bool
    # Leaves so few tokens that later stages would take no time.
    shrinks: bool


STAGES: list[Stage] = []


def stage(*kinds: Kind, weight: float = 1, image: bool = False, shrinks: bool = False) -> Callable[[Write], Write]:
    def register(write: Write) -> Write:
        STAGES.append(Stage(write, kinds, weight, image, shrinks))
        return write

    return register


def weights(p: Pipeline, count: int, shift: int, run: int = 0) -> list[str]:
    """Mostly positive. The magnitudes of each `run` sum to about 1, or for integers to 2 to the `shift`."""
    values = [p.rng.uniform(0.1, 1) * p.pick(1, 1, 1, -1) for _ in range(count)]
    scale = (1 << shift if p.kind.bits else 1) * count / (run or count) / sum(map(abs, values))
    return [p.kind.number(value * scale) for value in values]


def table(p: Pipeline, count: int, shift: int, run: int = 0) -> str:
    """Declares `weight`: short ones may be written out, and the others are computed by a `map`."""
    c = "$T" if not p.kind.bits else "int8_t" if shift < 7 else "int16_t"
    if count <= 32 and p.chance(0.6):
        return f"static const {c} weight[{count}] = {{ {', '.join(weights(p, count, shift, run))} }};"
    scale = (1 << shift if p.kind.bits else 1) / (run or count)
    value = f"{scale:.5g} * (0.7 + 1.2 * sin({p.rng.uniform(0.2, 2):.2f} * k + 1))"
    return f"{c} weight[{count}];\nmap {{ for (int k = 0; k < {count}; k++) weight[k] = {f'lrint({value})' if p.kind.bits else value}; }}"


def result(p: Pipeline, shift: int, total: str = "sum") -> str:
    """The token for a sum of products with weights."""
    return p.kind.fit(p.kind.shifted(total, shift)) if p.kind.bits else total


def offset(p: Pipeline) -> str:
    """Keeps a recursion away from subnormals."""
    return "" if p.kind.bits else f" + {p.kind.number(1e-4)}"


def convert(p: Pipeline, to: Kind) -> None:
    if p.kind == RGB:
        p.pointwise("Grey", p.rng.choice(["y = (54 * x.r + 183 * x.g + 19 * x.b) >> 8;", "y = (x.r + x.g + x.b) / 3;"]), U8)
    elif p.kind == IQ:
        p.pointwise("Envelope", "int a = abs(x.re), b = abs(x.im);\ny = saturate_i16((a > b ? a + b / 2 : b + a / 2) - 24000);", I16)
    elif p.kind == COMPLEX:
        polar = ["y = sqrtf(x.re * x.re + x.im * x.im);", "y = x.re * x.re + x.im * x.im - 0.5f;", "y = atan2f(x.im, x.re) * 0.3183f;"]
        p.pointwise("Detect", p.rng.choice(polar), F32)
    source = p.kind
    if source == to:
        return
    centred = "(x - 128)" if source == U8 else "x"
    rise = " + 128" if to == U8 else ""
    if source.bits and to.bits:
        shift = source.bits - to.bits
        p.pointwise("Rescale", f"y = ({centred} >> {shift}){rise};" if shift > 0 else f"y = {centred} * {1 << -shift};", to)
    elif source.bits:
        p.pointwise("ToReal", f"y = {centred} * {to.number(0.5 ** (source.bits - 1))};", to)
    elif to.bits and p.chance(0.6):
        rounded = p.rng.choice(["v", "lrint$f(v)"])
        p.pointwise("ToInteger", f"$T v = x * {1 << to.bits - 1}{rise};\ny = v < {to.low} ? {to.low} : v > {to.high} ? {to.high} : {rounded};", to)
    else:
        if to.bits:
            # `Convert` would saturate at 32 bits.
            value = "fmax$f(-1, fmin$f(x, 0.999$f))" if to == I32 else "x"
            p.pointwise("FullScale", f"y = {value} * {1 << to.bits - 1}{rise};")
        n = p.pick(1, p.block())
        p.add(Part(f"new Convert<{source.c}, {to.c}>({n})", n, n, to))


# A token at a time.


@stage(*NUMBERS)
def gain(p: Pipeline) -> None:
    k = p.kind
    value = k.fit(k.shifted(f"($W)x * {p.rng.randint(150, 400)}", 8)) if k.bits else f"x * {k.number(p.rng.uniform(0.6, 1.5))} + {k.number(0.01)}"
    p.pointwise("Gain", f"y = {value};")


@stage(*NUMBERS)
def limit(p: Pipeline) -> None:
    low, high = p.kind.level(p.rng.uniform(0.05, 0.3)), p.kind.level(p.rng.uniform(0.7, 0.95))
    bodies = [
        f"y = x < {low} ? {low} : x > {high} ? {high} : x;",
        f"if (x > {high}) y = {high} + (x - {high}) / 4;\nelse if (x < {low}) y = {low} + (x - ({low})) / 4;\nelse y = x;",
    ]
    p.pointwise("Limit", p.rng.choice(bodies))


@stage(*INTEGERS, weight=0.6)
def quantise(p: Pipeline) -> None:
    step = p.pick(3, 5, 7, 10, 12)
    p.pointwise("Quantise", p.rng.choice([f"y = x / {step} * {step};", f"y = x - x % {step};"]))


@stage(*INTEGERS, weight=0.6)
def cases(p: Pipeline) -> None:
    values = p.rng.sample(["x", "x / 2", "x ^ 21", "x & ~7", "x | 3", "x - x / 4", "(x >> 1) + 9"], p.pick(3, 4, 6))
    arms = "".join(f"  case {case}: y = {value}; break;\n" for case, value in enumerate(values))
    p.pointwise("Cases", f"switch (x >> 2 & 7) {{\n{arms}  default: y = x;\n}}")


@stage(U8, I16, weight=1.5)
def look_up(p: Pipeline) -> None:
    if p.kind == U8:
        to = p.rng.choice([U8, U8, I16, F32])
        curve = f"{to.low} + {to.high - to.low} * pow(k / 255.0, {p.rng.uniform(0.5, 2):.2f})"
        p.pointwise("Curve", "y = curve[x];", to, f"{to.c} curve[256];\nmap {{ for (int k = 0; k < 256; k++) curve[k] = {curve}; }}")
        return
    shift = p.pick(4, 6, 8, 12)
    size = 65536 >> shift
    members = f"int16_t curve[{size + 1}];\nmap {{ for (int k = 0; k <= {size}; k++) curve[k] = 32000 * tanh(4.0 * k / {size} - 2); }}"
    between = f"""
        int at = (x + 32768) >> {shift}, part = x & {(1 << shift) - 1};
        y = curve[at] + ((curve[at + 1] - curve[at]) * part >> {shift});"""
    p.pointwise("Curve", p.rng.choice([between, f"y = curve[(x + 32768) >> {shift}];"]), members=members)


@stage(U8, I16, weight=1.5)
def bits(p: Pipeline) -> None:
    n = p.kind.bits
    bodies = [
        "y = v ^ v >> 1;",
        f"y = v << 3 | v >> {n - 3};",
        "y = (v & ~1u) | (__builtin_popcount(v >> 1) & 1);",
        f"unsigned r = 0;\nfor (int b = 0; b < {n}; b++) r |= (v >> b & 1) << ({n - 1} - b);\ny = r;",
        "v = (v & 0x5555) << 1 | (v >> 1 & 0x5555);\ny = (v & 0x3333) << 2 | (v >> 2 & 0x3333);",
        "v *= 0x9e3779b1u;\nv ^= v >> 15;\nv *= 0x85ebca6bu;\ny = v >> 16;",
        f"int top = 31 - __builtin_clz(v | 8);\ny = top << {n - 4} | (v >> (top - 3) & 7);",
    ]
    p.pointwise("Bits", f"unsigned v = (uint{n}_t)x;\n{p.rng.choice(bodies)}")


@stage(U8, weight=0.7)
def repack(p: Pipeline) -> None:
    if p.chance(0.5):
        twelve = "y[0] = ((x[0] << 4 | x[1] >> 4) - 2048) * 16;\ny[1] = (((x[1] & 15) << 8 | x[2]) - 2048) * 16;"
        p.add(p.agent("Unpack", twelve, "3", "2", kind=I16))
        p.width = max(1, p.width * 2 // 3)
    else:
        n = p.pick(2, 4, 8)
        p.add(p.agent("Pack", "y = 0;\nfor (int k = 0; k < n; k++) y = y << 8 / n | x[k] >> (8 - 8 / n);", "n", n=n))
        p.width = max(1, p.width // n)


@stage(*REALS)
def polynomial(p: Pipeline) -> None:
    value = p.kind.number(0.05)
    for coefficient in weights(p, p.pick(2, 3, 5, 8), 0):
        value = f"({value}) * v + {coefficient}"
    shapes = [f"$T v = x > 1 ? 1 : x < -1 ? -1 : x;\ny = {value};", "y = x / (1 + $abs(x));", "y = x * (27 + x * x) / (27 + 9 * x * x);"]
    p.pointwise("Shape", p.rng.choice(shapes))


@stage(*REALS, weight=1.5)
def libm(p: Pipeline) -> None:
    calls = [
        "sin$f(3 * x)",
        "tanh$f(2 * x)",
        "exp$f(-fmin$f($abs(x), 8))",
        "log$f(1 + x * x) - x / 2",
        "copysign$f(sqrt$f($abs(x)), x)",
        f"pow$f($abs(x) + {p.kind.number(0.01)}, {p.kind.number(0.45)})",
        "2 * (3 * x - floor$f(3 * x)) - 1",
        "x * cos$f(x)",
    ]
    p.pointwise("Function", f"y = {p.rng.choice(calls)};")


@stage(*NUMBERS)
def short_loop(p: Pipeline) -> None:
    if not p.kind.bits:
        bodies = [
            "$T z = 0;\nint k = 0;\nwhile (k < 8 && z < 2) z = z * z + $abs(x) + 0.125$f, k++;\ny = (k - 4) / ($T)4;",
            "$T a = $abs(x) + 1, r = a;\nfor (int k = 0; k < 3; k++) r = (r + a / r) / 2;\ny = x / r;",
        ]
        p.pointwise("Iterate", p.rng.choice(bodies))
        return
    bodies = [
        "int v = abs(x), shift = 0;\nwhile (v > 15) v >>= 1, shift++;\ny = x < 0 ? -(v << shift) : v << shift;",
        "int count = 0;\nfor (unsigned v = x & 255; v; v &= v - 1) count++;\ny = x ^ count;",
        "int v = x & 255, root = 0;\nfor (int b = 8; b; b >>= 1)\n  if ((root + b) * (root + b) <= v) root += b;\ny = x / 2 + root;",
    ]
    p.pointwise("Iterate", p.rng.choice(bodies))


# Windows.


def convolve(p: Pipeline, name: str, taps: int, step: int) -> None:
    shift = 8 if p.kind == U8 else 14
    if taps % 2 == 0 and p.chance(0.4):
        loop = "for (int k = 0; k < taps / 2; k++) sum += weight[k] * (($W)x[k] + x[taps - 1 - k]);"
    else:
        loop = "for (int k = 0; k < taps; k++) sum += ($W)weight[k] * x[k];"
    p.sliding(name, f"$W sum = 0;\n{loop}\ny = {result(p, shift)};", taps, step, table(p, taps, shift))


@stage(*NUMBERS, weight=2)
def fir(p: Pipeline) -> None:
    convolve(p, "Filter", p.pick(3, 4, 5, 7, 9, 12, 16, 21, 30, 47, 90), 1)


@stage(*NUMBERS, weight=1.5)
def decimate(p: Pipeline) -> None:
    step = p.pick(2, 2, 3, 4, 5, 10)
    convolve(p, "Decimate", step * p.pick(2, 3, 6) + p.pick(0, 1), step)


@stage(*NUMBERS, weight=0.7)
def interpolate(p: Pipeline) -> None:
    up = p.pick(2, 3, 4, 5)
    body = "for (int k = 0; k < up; k++) y[k] = (x[0] * (up - k) + x[1] * k) / up;"
    p.add(p.agent("Interpolate", body, "1", "up", window="1", up=up))
    p.width *= up


@stage(*NUMBERS, weight=1.5)
def neighbours(p: Pipeline) -> None:
    k, taps = p.kind, p.pick(2, 3, 4, 6, 11)
    bodies = [
        f"y = {k.shifted('x[0] + x[taps - 1]', 1)};",
        f"y = {k.fit('$abs(x[taps - 1] - x[0])')};",
        f"y = {k.fit('x[0] + x[taps - 1]' if k != U8 else 'x[0] + x[taps - 1] / 4')};",
        "$T top = x[0];\nfor (int k = 1; k < taps; k++)\n  if (x[k] > top) top = x[k];\ny = top;",
        "$W sum = 0;\nfor (int k = 0; k < taps; k++) sum += x[k];\ny = sum / taps;",
    ]
    p.sliding("Neighbours", p.rng.choice(bodies), taps)


@stage(*NUMBERS, weight=1.5)
def row_stencil(p: Pipeline) -> None:
    reach = p.pick(1, 1, 2, 3, 4)
    term = p.rng.choice(
        [
            "sum += ($W)weight[k + reach] * x[clamp(i + k, 0, n - 1)];",
            "if (i + k >= 0 && i + k < n) sum += ($W)weight[k + reach] * x[i + k];",
            "sum += ($W)weight[k + reach] * x[(i + k + n) % n];",
        ]
    )
    body = f"""
        for (int i = 0; i < n; i++) {{
          $W sum = 0;
          for (int k = -reach; k <= reach; k++)
            {term}
          y[i] = {result(p, 6)};
        }}"""
    p.spread(p.agent("Across", body, "n", "n", members=table(p, 2 * reach + 1, 6), n=max(p.block(), 8), reach=reach))


@stage(*NUMBERS, weight=5, image=True)
def frame_stencil(p: Pipeline) -> None:
    down, across = p.rng.choice([(1, 1), (1, 1), (2, 2), (1, 2), (3, 0)])
    border = p.rng.choice(["clamped", "tested", "skipped"])
    at = "x[clamp(r + j, 0, h - 1) * w + clamp(c + k, 0, w - 1)]" if border == "clamped" else "x[(r + j) * w + c + k]"
    test = "if (r + j < 0 || r + j >= h || c + k < 0 || c + k >= w) continue;" if border == "tested" else ""
    top, left = (down, across) if border == "skipped" else (0, 0)
    weighted = f"sum += ($W)weight[(j + {down}) * {2 * across + 1} + k + {across}] * v;"
    first, step, last = p.rng.choice(
        [
            ("$W sum = 0;", weighted, result(p, 8)),
            ("$W sum = 0;", weighted, result(p, 8)),
            ("$T least = x[r * w + c];", "if (v < least) least = v;", "least"),
            ("$W sum = 0;", "sum += $abs(v - x[r * w + c]);", p.kind.fit("sum / 8")),
        ]
    )
    body = f"""
        for (int r = {top}; r < h{f" - {top}" if top else ""}; r++)
          for (int c = {left}; c < w{f" - {left}" if left else ""}; c++) {{
            {first}
            for (int j = -{down}; j <= {down}; j++)
              for (int k = {-across}; k <= {across}; k++) {{
                {test}
                $T v = {at};
                {step}
              }}
            y[r * w + c] = {last};
          }}"""
    members = table(p, (2 * down + 1) * (2 * across + 1), 8) if step == weighted else ""
    p.add(p.agent("Stencil", body, "w * h", "w * h", members=members, w=p.width, h=p.height))


@stage(*NUMBERS, weight=4, image=True)
def rows_stencil(p: Pipeline) -> None:
    rows, columns = p.rng.choice([(3, 1), (3, 3), (3, 3), (5, 1), (5, 3), (2, 2), (7, 1)])
    cells = [(r, c - columns // 2) for r in range(rows) for c in range(columns)]
    places = [f"{r} * w + {f'clamp(c + {c}, 0, w - 1)' if c else 'c'}".replace("+ -", "- ").removeprefix("0 * w + ") for r, c in cells]
    total = "\n    + ".join(f"{weight} * ($W)x[{place}]" for weight, place in zip(weights(p, len(cells), 7), places, strict=True))
    body = f"for (int c = 0; c < w; c++) {{\n  $W sum = {total};\n  y[c] = {result(p, 7)};\n}}"
    p.add(p.agent("Rows", body, "w", "w", window=f"{rows - 1} * w", w=p.width))


@stage(*NUMBERS, weight=1.5, image=True)
def frame_change(p: Pipeline) -> None:
    value = p.rng.choice([p.kind.fit("$abs(x[n + i] - x[i])"), p.kind.shifted("x[i] + 3 * x[n + i]", 2)])
    p.add(p.agent("Change", f"for (int i = 0; i < n; i++) y[i] = {value};", "n", "n", window="n", n=p.width * p.height))


@stage(*NUMBERS, weight=1.5, image=True)
def bin_pixels(p: Pipeline) -> None:
    side = min(p.pick(2, 2, 3), p.width)
    body = """
        for (int c = 0; c < narrow; c++) {
          $W sum = 0;
          for (int j = 0; j < side; j++)
            for (int k = 0; k < side; k++) sum += x[j * w + c * side + k];
          y[c] = sum / (side * side);
        }"""
    p.add(p.agent("Bin", body, "side * w", "narrow", w=p.width, side=side, narrow=p.width // side))
    p.width, p.height = p.width // side, max(1, p.height // side)


# State.


@stage(*NUMBERS, weight=3)
def recursion(p: Pipeline) -> None:
    k, tiny = p.kind, offset(p)

    def part(value: str) -> str:
        shift = p.rng.randint(1, 4)
        return f"({value}) >> {shift}" if k.bits else f"({value}) * {k.number(0.9 * 0.5**shift)}{tiny}"

    choices = [
        ("Smooth", f"level += {part('x - level')};\ny = level;", "level"),
        ("Follow", f"$W size = $abs(x);\nif (size > level) level = size;\nelse level += {part('size - level')};\ny = {k.fit('level')};", "level"),
        ("BlockDc", f"level = x - before + level - ({part('level')});\nbefore = x;\ny = {k.fit('level')};", "level", "before"),
        ("TwoPoles", f"first += {part('x - first')};\nsecond += {part('first - second')};\ny = second;", "first", "second"),
        ("Slew", f"$W d = x - level, most = {k.number(k.high / 5)};\nlevel += d > most ? most : d < -most ? -most : d;\ny = level;", "level"),
    ]
    p.recursive(*p.rng.choice(choices))


@stage(*NUMBERS, weight=1.5)
def delay_line(p: Pipeline) -> None:
    length = p.pick(5, 37, 128, 441, 1024, 3001)
    step = p.rng.choice(["if (++at == length) at = 0;", "at = (at + 1) % length;"])
    kept = p.rng.choice(["x", f"y{offset(p)}"])
    body = f"y = {p.kind.shifted('x + line[at]', 1)};\nline[at] = {kept};\n{step}"
    p.spread(p.agent("Echo", body, members="$T line[length];\nint at;", length=length))


@stage(*NUMBERS, weight=0.7)
def shift_register(p: Pipeline) -> None:
    taps = p.pick(3, 5, 8, 13)
    body = f"""
        for (int k = taps - 1; k > 0; k--) past[k] = past[k - 1];
        past[0] = x;
        $W sum = 0;
        for (int k = 0; k < taps; k++) sum += ($W)weight[k] * past[k];
        y = {result(p, 8)};"""
    p.spread(p.agent("Taps", body, members=f"$T past[taps];\n{table(p, taps, 8)}", taps=taps))


@stage(*NUMBERS, weight=0.7)
def row_scan(p: Pipeline) -> None:
    loop = p.rng.choice(["for (int i = 0; i < n; i++)", "for (int i = n - 1; i >= 0; i--)"])
    step = p.rng.choice([f"run = {p.kind.shifted('3 * run + x[i]', 2)}{offset(p)};", f"run = x[i] > run ? x[i] : run - {p.kind.number(p.kind.high / 16)};"])
    p.spread(p.agent("Scan", f"$W run = 0;\n{loop} {{\n  {step}\n  y[i] = {p.kind.fit('run')};\n}}", "n", "n", n=p.block()), 0.5)


# Reductions.


def reduce(p: Pipeline, n: int) -> None:
    k = p.kind
    power = f"($W)x[i] * x[i] >> {k.bits}" if k.bits else "x[i] * x[i]"
    choices = [
        ("Mean", "$W sum = 0;\nfor (int i = 0; i < n; i++) sum += x[i];\ny = sum / n;", k),
        ("Power", f"$W sum = 0;\nfor (int i = 0; i < n; i++) sum += {power};\ny = {'sum / n' if k.bits else 'sqrt$f(sum / n)'};", k),
        ("Roughness", f"$W sum = 0;\nfor (int i = 1; i < n; i++) sum += $abs(x[i] - x[i - 1]);\ny = {k.fit('sum / n')};", k),
        ("Peak", "y = x[0];\nfor (int i = 1; i < n; i++) y = x[i] > y ? x[i] : y;", k),
        ("Argmax", "int best = 0;\nfor (int i = 1; i < n; i++)\n  if (x[i] > x[best]) best = i;\ny = best * 32767LL / n;", I16),
    ]
    name, body, kind = p.rng.choice(choices)
    p.spread(p.agent(name, body, "n", kind=kind, n=n))


@stage(*NUMBERS)
def reduce_few(p: Pipeline) -> None:
    n = p.rng.choice([n for n in range(2, 13) if p.width % n == 0] or [3])
    reduce(p, n)
    p.width = max(1, p.width // n)


@stage(*NUMBERS, weight=3, shrinks=True)
def reduce_block(p: Pipeline) -> None:
    reduce(p, min(p.block(), 30000))
    p.width, p.height = p.height, 1


@stage(*NUMBERS)
def normalise(p: Pipeline) -> None:
    k = p.kind
    if p.chance(0.5):
        centred = k.fit("x[i] - mean + 128" if k == U8 else "x[i] - mean")
        body = f"$W sum = 0;\nfor (int i = 0; i < n; i++) sum += x[i];\n$W mean = sum / n;\nfor (int i = 0; i < n; i++) y[i] = {centred};"
    else:
        body = f"""
            $W peak = {1 if k.bits else k.number(0.001)};
            for (int i = 0; i < n; i++)
              if ($abs(x[i]) > peak) peak = $abs(x[i]);
            for (int i = 0; i < n; i++) y[i] = {f"($W)x[i] * {k.high}" if k.bits else "x[i]"} / peak;"""
    p.spread(p.agent("Normalise", body, "n", "n", n=min(p.block(), 30000)))


@stage(U8, U8, I16, F32, weight=2, shrinks=True)
def histogram(p: Pipeline) -> None:
    bins = p.pick(10, 16, 64, 256)
    place = {U8: "x[i] * bins >> 8", I16: "(x[i] + 32768) * bins >> 16", F32: "(int)fminf(fmaxf((x[i] + 1) * bins / 2, 0), bins - 1)"}
    n = p.width * p.height if p.image else p.block() * p.pick(1, 4)
    body = f"for (int b = 0; b < bins; b++) y[b] = 0;\nfor (int i = 0; i < n; i++) y[{place[p.kind]}]++;"
    p.add(p.agent("Histogram", body, "n", "bins", kind=I32, n=n, bins=bins))
    p.width, p.height = bins, 1


@stage(U8, weight=0.7)
def equalise(p: Pipeline) -> None:
    body = """
        int below[256] = { 0 };
        for (int i = 0; i < n; i++) below[x[i]]++;
        for (int v = 1; v < 256; v++) below[v] += below[v - 1];
        for (int i = 0; i < n; i++) y[i] = below[x[i]] * 255 / n;"""
    p.add(p.agent("Equalise", body, "n", "n", n=p.block() * p.height))


# Order.


@stage(*NUMBERS, weight=2)
def transpose(p: Pipeline) -> None:
    w, h = (p.width, p.height) if p.image else (p.pick(2, 3, 6, 8, 17), p.block())
    if w <= 1500 and p.chance(0.5):
        p.add(p.library("Transpose", w, h, takes=w * h, gives=w * h))
    else:
        loops = p.rng.sample(["for (int r = 0; r < h; r++)", "for (int c = 0; c < w; c++)"], 2)
        p.add(p.agent("Turn", f"{loops[0]}\n  {loops[1]} y[c * h + r] = x[r * w + c];", "w * h", "w * h", w=w, h=h))
    if p.image:
        p.width, p.height = h, w


@stage(*NUMBERS, weight=0.7)
def reorder(p: Pipeline) -> None:
    n = p.block()
    stride = next(stride for stride in range(7, n + 9) if math.gcd(stride, n) == 1)
    shuffled = f"int order[n];\nmap {{ for (int i = 0; i < n; i++) order[i] = i * {stride} % n; }}"
    place, members = p.rng.choice([("n - 1 - i", ""), ("(i + n / 3) % n", ""), ("order[i]", shuffled)])
    p.spread(p.agent("Reorder", f"for (int i = 0; i < n; i++) y[i] = x[{place}];", "n", "n", members=members, n=n))


# Products.


@stage(U8, I16, I16, F32, weight=2)
def dot_products(p: Pipeline) -> None:
    n, m = p.rng.choice([(8, 3), (12, 12), (16, 10), (27, 8), (32, 32), (50, 7), (64, 20), (100, 13)])
    shift = 6 if p.kind == U8 and n <= 32 else 13
    if p.chance(0.5):
        body = f"""
            for (int j = 0; j < m; j++) {{
              $W sum = 0;
              for (int k = 0; k < n; k++) sum += weight[j * n + k] * x[k];
              y[j] = {result(p, shift)};
            }}"""
        p.add(p.agent("Project", body, "n", "m", members=table(p, n * m, shift, n), n=n, m=m))
    else:
        value = f"{(1 << shift if p.kind.bits else 1) / n:.5g} * (0.5 + 1.4 * cos(0.7 * k * (row + 1)))"
        members = f"{'int16_t' if p.kind.bits else '$T'} weight[n];\nmap {{ for (int k = 0; k < n; k++) weight[k] = {value}; }}"
        body = f"$W sum = 0;\nfor (int k = 0; k < n; k++) sum += weight[k] * x[k];\ny = {result(p, shift)};"
        dot = p.agent("Dot", body, "n", members=members, n=n, row=0)
        p.add(fan(p, dot.new.replace(", 0)", ", i)"), m, n))
    p.width, p.height = m, 1


def fan(p: Pipeline, new: str, branches: int, takes: int) -> Part:
    """Every branch `i` sees all tokens, and gives one for each `takes`."""
    body = f"""
        agent dup = new Dup<$T>({branches}, {takes}), join = new Join<$T>({branches}, 1);
        connect(input, dup.input);
        for (int i = 0; i < {branches}; i++) chain(dup.output[i], {new}, join.input[i]);
        connect(join.output, output);"""
    return p.subgraph("Fan", body, takes, branches)


@stage(I16, *REALS, weight=1.5)
def matrices(p: Pipeline) -> None:
    rows, inner, columns = p.rng.choice([(2, 2, 2), (3, 3, 3), (4, 4, 4), (3, 3, 1), (5, 7, 3), (6, 6, 6), (12, 9, 10), (20, 20, 20)])
    product = "a[r * inner + k] * b[k * columns + c]"
    body = f"""
        const $T *a = x, *b = x + rows * inner;
        for (int r = 0; r < rows; r++)
          for (int c = 0; c < columns; c++) {{
            $W sum = 0;
            for (int k = 0; k < inner; k++) sum += {f"{product} >> 8" if p.kind.bits else product};
            y[r * columns + c] = {result(p, 8) if p.kind.bits else "sum / (1 + $abs(sum)) + 0.01$f"};
          }}"""
    p.spread(p.agent("Multiply", body, str((rows + columns) * inner), "rows * columns", rows=rows, inner=inner, columns=columns), 0 if p.image else 0.2)
    p.width, p.height = rows * columns, 1


# Graphs that are no chain.


@stage(*NUMBERS, weight=1.2)
def branches(p: Pipeline) -> None:
    n = p.pick(2, 3, 5, 8, 12)
    tap = p.agent("Tap", f"y = {p.kind.shifted('x[0] + 3 * x[lag]', 2)};", "1", window="lag", lag=0)
    p.add(fan(p, tap.new.replace("(0)", f"({p.pick(1, 3, 29)} * i + 1)"), n, 1))
    p.add(p.agent("Mix", "$W sum = 0;\nfor (int k = 0; k < n; k++) sum += k & 1 ? x[k] / 2 : x[k];\ny = sum / n;", "n", n=n))


def combiner(p: Pipeline, value: str) -> str:
    text = f"""
        agent $N() {{
          interface {{ in<$T> input, other; out<$T> output; spec {{ input; other; output }}; }}
          void start() exchange(input a, other b, output y) {{ y = {value}; }}
        }}"""
    return p.define("Combine", lines(text))


@stage(*NUMBERS, weight=1.2)
def bypass(p: Pipeline) -> None:
    k = p.kind
    lag = p.width if p.image else p.pick(1, 7, 100)
    side = p.agent("Side", f"y = {k.shifted('x[0] + x[lag]', 1)};", "1", window="lag", lag=lag)
    combine = combiner(p, p.rng.choice([k.fit("2 * a - b"), k.fit("$abs(a - b)"), "a > b ? a : b", k.shifted("a + b", 1)]))
    body = f"""
        agent dup = new Dup<$T>(2, 1), combine = new {combine}();
        connect(input, dup.input);
        chain(dup.output[0], combine, output);
        chain(dup.output[1], {side.new}, combine.other);"""
    p.add(p.subgraph("Bypass", body, 1, 1))


@stage(*NUMBERS, weight=0.7)
def feedback(p: Pipeline) -> None:
    combine = combiner(p, p.kind.shifted("a + b", 1) + offset(p))
    body = f"""
        agent dup = new Dup<$T>(2, 1), combine = new {combine}();
        chain(input, combine, dup);
        chain(dup.output[1], new Delay<$T>({p.width if p.image else p.pick(1, 19, 300, 2205)}), combine.other);
        connect(dup.output[0], output);"""
    p.add(p.subgraph("Loop", body, 1, 1))


# Structs.


@stage(RGB, weight=30)
def colour(p: Pipeline) -> None:
    def mixed(own: str) -> str:
        terms = " ".join(f"+ {p.rng.randint(280, 340)} * x.{c}" if c == own else f"- {p.rng.randint(10, 50)} * x.{c}" for c in "rgb")
        return f"y.{own} = saturate_u8((128 {terms}) >> 8);"

    vivid = "".join(f"\ny.{c} = saturate_u8(grey + (x.{c} - grey) * 3 / 2);" for c in "rgb")
    curve = "uint8_t curve[256];\nmap { for (int k = 0; k < 256; k++) curve[k] = 255 * sqrt(k / 255.0); }"
    choices = [
        ("Balance", "\n".join(map(mixed, "rgb")), ""),
        ("Vivid", f"int grey = (x.r + 2 * x.g + x.b) >> 2;{vivid}", ""),
        ("Key", "if (x.g > x.r + 30 && x.g > x.b + 30) y = (Rgb){ 20, 40, 200 };\nelse y = x;", ""),
        ("Swap", "y = (Rgb){ x.b, x.g, x.r };", ""),
        ("Gamma", "y = (Rgb){ curve[x.r], curve[x.g], curve[x.b] };", curve),
    ]
    name, body, members = p.rng.choice(choices)
    p.pointwise(name, body, members=members)


@stage(RGB, IQ, COMPLEX, weight=12)
def average_fields(p: Pipeline) -> None:
    fields = ["r", "g", "b"] if p.kind == RGB else ["re", "im"]
    body = f"{'float' if p.kind == COMPLEX else 'int'} {', '.join(f'{c} = 0' for c in fields)};\n"
    body += f"for (int k = 0; k < taps; k++) {', '.join(f'{c} += x[k].{c}' for c in fields)};\n"
    body += f"y = ($T){{ {', '.join(f'{c} / taps' for c in fields)} }};"
    p.sliding("Average", body, p.pick(3, 4, 8), p.pick(1, 1, 2))


@stage(IQ, weight=20)
def baseband(p: Pipeline) -> None:
    choice = p.pick(0, 0, 0, 1, 1, 2)
    if choice == 0:
        p.pointwise("ToComplex", "y = (Complex){ x.re / 32768.0f, x.im / 32768.0f };", COMPLEX)
        if p.chance(0.7):
            complex_product(p)
    elif choice == 1:
        p.pointwise("Rotate", "y.re = saturate_i16((x.re * 14189 - x.im * 8192) >> 14);\ny.im = saturate_i16((x.re * 8192 + x.im * 14189) >> 14);")
    else:
        p.pointwise("Slice", "y = (x.re > 0) << 7 | (x.im > 0) << 6 | (abs(x.re) > 16384) << 5 | (abs(x.im) > 16384) << 4;", U8)


@stage(COMPLEX, weight=20)
def complex_product(p: Pipeline) -> None:
    if p.chance(0.5):
        body = "y.re = x[0].re * x[taps - 1].re + x[0].im * x[taps - 1].im + 0.01f;\ny.im = x[0].re * x[taps - 1].im - x[0].im * x[taps - 1].re + 0.01f;"
        p.sliding("Correlate", body, p.pick(2, 17))
    else:
        members = "Complex turn[n];\nmap { for (int i = 0; i < n; i++) turn[i] = (Complex){ cos(0.01 * i * i), sin(0.01 * i * i) }; }"
        body = """
            for (int i = 0; i < n; i++)
              y[i] = (Complex){ x[i].re * turn[i].re - x[i].im * turn[i].im, x[i].re * turn[i].im + x[i].im * turn[i].re };"""
        p.spread(p.agent("Dechirp", body, "n", "n", members=members, n=p.block()))


# The library.


@stage(*REALS, weight=1.5)
def library_fir(p: Pipeline) -> None:
    taps = p.pick(5, 11, 24, 33, 63, 127)
    body = f"""
        $T h[{taps}];
        for (int k = 0; k < {taps}; k++) h[k] = 2 * pow(sin(M_PI * (k + 1) / {taps + 1}), 2) * cos({p.rng.uniform(0, 1):.2f} * k) / sqrt({2 * taps});
        chain(input, new Fir<$T>({taps}, h), output);"""
    p.spread(p.subgraph("Band", body, 1, 1), 0.2)


@stage(*REALS, weight=2)
def library_fft(p: Pipeline) -> None:
    n, real = p.pick(8, 16, 32, 64, 128, 256, 512, 1024, 4096), p.chance(0.4)
    if real:
        p.add(p.library("Upsample", 2, gives=2))
    p.add(p.library("Fft", n, takes=2 * n, gives=2 * n))
    p.width, p.height = 2 * n, 1
    after = p.rng.randrange(3)
    if after == 0:
        p.add(p.agent("Magnitude", f"y = sqrt$f(x[0] * x[0] + x[1] * x[1]) * {p.kind.number(n**-0.5)};", "2"))
        p.width = n
    elif after == 1:
        p.add(p.agent("Tilt", "for (int i = 0; i < n; i++) y[i] = x[i] * (1 - ($T)i / (2 * n));", "n", "n", n=2 * n))
        p.add(p.library("Fft", n, 1, takes=2 * n, gives=2 * n))
    else:
        p.pointwise("Level", f"y = x * {p.kind.number(n**-0.5)};")


@stage(*REALS, weight=1.2)
def library_resample(p: Pipeline) -> None:
    down, up = p.rng.choice([(2, 1), (3, 1), (1, 2), (3, 2), (2, 3), (5, 4), (160, 147)])
    p.add(p.library("Resample", down, up, p.pick(4, 8, 16), takes=down, gives=up))
    p.width = max(1, p.width * up // down)


@stage(*REALS, weight=1.5)
def library_biquad(p: Pipeline) -> None:
    if len(p.stages) > 1:
        p.pointwise("Offset", f"y = x{offset(p)};")
    sections = []
    for _ in range(p.pick(1, 1, 2, 3, 5)):
        # A low-pass, so that the offset lasts.
        radius, angle = p.rng.uniform(0.4, 0.75), p.rng.uniform(0.6, 2)
        a1, a2 = -2 * radius * math.cos(angle), radius**2
        b0 = (1 + a1 + a2) / 4
        sections.append(p.library("Biquad", *(f"{each:.4f}" for each in (b0, 2 * b0, b0, a1, a2))).new)
    p.spread(p.subgraph("Sections", f"chain(input, {', '.join(sections)}, output);", 1, 1), 0.4)


@stage(*NUMBERS, weight=0.5)
def library_downsample(p: Pipeline) -> None:
    factor = p.pick(2, 3, 4)
    p.add(p.library("Downsample", factor, takes=factor))
    p.width = max(1, p.width // factor)
