#include "runtime/base/memory_access.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/own_stack.h"
#include "runtime/include/abi.h"

/* System calls are made by number, because a program may define its own `read`,
 * `write` or `pipe`, and because these must not be cancellation points. */

/* The kernel answers a write from a bad address with EFAULT. */
static int CopyThroughPipe(char* to, uintptr_t from, size_t size) {
  int ends[2];
  if (syscall(SYS_pipe2, ends, O_CLOEXEC) != 0) return 0;
  size_t done = 0;
  while (done < size) {
    const long step = size - done < PIPE_BUF ? (long)(size - done) : PIPE_BUF;
    if (syscall(SYS_write, ends[1], from + done, step) != step) break;
    if (syscall(SYS_read, ends[0], to + done, step) != step) break;
    done += (size_t)step;
  }
  syscall(SYS_close, ends[0]);
  syscall(SYS_close, ends[1]);
  return done == size;
}

/* What is known to be readable: the C library's first heap, the executable's
 * data, and the main thread's stack in use. The heap's end moves. */
static uintptr_t heap_start = UINTPTR_MAX;
static uintptr_t data_start;
static uintptr_t data_end;
static atomic_int is_protected;
/* NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming) */
extern void *__libc_stack_end, *__curbrk;

static int NoteData(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size, (void)unused;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* const header = &object->dlpi_phdr[i];
    if (header->p_type != PT_LOAD || (header->p_flags & PF_W) == 0) continue;
    data_start = object->dlpi_addr + header->p_vaddr;
    data_end = data_start + header->p_memsz;
  }
  return 1;
}

void sluice_find_readable_memory(void) {
  const uintptr_t end = (uintptr_t)sbrk(0);
  heap_start = end - mallinfo2().arena;
  /* Where the break cannot grow, the heap lies elsewhere. */
  if (msync((void*)(heap_start &
                    -(uintptr_t)
                        getpagesize()), /* NOLINT(performance-no-int-to-ptr) */
            end - heap_start, MS_ASYNC) != 0) {
    heap_start = end;
  }
  dl_iterate_phdr(NoteData, NULL);
}

/* The kernel maps nothing else this close to the main stack. */
static uintptr_t StackFloor(void) {
  return (uintptr_t)__libc_stack_end - (64UL << 20);
}

static int IsKnownReadable(uintptr_t from, size_t size) {
  const uintptr_t frame = sluice_program_frame();
  const uintptr_t end = from + size;
  return heap_start != UINTPTR_MAX && !is_protected && end > from &&
         ((from >= heap_start && end <= (uintptr_t)__curbrk) ||
          (from >= data_start && end <= data_end) ||
          (frame > StackFloor() && from >= frame &&
           end <= (uintptr_t)__libc_stack_end));
}

void sluice_note_mprotect(const void* start, size_t size, int protection) {
  const uintptr_t from = (uintptr_t)start;
  const uintptr_t end = from + size;
  if ((protection & PROT_READ) == 0 &&
      ((from < (uintptr_t)__curbrk && end > data_start) ||
       end > StackFloor())) {
    is_protected = 1;
  }
}

int sluice_copy_if_mapped(void* to, uintptr_t from, size_t size) {
  if (IsKnownReadable(from, size)) {
    memcpy(to, (const void*)from, size); /* NOLINT(performance-no-int-to-ptr) */
    return 1;
  }
  const int saved_errno = errno;
  /* Each is laid out as a struct iovec. */
  const uintptr_t local[2] = {(uintptr_t)to, size};
  const uintptr_t remote[2] = {from, size};
  const long copied =
      syscall(SYS_process_vm_readv, getpid(), local, 1L, remote, 1L, 0L);
  int whole = copied >= 0 && (size_t)copied == size;
  /* Sandboxes and emulators often refuse process_vm_readv. */
  if (copied < 0 && errno != EFAULT) whole = CopyThroughPipe(to, from, size);
  errno = saved_errno;
  return whole;
}

typedef struct {
  void* scratch;
  void* arena;
  volatile int arena_is_claimed;
} Buffers;

/* A thread's exit can be observed only through a process-wide key. */
static pthread_key_t buffers_key;
static int has_buffers_key;
static __thread Buffers buffers __attribute__((tls_model("initial-exec")));

static void UnmapBuffers(void* unused) {
  (void)unused;
  const Buffers old = buffers;
  buffers = (Buffers){0};
  if (old.scratch != NULL) munmap(old.scratch, SLUICE_MAX_SCRATCH);
  if (old.arena != NULL) munmap(old.arena, SLUICE_ARENA_BYTES);
}

/* It comes before the runtime's own, which on most MPI ranks never returns. */
__attribute__((constructor(200))) static void CreateBuffersKey(void) {
  has_buffers_key = pthread_key_create(&buffers_key, UnmapBuffers) == 0;
}

static void* Map(void** buffer, size_t size) {
  if (*buffer != NULL || !has_buffers_key) return *buffer;
  const int saved_errno = errno;
  if (pthread_setspecific(buffers_key, &buffers) == 0) {
    void* mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping != MAP_FAILED) *buffer = mapping;
  }
  errno = saved_errno;
  return *buffer;
}

void* sluice_thread_buffer(void) {
  return Map(&buffers.scratch, SLUICE_MAX_SCRATCH);
}

void* sluice_thread_arena(void) {
  if (buffers.arena_is_claimed) return NULL;
  buffers.arena_is_claimed = 1;
  void* arena = Map(&buffers.arena, SLUICE_ARENA_BYTES);
  buffers.arena_is_claimed = arena != NULL;
  return arena;
}

void sluice_release_arena(void) { buffers.arena_is_claimed = 0; }

int* sluice_errno(void) { return &errno; }
