use sigmac_c::{Binding, Linked, Name, lower};
use sigmac_kernel::{Kernel, Storage};
use sigmac_lanes::{Memories, Tokens, interpret};

use crate::compare::{Bodies, check_block};
use crate::support::{named, read};

fn ints(prelude: &str) -> Bodies<'_> {
    Bodies { prelude, input: "int", output: "int" }
}

fn has(kernel: &Kernel, what: &str) -> bool {
    format!("{:?}", kernel.body).contains(what)
}

fn has_local_memory(kernel: &Kernel) -> bool {
    kernel.memories.iter().any(|memory| memory.storage == Storage::Local)
}

#[test]
fn integers_convert_as_in_c() {
    ints("enum E { A = -3, B }; enum U { C = 7 }; static const short K = -9;").agree(&[
        "char c = x[0]; unsigned char u = x[1]; y[0] = c; y[1] = u; y[2] = c < u; y[3] = ~u; y[4] = -c >> 2; y[5] = '\\xff';",
        "unsigned a = x[0]; y[0] = a > x[1]; y[1] = a / 7; y[2] = x[0] / 7; y[3] = x[0] % -5; y[4] = a >> (x[2] & 31LL);",
        "int64_t w = (int64_t)x[0] * x[1]; y[0] = w >> 32; y[1] = (uint64_t)w >> 40; y[2] = w < 1u; y[3] = -1L < 1u; y[4] = -1 < 1u;",
        "bool b = x[0] & 256; y[0] = b; b += 2; y[1] = b; b--; y[2] = b; b--; y[3] = b; b++; y[4] = b + (bool)0.5; b *= x[1]; y[5] = b;",
        "uint8_t u = x[0]; u += x[1]; y[0] = u; u <<= 3; y[1] = u++; y[2] = --u; u /= -2; y[3] = u; y[4] = (u = 300);",
        "short h = x[0]; h *= 0.5; y[0] = h; h >>= 2L; y[1] = h; h /= 3u; y[2] = h; h %= 7L; y[3] = h;",
        "enum E e = B; enum U u = C; y[0] = e * A + K; y[1] = u - 8 < 0; y[2] = sizeof(long) + sizeof x[0] + _Alignof(double);",
        "y[0] = abs(x[0] >> 1); y[1] = labs(x[1] * 3L); y[2] = __builtin_popcount(x[2]); y[3] = __builtin_bswap32(x[3]);",
        "y[0] = __builtin_expect(x[0] > 0, 1) + _Generic(x[0], int: 3, default: 4) + !x[1] + !!x[2] + +x[3]; (void)n; (void)x;",
    ]);
}

#[test]
fn floats_convert_as_in_c() {
    Bodies { prelude: "", input: "float", output: "double" }.agree(&[
        "y[0] = x[0] * 0.1; y[1] = x[0] * 0.1f; y[2] = x[1] / 3; y[3] = (int)x[2]; y[4] = -x[3]; y[5] = 16777217 + 0.0f; y[6] = -0.0;",
        "float f = x[0]; f *= 0.1; y[0] = f++; y[1] = --f; y[2] = !f; y[3] = f ? 1 : 2.5f; int i = 7; i *= f; y[4] = i;",
        "y[0] = sqrtf(fabsf(x[0])); y[1] = floor(x[1]); y[2] = fminf(x[2], x[3]); y[3] = fabs(x[4]); y[4] = copysignf(2, x[5]);",
        "float v = n == 1 ? NAN : n == 2 ? INFINITY : n == 3 ? -HUGE_VALF : x[0];
         y[0] = !!isnan(v); y[1] = !!isinf(v); y[2] = !!isfinite(v); y[3] = !(v < 1); y[4] = isunordered(v, x[1]); y[5] = !v;",
        "y[0] = DBL_MAX; y[1] = FLT_EPSILON; y[2] = M_PI; y[3] = (float)0x7fffff4000000001LL; y[4] = UINT64_MAX; y[5] = 0x1.8p-3;",
        "uint32_t bits; memcpy(&bits, x, 4); bits = 0x5f3759df - (bits >> 1 & 0x3fffffff); float f; memcpy(&f, &bits, 4); y[0] = f;",
    ]);
}

