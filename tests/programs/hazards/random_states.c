/* The runtime stands in for rand and its kin. Every way to seed, save and resume
 * the generator must give the C library's numbers, on any thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static float x[3000];

static void show(void) {
  const int first = rand();
  printf("%d %ld\n", first, random());
}

static void *draw(void *sum) {
  for (int i = 0; i < 200000; i++) *(long *)sum += rand();
  return 0;
}

int main(void) {
  static int states[5][64];
  show();
  srand(0);
  show();
  srandom(77);
  char *const first = initstate(3, (char *)states[0], 8);
  for (int i = 1; i < 5; i++) {
    show();
    printf("%d\n", initstate(i, (char *)states[i], 16 << i) == (char *)states[i - 1]);
  }
  printf("%d\n", initstate(1, (char *)states[0], 7) == 0);
  for (int i = 0; i < 5; i++) {
    setstate((char *)states[i]);
    show();
  }
  setstate(first);
  const int offset = rand() % 100;
  for (int i = 0; i < 3000; i++) x[i] = i + offset;  // expect: parallel, tasks

  /* However the threads share the numbers, none is lost or drawn twice. */
  long sums[3] = {0};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, draw, &sums[i]);
  draw(&sums[2]);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
  printf("%ld %g\n", sums[0] + sums[1] + sums[2], x[2999]);
  show();
}
