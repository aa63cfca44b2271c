/* Trains a two-layer perceptron on Fashion-MNIST with minibatch SGD.
 *
 *   cc -O2 fashion_mlp.c -lz -lm -o fashion_mlp
 *   ./fashion_mlp [DATA_FOLDER [EPOCHS [TRAINING_IMAGES [WEIGHTS_FILE]]]]
 *
 * The data comes from Debian's dataset-fashion-mnist package. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define PIXELS 784
#define HIDDEN 128
#define CLASSES 10
#define BATCH 100

typedef struct {
  int count;
  unsigned char* pixels;
  unsigned char* labels;
} Dataset;

typedef struct {
  int inputs, outputs;
  float *weight, *bias; /* weight is outputs x inputs */
  float *weight_grad, *bias_grad;
  float *weight_speed, *bias_speed;
} Layer;

static unsigned long long random_state = 42;

static unsigned random_int(void) {
  random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (unsigned)(random_state >> 33);
}

static float random_float(void) { return random_int() / 2147483648.0f; }

static void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  if (memory == NULL) {
    fprintf(stderr, "out of memory\n");
    exit(1);
  }
  return memory;
}

static unsigned big_endian(const unsigned char* b) {
  return (unsigned)b[0] << 24 | b[1] << 16 | b[2] << 8 | b[3];
}

/* Reads a gzipped IDX file whose items have item_size bytes each. */
static unsigned char* read_idx(const char* folder, const char* name,
                               int item_size, int* count) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  gzFile file = gzopen(path, "rb");
  if (file == NULL) {
    fprintf(stderr,
            "cannot open %s: install dataset-fashion-mnist, or name the "
            "data's folder as the first argument\n",
            path);
    exit(1);
  }
  unsigned char header[16];
  int dims = item_size == 1 ? 1 : 3, start = 4 + 4 * dims;
  if (gzread(file, header, start) != start ||
      big_endian(header) != 0x800u + dims || big_endian(header + 4) < BATCH ||
      big_endian(header + 4) > 1000000 ||
      memcmp(header + 8, "\0\0\0\34\0\0\0\34", start - 8) != 0) { /* 28x28 */
    fprintf(stderr, "%s is not a Fashion-MNIST file\n", path);
    exit(1);
  }
  int size = (*count = (int)big_endian(header + 4)) * item_size;
  unsigned char* data = allocate(size + 1, 1); /* To reach the checksum. */
  if (gzread(file, data, size + 1) != size || gzclose(file) != Z_OK) {
    fprintf(stderr, "%s is cut short, damaged or too long\n", path);
    exit(1);
  }
  return data;
}

static Dataset load(const char* folder, const char* images,
                    const char* labels) {
  Dataset set;
  int label_count;
  set.pixels = read_idx(folder, images, PIXELS, &set.count);
  set.labels = read_idx(folder, labels, 1, &label_count);
  if (label_count != set.count) {
    fprintf(stderr, "%s and %s differ in length\n", images, labels);
    exit(1);
  }
  for (int i = 0; i < set.count; i++) {
    if (set.labels[i] >= CLASSES) {
      fprintf(stderr, "%s holds a label above %d\n", labels, CLASSES - 1);
      exit(1);
    }
  }
  return set;
}

static Layer make_layer(int inputs, int outputs) {
  Layer layer;
  layer.inputs = inputs;
  layer.outputs = outputs;
  layer.weight = allocate(inputs * outputs, sizeof(float));
  layer.weight_grad = allocate(inputs * outputs, sizeof(float));
  layer.weight_speed = allocate(inputs * outputs, sizeof(float));
  layer.bias = allocate(outputs, sizeof(float));
  layer.bias_grad = allocate(outputs, sizeof(float));
  layer.bias_speed = allocate(outputs, sizeof(float));
  float range = sqrtf(6.0f / inputs);
  for (int i = 0; i < inputs * outputs; i++) {
    layer.weight[i] = (2 * random_float() - 1) * range;
  }
  return layer;
}

