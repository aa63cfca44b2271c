#include "runtime/libc/aliases.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/base/stand_in.h"
#include "runtime/include/abi.h"
#include "runtime/libc/signals.h"

/* System calls are made by number: see memory_access.c. */

/* One line of /proc/self/maps. */
typedef struct {
  uintptr_t begin;
  uintptr_t end;
  /* What turns an address into an offset in the file. */
  uintptr_t to_offset;
  uint64_t device;
  uint64_t inode;
  int is_shared;
} View;

enum { kMaxViews = 1 << 16, kFileBits = 1 << 16 };

/* The files that have ever been mapped, and mapped shared, as hashed sets. A
 * file's first mapping needs no look. */
static atomic_uchar files_mapped[kFileBits / 8];
static atomic_uchar files_shared[kFileBits / 8];
static atomic_int has_shared_mapping;
static atomic_int has_mapped_file;

/* The first look also finds the mappings that preceded the runtime. */
static atomic_int needs_look = 1;
static atomic_int suspects_alias;

static pthread_mutex_t views_mutex = PTHREAD_MUTEX_INITIALIZER;
/* The rest is guarded by it. After a look these are the views with an alias. */
static View* views;
static size_t view_count;
/* The last look failed, so any two addresses may be the same byte. */
static int is_blind;

/* Gives whether the set held the file. */
static int NoteFile(atomic_uchar* set, uint64_t inode, int adds) {
  const unsigned char bit = 1U << (inode % 8);
  atomic_uchar* const byte = &set[inode % kFileBits / 8];
  return (atomic_fetch_or(byte, adds ? bit : 0) & bit) != 0;
}

static void AskForLook(void) {
  needs_look = 1;
  __atomic_store_n(&sluice_process.may_alias, 1, __ATOMIC_SEQ_CST);
}

static void Suspect(void) {
  suspects_alias = 1;
  AskForLook();
}

void sluice_note_mmap(int protection, int flags, int file) {
  const int is_shared = (flags & MAP_TYPE) != MAP_PRIVATE;
  if (is_shared) has_shared_mapping = 1;
  if ((flags & MAP_FIXED) != 0) sluice_note_munmap();
  if ((flags & MAP_ANONYMOUS) != 0) return;
  has_mapped_file = 1;
  const int saved_errno = errno;
  struct stat status = {0};
  const int is_known = syscall(SYS_fstat, file, &status) == 0;
  errno = saved_errno;
  const int was_mapped = NoteFile(files_mapped, status.st_ino, 1);
  const int was_shared = NoteFile(files_shared, status.st_ino, is_shared);
  if (!is_known || was_shared || (is_shared && was_mapped)) Suspect();
  /* What is written there outlasts an abort. */
  if (is_shared && (protection & PROT_WRITE) != 0 && S_ISREG(status.st_mode) &&
      status.st_nlink > 0) {
    __atomic_fetch_or(&sluice_process.abort_watchers, 1, __ATOMIC_RELAXED);
  }
}

int sluice_has_shared_memory(void) {
  return has_shared_mapping || has_mapped_file;
}

int sluice_may_be_mapped(int file) {
  struct stat status = {0};
  return syscall(SYS_fstat, file, &status) != 0 ||
         NoteFile(files_mapped, status.st_ino, 0);
}

void sluice_note_mremap(void) {
  if (has_shared_mapping) Suspect();
}

void sluice_note_munmap(void) {
  if (sluice_may_alias()) AskForLook();
}

void sluice_note_unseen_mappings(void) { AskForLook(); }

/* A private view shows the writes through a shared one until it is written. */
static int AreAliases(const View* a, const View* b) {
  return a->inode == b->inode && a->device == b->device &&
         (a->is_shared || b->is_shared) && a->to_offset != b->to_offset &&
         a->begin + a->to_offset < b->end + b->to_offset &&
         b->begin + b->to_offset < a->end + a->to_offset;
}

/* Reads "begin-end perms offset major:minor inode". */
static View ParseView(char* line) {
  View view = {0};
  view.begin = strtoul(line, &line, 16);
  view.end = strtoul(line + 1, &line, 16);
  view.is_shared = line[4] == 's';
  view.to_offset = strtoul(line + 5, &line, 16) - view.begin;
  view.device = strtoul(line, &line, 16) << 32;
  view.device |= strtoul(line + 1, &line, 16);
  view.inode = strtoul(line, &line, 10);
  return view;
}

static int AddView(View view) {
  if (view.device == 0 && !view.is_shared) return 1;
  NoteFile(files_mapped, view.inode, 1);
  NoteFile(files_shared, view.inode, view.is_shared);
  if (view.is_shared) has_shared_mapping = 1;
  if (view_count == kMaxViews) return 0;
  views[view_count++] = view;
  return 1;
}

