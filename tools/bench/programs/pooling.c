/* Max pooling with its backward pass, and average pooling. */
#include "data.h"

typedef struct {
  int planes, size, window, stride, out;
} Pool;

static void max_forward(const Pool* p, const float* in, float* out,
                        int* winner) {
#pragma omp parallel for
  for (int c = 0; c < p->planes; c++) {
    for (int y = 0; y < p->out; y++) {
      for (int x = 0; x < p->out; x++) {
        float most = -1e30f;
        int where = 0;
        for (int i = 0; i < p->window; i++) {
          for (int j = 0; j < p->window; j++) {
            int at =
                (c * p->size + y * p->stride + i) * p->size + x * p->stride + j;
            if (in[at] > most) most = in[at], where = at;
          }
        }
        out[(c * p->out + y) * p->out + x] = most;
        winner[(c * p->out + y) * p->out + x] = where;
      }
    }
  }
}

static void max_backward(const Pool* p, float* in_grad, const float* out_grad,
                         const int* winner) {
  int area = p->out * p->out;
  memset(in_grad, 0, sizeof(float) * p->planes * p->size * p->size);
#pragma omp parallel for
  for (int c = 0; c < p->planes; c++) {
    for (int i = c * area; i < (c + 1) * area; i++)
      in_grad[winner[i]] += out_grad[i];
  }
}

static void average(const Pool* p, const float* in, float* out) {
#pragma omp parallel for
  for (int c = 0; c < p->planes; c++) {
    for (int y = 0; y < p->out; y++) {
      for (int x = 0; x < p->out; x++) {
        float sum = 0;
        for (int i = 0; i < p->window; i++) {
          for (int j = 0; j < p->window; j++)
            sum += in[(c * p->size + y * p->stride + i) * p->size +
                      x * p->stride + j];
        }
        out[(c * p->out + y) * p->out + x] = sum / (p->window * p->window);
      }
    }
  }
}

int main(void) {
  Pool pools[] = {{256, 56, 2, 2, 28}, {256, 55, 3, 2, 27}};
  int count = 256 * 56 * 56;
  float* in = random_floats(count, 1);
  float* in_grad = zeros(count, sizeof(float));
  float* most = zeros(count / 4, sizeof(float));
  float* mean = zeros(count / 4, sizeof(float));
  int* winner = zeros(count / 4, sizeof(int));
  for (int step = 0; step < 300; step++) {
    const Pool* pool = &pools[step % 2];
    max_forward(pool, in, most, winner);
    max_backward(pool, in_grad, most, winner);
    average(pool, in_grad, mean);
    in[step] += mean[step];
  }
  print_hash("means", mean, count);
}
