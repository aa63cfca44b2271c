/* Times one naive convolution with a bias and a ReLU, on one image.
 *
 *   convolution INPUTS OUTPUTS SIZE KERNEL
 *
 * It prints the median call's seconds on standard error. */
#include "data.h"
#include "timing.h"

static void convolve(float* out, const float* in, const float* weight,
                     const float* bias, int inputs, int outputs, int n, int k) {
  int pad = k / 2;
#pragma omp parallel for
  for (int f = 0; f < outputs; f++) {
    for (int y = 0; y < n; y++) {
      for (int x = 0; x < n; x++) {
        float sum = bias[f];
        for (int c = 0; c < inputs; c++) {
          for (int i = 0; i < k; i++) {
            for (int j = 0; j < k; j++) {
              int row = y + i - pad, column = x + j - pad;
              if (row < 0 || row >= n || column < 0 || column >= n) continue;
              sum += in[(c * n + row) * n + column] *
                     weight[((f * inputs + c) * k + i) * k + j];
            }
          }
        }
        out[(f * n + y) * n + x] = sum > 0 ? sum : 0;
      }
    }
  }
}

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  int inputs = atoi(argv[1]), outputs = atoi(argv[2]);
  int n = atoi(argv[3]), k = atoi(argv[4]);
  float* in = random_floats(inputs * n * n, 1);
  float* weight = random_floats(outputs * inputs * k * k, 0.1f);
  float* bias = random_floats(outputs, 1);
  float* out = zeros(outputs * n * n, sizeof(float));
  for (double end = now() + 0.2; now() < end;) {
    start_call();
    convolve(out, in, weight, bias, inputs, outputs, n, k);
    end_call();
  }
  print_median_call();
  print_hash("out", out, outputs * n * n * sizeof(float));
}
