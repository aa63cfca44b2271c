/* What several ranks could get wrong, chosen by the first argument. */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kSide = 256, kWide = 1024, kBatch = 8 };
static float a[kSide][kSide], b[kSide][kSide], c[kSide][kSide];
static float w[kWide][kWide], x[kBatch][kWide], y[kBatch][kWide];
static struct {
  short ours;
  volatile short theirs;
} pairs[kSide * kSide];
static volatile int is_done;

static void multiply(void) {
  for (int i = 0; i < kSide; i++) {
    for (int j = 0; j < kSide; j++) {
      float sum = 0;
      for (int k = 0; k < kSide; k++) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  }
}

static void show(const void* data, size_t size) {
  unsigned hash = 0;
  for (size_t i = 0; i < size; i++) hash = hash * 31 + ((const char*)data)[i];
  printf("%08x\n", hash);
}

/* It counts in the gaps of what the ranks write. */
static void* count(void* result) {
  for (short round = 0; !is_done; round++) {
    for (int i = 0; i < kSide * kSide; i += 97) {
      *(int*)result += pairs[i].theirs != round;
      pairs[i].theirs = (short)(round + 1);
    }
  }
  return NULL;
}

static void write_beside_a_thread(void) {
  int lost = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, count, &lost);
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < kSide * kSide; i++)
      pairs[i].ours = (short)(pairs[i].ours + i);
    printf("%d\n", pairs[round * 1000 + 1].ours);
  }
  is_done = 1;
  pthread_join(thread, NULL);
  printf("%d lost\n", lost);
}

static void set_errno_and_flags(void) {
  for (int bad = 0; bad < kSide; bad += 51) {
    for (int i = 0; i < kSide; i++) a[i][7] = i == bad ? -1.0F : 1.0F;
    errno = 0;
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(bad % 2 ? FE_UPWARD : FE_TONEAREST);
    for (int i = 0; i < kSide; i++) {
      for (int j = 0; j < kSide; j++) b[i][j] = sqrtf(a[i][j]);
    }
    printf("%d %d\n", errno, fetestexcept(FE_INVALID));
    show(b[kSide - 2], sizeof b[0]);
  }
}

/* A heavy op by the batch needs all weights, whose gradient has thin factors.
 */
static void train(void) {
  for (int step = 0; step < 4; step++) {
    for (int s = 0; s < kBatch; s++) {
      float sum = 0;
      for (int o = 0; o < kWide; o++) {
        for (int i = 0; i < kWide; i++) sum += sinf(w[o][i] + x[s][i]);
        y[s][o] = sum = sum / kWide;
      }
    }
    for (int o = 0; o < kWide; o++) {
      for (int i = 0; i < kWide; i++) {
        float sum = 0;
        for (int s = 0; s < kBatch; s++) sum += y[s][o] * x[s][i];
        w[o][i] -= sum / 64;
      }
    }
  }
  show(w, sizeof w);
}

int main(int argc, char** argv) {
  const char* what = argc > 1 ? argv[1] : "";
  for (int i = 0; i < kSide; i++) {
    for (int j = 0; j < kSide; j++) a[i][j] = b[j][i] = (float)(i * j % 17) / 8;
  }
  multiply();
  show(c, sizeof c);
  fflush(stdout);
  if (!strcmp(what, "thread")) write_beside_a_thread();
  if (!strcmp(what, "errno")) set_errno_and_flags();
  if (!strcmp(what, "train")) {
    for (int i = 0; i < kBatch * kWide; i++) x[i / kWide][i % kWide] = i % 7;
    train();
  }
  /* The analyzer does not see what sscanf writes. */
  for (int round = 0; !strcmp(what, "again") && round < 10; round++) {
    sscanf(round % 2 ? "3" : "5", "%f", &a[round * 25][round]);
    multiply();
    show(c, sizeof c);
  }
  if (!strcmp(what, "exit")) exit(3);
  if (!strcmp(what, "signal")) raise(SIGSEGV);
  if (!strcmp(what, "leave")) pthread_exit(NULL);
  if (!strcmp(what, "child")) return system(argv[2]) != 0;
  for (int round = 0; !strcmp(what, "stay") && round < 3000; round++) {
    multiply();
    usleep(20000);
  }
  return 0;
}
