// A Merkle tree of SHA-256 hashes as in RFC 6962, with a hasher for each leaf and each node.
// In: records of `leaves` pieces of `size` bytes. Out: the 32 bytes of each record's root.
#include <stdint.h>

static const uint32_t K[64] = {
  0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be,
  0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa,
  0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85,
  0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3,
  0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f,
  0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};
static const uint32_t IV[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

static uint32_t ror(uint32_t x, int n) { return x >> n | x << (32 - n); }

// Puts a tag before the message and the padding after it, and makes big-endian words.
agent Pad(int bytes, int tag, int words) {
  interface { in<uint8_t> input; out<uint32_t> output; spec { input[bytes]; output[words] }; }
  void start() exchange(input x[bytes], output w[words]) {
    for (int i = 0; i <= bytes + 1; i++) {
      uint32_t byte = i == 0 ? tag : i <= bytes ? x[i - 1] : 0x80;
      w[i / 4] |= byte << (24 - 8 * (i % 4));
    }
    w[words - 1] = 8 * (bytes + 1);
  }
}

agent Sha256(int blocks) {
  interface {
    in<uint32_t> input;
    out<uint8_t> output;
    spec { (blocks){input[16]}; {output[32]} };
  }
  uint32_t state[8];
  void absorb() exchange(input block[16]) {
    uint32_t w[64];
    for (int i = 0; i < 16; i++) w[i] = block[i];
    for (int i = 16; i < 64; i++) {
      uint32_t p = w[i - 15], q = w[i - 2];
      w[i] = w[i - 16] + (ror(p, 7) ^ ror(p, 18) ^ p >> 3) + w[i - 7] + (ror(q, 17) ^ ror(q, 19) ^ q >> 10);
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
    for (int i = 0; i < 64; i++) {
      uint32_t t1 = h + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25)) + ((e & f) ^ (~e & g)) + K[i] + w[i];
      uint32_t t2 = (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e, state[5] += f, state[6] += g, state[7] += h;
  }
  void finish() exchange(output digest[32]) {
    for (int i = 0; i < 32; i++) digest[i] = state[i / 4] >> (24 - 8 * (i % 4));
  }
  void start() {
    for (int i = 0; i < 8; i++) state[i] = IV[i];
    for (int i = 0; i < blocks; i++) absorb();
    finish();
  }
}

subgraph Hash(int bytes, int tag) {
  interface { in<uint8_t> input; out<uint8_t> output; }
  map {
    int blocks = (bytes + 10 + 63) / 64;
    chain(input, new Pad(bytes, tag, 16 * blocks), new Sha256(blocks), output);
  }
}

subgraph root(int leaves = 23, int size = 1000) {
  map {
    agent split = new Split<uint8_t>(leaves, size), level[leaves];
    chain(new StreamReader<uint8_t>("-", leaves * size), split);
    for (int i = 0; i < leaves; i++) {
      level[i] = new Hash(size, 0);
      connect(split.output[i], level[i].input);
    }
    for (int n = leaves; n > 1; n = (n + 1) / 2) {
      for (int i = 0; i < n / 2; i++) {
        agent pair = new Join<uint8_t>(2, 32), node = new Hash(64, 1);
        connect(level[2 * i].output, pair.input[0]);
        connect(level[2 * i + 1].output, pair.input[1]);
        chain(pair, node);
        level[i] = node;
      }
      if (n % 2) level[n / 2] = level[n - 1];
    }
    chain(level[0], new StreamWriter<uint8_t>("-", 32));
  }
}
