/* Learns word vectors from made-up pairs of neighbours, with negative sampling.
 *
 *   skip_gram [PAIRS [EPOCHS]] */
#include <math.h>

#include "synthetic.h"

enum { TABLE = 1 << 18 };

static double train(const int* word, const int* neighbour, int count, float* in,
                    float* out, int size, const int* table, int negatives) {
  float* change = checked(calloc(size, sizeof *change));
  double loss = 0;
  for (int k = 0; k < count; k++) {
    float* own = in + (long)word[k] * size;
    for (int d = 0; d < size; d++) change[d] = 0;
    for (int sample = 0; sample <= negatives; sample++) {
      int target = neighbour[k];
      if (sample > 0) {
        target = table[(int)(uniform() * TABLE)];
        if (target == neighbour[k]) continue;
      }
      float* other = out + (long)target * size;
      float score = 0;
      for (int d = 0; d < size; d++) score += own[d] * other[d];
      const float error = (sample == 0) - 1 / (1 + expf(-score));
      loss += error * error;
      for (int d = 0; d < size; d++) change[d] += 0.025f * error * other[d];
      for (int d = 0; d < size; d++) other[d] += 0.025f * error * own[d];
    }
    for (int d = 0; d < size; d++) own[d] += change[d];
  }
  free(change);
  return loss / count;
}

int main(int argc, char** argv) {
  const int count = argument(argc, argv, 1, 500000);
  const int epochs = argument(argc, argv, 2, 4);
  const int words = count / 10 + 20, size = 100;
  int* word = checked(calloc(count, sizeof *word));
  int* neighbour = checked(calloc(count, sizeof *neighbour));
  int* table = checked(calloc(TABLE, sizeof *table));
  for (int k = 0; k < count; k++) {
    word[k] = skewed(words);
    neighbour[k] = skewed(words / 10) * 10 + word[k] % 10;
  }
  for (int i = 0; i < TABLE; i++) table[i] = skewed(words);
  float* in = random_floats((long)words * size, -0.05, 0.05);
  float* out = random_floats((long)words * size, 0, 0);
  printf("%d pairs of %d words\n", count, words);
  for (int epoch = 1; epoch <= epochs; epoch++) {
    fflush(stdout);
    printf("epoch %d: loss %.9f\n", epoch,
           train(word, neighbour, count, in, out, size, table, 5));
  }
  return 0;
}
