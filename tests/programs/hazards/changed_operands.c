/* Weights whose packed panels are kept, and that then change in every way. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under stress a task seldom meets the same panel twice. So the sizes and the
 * counts of calls are such that panels are kept without it. */
enum { ROWS = 8, IN = 256, OUT = 130, SIZE = IN * OUT };

static float x[ROWS * IN], y[ROWS * IN], weights[2 * SIZE], saved[SIZE];
static float outputs[32][ROWS * OUT];
static int steps;

static void layer(const float* w, int in, int out) {
  for (int r = 0; r < ROWS; r++) {  // expect: guarded, kept
    for (int j = 0; j < out; j++) {
      float sum = 0;
      for (int i = 0; i < in; i++) sum += x[r * in + i] * w[j * in + i];
      y[r * out + j] = sum;
    }
  }
}

/* A loop might be speculated on, which drops the panels. */
static void layers(const float* w, int in, int out) {
  layer(w, in, out);
  layer(w, in, out);
  layer(w, in, out);
  layer(w, in, out);
  x[steps] += 1;
  layer(w, in, out);
  layer(w, in, out);
  layer(w, in, out);
}

static void step(const float* w, int in, int out) {
  layers(w, in, out);
  layers(w, in, out);
  layers(w, in, out);
  layers(w, in, out);
  layers(w, in, out);
  layers(w, in, out);
  layers(w, in, out);
  memcpy(outputs[steps], y, sizeof outputs[0]);
  steps++;
}

static void fill(float* w, int count, int seed) {
  for (int i = 0; i < count; i++) w[i] = (float)((i * 37 + seed) % 101) / 7;
}

static void* change_in_thread(void* w) {
  ((float*)w)[5] = 3;
  return NULL;
}

static void change_in_handler(int number) { weights[7] = (float)number; }

static void on_stack(int seed) {
  float local[SIZE];
  fill(local, SIZE, seed);
  step(local, IN, OUT);
}

static void on_heap(int seed) {
  float* block = calloc(SIZE, sizeof *block);
  step(block, IN, OUT);
  block[seed] = 1;
  step(block, IN, OUT);
  free(block);
}

int main(void) {
  FILE* file = tmpfile();
  fill(saved, SIZE, 3);
  fwrite(saved, sizeof saved, 1, file);
  rewind(file);
  fill(x, ROWS * IN, 1);
  fill(weights, 2 * SIZE, 2);

  step(weights, IN, OUT);
  weights[SIZE - 1] = 5;
  step(weights, IN, OUT);
  ((char*)weights)[3] ^= 1;
  step(weights, IN, OUT);
  fill(weights + 100, 3, 4);
  step(weights, IN, OUT);
  fill(weights, SIZE, 5);
  step(weights, IN, OUT);
  memcpy(weights + 9, saved, 64);
  step(weights, IN, OUT);
  memset(weights + 200, 0, 16);
  step(weights, IN, OUT);
  if (fread(weights, sizeof saved, 1, file) != 1) return 1;
  step(weights, IN, OUT);

  /* The same bytes in another shape, and other bytes of the same array. */
  step(weights, OUT, IN);
  step(weights + 1, IN, OUT);
  step(weights + IN, IN, OUT);
  weights[SIZE] = 9;
  step(weights, IN, OUT);
  step(weights + 1, IN, OUT);

  on_stack(6);
  on_stack(7);
  on_heap(8);
  on_heap(9);

  step(weights, IN, OUT);
  sscanf("2.5", "%f", &weights[11]);
  step(weights, IN, OUT);
  pthread_t thread;
  pthread_create(&thread, NULL, change_in_thread, weights);
  pthread_join(thread, NULL);
  step(weights, IN, OUT);
  signal(SIGUSR1, change_in_handler);
  step(weights, IN, OUT);
  raise(SIGUSR1);
  step(weights, IN, OUT);
  for (int i = 0; i < steps; i++) {
    double sum = 0;
    for (int j = 0; j < ROWS * OUT; j++) sum = sum * 0.99 + outputs[i][j];
    printf("%a\n", sum);
  }
}