#[test]
fn mathematics_and_bit_counts_become_builtins() {
    let kernel = ints("").lower("y[0] = lrintf(sinf(x[0])) + pow(x[1], 2) + __builtin_clzl(x[2]);").unwrap();
    for call in
        ["I64, \"__builtin_lrintf", "F32, \"__builtin_sinf", "F64, \"__builtin_pow", "I32, \"__builtin_clzll"]
    {
        assert!(has(&kernel, call), "{call}");
    }
}

#[test]
fn effects_inside_expressions_keep_their_order() {
    ints("#define MAX(a, b) ({ __typeof__(a) a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
          static int next(int *state) { return *state = *state * 5 + 1; }")
    .agree(&[
        "int a = x[0], b = x[1]; y[0] = a > 0 && b++ > 0; y[1] = a > 0 || (b += 2); y[2] = a & 1 ? b++ : (a = 3, b--); y[3] = a + b;",
        "int i = 0; y[i++] = x[0]; y[i++] = x[1]; y[5] = y[6] = y[i] += 3; y[7] = (i++, i++, i);",
        "y[0] = MAX(x[0], MAX(x[1], 3)) + MAX(x[2], n); y[1] = next(s) ?: 5; y[2] = (x[0] & 1) ?: next(s);",
        "x[0] &= 1; y[0] = x[x[0]]++; x[0] &= 1; y[1] = x[x[0]] += 4; y[2] = s[0]++ + s[1]++; n > 3 ? (void)y[4]++ : (void)0;",
        "y[0] = n && 100 / n > 20; y[1] = n ? x[0] / n : 0; y[2] += next(s) + next(s + 1);",
    ]);
}

#[test]
fn counted_loops_become_for() {
    let kernels = ints("").agree(&[
        "for (int i = 0; i < n; i++) y[i] = x[i];",
        "for (int i = 1; i < 1; i++) { int q = 100 / i; y[0] += q; }",
        "for (int i = n; i >= 0; i--) y[i] += y[i + 1];",
        "int i; for (i = 1; i <= n; i += 3) y[i] = i; y[20] = i; for (; i > -4; i -= 2) y[21]++; y[22] = i;",
        "for (size_t i = 0; i != n; ++i) y[i] = i; for (unsigned i = n; i != 0; i--) y[9] += i;",
        "for (int i = 0; i < sizeof(long) * n; i = i + 1) y[i] = -i; for (int i = 2; 9u > i; i++) s[i] = 1;",
        "for (uint8_t i = 0; i < n; i++) y[i] = i - 3; for (short i = 7; i >= 0; i--) y[i + 9] = i;",
        "for (int i = 0; i + 4 <= n; i += 4) y[i] = 1; for (size_t i = 0; i + 2 < n; i += 3) y[i + 10] = 2;",
        "for (int i = 0, j = n; i < n; i++, j--) { if (x[i] & 1) continue; y[j] = x[i]; }",
        "int i = 0; while (i < 2 * n) { y[i++] = 1; y[i++] = x[n]; } y[40] = i;",
        "for (const int *p = x, *end = x + n; p < end; p++) s[0] += *p; for (int *p = y + n; p != y; ) *--p = 3;",
        "int *q = y, k = 0; for (int r = 0; r < n; r++) for (int c = 0; c < 2; c++) { *q++ = x[k++]; *q++ = c; } y[60] = q - y + k;",
        "for (int i = 0; i < 8; i++) for (int j = i; j < n; j++) y[8 * i + j] = x[8 * j + i];",
        "int k = n; while (k--) y[k] = k; y[20] = k; for (size_t i = n; i-- > 0;) y[30 + i] += y[31 + i];",
        "for (unsigned i = 0; i < 20; i += 3) y[i] = i; for (long i = -2; i < n; i++) y[30 + i] = 1;",
    ]);
    for (index, kernel) in kernels.iter().enumerate() {
        assert!(has(kernel, "For(") && !has(kernel, "While("), "body {index}");
    }
}

#[test]
fn other_loops_and_jumps_keep_their_meaning() {
    ints("").agree(&[
        "for (int i = 0; i < n; i++) { if (x[i] & 1) i++; y[i] = 1; }",
        "int m = n; for (int i = 0; i < m; i++) y[m--] = i; y[20] = n; for (int i = 0; i < y[20]; i++) y[20]--;",
        "for (uint8_t i = 250; i != n; i++) s[0]++; for (uint8_t i = 250; i > 2 && i != 7; i += 3) s[1]++;",
        "for (uint8_t i = 200; i < 254 + (n & 0); i += 7) s[0]++; for (unsigned i = n; i != -1u; i--) y[i] = 1;",
        "for (size_t i = n - 1; i < n; i--) y[i] = i; for (int i = -2; i < 3u; i++) s[0]++; for (int b = 1; b < n; b *= 2) y[9] += b;",
        "int i; for (i = 0; i < 20; i++) { if (x[i] & 1) continue; if (x[i] & 2) break; y[i] = 1; } y[30] = i;",
        "int k = n; while (k--) y[k] = k; y[20] = k; do { if (k & 1) continue; y[21]++; if (k == n) break; } while (++k < 5);",
        "for (int i = 0;; i++) { for (int j = 0; j < 4; j++) { if (i == n) return; if (x[i] & 1 << j) break; y[i]++; } s[0]++; }",
        "do { if (n > 4) break; y[0] = 1; } while (0); do y[1]++; while (0); while (0) y[2]++; for (float f = 0; f < n; f++) y[3]++;",
        "for (int i = 0; i < 30; i++) switch (x[i] & 15) { case 1: y[i]++; case 2: case 3: if (n & 1) break; y[i] *= 3;
           default: y[i] -= 5; break; case 5 ... 8: continue; case 9: { int t = i; switch (n) { case 2: t++; } y[i] = t; } case 10: if (n == 4) return; }",
        "switch (2) { case 1: y[0]++; case 2: y[1]++; case 3: y[2]++; break; default: y[3]++; } switch (n) { case 0:; int t; case 1: t = 2; y[4] = t; }",
    ]);
}

