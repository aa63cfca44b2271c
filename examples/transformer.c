/* Trains a small decoder-only transformer to predict the next character of
 * made-up sentences, with Adam and a hand-written backward pass.
 *
 *   cc -O2 transformer.c -lm -o transformer
 *   ./transformer [STEPS]
 *
 * The OpenMP pragmas are for the benchmarks' rival. Sluice ignores them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VOCAB 32
#define CONTEXT 64
#define WIDTH 128
#define HEADS 4
#define LAYERS 2
#define BATCH 4
#define TOKENS (BATCH * CONTEXT)
#define TEXT_LENGTH 20000

/* Values with their gradients. */
typedef struct {
  float *value, *grad;
} Tensor;

typedef struct {
  int inputs, outputs;
  Tensor weight, bias; /* weight is outputs x inputs */
} Linear;

typedef struct {
  Tensor gain;
  float* scale; /* 1 / rms of each token, kept for the backward pass */
} Norm;

typedef struct {
  Norm norm1, norm2;
  Linear to_qkv, project, expand, shrink;
  Tensor normed1, qkv, attention, mixed, projected, middle;
  Tensor normed2, expanded, activated, shrunk, out;
} Block;

/* Parameters come from one pool, and activations from another. */
typedef struct {
  float *value, *grad;
  int used, capacity;
} Pool;

static Pool parameters, activations;
static unsigned long long random_state = 7;

static unsigned random_int(void) {
  random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (unsigned)(random_state >> 33);
}

static float* floats(int n) {
  float* memory = calloc(n, sizeof(float));
  if (memory == NULL) {
    fprintf(stderr, "out of memory\n");
    exit(1);
  }
  return memory;
}

static Pool make_pool(int capacity) {
  Pool pool = {floats(capacity), floats(capacity), 0, capacity};
  return pool;
}

static Tensor take(Pool* pool, int n) {
  if (pool->used + n > pool->capacity) {
    fprintf(stderr, "the model does not fit its pool\n");
    exit(1);
  }
  Tensor tensor = {pool->value + pool->used, pool->grad + pool->used};
  pool->used += n;
  return tensor;
}

static Tensor random_parameter(int n, float range) {
  Tensor tensor = take(&parameters, n);
  for (int i = 0; i < n; i++) {
    tensor.value[i] = (random_int() / 1073741824.0f - 1) * range;
  }
  return tensor;
}

static Linear make_linear(int inputs, int outputs) {
  Linear layer;
  layer.inputs = inputs;
  layer.outputs = outputs;
  layer.weight = random_parameter(inputs * outputs, 1 / sqrtf(inputs));
  layer.bias = take(&parameters, outputs);
  return layer;
}

static Norm make_norm(void) {
  Norm norm = {take(&parameters, WIDTH), floats(TOKENS)};
  for (int i = 0; i < WIDTH; i++) norm.gain.value[i] = 1;
  return norm;
}

static Block make_block(void) {
  Block block;
  block.norm1 = make_norm();
  block.norm2 = make_norm();
  block.to_qkv = make_linear(WIDTH, 3 * WIDTH);
  block.project = make_linear(WIDTH, WIDTH);
  block.expand = make_linear(WIDTH, 4 * WIDTH);
  block.shrink = make_linear(4 * WIDTH, WIDTH);
  block.normed1 = take(&activations, TOKENS * WIDTH);
  block.qkv = take(&activations, TOKENS * 3 * WIDTH);
  block.attention = take(&activations, BATCH * HEADS * CONTEXT * CONTEXT);
  block.mixed = take(&activations, TOKENS * WIDTH);
  block.projected = take(&activations, TOKENS * WIDTH);
  block.middle = take(&activations, TOKENS * WIDTH);
  block.normed2 = take(&activations, TOKENS * WIDTH);
  block.expanded = take(&activations, TOKENS * 4 * WIDTH);
  block.activated = take(&activations, TOKENS * 4 * WIDTH);
  block.shrunk = take(&activations, TOKENS * WIDTH);
  block.out = take(&activations, TOKENS * WIDTH);
  return block;
}

static void linear_forward(float* out, const float* in, const float* weight,
                           const float* bias, int n, int inputs, int outputs) {
#pragma omp parallel for
  for (int t = 0; t < n; t++) {
    for (int o = 0; o < outputs; o++) {
      float sum = bias[o];
      for (int i = 0; i < inputs; i++) {
        sum += in[t * inputs + i] * weight[o * inputs + i];
      }
      out[t * outputs + o] = sum;
    }
  }
}

