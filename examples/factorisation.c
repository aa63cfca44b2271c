/* Factorises a matrix of ratings by stochastic gradient descent.
 *
 *   factorisation RATINGS [EPOCHS [shuffle]]
 *
 * RATINGS is a number of ratings to make up, or a MovieLens-style file, as
 * ratings.h describes. */
#include <math.h>
#include <string.h>

#include "ratings.h"
#include "synthetic.h"

/* A few users and items have most of the ratings. */
static Rating* make_ratings(int count) {
  const int users = count / 100 + 1, items = count / 500 + 1;
  Rating* ratings = resize(NULL, count);
  for (int k = 0; k < count; k++) {
    const int user = skewed(users), item = skewed(items);
    const int taste = (user % 7 - 3) * (item % 5 - 2);
    ratings[k] =
        (Rating){user, item, (float)(3 + taste / 4.0 + uniform() - 0.5)};
  }
  return ratings;
}

static double train(const Rating* r, int count, float* p, float* q, int rank) {
  const float rate = 0.005f, decay = 0.02f;
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int k = 0; k < count; k++) {
    float* user = p + (long)r[k].user * rank;
    float* item = q + (long)r[k].item * rank;
    float guess = 0;
    for (int f = 0; f < rank; f++) guess += user[f] * item[f];
    const float error = r[k].value - guess;
    loss += error * error;
    for (int f = 0; f < rank; f++) {
      const float old = user[f];
      user[f] += rate * (error * item[f] - decay * old);
      item[f] += rate * (error * old - decay * item[f]);
    }
  }
  return loss;
}

int main(int argc, char** argv) {
  const int rank = 64, epochs = argument(argc, argv, 2, 10);
  const char* source = argc > 1 ? argv[1] : "1000000";
  const int is_count = source[strspn(source, "0123456789")] == '\0';
  int count = is_count && strlen(source) < 10 ? atoi(source) : 0;
  Rating* ratings =
      is_count ? make_ratings(count) : read_ratings(source, &count);
  if (count == 0) {
    fputs("there are no ratings; give a file, or a number below 1000000000\n",
          stderr);
    return 1;
  }
  int users = 0, items = 0;
  for (int k = 0; k < count; k++) {
    if (ratings[k].user >= users) users = ratings[k].user + 1;
    if (ratings[k].item >= items) items = ratings[k].item + 1;
  }
  float* p = random_floats((long)users * rank, 0, 0.2);
  float* q = random_floats((long)items * rank, 0, 0.2);
  printf("%d ratings of %d items by %d users\n", count, items, users);
  for (int epoch = 1; epoch <= epochs; epoch++) {
    fflush(stdout);
    for (int k = argc > 3 ? count - 1 : 0; k > 0; k--) {
      const int other = (int)(uniform() * (k + 1));
      const Rating moved = ratings[k];
      ratings[k] = ratings[other];
      ratings[other] = moved;
    }
    printf("epoch %d: error %.9f\n", epoch,
           sqrt(train(ratings, count, p, q, rank) / count));
  }
  free(ratings);
  free(p);
  free(q);
  return 0;
}