/* Lists all views of files and of shared memory. */
static int ReadViews(void) {
  if (views == NULL) {
    const long table = syscall(
        SYS_mmap, NULL, kMaxViews * sizeof(View), PROT_READ | PROT_WRITE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    if (table == -1) return 0;
    views = (View*)table; /* NOLINT(performance-no-int-to-ptr) */
  }
  const long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps",
                            O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  char text[4096];
  char line[128];
  size_t length = 0;
  int fits = 1;
  long size = 0;
  while ((size = syscall(SYS_read, file, text, sizeof text)) > 0) {
    for (long i = 0; i < size; ++i) {
      if (text[i] == '\n') {
        line[length] = '\0';
        length = 0;
        fits &= AddView(ParseView(line));
      } else if (length < sizeof line - 1) {
        line[length++] = text[i];
      }
    }
  }
  syscall(SYS_close, file);
  return fits && size == 0;
}

static void KeepAliases(void) {
  size_t kept = 0;
  for (size_t i = 0; i < view_count; ++i) {
    const View view = views[i];
    if (!NoteFile(files_shared, view.inode, 0)) continue;
    size_t other = 0;
    while (other < view_count && !AreAliases(&view, &views[other])) ++other;
    if (other < view_count) views[kept++] = view;
  }
  view_count = kept;
}

static void LockViews(void) {
  pthread_mutex_lock(&views_mutex);
  if (!atomic_exchange(&needs_look, 0)) return;
  const int saved_errno = errno;
  view_count = 0;
  is_blind = !ReadViews() && suspects_alias;
  KeepAliases();
  errno = saved_errno;
  if (view_count > 0 || is_blind) return;
  __atomic_store_n(&sluice_process.may_alias, 0, __ATOMIC_SEQ_CST);
  if (needs_look) AskForLook();
}

/* Another thread of the parent may have been in the middle of a look. */
static void ResetViewsInChild(void) {
  if (pthread_mutex_trylock(&views_mutex) != 0) AskForLook();
  views_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

__attribute__((constructor(200))) static void WatchForks(void) {
  pthread_atfork(NULL, NULL, ResetViewsInChild);
}

int sluice_is_aliased(uintptr_t begin, uintptr_t end) {
  LockViews();
  int found = is_blind;
  for (size_t i = 0; i < view_count && !found; ++i)
    found = views[i].begin < end && begin < views[i].end;
  pthread_mutex_unlock(&views_mutex);
  return found;
}

static sluice_range PartIn(const View* view, sluice_range bytes) {
  const long first = (long)view->begin;
  const long last = (long)view->end - 1;
  return (sluice_range){bytes.lo > first ? bytes.lo : first,
                        bytes.hi < last ? bytes.hi : last};
}

/* The addresses in `to` that a write to `bytes` in `from` may change. */
static sluice_range Translate(sluice_range bytes, const View* from,
                              const View* to) {
  const long shift = (long)(from->to_offset - to->to_offset);
  /* A write to a private view copies its whole page. */
  const long low_bits =
      from->is_shared && to->is_shared ? 0 : getpagesize() - 1;
  return PartIn(to, (sluice_range){(bytes.lo & ~low_bits) + shift,
                                   (bytes.hi | low_bits) + shift});
}

typedef struct {
  const sluice_range* ranges;
  int written;
  int count;
  int clashes;
} ClashTest;

static int MeetsAny(const ClashTest* test, sluice_range bytes) {
  for (int i = 0; i < test->count && bytes.lo <= bytes.hi; ++i) {
    const sluice_range other = test->ranges[i];
    if (other.lo <= other.hi && other.lo <= bytes.hi && bytes.lo <= other.hi)
      return 1;
  }
  return 0;
}

static void TestClash(void* raw_test) {
  ClashTest* const test = raw_test;
  LockViews();
  test->clashes = is_blind;
  for (const View* from = views; from < views + view_count; ++from) {
    for (int i = 0; i < test->written; ++i) {
      const sluice_range bytes = PartIn(from, test->ranges[i]);
      if (bytes.lo > bytes.hi) continue;
      for (const View* to = views; to < views + view_count; ++to) {
        test->clashes |=
            AreAliases(from, to) && MeetsAny(test, Translate(bytes, from, to));
      }
    }
  }
  pthread_mutex_unlock(&views_mutex);
}

int sluice_aliases_clash(const sluice_range* ranges, int written, int count) {
  ClashTest test = {ranges, written, count, 0};
  sluice_run_inside(TestClash, &test);
  return test.clashes;
}

#if !SLUICE_IS_SANITIZED

static void* Attach(int segment, const void* at, int flags) {
  const long start = syscall(SYS_shmat, segment, at, flags);
  has_shared_mapping = 1;
  Suspect();
  return (void*)start; /* NOLINT(performance-no-int-to-ptr) */
}

static int Detach(const void* at) {
  const long result = syscall(SYS_shmdt, at);
  sluice_note_munmap();
  return (int)result;
}

static int RemapPages(void* start, size_t size, int protection, size_t page,
                      int flags) {
  const long result =
      syscall(SYS_remap_file_pages, start, size, protection, page, flags);
  Suspect();
  return (int)result;
}

/* NOLINTBEGIN(readability-identifier-naming): glibc's names */
SLUICE_STAND_IN(shmat, Attach);
SLUICE_STAND_IN(shmdt, Detach);
SLUICE_STAND_IN(remap_file_pages, RemapPages);
/* NOLINTEND(readability-identifier-naming) */

#endif