static void linear_backward(float* in_grad, float* weight_grad,
                            float* bias_grad, const float* out_grad,
                            const float* in, const float* weight, int n,
                            int inputs, int outputs) {
#pragma omp parallel for
  for (int t = 0; t < n; t++) {
    for (int o = 0; o < outputs; o++) {
      float grad = out_grad[t * outputs + o];
      for (int i = 0; i < inputs; i++) {
        in_grad[t * inputs + i] += grad * weight[o * inputs + i];
      }
    }
  }
#pragma omp parallel for
  for (int o = 0; o < outputs; o++) {
    for (int t = 0; t < n; t++) {
      float grad = out_grad[t * outputs + o];
      bias_grad[o] += grad;
      for (int i = 0; i < inputs; i++) {
        weight_grad[o * inputs + i] += grad * in[t * inputs + i];
      }
    }
  }
}

static void apply(const Linear* layer, Tensor in, Tensor out) {
  linear_forward(out.value, in.value, layer->weight.value, layer->bias.value,
                 TOKENS, layer->inputs, layer->outputs);
}

static void unapply(const Linear* layer, Tensor in, Tensor out) {
  linear_backward(in.grad, layer->weight.grad, layer->bias.grad, out.grad,
                  in.value, layer->weight.value, TOKENS, layer->inputs,
                  layer->outputs);
}

static void norm_forward(const Norm* norm, const float* in, float* out) {
#pragma omp parallel for
  for (int t = 0; t < TOKENS; t++) {
    const float* x = in + t * WIDTH;
    float squares = 0;
    for (int i = 0; i < WIDTH; i++) squares += x[i] * x[i];
    float scale = 1 / sqrtf(squares / WIDTH + 1e-5f);
    norm->scale[t] = scale;
    for (int i = 0; i < WIDTH; i++) {
      out[t * WIDTH + i] = x[i] * scale * norm->gain.value[i];
    }
  }
}

static void norm_backward(const Norm* norm, const float* in, float* in_grad,
                          const float* out_grad) {
#pragma omp parallel for
  for (int t = 0; t < TOKENS; t++) {
    const float* x = in + t * WIDTH;
    const float* grad = out_grad + t * WIDTH;
    float scale = norm->scale[t];
    float dot = 0;
    for (int i = 0; i < WIDTH; i++) dot += grad[i] * norm->gain.value[i] * x[i];
    float pull = dot * scale * scale / WIDTH;
    for (int i = 0; i < WIDTH; i++) {
      in_grad[t * WIDTH + i] +=
          scale * (grad[i] * norm->gain.value[i] - x[i] * pull);
    }
  }
  for (int t = 0; t < TOKENS; t++) {
    for (int i = 0; i < WIDTH; i++) {
      norm->gain.grad[i] +=
          out_grad[t * WIDTH + i] * in[t * WIDTH + i] * norm->scale[t];
    }
  }
}

/* Each token's row of qkv holds its query, key and value, head by head. */
static void attention_forward(const float* qkv, float* attention, float* out) {
  int size = WIDTH / HEADS;
  float scale = 1 / sqrtf(size);
#pragma omp parallel for collapse(2)
  for (int b = 0; b < BATCH; b++) {
    for (int h = 0; h < HEADS; h++) {
      const float* head = qkv + b * CONTEXT * 3 * WIDTH + h * size;
      for (int t = 0; t < CONTEXT; t++) {
        const float* query = head + t * 3 * WIDTH;
        float* row = attention + ((b * HEADS + h) * CONTEXT + t) * CONTEXT;
        float max = -1e30f;
        for (int s = 0; s <= t; s++) {
          const float* key = head + s * 3 * WIDTH + WIDTH;
          float score = 0;
          for (int i = 0; i < size; i++) score += query[i] * key[i];
          row[s] = score * scale;
          if (row[s] > max) max = row[s];
        }
        float sum = 0;
        for (int s = 0; s <= t; s++) {
          row[s] = expf(row[s] - max);
          sum += row[s];
        }
        for (int s = 0; s <= t; s++) row[s] /= sum;

        float* mixed = out + (b * CONTEXT + t) * WIDTH + h * size;
        for (int i = 0; i < size; i++) mixed[i] = 0;
        for (int s = 0; s <= t; s++) {
          const float* value = head + s * 3 * WIDTH + 2 * WIDTH;
          for (int i = 0; i < size; i++) mixed[i] += row[s] * value[i];
        }
      }
    }
  }
}

