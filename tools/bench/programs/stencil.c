/* Smooths an image by many steps of diffusion. */
#include "data.h"

static void diffuse(float* to, const float* from, int height, int width) {
#pragma omp parallel for
  for (int y = 1; y < height - 1; y++) {
    for (int x = 1; x < width - 1; x++) {
      int at = y * width + x;
      to[at] = 0.2f * (from[at] + from[at - 1] + from[at + 1] +
                       from[at - width] + from[at + width]);
    }
  }
}

int main(void) {
  int height = 1000, width = 1100;
  float* image = random_floats(height * width, 1);
  float* spare = zeros(height * width, sizeof(float));
  for (int step = 0; step < 1000; step++) {
    diffuse(spare, image, height, width);
    float* swap = image;
    image = spare;
    spare = swap;
  }
  print_hash("image", image, height * width * sizeof(float));
}
