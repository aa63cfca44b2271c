/* The functions that the daemon's tests serve. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef SCALE
#define SCALE 2
#endif

void scale(const float x[4], float y[4]) {
  for (int i = 0; i < 4; i++) y[i] += SCALE * x[i];
}

double mixed(const int8_t small[2], uint16_t count, const bool flags[2],
             int64_t total[1][1], float unwritten[1]) {
  total[0][0] = (small[0] * flags[0] + small[1] * flags[1]) * count;
  return unwritten[0] / 2;
}

void row_sums(int n, const int32_t x[n][2], int32_t sums[n]) {
  for (int i = 0; i < n; i++) sums[i] = x[i][0] + x[i][1];
}

static int calls;

int read_start(void) {
  FILE* file = fopen("start.txt", "r");
  if (file == NULL) {
    puts("start.txt is missing");
    return 7;
  }
  int found = fscanf(file, "%d", &calls);
  fclose(file);
  return found != 1;
}

int count(void) { return ++calls; }

static void overwrite(const char* name) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
    unsigned long begin = 0, end = 0;
    if (strstr(line, name) != NULL &&
        sscanf(line, "%lx-%lx", &begin, &end) == 2)
      memset((void*)begin, 0x7f, end - begin);
  }
  fclose(maps);
}

/* Answers, crashes, hangs, overwrites what it shares with the daemon, or waits
 * for the file "go". */
int behave(int how) {
  if (how == 1) abort();
  if (how == 3) {
    overwrite("memfd:sluice-lease");
    overwrite("memfd:sluice-service");
  }
  if (how == 2 || how == 3) sleep(600);
  if (how == 4) {
    puts("waiting");
    for (int i = 0; i < 60000 && access("go", F_OK) != 0; i++) usleep(1000);
  }
  return how;
}