#[test]
fn arrays_and_pointers() {
    ints("static const uint8_t table[2][4] = { { 1, 200 }, [1][2] = 9 }; static const char text[5] = \"hello\";
          static int sum(int rows, int columns, const int m[rows][columns]) {
            int total = 0; for (int r = 0; r < rows; r++) total += m[r][columns - 1]; return total; }")
    .agree(&[
        "int a[8][9] = { { 1 }, [3] = { x[0], [5] = 2 } }; a[n & 7][n] += 7; for (int i = 0; i < 64; i++) y[i] = a[i / 8][i % 8];",
        "int m = n + 1, v[m][m + 1]; m = 1; for (int i = 0; i <= n; i++) v[i][i + 1] = x[i]; y[0] = v[n][n + 1] + sizeof v + sizeof *v;",
        "int k = n + 1; typedef int Row[k++]; Row a, b; a[n] = 1; b[n] = 2; y[0] = sizeof(Row) + k + a[n] + b[n];",
        "y[0] = sum(3, n + 1, (const int (*)[n + 1])x); int (*m)[8] = (int (*)[8])y; m[n & 7][3] = m + 2 - m; (*++m)[1] = 5;",
        "y[0] = table[n & 1][n & 3] + text[n % 5] + \"0123456789\"[n] + table[0][1]; char t[12] = \"ab\", u[2] = \"cd\"; y[1] = t[n] + u[1];",
        "const int c[] = { -1, 2 * 3, 4 }; static const float f[2] = { 1.5, -2 }; y[0] = c[n % 3] * f[n & 1] + (int[]){ 1, n }[n & 1];",
        "const int *p = n & 1 ? x : x + 9; p += n; y[0] = p[-n] + 2[p] + *(1 + p); int *q = &y[5]; q[p > x + 9] = p == x;",
        "uint8_t *b = (uint8_t *)y; for (int i = 0; i < 5 * n; i++) b[i + 1] = ((int8_t *)x)[3 * i]; void *v = y; *(short *)(v + 200) = n;",
        "int *p = x; p = (int *)((char *)p + 4 * n); y[0] = *p; int v = x[0]; y[1] = ((unsigned char *)&v)[1] + *(unsigned *)&v;",
        "static const int a[] = { 1, 2, 3 }, b[] = { 4, 5 }, c[] = { 6, 7 }; const int *q = n > 5 ? a + 1 : n & 1 ? b : c; y[0] = q[x[0] & 1];",
        "for (int i = 0; i < n; i++) { int v[i + 1]; v[i] = x[i]; y[i] = v[i]; }",
    ]);
}

#[test]
fn structs_are_taken_apart() {
    let prelude = "typedef struct { short re, im; } C; typedef struct { uint8_t tag; C c; int v[3]; } T; typedef struct { int v[100]; } Big;
        static C times(C a, C b) { return (C){ a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re }; }
        static C pick(int which, C a) { if (which) return a; a.re = 0; return a; }
        static int total(const int *v) { int t = 0; for (int i = 0; i < 3; i++) t += v[i]; return t; }
        typedef struct { const T *at; int left; } Reader; static int take(Reader *r) { r->left--; return r->at++->tag; }";
    let kernels = Bodies { prelude, input: "T", output: "T" }.agree(&[
        "y[0].c = times(x[0].c, x[n].c); y[1].tag = times(x[1].c, (C){ .im = 2 }).im; y[2].c = pick(n & 1, x[2].c);",
        "T t = x[n]; t.c = (C){ t.c.im, t.c.re }; y[0] = y[1] = t; y[2] = n & 1 ? x[0] : t; y[3].c = (y[4] = x[5]).c;",
        "for (int i = 0; i < n; i++) for (int j = 0; j < 3; j++) y[i].v[j] = x[i].v[2 - j] + total(x[i].v);",
        "x[0].tag &= 7; x[0] = x[x[0].tag]; T t = x[1]; t = x[t.tag & 7]; y[0] = t; Reader r = { x + 1, n }; while (r.left) s[0] += take(&r);",
        "T t = x[0]; t.v[n % 3] = 1; y[0] = t; Big a = { { 1, n } }, b = a; s[0] = b.v[n]; y[1].v[n % 3] = 4; s[1] = (&x[0].c.re)[10 * n];",
    ]);
    assert!(!kernels[..4].iter().any(has_local_memory));
    assert!(!has(&kernels[2], "Divide"));
}

#[test]
fn a_large_mixed_struct_is_copied_and_filled_in_one_loop() {
    let prelude = "typedef struct { uint8_t tag; short a[20], b[20]; int c; } T;";
    let kernels = Bodies { prelude, input: "T", output: "T" }.agree(&[
        "y[0] = x[n];",
        "T t = x[1]; t.b[n] = t.c; y[0] = t; memset(y + 1, n, sizeof *y); memcpy(y + 2, x + 3, 2 * sizeof *y);",
    ]);
    assert_eq!(format!("{:?}", kernels[0].body).matches("Store").count(), 1);
}

#[test]
fn calls_are_inlined() {
    let prelude = "static void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
        static void order(int *v, int i, int j) { if (v[i] > v[j]) swap(&v[i], &v[j]); }
        static uint8_t clamp(int v) { if (v < 0) return 0; if (v > 255) return 255; return v; }
        static int find(const int *v, int count, int *steps) { for (int i = 0; i < count; i++) { if (steps) ++*steps; if (v[i] & 1) return i; } return -1; }
        static int *at(int *v, int i) { if (i > 4) return v + 4; return v + i; }
        static int twice(int (*f)(int), int v) { return f((*f)(v)); } static int shift(int v) { v <<= 1; return v + 1; }";
    let kernels = ints(prelude).agree(&[
        "int v[3] = { x[0], x[1], x[2] }; order(v, 0, 1); order(v, 1, 2); order(v, 0, 1); y[0] = v[1]; int a = 1, b = n; swap(&a, &b); y[1] = a - b;",
        "y[0] = clamp(x[0] >> 22) + clamp(x[1]); y[1] = find(x, n, NULL); y[2] = find(x + 9, n, s); *at(y + 9, n) = twice(shift, n);",
    ]);
    assert!(!kernels.iter().any(has_local_memory));
}

#[test]
fn memory_functions_of_known_shape() {
    let bodies = [
        "memcpy(y, x + 1, n * sizeof *x); memset(y + 20, 0, 4 * n); memset(y + 40, n, 7); memset(s, x[0], n * sizeof(int));",
        "memmove(s + 1, s, 9 * sizeof *s); memmove(x, x + 2, sizeof *x * n); memmove(y + 4, y + n, 20); memmove((char *)y + 1, y, n);",
        "uint32_t w[2]; memcpy(w, (char *)x + n, 8); w[0] ^= w[1]; memcpy((char *)y + 3 * n, w, sizeof *w); uint16_t h; memcpy(&h, x + n, 2); s[0] = h;",
        "int v[40]; memset(v, 255, sizeof v); memcpy(v, s, n); s[9] = v[1]; int small[3]; memset(small, 1, sizeof small); s[10] = small[2];",
    ];
    for token in ["int", "uint8_t", "int16_t"] {
        Bodies { prelude: "", input: token, output: token }.agree(&bodies);
    }
}

#[test]
fn unions_and_complex_numbers() {
    ints("typedef union { int whole; unsigned char bytes[4]; short halves[2]; } Word;").agree(&[
        "union { int i; float f; } u = { (x[0] & 0xffffff) | 0x40000000 }; y[0] = u.f * 1000;",
        "Word w = { x[0] }; w.bytes[n % 4] ^= 0x55; y[0] = w.whole; y[1] = w.halves[1];",
        "Word w = { .halves = { n, x[1] } }, copy = w; copy.bytes[1] = 7; y[0] = copy.whole; ((Word *)y)[1] = w;",
        "_Complex float z = x[0] % 100; __imag__ z = n; z = z + z - 2; y[0] = __real__ z; y[1] = __imag__ z; y[2] = z;",
    ]);
}

#[test]
fn what_is_doubtful_is_refused() {
    let prelude = "int counter; int unknown(int); static int again(int v) { return v ? again(v - 1) : 0; }
        static int next(int *p) { return ++*p; } static int both(int a, int b) { return a - b; } static void clean(int *p) {}";
    for (body, reason) in [
        ("struct { int a : 3; } b = { 1 }; y[0] = b.a;", "bit-field"),
        ("y[0] = x[0] * 0.5L;", "long double"),
        ("_Complex int z = x[0]; y[0] = z;", "_Complex"),
        ("typedef int V __attribute__((vector_size(16))); *(V *)y = *(V *)x;", "the type"),
        ("y[0] = (__int128)x[0] * x[1] >> 3;", "__int128"),
        ("goto end; y[0] = 1; end:;", "goto"),
        ("volatile int v = 1; y[0] = v;", "volatile"),
        ("y[0] = *(volatile int *)x;", "volatile"),
        ("int *p = n ? x : y; *p = 1;", "two different objects"),
        ("int *p; for (int i = 0; i < n; i++) { if (i) *p = 1; p = y; }", "before"),
        ("int *p[2] = { x, y }; *p[n] = 1;", "memory"),
        (
            "struct { int k, *p; } v = { 7 }; if (n) v.p = x; y[0] = v.p ? *v.p : v.k;",
            "two different objects",
        ),
        ("y[0] = x < y;", "different objects"),
        ("y[0] = (intptr_t)x & 15;", "address as a number"),
        ("y[0] = counter++;", "`counter`"),
        ("y[0] = unknown(n);", "`unknown`"),
        ("y[0] = again(n);", "recursively"),
        ("y[0] = next(s) - next(s);", "order"),
        ("int v = 0; y[0] = both(next(&v), v);", "order"),
        ("y[s[0]] = next(s);", "order"),
        ("switch (n) { case 0: while (x[0]) { case 1: x[0]--; } }", "case"),
        ("switch (n) { case 0:; int v[99]; v[0] = 1; case 1: v[n] = 2; y[0] = v[n]; }", "outside the branch"),
        ("y[0] = ({ if (n) return; 1; });", "jumps out"),
        ("__asm__(\"nop\");", "assembly"),
        ("__attribute__((cleanup(clean))) int v = 1;", "cleanup"),
        ("y[0] = missing;", "can't analyse"),
    ] {
        let cause = ints(prelude).lower(body).expect_err(body);
        assert!(cause.text.contains(reason) && cause.span.end > cause.span.start, "{body}: {cause}");
    }
}

#[test]
fn what_only_the_c_compiler_understands_stays_c() {
    let call = "y[0] = f(n);";
    for (prelude, body, reason) in [
        ("int parity(unsigned);", "y[0] = parity(n);", "calls `parity`"),
        ("int f(int) __asm__(\"abs\");", call, "assembler name"),
        ("int ffs(int v) { return v; }", "y[0] = ffs(n);", "its own `ffs`"),
        ("__attribute__((weak)) int f(int v) { return v; }", call, "weak"),
        ("#pragma weak f\nint f(int v) { return v; }", call, "weak"),
        (
            "__attribute__((optimize(\"wrapv\"))) static int f(int v) { return v; }",
            call,
            "attribute `optimize`",
        ),
        ("int f(int) __attribute__((novel)); int f(int v) { return v; }", call, "attribute `novel`"),
        ("struct __attribute__((ms_struct)) s { int a; };", "y[0] = n;", "attribute `ms_struct`"),
        ("#pragma GCC optimize(\"fast-math\")", "y[0] = n;", "#pragma GCC optimize"),
        ("", "#pragma omp simd\nfor (int i = 0; i < n; i++) y[i] = 1;", "#pragma omp simd"),
        (
            "typedef int T __attribute__((aligned(8), aligned(4)));",
            "y[0] = _Alignof(T);",
            "this use of an attribute",
        ),
        ("enum __attribute__((aligned(8))) e { A };", "y[0] = _Alignof(enum e);", "this use of an attribute"),
        (
            "struct s { char a; int *__attribute__((aligned(16))) p; };",
            "y[0] = sizeof(struct s);",
            "this use of an attribute",
        ),
        (
            "struct s { char a; __attribute__((packed)) struct { int q; }; };",
            "y[0] = sizeof(struct s);",
            "this use of an attribute",
        ),
        (
            "struct s { int a __attribute__((mode(QI))); };",
            "y[0] = sizeof(struct s);",
            "this use of an attribute",
        ),
        ("struct s { int a : 3; } *p;", "y[0] = sizeof((0, p->a));", "the type of this operand"),
        ("", "y[0] = _Generic((const int)n, int: 1, default: 2);", "the type of this operand"),
        (
            "typedef int W __attribute__((aligned(16)));",
            "W w = 0; y[0] = _Alignof(__typeof__(w + 0));",
            "the type of this operand",
        ),
        ("enum { K = 1 };", "if (sizeof(enum { K = 9 })) y[1] = 0; y[0] = K;", "scope"),
        ("struct s { int a; };", "struct s; struct s *p; struct s { long a; }; y[0] = sizeof *p;", "scope"),
        ("", "struct { int a[n]; } *p = 0; n = 1; y[0] = sizeof *p;", "variable size"),
        ("", "y[0] = x[0] * 0.1 * (double)0.1f16;", "the type of this operand"),
        (
            "static int f(int *p, int a[][++*p], int v) { return v; }",
            "y[0] = f(s, 0, *s);",
            "length has effects",
        ),
        ("", "__auto_type p = (n++, (int (*)[n])x); y[0] = sizeof *p;", "initialiser's type"),
        ("", "__typeof__(int[n++]); y[0] = n;", "scope"),
        ("int f(int) __attribute__((weak));", "y[0] = f ? 1 : 2;", "weak"),
        ("", "struct { int a, b; } t[2] = { [0 ... 1].a = 1, 7 }; y[0] = t[0].b;", "override"),
        ("enum { A, B = 0 };", "int t[1][2] = { [A] = { 1, 2 }, [B] = { 3 } }; y[0] = t[0][1];", "override"),
        ("", "y[0] = __alignof__(x[0]);", "__alignof__"),
        ("", "y[0] = __builtin_constant_p(n);", "__builtin_constant_p"),
        ("", "y[0] = __builtin_sin(2);", "__builtin_sin"),
        ("", "char a[2][4] = { [1][3] = 1, [1] = \"a\" }; y[0] = a[1][3];", "override"),
        ("", "union { int b; char a; } u = { .b = -1, .a = 2 }; y[0] = u.b;", "override"),
        ("", "union { char b[4], a; } u[1] = { { .b[3] = 1, .a = 2 } }; y[0] = u[0].b[3];", "override"),
        ("", "int a[2][2] = { [0][1] = 1, [0] = {} }; y[0] = a[0][1];", "override"),
        (
            "struct p { int a, b; };",
            "struct p p = { 1, 2 }, q[] = { p, [0].a = 3 }; y[0] = q->b;",
            "override",
        ),
        ("", "int a[2] = { [1] = s[0]++, [0] = s[0]++ }; y[0] = a[0];", "order"),
    ] {
        let cause = ints(prelude).lower(body).expect_err(body);
        assert!(cause.text.contains(reason), "{prelude} {body}: {cause}");
    }
    // These bear on other functions only, or on no value.
    let prelude =
        "__attribute__((novel)) int other(void); static int __attribute__((hot)) f(int v) { return v; }
        int another(int v) { return __alignof__(v); }\n#pragma GCC diagnostic ignored \"-Wall\"";
    ints(prelude).agree(&["#pragma GCC unroll 4\nfor (int i = 0; i < n; i++) y[i] = f(i);"]);
}

#[test]
fn a_struct_value_is_kept_from_later_writes() {
    ints(
        "typedef struct { unsigned char b[3]; } P; static P get(const void *p) { return *(const P *)p; }
          static int after(const unsigned char *b, int *s) { *s = 0; return b[0]; }",
    )
    .agree(&["*(P *)((char *)s + 1) = get(s);", "y[0] = after(get(s).b, s);"]);
}

#[test]
fn a_size_may_wrap_on_its_way() {
    ints("").agree(&["long m = -n; memcpy(y, x, m * -sizeof(int));", "memcpy(y, x, ((1ul << 62) + n) * 4);"]);
}

#[test]
fn a_table_may_be_indexed_by_enumerators_in_any_order() {
    ints("enum { A, B, C }; static const struct { int k[2]; char name[4]; } t[] = { [C] = { { 1, 2 }, \"c\" }, [A] = { { 3 } } };")
        .agree(&["y[0] = t[n % 3].k[n & 1] + t[n % 3].name[0];"]);
}

#[test]
fn a_nested_function_sees_declared_lengths_through_another() {
    let body = "int m = 3, v[m]; m = 5; int size(void) { return sizeof v; } y[0] = apply(size);";
    let mut kernel = ints("static int apply(int (*f)(void)) { return f(); }").lower(body).unwrap();
    sigmac_lanes::simplify(&mut kernel);
    assert!(has(&kernel, "Constant(I32, 12)"), "{kernel:?}");
}

#[test]
fn declarations_that_were_not_understood_are_not_used() {
    let table = ints("static const int table[] = { 1, __builtin_absent(2) };");
    assert!(table.lower("y[0] = table[n];").is_err() && table.lower("y[0] = n;").is_ok());
    assert!(ints("struct s { int a[missing], b; };").lower("y[0] = sizeof(struct s);").is_err());
}

#[test]
fn a_nested_function_sees_the_declared_length_of_an_array() {
    let body = "int m = 3, v[m]; m = 5; int size(void) { return sizeof v; } y[0] = size();";
    let mut kernel = ints("").lower(body).unwrap();
    sigmac_lanes::simplify(&mut kernel);
    assert!(has(&kernel, "Constant(I32, 12)"), "{kernel:?}");
}

#[test]
fn size_and_depth_are_bounded() {
    let doubling: String =
        (1..40).map(|i| format!("static int f{i}(int v) {{ return f{0}(f{0}(v)); }}\n", i - 1)).collect();
    let prelude = format!("static int f0(int v) {{ return v + 1; }} {doubling}");
    assert!(ints(&prelude).lower("y[0] = f39(n);").unwrap_err().text.contains("grows"));
    assert!(
        ints("")
            .lower(&"if (x[0]) y[0]++; else ".repeat(500).replace("else ", "else { } if (n) return; "))
            .unwrap_err()
            .text
            .contains("nests")
    );
    let long_sum = format!("y[0] = {}n;", "x[n] + ".repeat(3000));
    let switch = |count: i32| {
        let case = |i| format!("case {i}: y[0] += {i}; {}", if i % 7 == 0 { "break;" } else { "" });
        format!("switch (x[0] & 63) {{ {} default: y[1]++; }}", (0..count).map(case).collect::<String>())
    };
    ints("").agree(&[&long_sum, &switch(47)]);
    assert!(ints("").lower(&switch(48)).unwrap_err().text.contains("more than 48 cases"));
}

#[test]
fn bindings_reach_across_nested_functions_and_units() {
    let units = [
        read(
            "typedef struct { int a, b; } P; int scale(int); extern int gain;
            void entity(void) {
              int n; long extent; int taps[extent][2]; auto int tap(int);
              void start() { P x; P **v; P *one; { v[n][1] = x; v[0][0].b = tap(1) * gain; one++; one->a = 8; n++; } }
              int tap(int i) { return scale(taps[i][1]) + sizeof taps; }
            }",
        ),
        read("static const int by[] = { 10, 20 }; int gain; int scale(int v) { return v * by[v & 1]; }"),
    ];
    let linked = Linked::new(&units);
    let bind = |name: Name| match &*linked.symbol(name).name {
        _ if name.unit == 1 && &*linked.symbol(name).name != "gain" => None,
        "n" => Some(Binding::Field { index: 0 }),
        "extent" => Some(Binding::Field { index: 1 }),
        "taps" => Some(Binding::Field { index: 2 }),
        "gain" => Some(Binding::Constant(2i32.to_le_bytes().into())),
        "x" => Some(Binding::Token { declaration: 0, element: 0 }),
        "v" => Some(Binding::PortArray { declaration: 1 }),
        "one" => Some(Binding::Tokens { declaration: 1, element: 2 }),
        _ => None,
    };
    let kernel = lower(&linked, named(&units[0], "start"), &bind).unwrap();
    check_block(&kernel, &kernel.body);
    let bytes = |values: &[i32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let port = |elements| Tokens { token_bytes: 8, elements };
    let mut machine = Memories {
        fields: vec![bytes(&[1]), bytes(&[2, 0]), bytes(&[0, 0, 0, 3])],
        ports: vec![port(vec![bytes(&[5, 6])]), port(vec![bytes(&[0; 4]); 3])],
        ..Memories::default()
    };
    interpret(&kernel, &mut machine).unwrap();
    assert_eq!(
        machine.ports[1].elements,
        [bytes(&[0, 152, 0, 0]), bytes(&[0, 0, 5, 6]), bytes(&[0, 0, 8, 0])]
    );
    assert_eq!(machine.fields[0], bytes(&[2]));
}
