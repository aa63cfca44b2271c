// Variables whose originals must outlast their threads' copies.
#include <omp.h>
#include <stdio.h>

enum { N = 100 };
float x[N][N];
int global = 7;

void usual(int n, float by) {
  int i, j;
  for (int round = 0; round < 2; round++) {
#pragma omp parallel for private(j) firstprivate(n, by)
    for (i = 0; i < n; i++)  // op
      for (j = 0; j < n; j++) x[i][j] += (i + j) * by;
    printf("%g\n", x[7][9]);
  }
  for (j = 0; j < 2; j++) printf("%g\n", x[j][j]);
}

void counted() {
  int mine = 0, total = 0;
  for (int epoch = 0; epoch < 2; epoch++) {
#pragma omp parallel firstprivate(mine)
    {
#pragma omp for
      for (int i = 0; i < 10; i++) mine += i;
#pragma omp atomic
      total += mine;
    }
  }
  printf("%d %d\n", total, mine);
}

void read_afterwards() {
  int spare = 7;
#pragma omp parallel for private(spare, global)
  for (int i = 0; i < N; i++) x[i][0] = spare = global = i;
  printf("%d\n", spare);
}

void read_by_the_caller() {
#pragma omp parallel for private(global)
  for (int i = 0; i < N; i++) x[i][0] = global = i;
}

void read_in_the_next_round() {
  float rate = 0.5f, sum = 0;
  int i, steps = 0;
  for (int epoch = 0; epoch < 3; epoch++) {
    sum += rate;
#pragma omp parallel for private(rate)
    for (int k = 0; k < N; k++) x[k][1] = rate = k;
  }
  for (i = 0; i < 3; i++) {
    steps++;
#pragma omp parallel for
    for (i = 0; i < N; i++) x[i][2] = i;
  }
  printf("%g %d\n", sum, steps);
}

void changed_through_another_name() {
  float buffer[2] = {1, 1};
#pragma omp parallel for firstprivate(buffer)
  for (int i = 0; i < N; i++) {
    for (float& each : buffer) each = i;
    x[i][3] = buffer[1];
  }
  printf("%g\n", buffer[0]);
}

int main() {
  usual(N, 0.5f);
  counted();
  read_afterwards();
  read_by_the_caller();
  read_in_the_next_round();
  changed_through_another_name();
  printf("%d\n", global);
}
