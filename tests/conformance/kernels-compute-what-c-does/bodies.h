// BODY(name, variables, set-up, statements). Four instances, told apart by `id`, each take 64 of the numbers 0, 1, 2, …
// in x, twice over, and give 64 in y.
#define EACH for (int i = 0; i < 64; i++)

BODY(AlignmentOfMember, , , struct Odd s; EACH y[i] = i & 1 ? __alignof__(s.s) : __alignof__(s.i);)
BODY(UnalignedTable, unsigned char key[16];, for (int i = 0; i < 16; i++) key[i] = 16 * id + i;,
     EACH memcpy(y + i, key + x[i] % 13, 4);)
BODY(UnalignedState, unsigned char seen[16];, seen[3] = id;,
     EACH { memcpy(y + i, seen + x[i] % 13, 4); memcpy(seen + x[i] % 11, x + i, 4); })
BODY(SignallingNan, , ,
     EACH { unsigned bits = x[i] % 19 ? 0x7fc00000 - (x[i] & 1) * 0x7f000000 : 0x7fa00000; float v; memcpy(&v, &bits, 4);
            y[i] = !!isnan(fminf(v, 1.0f)) + 2 * (fmaxf(v, 1.0f) == 1); })
BODY(FollowerOfWideCounter, long long position;, position = 2147483648LL - 100;,
     int k = 0; for (long long t = position; t < position + 64; t++) y[k] = x[k] + (unsigned)t, k++; position += 64;)
BODY(FollowerOfUnsignedCounter, unsigned position;, position = 2147483648u - 100;,
     int k = 0; for (unsigned t = position; t < position + 64; t++) y[k] = x[k] + t, k++; position += 64;)
BODY(CounterThatWraps, , , int k = 0; for (int t = INT_MAX - 9; t != INT_MIN + 54; t += 1L) y[k++] = t < 0;)
BODY(LoopFromTheLimit, , ,
     int64_t first = x[1] ? INT64_MAX : x[0], n = 32 + (x[2] & 31); unsigned sum = 0;
     for (int64_t t = first; t < n; t++) sum += x[t] * 3;
     EACH y[i] = sum + i;)
BODY(LoopToTheLimit, int64_t first;, first = INT64_MAX - 64;,
     unsigned s = id; for (int64_t t = first; t < INT64_MAX; t++) y[t - first] = (s = s * 3 + x[t - first] * 7) >> 2; first += s & 0;)
BODY(BoundThatWraps, int64_t first;, first = INT64_MAX - 9 + id;,
     for (int64_t t = first; t < (int64_t)((uint64_t)first + 20); t++) y[0]++; y[1] = x[0];)
BODY(StringOverrides, , , char names[3][8] = { [0 ... 2] = "unknown", [1] = "ok" }; EACH y[i] = names[x[i] % 3][i % 8];)
BODY(BracesOverride, , , Pixel p[2] = { [0].b[2] = x[1], [0] = { { 7 } } }; EACH y[i] = p[0].b[i % 3];)
BODY(ReturnedStruct, , ,
     EACH { unsigned char t[4]; unsigned v = x[i] * 0x01020305; memcpy(t, &v, 4); *(Pixel *)(t + 1) = load(t); memcpy(y + i, t, 4); })
BODY(ZeroMinus, , ,
     EACH { int n = x[i] & 1; double d[] = { 0.0 - n, -(double)n + 0, 0 - fabs(n * 0.5), (double)(n & 0) - n };
            uint64_t bits; memcpy(&bits, d + (i >> 1 & 3), 8); y[i] = bits >> 32; })
BODY(UnwrittenOutputs, , , for (int i = 0; i < 64; i += 3) y[i] += x[i];)
BODY(Padding, , , for (int i = 0; i < 64; i += 2) { struct Padded p; p.c = x[i]; p.u = x[i + 1]; memcpy(y + i, &p, 8); })
BODY(ShiftThatWraps, , , EACH { int v = x[i] << 30; y[i] = x[v << 2]; })
BODY(LabelledValue, , , EACH { unsigned v = 9; v = ({ unsigned t = x[i]; done: t; }); y[i] = v; })
BODY(HintWithEffect, , , int k = 0; EACH if (__builtin_expect(x[i] > 0, k++ & 1)) y[i] = k;)
BODY(EffectInSizeof, , , int n = 2, k = 0; unsigned (*p)[n] = (void *)x; EACH { unsigned s = sizeof p[k++ & 1]; y[i] = s + k; })
BODY(EffectInCast, , , int n = 1; EACH { void *p = (unsigned (*)[n++])x; y[i] = n + *(unsigned *)p; })
BODY(EffectInParameter, , , EACH y[i] = first_of(x[i] + 1, x);)
BODY(CommaInSum, , , union { int n; } u; int k = 0; float f = 0; EACH y[i] = (k++, u.n = 10 * x[i]) - f;)
BODY(UntakenConversion, float limit;, limit = INFINITY;, EACH y[i] = x[i] > limit ? (int)limit : (int)(x[i] * 0.5f);)
BODY(CountedCharacters, int length;, , char text[16]; EACH { snprintf(text, 16, "%u%n", x[i], &length); y[i] = length; })
BODY(HiddenZeros, unsigned s;, ,
     EACH { int n = x[i] >> 2 & 1, k = 0; s = s * s + x[i];
            float f = i % 4 == 0 ? (k++, 0.0f) - n : i % 4 == 1 ? -(float)n + (n & 0) : i % 4 == 2 ? (n < 5 ? 0.0f : 0.0f) - n : 0.0f - (s & 1 ? 0.0f : 1.0f);
            memcpy(y + i, &f, 4); })