static void forward(const Layer* layer, const float* in, float* out, int n) {
  for (int b = 0; b < n; b++) {
    for (int o = 0; o < layer->outputs; o++) {
      float sum = layer->bias[o];
      for (int i = 0; i < layer->inputs; i++) {
        sum += in[b * layer->inputs + i] * layer->weight[o * layer->inputs + i];
      }
      out[b * layer->outputs + o] = sum;
    }
  }
}

static void weight_gradients(Layer* layer, const float* in,
                             const float* out_grad, int n) {
  for (int o = 0; o < layer->outputs; o++) {
    for (int i = 0; i < layer->inputs; i++) {
      float sum = 0;
      for (int b = 0; b < n; b++) {
        sum += out_grad[b * layer->outputs + o] * in[b * layer->inputs + i];
      }
      layer->weight_grad[o * layer->inputs + i] = sum;
    }
  }
  for (int o = 0; o < layer->outputs; o++) {
    float sum = 0;
    for (int b = 0; b < n; b++) sum += out_grad[b * layer->outputs + o];
    layer->bias_grad[o] = sum;
  }
}

static void input_gradients(const Layer* layer, const float* out_grad,
                            float* in_grad, int n) {
  for (int b = 0; b < n; b++) {
    for (int i = 0; i < layer->inputs; i++) {
      float sum = 0;
      for (int o = 0; o < layer->outputs; o++) {
        sum += out_grad[b * layer->outputs + o] *
               layer->weight[o * layer->inputs + i];
      }
      in_grad[b * layer->inputs + i] = sum;
    }
  }
}

static void relu(float* x, int n) {
  for (int i = 0; i < n; i++) {
    if (x[i] < 0) x[i] = 0;
  }
}

static void relu_gradients(const float* x, float* grad, int n) {
  for (int i = 0; i < n; i++) {
    if (x[i] <= 0) grad[i] = 0;
  }
}

static void softmax(float* scores, int n) {
  for (int b = 0; b < n; b++) {
    float* row = scores + b * CLASSES;
    float max = row[0];
    for (int c = 1; c < CLASSES; c++) {
      if (row[c] > max) max = row[c];
    }
    float sum = 0;
    for (int c = 0; c < CLASSES; c++) {
      row[c] = expf(row[c] - max);
      sum += row[c];
    }
    for (int c = 0; c < CLASSES; c++) row[c] /= sum;
  }
}

/* One step of SGD with momentum and weight decay. */
static void descend(float* value, float* speed, const float* grad, int n,
                    float rate) {
  for (int i = 0; i < n; i++) {
    speed[i] = 0.9f * speed[i] + grad[i] + 0.0001f * value[i];
    value[i] -= rate * speed[i];
  }
}

static void update(Layer* layer, float rate) {
  descend(layer->weight, layer->weight_speed, layer->weight_grad,
          layer->inputs * layer->outputs, rate);
  descend(layer->bias, layer->bias_speed, layer->bias_grad, layer->outputs,
          rate);
}

static void load_batch(const Dataset* set, const int* order, float* x) {
  for (int b = 0; b < BATCH; b++) {
    const unsigned char* image = set->pixels + order[b] * PIXELS;
    for (int i = 0; i < PIXELS; i++) {
      x[b * PIXELS + i] = image[i] / 255.0f - 0.3f;
    }
  }
}

static void shuffle(int* order, int n) {
  for (int i = n - 1; i > 0; i--) {
    int j = random_int() % (i + 1);
    int saved = order[i];
    order[i] = order[j];
    order[j] = saved;
  }
}

static unsigned long long checksum(unsigned long long hash, const float* values,
                                   int n) {
  for (int i = 0; i < n; i++) {
    unsigned bits;
    memcpy(&bits, &values[i], sizeof bits);
    hash = (hash ^ bits) * 1099511628211ULL;
  }
  return hash;
}

/* For fashion_service.c. */
static void save(const char* path, const Layer* first, const Layer* second) {
  FILE* file = fopen(path, "wb");
  if (file != NULL) {
    fputs("fashion1", file);
    fwrite(first->weight, sizeof(float), PIXELS * HIDDEN, file);
    fwrite(first->bias, sizeof(float), HIDDEN, file);
    fwrite(second->weight, sizeof(float), HIDDEN * CLASSES, file);
    fwrite(second->bias, sizeof(float), CLASSES, file);
  }
  if (file == NULL || ferror(file) || fclose(file) != 0) {
    perror(path);
    exit(1);
  }
}

