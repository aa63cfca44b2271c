/* A recurrent network, trained through time. Matrices are tables of rows. */
#include <math.h>

#include "data.h"

enum { INPUTS = 64, STATE = 256, LENGTH = 32, SEQUENCES = 150 };

static double** matrix(int rows, int columns, double range) {
  double** m = zeros(rows, sizeof *m);
  for (int r = 0; r < rows; r++) {
    m[r] = zeros(columns, sizeof **m);
    for (int c = 0; c < columns; c++) m[r][c] = uniform() * range;
  }
  return m;
}

/* Adds the sum over time of the outer products of delta and from. */
static void learn(double** w, double** delta, double** from, int rows,
                  int columns) {
#pragma omp parallel for
  for (int r = 0; r < rows; r++) {
    for (int t = 0; t < LENGTH; t++) {
      for (int c = 0; c < columns; c++)
        w[r][c] -= 1e-4 * delta[t][r] * from[t][c];
    }
  }
}

int main(int argc, char** argv) {
  int sequences = argc > 1 ? atoi(argv[1]) : SEQUENCES;
  double** input_weights = matrix(STATE, INPUTS, 0.1);
  double** state_weights = matrix(STATE, STATE, 0.08);
  double** x = matrix(LENGTH, INPUTS, 1);
  double** target = matrix(LENGTH, STATE, 0.5);
  double** state = matrix(LENGTH + 1, STATE, 0);
  double** delta = matrix(LENGTH + 1, STATE, 0);
  for (int sequence = 0; sequence < sequences; sequence++) {
    for (int t = 0; t < LENGTH; t++) {
#pragma omp parallel for
      for (int i = 0; i < STATE; i++) {
        double sum = 0;
        for (int j = 0; j < INPUTS; j++) sum += input_weights[i][j] * x[t][j];
        for (int j = 0; j < STATE; j++)
          sum += state_weights[i][j] * state[t][j];
        state[t + 1][i] = tanh(sum);
      }
    }
    for (int t = LENGTH - 1; t >= 0; t--) {
#pragma omp parallel for
      for (int j = 0; j < STATE; j++) {
        double h = state[t + 1][j];
        double sum = h - target[t][j];
        for (int i = 0; i < STATE; i++)
          sum += state_weights[i][j] * delta[t + 1][i];
        delta[t][j] = sum * (1 - h * h);
      }
    }
    learn(input_weights, delta, x, STATE, INPUTS);
    learn(state_weights, delta, state, STATE, STATE);
  }
  print_hash("state", state[LENGTH], STATE * sizeof(double));
}
