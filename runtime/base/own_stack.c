#include "runtime/base/own_stack.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/base/stand_in.h"
#include "runtime/include/abi.h"

/* The frame pointer keeps the old stack, where unwinders find it too. */
__asm__(
    ".pushsection .text\n"
    ".globl sluice_call_on_stack\n"
    ".hidden sluice_call_on_stack\n"
    ".type sluice_call_on_stack, %function\n"
    ".p2align 4\n"
    "sluice_call_on_stack:\n"
    ".cfi_startproc\n"
#if defined(__x86_64__)
    "push %rbp\n"
    ".cfi_def_cfa_offset 16\n"
    ".cfi_offset %rbp, -16\n"
    "mov %rsp, %rbp\n"
    ".cfi_def_cfa_register %rbp\n"
    "mov %rdx, %rsp\n"
    "call *%rsi\n"
    "leave\n"
    ".cfi_def_cfa %rsp, 8\n"
#elif defined(__aarch64__)
    "stp x29, x30, [sp, -16]!\n"
    "mov x29, sp\n"
    ".cfi_def_cfa x29, 16\n"
    ".cfi_offset x29, -16\n"
    ".cfi_offset x30, -8\n"
    "mov sp, x2\n"
    "blr x1\n"
    "mov sp, x29\n"
    "ldp x29, x30, [sp], 16\n"
    ".cfi_def_cfa sp, 0\n"
    ".cfi_restore x29\n"
    ".cfi_restore x30\n"
#else
#error "Sluice runs on x86-64 and AArch64"
#endif
    "ret\n"
    ".cfi_endproc\n"
    ".size sluice_call_on_stack, . - sluice_call_on_stack\n"
    ".popsection\n");

typedef struct {
  char* base;
  char* top;
  uintptr_t left_at;
  volatile int is_unavailable;
} OwnStack;

static pthread_key_t stack_key;
static int has_stack_key;
static __thread OwnStack own_stack;
/* The tops of ended threads' stacks, for a program that starts threads for
 * every batch. A stack's size lies at its top. */
enum { kSpareStacks = 8 };
static _Atomic(char*) spare_stacks[kSpareStacks];

size_t sluice_stack_bytes(void) {
  const rlim_t least = SLUICE_MAX_LOCALS + (1UL << 20);
  const rlim_t most = 1UL << 30;
  struct rlimit limit = {0};
  getrlimit(RLIMIT_STACK, &limit);
  if (limit.rlim_cur == RLIM_INFINITY) return most;
  return limit.rlim_cur < least ? least : limit.rlim_cur & ~0xffffUL;
}

static void ReleaseStack(void* unused) {
  (void)unused;
  const OwnStack old = own_stack;
  own_stack = (OwnStack){0};
  if (old.base == NULL) return;
  ((size_t*)old.top)[-1] = old.top - old.base;
  for (int i = 0; i < kSpareStacks; ++i) {
    char* none = NULL;
    if (atomic_compare_exchange_strong(&spare_stacks[i], &none, old.top))
      return;
  }
  munmap(old.base, old.top - old.base);
}

/* It comes before the runtime's own constructor, which needs the stack. */
__attribute__((constructor(200))) static void CreateStackKey(void) {
  has_stack_key = pthread_key_create(&stack_key, ReleaseStack) == 0;
}

static int TakeSpareStack(void) {
  for (int i = 0; i < kSpareStacks; ++i) {
    char* const top = atomic_exchange(&spare_stacks[i], NULL);
    if (top == NULL) continue;
    own_stack.base = top - ((size_t*)top)[-1];
    own_stack.top = top;
    return 1;
  }
  return 0;
}

static int MapNewStack(void) {
  enum { kGuardBytes = 64 << 10 };
  const size_t size = kGuardBytes + sluice_stack_bytes();
  /* A mapping that grows down does not count against the limit on data. */
  const int flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN;
  char* const base = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (base == MAP_FAILED) return 0;
  mprotect(base, kGuardBytes, PROT_NONE);
  own_stack.base = base;
  own_stack.top = base + size;
  return 1;
}

/* Not inlined, so that the common path saves no registers. */
__attribute__((noinline)) static int MapStack(void) {
  /* A sanitizer takes each thread to have one stack. */
  if (SLUICE_IS_SANITIZED || !has_stack_key) return 0;
  const int saved_errno = errno;
  const int is_mapped = pthread_setspecific(stack_key, &own_stack) == 0 &&
                        (TakeSpareStack() || MapNewStack());
  own_stack.is_unavailable = !is_mapped;
  errno = saved_errno;
  return is_mapped;
}

void sluice_on_own_stack(void (*function)(void*), void* argument) {
  if (own_stack.is_unavailable || (own_stack.top == NULL && !MapStack())) {
    function(argument);
    return;
  }
  own_stack.is_unavailable = 1;
  own_stack.left_at = (uintptr_t)__builtin_frame_address(0);
  sluice_call_on_stack(argument, function, own_stack.top);
  own_stack.is_unavailable = 0;
}

const char* sluice_own_stack_around(const void* address) {
  const uintptr_t offset = (uintptr_t)address - (uintptr_t)own_stack.base;
  return offset < (uintptr_t)own_stack.top - (uintptr_t)own_stack.base
             ? own_stack.base
             : NULL;
}

uintptr_t sluice_program_frame(void) {
  const void* const here = __builtin_frame_address(0);
  return sluice_own_stack_around(here) != NULL ? own_stack.left_at
                                               : (uintptr_t)here;
}

void sluice_abandon_own_stack(void) { own_stack.is_unavailable = 0; }
