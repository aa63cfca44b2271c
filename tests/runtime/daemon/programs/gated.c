/* A service's library, without 'sluice load'. A call whose first input is N,
 * and not 0, makes the file "atN" and waits for "goN". It answers with MARK,
 * its input, and how far its tensors are from a multiple of 64. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#ifndef STACK_BYTES
#define STACK_BYTES 1
#endif

long sluice_service_init(void) { return 0; }

void sluice_service_call(long rows, void* const* tensors) {
  (void)rows;
  volatile char stack[STACK_BYTES];
  for (long i = sizeof stack - 1; i >= 0; i -= 1024) stack[i] = 1;
  const int gate = *(const int*)tensors[0];
  if (gate != 0) {
    char name[32];
    snprintf(name, sizeof name, "at%d", gate);
    close(creat(name, 0600));
    snprintf(name, sizeof name, "go%d", gate);
    for (int i = 0; i < 120000 && access(name, F_OK) != 0; i++) usleep(1000);
  }
  int* answer = tensors[1];
  answer[0] = MARK;
  answer[1] = gate;
  answer[2] = (int)(((uintptr_t)tensors[0] | (uintptr_t)tensors[1]) % 64);
}
