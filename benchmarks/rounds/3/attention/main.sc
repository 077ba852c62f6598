// One encoder layer of a small transformer: multi-head self-attention and a feed-forward block, each with a residual and a norm.
// In: sequences of `tokens` vectors of `heads` × `size` int8 features. Out: sequences of the same shape.
#include <math.h>
#include <stdint.h>
#include <sigmac/convert.sc>

// Stands in for trained weights: a number from -1 to 1.
static float trained(uint32_t seed, uint32_t index) {
  uint32_t h = (seed * 65599 + index) * 2654435761u;
  h = (h ^ h >> 15) * 2246822519u;
  return (int)(h >> 16) / 32768.0f - 1;
}

agent Embed(int n) {
  interface {
    in<int8_t> input;
    out<float> output;
    spec { input[n]; output[n] };
  }
  float position[n];
  map { for (int i = 0; i < n; i++) position[i] = trained(0, i); }
  void start() exchange(input x[n], output y[n]) {
    for (int i = 0; i < n; i++) y[i] = x[i] / 64.0f + position[i];
  }
}

agent Dense(int from, int to, int seed, _Bool relu = 0) {
  interface {
    in<float> input;
    out<float> output;
    spec { input[from]; output[to] };
  }
  float weight[to][from], bias[to];
  map {
    for (int o = 0; o < to; o++) {
      bias[o] = 0.1f * trained(seed, from * to + o);
      for (int i = 0; i < from; i++) weight[o][i] = 0.25f * trained(seed, o * from + i);
    }
  }
  void start() exchange(input x[from], output y[to]) {
    for (int o = 0; o < to; o++) {
      float sum = bias[o];
      for (int i = 0; i < from; i++) sum += weight[o][i] * x[i];
      y[o] = relu && sum < 0 ? 0 : sum;
    }
  }
}

// About e to the x, for x up to 0.
static float decay(float x) {
  float y = 1 + (x < -20 ? -20 : x) / 64;
  for (int i = 0; i < 6; i++) y *= y;
  return y;
}

agent Attend(int tokens, int size) {
  interface {
    in<float> queries, keys, values;
    out<float> output;
    spec { queries[tokens * size]; keys[tokens * size]; values[tokens * size]; output[tokens * size] };
  }
  float scale = 1 / sqrtf(size);
  void start() exchange(queries q[tokens * size], keys k[tokens * size], values v[tokens * size], output y[tokens * size]) {
    for (int t = 0; t < tokens; t++) {
      float score[tokens], best = -INFINITY, total = 0;
      for (int u = 0; u < tokens; u++) {
        float sum = 0;
        for (int d = 0; d < size; d++) sum += q[t * size + d] * k[u * size + d];
        score[u] = sum * scale;
        if (score[u] > best) best = score[u];
      }
      for (int u = 0; u < tokens; u++) {
        score[u] = decay(score[u] - best);
        total += score[u];
      }
      for (int d = 0; d < size; d++) {
        float sum = 0;
        for (int u = 0; u < tokens; u++) sum += score[u] * v[u * size + d];
        y[t * size + d] = sum / total;
      }
    }
  }
}

subgraph Head(int tokens, int width, int size, int seed) {
  interface {
    in<float> input;
    out<float> output;
  }
  map {
    agent dup = new Dup<float>(3, width), attend = new Attend(tokens, size);
    chain(input, dup);
    chain(dup.output[0], new Dense(width, size, seed), attend.queries);
    chain(dup.output[1], new Dense(width, size, seed + 1), attend.keys);
    chain(dup.output[2], new Dense(width, size, seed + 2), attend.values);
    connect(attend.output, output);
  }
}

agent AddNorm(int width, float gain) {
  interface {
    in<float> input, residual;
    out<float> output;
    spec { input[width]; residual[width]; output[width] };
  }
  void start() exchange(input x[width], residual r[width], output y[width]) {
    float sum[width], mean = 0, variance = 0;
    for (int i = 0; i < width; i++) {
      sum[i] = x[i] + r[i];
      mean += sum[i];
    }
    mean /= width;
    for (int i = 0; i < width; i++) variance += (sum[i] - mean) * (sum[i] - mean);
    float scale = gain / sqrtf(variance / width + 1e-5f);
    for (int i = 0; i < width; i++) y[i] = (sum[i] - mean) * scale;
  }
}

subgraph root(int tokens = 29, int heads = 3, int size = 12, int hidden = 84) {
  map {
    int width = heads * size;
    agent embedded = new Dup<float>(heads + 1, width), join = new Join<float>(heads, size), attended = new Dup<float>(2, width);
    agent first = new AddNorm(width, 1), second = new AddNorm(width, 40);
    chain(new StreamReader<int8_t>("-", tokens * width), new Embed(tokens * width), embedded);
    for (int h = 0; h < heads; h++) chain(embedded.output[h], new Head(tokens, width, size, 4 + 3 * h), join.input[h]);
    connect(embedded.output[heads], first.residual);
    chain(join, new Dense(width, width, 1), first, attended);
    connect(attended.output[0], second.residual);
    chain(attended.output[1], new Dense(width, hidden, 2, 1), new Dense(hidden, width, 3), second, new Convert<float, int8_t>(),
          new StreamWriter<int8_t>("-", tokens * width));
  }
}
