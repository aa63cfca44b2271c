/* Weights in a privately mapped file, which another process updates between two
 * requests. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
enum { R = 8, I = 128, O = 256 };
static float x[R * I], y[R * O];
static void layer(const float* w) {
  for (int r = 0; r < R; r++)
    for (int j = 0; j < O; j++) {
      float s = 0;
      for (int i = 0; i < I; i++) s += x[r * I + i] * w[i * O + j];
      y[r * O + j] = s;
    }
}
int main(void) {
  int file = fileno(tmpfile()), ask[2], answer[2];
  if (ftruncate(file, I * O * 4) || pipe(ask) || pipe(answer)) return 1;
  if (fork() == 0) {
    char c;
    for (float t = 0; t < 24; t++)
      if (read(ask[0], &c, 1) != 1 || pwrite(file, &t, 4, 0) != 4 ||
          write(answer[1], &c, 1) != 1)
        break;
    _exit(0);
  }
  const float* w = mmap(0, I * O * 4, PROT_READ, MAP_PRIVATE, file, 0);
  FILE *to = fdopen(ask[1], "w"), *from = fdopen(answer[0], "r");
  x[0] = 1;
  for (int t = 0; t < 24; t++) {
    putc('?', to);
    fflush(to);
    getc(from);
    layer(w);
    printf("t %d %g\n", t, y[0]);
  }
  wait(0);
}
