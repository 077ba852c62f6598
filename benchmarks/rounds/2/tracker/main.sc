// Indoor positioning: an extended Kalman filter for each tag fuses its accelerometer with its ranges to fixed anchors.
// In: for each step and tag, three int16 accelerations and a uint16 range in mm to each anchor. Out: its x, y and z in cm, as int16.
#include <math.h>
#include <sigmac/convert.sc>
#include <stdint.h>
#include <string.h>

#define DT 0.02f

static float inverse_root(float x) {
  uint32_t bits;
  float y;
  memcpy(&bits, &x, 4);
  bits = 0x5f3759df - (bits >> 1);
  memcpy(&y, &bits, 4);
  y *= 1.5f - 0.5f * x * y * y;
  return y * (1.5f - 0.5f * x * y * y);
}

agent Kalman(int anchors) {
  interface {
    in<int16_t> motion, ranges;
    out<float> output;
    spec { motion[3]; ranges[anchors]; output[3] };
  }
  float anchor[anchors][3];
  float x[6], p[6][6];  // position and velocity, and their covariance
  map {
    for (int a = 0; a < anchors; a++) {
      anchor[a][0] = 30 * cos(2 * M_PI * a / anchors);
      anchor[a][1] = 30 * sin(2 * M_PI * a / anchors);
      anchor[a][2] = a % 2 ? 12 : -12;
    }
    for (int i = 0; i < 6; i++) p[i][i] = 1;
  }

  void predict(const int16_t *acceleration) {
    for (int i = 0; i < 3; i++) {
      x[i] += DT * x[i + 3];
      x[i + 3] += DT / 2048 * acceleration[i];
    }
    for (int i = 0; i < 3; i++)
      for (int j = i; j < 3; j++) p[j][i] = p[i][j] += DT * (p[i][j + 3] + p[i + 3][j] + DT * p[i + 3][j + 3]);
    for (int i = 0; i < 3; i++)
      for (int j = 3; j < 6; j++) p[j][i] = p[i][j] += DT * p[i + 3][j];
    for (int i = 0; i < 6; i++) p[i][i] += i < 3 ? 0.001f : 0.01f;
  }

  // A longer range is trusted less.
  void correct(const float *from, float range) {
    float d[3], u[3], ph[6];
    for (int i = 0; i < 3; i++) d[i] = x[i] - from[i];
    float square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01f, inverse = inverse_root(square);
    for (int i = 0; i < 3; i++) u[i] = d[i] * inverse;
    for (int i = 0; i < 6; i++) ph[i] = p[i][0] * u[0] + p[i][1] * u[1] + p[i][2] * u[2];
    float weight = 1 / (ph[0] * u[0] + ph[1] * u[1] + ph[2] * u[2] + (0.25f + 0.05f * range));
    float innovation = range - square * inverse;
    for (int i = 0; i < 6; i++) {
      float gain = ph[i] * weight;
      x[i] += gain * innovation;
      for (int j = i; j < 6; j++) p[j][i] = p[i][j] -= gain * ph[j];
    }
  }

  void start() exchange(motion acceleration[3], ranges range[anchors], output position[3]) {
    predict(acceleration);
    for (int a = 0; a < anchors; a++) correct(anchor[a], 0.001f * (uint16_t)range[a]);
    for (int i = 0; i < 3; i++) position[i] = 100 * x[i];
  }
}

subgraph Tag(int anchors) {
  interface { in<int16_t> input; out<float> output; }
  map {
    int fields[] = { 3, anchors };
    agent split = new Split<int16_t>(2, fields), kalman = new Kalman(anchors);
    chain(input, split);
    connect(split.output[0], kalman.motion);
    connect(split.output[1], kalman.ranges);
    chain(kalman, output);
  }
}

subgraph root(int tags = 46, int anchors = 7) {
  map {
    agent split = new Split<int16_t>(tags, 3 + anchors), join = new Join<float>(tags, 3);
    chain(new StreamReader<int16_t>("-", 3 + anchors), split);
    for (int t = 0; t < tags; t++) chain(split.output[t], new Tag(anchors), join.input[t]);
    chain(join, new Convert<float, int16_t>(), new StreamWriter<int16_t>("-", 3));
  }
}
