/* Finds the topics of made-up documents by collapsed Gibbs sampling. Every word
 * reads the topics' totals, so this gains only with --relax --staleness.
 *
 *   lda [WORDS [SWEEPS]] */
#include <math.h>

#include "synthetic.h"

static const double kAlpha = 0.1, kBeta = 0.01;

typedef struct {
  int count, documents, vocabulary, topics;
  int *document, *word, *topic;
  int *in_document, *of_word, *total;
} Model;

static void sweep(const Model* m, double* chance) {
  const int topics = m->topics;
  for (int k = 0; k < m->count; k++) {
    int* in_document = m->in_document + (long)m->document[k] * topics;
    int* of_word = m->of_word + (long)m->word[k] * topics;
    int topic = m->topic[k];
    in_document[topic]--;
    of_word[topic]--;
    m->total[topic]--;
    double sum = 0;
    for (int t = 0; t < topics; t++) {
      sum += (in_document[t] + kAlpha) * (of_word[t] + kBeta) /
             (m->total[t] + m->vocabulary * kBeta);
      chance[t] = sum;
    }
    const double draw = uniform() * sum;
    topic = 0;
    while (topic < topics - 1 && chance[topic] < draw) topic++;
    m->topic[k] = topic;
    in_document[topic]++;
    of_word[topic]++;
    m->total[topic]++;
  }
}

/* Of the words given their topics, for each word. */
static double log_likelihood(const Model* m) {
  const double prior = m->vocabulary * kBeta, none = lgamma(kBeta);
  double sum = 0;
  for (long i = 0; i < (long)m->vocabulary * m->topics; i++) {
    if (m->of_word[i] > 0) sum += lgamma(m->of_word[i] + kBeta) - none;
  }
  for (int t = 0; t < m->topics; t++)
    sum += lgamma(prior) - lgamma(m->total[t] + prior);
  return sum / m->count;
}

static int* zeroes(long count) { return checked(calloc(count, sizeof(int))); }

int main(int argc, char** argv) {
  const int count = argument(argc, argv, 1, 1000000);
  const int sweeps = argument(argc, argv, 2, 10);
  const int length = 200, topics = 100, per_theme = count / 20000 + 2;
  const int documents = count / length + 1, vocabulary = per_theme * 50;
  const Model m = {count,
                   documents,
                   vocabulary,
                   topics,
                   zeroes(count),
                   zeroes(count),
                   zeroes(count),
                   zeroes((long)documents * topics),
                   zeroes((long)vocabulary * topics),
                   zeroes(topics)};
  for (int k = 0; k < count; k++) {
    const int document = k / length;
    const int theme = (document + skewed(3) * (document / 50 + 1)) % 50;
    m.document[k] = document;
    m.word[k] = theme * per_theme + skewed(per_theme);
    m.topic[k] = (int)(uniform() * topics);
    m.in_document[(long)document * topics + m.topic[k]]++;
    m.of_word[(long)m.word[k] * topics + m.topic[k]]++;
    m.total[m.topic[k]]++;
  }
  double* chance = checked(calloc(topics, sizeof *chance));
  printf("%d words in %d documents\n", count, documents);
  for (int i = 1; i <= sweeps; i++) {
    fflush(stdout);
    sweep(&m, chance);
    printf("sweep %d: log-likelihood %.9f\n", i, log_likelihood(&m));
  }
  return 0;
}