static void attention_backward(const float* qkv, float* qkv_grad,
                               const float* attention, const float* out_grad) {
  int size = WIDTH / HEADS;
  float scale = 1 / sqrtf(size);
#pragma omp parallel for collapse(2)
  for (int b = 0; b < BATCH; b++) {
    for (int h = 0; h < HEADS; h++) {
      int head = b * CONTEXT * 3 * WIDTH + h * size;
      for (int t = 0; t < CONTEXT; t++) {
        const float* row =
            attention + ((b * HEADS + h) * CONTEXT + t) * CONTEXT;
        const float* grad = out_grad + (b * CONTEXT + t) * WIDTH + h * size;
        float row_grad[CONTEXT];
        float mean = 0;
        for (int s = 0; s <= t; s++) {
          int value = head + s * 3 * WIDTH + 2 * WIDTH;
          float dot = 0;
          for (int i = 0; i < size; i++) dot += grad[i] * qkv[value + i];
          for (int i = 0; i < size; i++) {
            qkv_grad[value + i] += row[s] * grad[i];
          }
          row_grad[s] = dot;
          mean += row[s] * dot;
        }
        int query = head + t * 3 * WIDTH;
        for (int s = 0; s <= t; s++) {
          int key = head + s * 3 * WIDTH + WIDTH;
          float score_grad = row[s] * (row_grad[s] - mean) * scale;
          for (int i = 0; i < size; i++) {
            qkv_grad[query + i] += score_grad * qkv[key + i];
            qkv_grad[key + i] += score_grad * qkv[query + i];
          }
        }
      }
    }
  }
}

static void relu_forward(const float* in, float* out, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) out[i] = in[i] > 0 ? in[i] : 0;
}

static void relu_backward(const float* in, float* in_grad,
                          const float* out_grad, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) in_grad[i] += in[i] > 0 ? out_grad[i] : 0;
}

static void add_forward(Tensor a, Tensor b, Tensor out) {
#pragma omp parallel for
  for (int i = 0; i < TOKENS * WIDTH; i++) {
    out.value[i] = a.value[i] + b.value[i];
  }
}

static void add_backward(Tensor a, Tensor b, Tensor out) {
#pragma omp parallel for
  for (int i = 0; i < TOKENS * WIDTH; i++) {
    a.grad[i] += out.grad[i];
    b.grad[i] += out.grad[i];
  }
}

static void block_forward(const Block* b, Tensor in) {
  norm_forward(&b->norm1, in.value, b->normed1.value);
  apply(&b->to_qkv, b->normed1, b->qkv);
  attention_forward(b->qkv.value, b->attention.value, b->mixed.value);
  apply(&b->project, b->mixed, b->projected);
  add_forward(in, b->projected, b->middle);
  norm_forward(&b->norm2, b->middle.value, b->normed2.value);
  apply(&b->expand, b->normed2, b->expanded);
  relu_forward(b->expanded.value, b->activated.value, TOKENS * 4 * WIDTH);
  apply(&b->shrink, b->activated, b->shrunk);
  add_forward(b->middle, b->shrunk, b->out);
}

static void block_backward(const Block* b, Tensor in) {
  add_backward(b->middle, b->shrunk, b->out);
  unapply(&b->shrink, b->activated, b->shrunk);
  relu_backward(b->expanded.value, b->expanded.grad, b->activated.grad,
                TOKENS * 4 * WIDTH);
  unapply(&b->expand, b->normed2, b->expanded);
  norm_backward(&b->norm2, b->middle.value, b->middle.grad, b->normed2.grad);
  add_backward(in, b->projected, b->middle);
  unapply(&b->project, b->mixed, b->projected);
  attention_backward(b->qkv.value, b->qkv.grad, b->attention.value,
                     b->mixed.grad);
  unapply(&b->to_qkv, b->normed1, b->qkv);
  norm_backward(&b->norm1, in.value, in.grad, b->normed1.grad);
}

/* Returns the mean cross-entropy, and fills in the logits' gradients. */
static float cross_entropy(Tensor logits, const int* targets) {
  float losses[TOKENS];
#pragma omp parallel for
  for (int t = 0; t < TOKENS; t++) {
    const float* row = logits.value + t * VOCAB;
    float* grad = logits.grad + t * VOCAB;
    float max = row[0];
    for (int c = 1; c < VOCAB; c++) {
      if (row[c] > max) max = row[c];
    }
    float sum = 0;
    for (int c = 0; c < VOCAB; c++) {
      grad[c] = expf(row[c] - max);
      sum += grad[c];
    }
    for (int c = 0; c < VOCAB; c++) {
      grad[c] = (grad[c] / sum - (c == targets[t] ? 1 : 0)) / TOKENS;
    }
    losses[t] = logf(sum) + max - row[targets[t]];
  }
  float total = 0;
  for (int t = 0; t < TOKENS; t++) total += losses[t];
  return total / TOKENS;
}

