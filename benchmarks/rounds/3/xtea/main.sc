// Authenticated encryption of packets with XTEA: counter mode, and then a CBC-MAC of the nonce and ciphertext under a second key.
// In: packets of a nonce and `blocks` blocks, each two uint32. Out: for each, the encrypted blocks and a tag.
#include <stdint.h>

typedef struct { uint32_t left, right; } Block;

static const uint32_t cipher_key[4] = {0x27f917b1, 0xc1da8993, 0x60e2acaa, 0xa6eb923d};
static const uint32_t mac_key[4] = {0x31415926, 0x53589793, 0x23846264, 0x33832795};

// Cycle n of the cipher, which is two Feistel rounds.
static Block cycle(Block b, const uint32_t *key, int n) {
  uint32_t sum = n * 0x9e3779b9u;
  b.left += ((b.right << 4 ^ b.right >> 5) + b.right) ^ (sum + key[sum & 3]);
  sum += 0x9e3779b9u;
  b.right += ((b.left << 4 ^ b.left >> 5) + b.left) ^ (sum + key[sum >> 11 & 3]);
  return b;
}

agent Count(int blocks) {
  interface {
    in<Block> input;
    out<Block> output;
    spec { input; output[blocks] };
  }
  void start() exchange(input nonce, output y[blocks]) {
    for (int i = 0; i < blocks; i++) y[i] = (Block){nonce.left, nonce.right + i};
  }
}

agent Cycle(int n) {
  interface {
    in<Block> input;
    out<Block> output;
    spec { input; output };
  }
  void start() exchange(input x, output y) { y = cycle(x, cipher_key, n); }
}

agent Xor() {
  interface {
    in<Block> input, pad;
    out<Block> output;
    spec { input; pad; output };
  }
  void start() exchange(input x, pad p, output y) { y = (Block){x.left ^ p.left, x.right ^ p.right}; }
}

agent Mac(int blocks, int cycles) {
  interface {
    in<Block> input, nonce;
    out<Block> output;
    spec { nonce; input[blocks]; output };
  }
  Block encrypt(Block b) {
    for (int n = 0; n < cycles; n++) b = cycle(b, mac_key, n);
    return b;
  }
  void start() exchange(nonce first, input x[blocks], output tag) {
    Block state = encrypt(first);
    for (int i = 0; i < blocks; i++) state = encrypt((Block){state.left ^ x[i].left, state.right ^ x[i].right});
    tag = state;
  }
}

subgraph root(int blocks = 47, int cycles = 32) {
  map {
    int received[] = {1, blocks}, sent[] = {blocks, 1};
    agent split = new Split<Block>(2, received), join = new Join<Block>(2, sent);
    agent nonces = new Dup<Block>(2, 1), encrypted = new Dup<Block>(2, blocks);
    agent last = new Count(blocks), mask = new Xor(), mac = new Mac(blocks, cycles);
    chain(new StreamReader<Block>("-", blocks + 1), split);
    chain(split.output[0], nonces);
    chain(nonces.output[0], last);
    for (int n = 0; n < cycles; n++) {
      agent next = new Cycle(n);
      chain(last, next);
      last = next;
    }
    connect(last.output, mask.pad);
    chain(split.output[1], mask, encrypted);
    connect(encrypted.output[0], join.input[0]);
    connect(nonces.output[1], mac.nonce);
    chain(encrypted.output[1], mac, join.input[1]);
    chain(join, new StreamWriter<Block>("-", blocks + 1));
  }
}
