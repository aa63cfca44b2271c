// A child has none of the memory or threads that its parent's tasks have used.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 2000 };
static double values[N];

static double walk(int rounds) {
  double sum = 0;
  for (int i = 0; i < N; i++) {  // expect: speculative, tasks
    double x = values[i] + rand() % 100;
    for (int k = 0; k < rounds && x > 1e-9; k++) x = x * 0.99 + 1 / (x + 1);
    sum += values[i] = x;
  }
  return sum;
}

int main(void) {
  for (int rounds = 1; rounds < 2000; rounds *= 6) {
    printf("parent %a\n", walk(rounds));
    fflush(stdout);
    if (fork() == 0) {
      printf("child %a\n", walk(rounds) + walk(300));
      exit(0);
    }
    int status;
    wait(&status);
    printf("status %d\n", status);
  }
  return 0;
}