int main(int argc, char** argv) {
  const char* folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  int epochs = argc > 2 ? atoi(argv[2]) : 2;
  int limit = argc > 3 ? atoi(argv[3]) : 60000;
  if (epochs < 1 || limit < BATCH) {
    fprintf(stderr, "give at least 1 epoch and %d training images\n", BATCH);
    return 2;
  }
  Dataset train =
      load(folder, "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz");
  Dataset test =
      load(folder, "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz");
  if (train.count > limit) train.count = limit;
  if (test.count > limit) test.count = limit;

  Layer first = make_layer(PIXELS, HIDDEN);
  Layer second = make_layer(HIDDEN, CLASSES);
  float* x = allocate(BATCH * PIXELS, sizeof(float));
  float* hidden = allocate(BATCH * HIDDEN, sizeof(float));
  float* hidden_grad = allocate(BATCH * HIDDEN, sizeof(float));
  float* scores = allocate(BATCH * CLASSES, sizeof(float));
  float* scores_grad = allocate(BATCH * CLASSES, sizeof(float));
  int* order = allocate(train.count, sizeof(int));
  for (int i = 0; i < train.count; i++) order[i] = i;

  int batches = train.count / BATCH;
  for (int epoch = 0; epoch < epochs; epoch++) {
    shuffle(order, train.count);
    double loss = 0;
    for (int batch = 0; batch < batches; batch++) {
      const int* chosen = order + batch * BATCH;
      load_batch(&train, chosen, x);
      forward(&first, x, hidden, BATCH);
      relu(hidden, BATCH * HIDDEN);
      forward(&second, hidden, scores, BATCH);
      softmax(scores, BATCH);

      for (int b = 0; b < BATCH; b++) {
        int label = train.labels[chosen[b]];
        loss -= logf(scores[b * CLASSES + label] + 1e-12f);
        for (int c = 0; c < CLASSES; c++) {
          float target = c == label ? 1.0f : 0.0f;
          scores_grad[b * CLASSES + c] =
              (scores[b * CLASSES + c] - target) / BATCH;
        }
      }

      weight_gradients(&second, hidden, scores_grad, BATCH);
      input_gradients(&second, scores_grad, hidden_grad, BATCH);
      relu_gradients(hidden, hidden_grad, BATCH * HIDDEN);
      weight_gradients(&first, x, hidden_grad, BATCH);

      float progress = (float)(epoch * batches + batch) / (epochs * batches);
      float rate = 0.08f * (1 - progress);
      update(&first, rate);
      update(&second, rate);
    }
    printf("epoch %d: loss %.6f\n", epoch + 1, loss / (batches * BATCH));
  }

  int correct = 0, tested = 0;
  for (; tested + BATCH <= test.count; tested += BATCH) {
    int chosen[BATCH];
    for (int b = 0; b < BATCH; b++) chosen[b] = tested + b;
    load_batch(&test, chosen, x);
    forward(&first, x, hidden, BATCH);
    relu(hidden, BATCH * HIDDEN);
    forward(&second, hidden, scores, BATCH);
    for (int b = 0; b < BATCH; b++) {
      int best = 0;
      for (int c = 1; c < CLASSES; c++) {
        if (scores[b * CLASSES + c] > scores[b * CLASSES + best]) best = c;
      }
      if (best == test.labels[tested + b]) correct++;
    }
  }
  printf("test accuracy: %.2f%%\n", 100.0 * correct / tested);

  unsigned long long hash = 14695981039346656037ULL;
  hash = checksum(hash, first.weight, PIXELS * HIDDEN);
  hash = checksum(hash, first.bias, HIDDEN);
  hash = checksum(hash, second.weight, HIDDEN * CLASSES);
  hash = checksum(hash, second.bias, CLASSES);
  printf("weights checksum: %016llx\n", hash);
  if (argc > 4) save(argv[4], &first, &second);
  return 0;
}
