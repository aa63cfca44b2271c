/* A 4-8-2 network whose loops all have constant bounds. */
#include <stdio.h>

static float w1[8][4], w2[2][8];

int main(void) {
  for (int h = 0; h < 8; h++) {
    for (int i = 0; i < 4; i++) w1[h][i] = 0.05f * ((h * 5 + i * 3) % 11 - 5);
    for (int o = 0; o < 2; o++) w2[o][h] = 0.05f * ((h * 3 + o * 7) % 9 - 4);
  }
  double loss = 0;
  for (int step = 0; step < 8000000; step++) {
    float x[4], hidden[8], error[2];
    for (int i = 0; i < 4; i++) x[i] = (step >> i & 1) - 0.5f;
    for (int h = 0; h < 8; h++) {
      float sum = 0;
      for (int i = 0; i < 4; i++) sum += w1[h][i] * x[i];
      hidden[h] = sum > 0 ? sum : 0.1f * sum;
    }
    for (int o = 0; o < 2; o++) {
      float sum = 0;
      for (int h = 0; h < 8; h++) sum += w2[o][h] * hidden[h];
      error[o] = sum - x[o] * x[o + 2];
    }
    for (int o = 0; o < 2; o++) {
      for (int h = 0; h < 8; h++) w2[o][h] -= 0.01f * error[o] * hidden[h];
    }
    loss += error[0] * error[0] + error[1] * error[1];
  }
  printf("%a\n", loss);
  return 0;
}
