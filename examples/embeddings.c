/* Learns word vectors from made-up counts of words that occur together, with
 * GloVe's objective and AdaGrad.
 *
 *   embeddings [PAIRS [EPOCHS]] */
#include <math.h>

#include "synthetic.h"

typedef struct {
  int word, context;
  float count;
} Pair;

typedef struct {
  float *vectors, *squares, *bias, *bias_squares;
} Table;

static Table make_table(int words, int size) {
  return (Table){random_floats((long)words * size, -0.05, 0.05),
                 random_floats((long)words * size, 1, 1),
                 random_floats(words, 0, 0), random_floats(words, 1, 1)};
}

static double train(const Pair* pairs, int count, Table w, Table c, int size) {
  const float rate = 0.05f;
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int k = 0; k < count; k++) {
    const long i = pairs[k].word, j = pairs[k].context;
    float error = w.bias[i] + c.bias[j] - logf(pairs[k].count);
    for (int d = 0; d < size; d++)
      error += w.vectors[i * size + d] * c.vectors[j * size + d];
    const float weight =
        pairs[k].count < 100 ? powf(pairs[k].count / 100, 0.75f) : 1;
    loss += weight * error * error;
    const float step = rate * weight * error;
    for (int d = 0; d < size; d++) {
      const float to_word = step * c.vectors[j * size + d];
      const float to_context = step * w.vectors[i * size + d];
      w.vectors[i * size + d] -= to_word / sqrtf(w.squares[i * size + d]);
      c.vectors[j * size + d] -= to_context / sqrtf(c.squares[j * size + d]);
      w.squares[i * size + d] += to_word * to_word;
      c.squares[j * size + d] += to_context * to_context;
    }
    w.bias[i] -= step / sqrtf(w.bias_squares[i]);
    c.bias[j] -= step / sqrtf(c.bias_squares[j]);
    w.bias_squares[i] += step * step;
    c.bias_squares[j] += step * step;
  }
  return loss / count;
}

int main(int argc, char** argv) {
  const int count = argument(argc, argv, 1, 1000000);
  const int epochs = argument(argc, argv, 2, 8);
  const int words = count / 50 + 2, size = 48;
  Pair* pairs = checked(calloc(count, sizeof *pairs));
  for (int k = 0; k < count; k++) {
    const int word = skewed(words), context = skewed(words);
    const double mean = word % 9 == context % 9 ? 80 : 4 + word % 5;
    pairs[k] = (Pair){word, context, (float)(1 + mean * (0.5 + uniform()))};
  }
  const Table w = make_table(words, size), c = make_table(words, size);
  printf("%d pairs of %d words\n", count, words);
  for (int epoch = 1; epoch <= epochs; epoch++) {
    fflush(stdout);
    printf("epoch %d: loss %.9f\n", epoch, train(pairs, count, w, c, size));
  }
  return 0;
}
