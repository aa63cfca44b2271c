/* A timer interrupts loops many times. Each handler must see a state that the
 * serial program passes through, and find its mask, stack and modes as the
 * kernel would leave them. Nothing that is printed depends on the timing. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { N = 6000, K = 24, SIGNALS = 6, VALUE = 77 };

static int first[N], second[N], scratch[K], copy[N];
static float noise[N];
static char other_stack[1 << 16];
static timer_t timer;
static pthread_t main_thread;
static sigjmp_buf out;
static volatile sig_atomic_t seen, wrong;

static void arm(void) {
  timer_settime(timer, 0, &(struct itimerspec){{0, 0}, {0, 400000}}, NULL);
}

/* Whether a prefix of the array is one step ahead of the rest, or none is. */
static int is_one_wave(const int* values) {
  int rises = values[0] - values[N - 1] > 1;
  for (int i = 1; i < N; i++) rises |= values[i] > values[i - 1];
  return !rises;
}

/* The stores of a loop that steps both arrays are at most one apart. */
static void check_state(void) {
  int lead = 0;
  for (int i = 0; i < N; i++) copy[i] = first[i] - second[i];
  for (int i = 0; i < N; i++) lead += abs(copy[i]);
  if (!is_one_wave(first) || !is_one_wave(second) || lead > 1) wrong |= 1;
  if (!pthread_equal(pthread_self(), main_thread)) wrong |= 2;
}

static void look(int number) {
  const int error = errno;
  check_state();
  if (++seen < SIGNALS) arm();
  errno = error;
}

static void look_closely(int number, siginfo_t* info, void* context) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  if (!sigismember(&mask, SIGALRM) || !sigismember(&mask, SIGUSR2) ||
      sigismember(&mask, SIGUSR1) ||
      sigismember(&((ucontext_t*)context)->uc_sigmask, SIGALRM)) {
    wrong |= 4;
  }
  if (info->si_code != SI_TIMER || info->si_value.sival_int != VALUE) wrong |= 8;
  if ((size_t)((char*)&mask - other_stack) >= sizeof other_stack) wrong |= 16;
  fesetround(FE_DOWNWARD);
  look(number);
}

static void leave(int number) {
  check_state();
  siglongjmp(out, 1);
}

/* Its two statements become two ops, since only one can be split. */
static void two_ops(int step) {
  float sum = 0;
  for (int i = 0; i < N; i++) {  // expect: serial, tasks
    first[i] = step + (tanhf(noise[i] + i) > 2);
    sum = sum + noise[i];
    second[i] = step + (sum > 2);
  }
}

static void strips(int step) {
  for (int i = 0; i < N; i++) {  // expect: guarded, tasks
    int sum = 0;
    for (int k = 0; k < K; k++) scratch[k] = step + k * (int)noise[i];
    for (int k = 0; k < K; k++) sum += scratch[K - 1 - k];
    first[i] = sum / K;
    second[i] = scratch[0];
  }
}

static int step;

/* The thread runs ahead of these ops, and comes back only now and then. */
static void run_ahead(int n) {
  for (volatile int round = 0; round < 4; round++) {
    const int now = ++step;
    for (int i = 0; i < n; i++) {  // expect: parallel, tasks
      first[i] = now + (tanhf(noise[i] + i) > 2);
      second[i] = now;
    }
  }
}

static void train(const char* name) {
  for (int kind = 0; kind < 3; kind++) {
    seen = 0;
    arm();
    while (seen < SIGNALS) {
      if (kind == 0) two_ops(++step);
      if (kind == 1) strips(++step);
      if (kind == 2) run_ahead(N);
    }
    printf("%s %d: %d\n", name, kind, wrong);
  }
}

static void show_action(const char* name, void (*expected)(int)) {
  struct sigaction now;
  sigaction(SIGALRM, NULL, &now);
  printf("%s: %d %#x\n", name, now.sa_handler == expected, now.sa_flags);
}

int main(void) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL,
                           .sigev_signo = SIGALRM,
                           .sigev_value.sival_int = VALUE};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return 1;
  main_thread = pthread_self();

  printf("old %d\n", signal(SIGALRM, look) == SIG_DFL);
  show_action("signal", look);
  train("plain");

  struct sigaction action = {.sa_sigaction = look_closely,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK};
  struct sigaction old;
  sigaddset(&action.sa_mask, SIGUSR2);
  sigaltstack(&(stack_t){other_stack, 0, sizeof other_stack}, NULL);
  sigaction(SIGALRM, &action, &old);
  printf("old %d\n", old.sa_handler == look);
  fesetround(FE_UPWARD);
  feraiseexcept(FE_DIVBYZERO);
  train("detailed");
  printf("floats %d %d\n", fegetround() == FE_UPWARD,
         fetestexcept(FE_DIVBYZERO) != 0);
  fesetround(FE_TONEAREST);

  /* These handlers run once, and never return. */
  for (volatile int kind = 0; kind < 9; kind++) {
    sysv_signal(SIGALRM, leave);
    if (sigsetjmp(out, 1) == 0) {
      for (arm();;) {
        if (kind % 3 == 0) two_ops(++step);
        if (kind % 3 == 1) strips(++step);
        if (kind % 3 == 2) run_ahead(N);
      }
    }
    show_action("after a jump", SIG_DFL);
    two_ops(++step);
  }
  printf("jumps: %d\n", wrong);

  /* A call that waits is still interrupted. */
  int ends[2];
  char byte;
  seen = SIGNALS;
  action = (struct sigaction){.sa_handler = look};
  sigaction(SIGALRM, &action, NULL);
  if (pipe(ends) != 0) return 1;
  timer_settime(timer, 0, &(struct itimerspec){{0, 2000000}, {0, 2000000}}, NULL);
  printf("read %d\n", read(ends[0], &byte, 1) < 0 && errno == EINTR);
  timer_delete(timer);
  return 0;
}
