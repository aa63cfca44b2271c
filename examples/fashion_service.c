/* Classifies one image with the weights that fashion_mlp.c has saved.
 *
 *   sluice load fashion_service.c --init load_weights --function classify
 *
 * serve_and_train.sh shows it at work. */
#include <stdio.h>
#include <string.h>

#define PIXELS 784
#define HIDDEN 128
#define CLASSES 10

static struct {
  char format[8];
  float first[HIDDEN][PIXELS], first_bias[HIDDEN];
  float second[CLASSES][HIDDEN], second_bias[CLASSES];
} model;

int load_weights(void) {
  FILE* file = fopen("fashion.weights", "rb");
  if (file == NULL) {
    perror("fashion.weights");
    return 1;
  }
  int fits = fread(&model, sizeof model, 1, file) == 1 && getc(file) == EOF;
  fclose(file);
  if (fits && memcmp(model.format, "fashion1", 8) == 0) return 0;
  fprintf(stderr,
          "fashion.weights is cut short, too long, or of another format\n");
  return 1;
}

void classify(const unsigned char image[PIXELS], float scores[CLASSES]) {
  float x[PIXELS], hidden[HIDDEN];
  for (int i = 0; i < PIXELS; i++) x[i] = image[i] / 255.0f - 0.3f;
  for (int o = 0; o < HIDDEN; o++) {
    float sum = model.first_bias[o];
    for (int i = 0; i < PIXELS; i++) sum += x[i] * model.first[o][i];
    hidden[o] = sum < 0 ? 0 : sum;
  }
  for (int o = 0; o < CLASSES; o++) {
    float sum = model.second_bias[o];
    for (int i = 0; i < HIDDEN; i++) sum += hidden[i] * model.second[o][i];
    scores[o] = sum;
  }
}