static void adam(Pool* pool, float* mean, float* variance, int step) {
  float mean_bias = 1 - powf(0.9f, step);
  float variance_bias = 1 - powf(0.99f, step);
#pragma omp parallel for
  for (int i = 0; i < pool->used; i++) {
    float grad = pool->grad[i];
    mean[i] = 0.9f * mean[i] + 0.1f * grad;
    variance[i] = 0.99f * variance[i] + 0.01f * grad * grad;
    pool->value[i] -= 0.002f * (mean[i] / mean_bias) /
                      (sqrtf(variance[i] / variance_bias) + 1e-8f);
  }
}

/* Fills text with sentences such as "the quick fox chases a lazy dog. ". */
static void make_text(int* text) {
  static const char* words[7][4] = {
      {"the ", "a ", "every ", "one "},
      {"quick ", "lazy ", "brown ", "sleepy "},
      {"fox ", "dog ", "wizard ", "jackdaw "},
      {"chases ", "likes ", "watches ", "jumps over "},
      {"the ", "a ", "my ", "that "},
      {"big ", "quiet ", "green ", "frozen "},
      {"sphinx. ", "river. ", "mouse. ", "box. "}};
  int length = 0;
  for (int w = 0; length < TEXT_LENGTH; w++) {
    const char* word = words[w % 7][random_int() % 4];
    for (; *word != '\0' && length < TEXT_LENGTH; word++) {
      text[length++] = *word == ' ' ? 26 : *word == '.' ? 27 : *word - 'a';
    }
  }
}

int main(int argc, char** argv) {
  int steps = argc > 1 ? atoi(argv[1]) : 40;
  if (steps < 1) {
    fprintf(stderr, "give at least 1 step\n");
    return 2;
  }
  static int text[TEXT_LENGTH];
  make_text(text);

  parameters = make_pool((LAYERS * 13 + 2) * WIDTH * WIDTH);
  activations = make_pool((LAYERS * 20 + 3) * TOKENS * WIDTH);
  Tensor token_table = random_parameter(VOCAB * WIDTH, 0.5f);
  Tensor position_table = random_parameter(CONTEXT * WIDTH, 0.1f);
  Block blocks[LAYERS];
  for (int l = 0; l < LAYERS; l++) blocks[l] = make_block();
  Norm last_norm = make_norm();
  Linear to_logits = make_linear(WIDTH, VOCAB);
  Tensor embedded = take(&activations, TOKENS * WIDTH);
  Tensor normed = take(&activations, TOKENS * WIDTH);
  Tensor logits = take(&activations, TOKENS * VOCAB);
  float* mean = floats(parameters.used);
  float* variance = floats(parameters.used);

  for (int step = 1; step <= steps; step++) {
    int tokens[TOKENS], targets[TOKENS];
    for (int b = 0; b < BATCH; b++) {
      int start = random_int() % (TEXT_LENGTH - CONTEXT);
      for (int t = 0; t < CONTEXT; t++) {
        tokens[b * CONTEXT + t] = text[start + t];
        targets[b * CONTEXT + t] = text[start + t + 1];
      }
    }
    memset(parameters.grad, 0, parameters.used * sizeof(float));
    memset(activations.grad, 0, activations.used * sizeof(float));

    for (int t = 0; t < TOKENS; t++) {
      for (int i = 0; i < WIDTH; i++) {
        embedded.value[t * WIDTH + i] =
            token_table.value[tokens[t] * WIDTH + i] +
            position_table.value[t % CONTEXT * WIDTH + i];
      }
    }
    for (int l = 0; l < LAYERS; l++) {
      block_forward(&blocks[l], l == 0 ? embedded : blocks[l - 1].out);
    }
    Tensor top = blocks[LAYERS - 1].out;
    norm_forward(&last_norm, top.value, normed.value);
    apply(&to_logits, normed, logits);
    float loss = cross_entropy(logits, targets);

    unapply(&to_logits, normed, logits);
    norm_backward(&last_norm, top.value, top.grad, normed.grad);
    for (int l = LAYERS - 1; l >= 0; l--) {
      block_backward(&blocks[l], l == 0 ? embedded : blocks[l - 1].out);
    }
    for (int t = 0; t < TOKENS; t++) {
      for (int i = 0; i < WIDTH; i++) {
        float grad = embedded.grad[t * WIDTH + i];
        token_table.grad[tokens[t] * WIDTH + i] += grad;
        position_table.grad[t % CONTEXT * WIDTH + i] += grad;
      }
    }
    adam(&parameters, mean, variance, step);
    if (step == 1 || step % 5 == 0) printf("step %d: loss %.6f\n", step, loss);
  }

  unsigned long long hash = 14695981039346656037ULL;
  for (int i = 0; i < parameters.used; i++) {
    unsigned bits;
    memcpy(&bits, &parameters.value[i], sizeof bits);
    hash = (hash ^ bits) * 1099511628211ULL;
  }
  printf("weights checksum: %016llx\n", hash);
  return 0;
}
