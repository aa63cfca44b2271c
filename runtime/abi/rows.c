/* Tests that the rows of tables of pointers are disjoint. It allocates nothing,
 * so a signal handler may run it. */
#include <limits.h>
#include <stddef.h>

#include "runtime/include/abi.h"
#include "runtime/libc/signals.h"

static size_t EndOfRun(const sluice_row* rows, size_t start, size_t count) {
  size_t end = start + 1;
  while (end < count && rows[end - 1].first <= rows[end].first) ++end;
  return end < count ? end : count;
}

/* A walk lists the rows of several tables in turn. This puts those of each
 * table together. */
static void GroupByTable(const sluice_row* from, sluice_row* to, size_t count) {
  enum { kGroups = 8, kTableShift = 52 };
  size_t starts[kGroups + 1] = {0};
  for (size_t i = 0; i < count; ++i)
    ++starts[((from[i].key >> kTableShift) % kGroups) + 1];
  for (size_t group = 1; group < kGroups; ++group)
    starts[group] += starts[group - 1];
  for (size_t i = 0; i < count; ++i)
    to[starts[(from[i].key >> kTableShift) % kGroups]++] = from[i];
}

/* Rows that were freed in order are allocated again in reverse. */
static void ReverseDescents(sluice_row* rows, size_t count) {
  for (size_t start = 0, end = 1; start < count; start = end++) {
    while (end < count && rows[end].first < rows[end - 1].first) ++end;
    for (size_t low = start, high = end - 1; low < high; ++low, --high) {
      const sluice_row row = rows[low];
      rows[low] = rows[high];
      rows[high] = row;
    }
  }
}

/* A table's rows mostly lie in order, so this merges the ascending runs. It
 * returns whichever buffer holds the result. */
static const sluice_row* Sort(sluice_row* rows, sluice_row* from,
                              size_t count) {
  sluice_row* to = rows;
  GroupByTable(rows, from, count);
  ReverseDescents(from, count);
  while (EndOfRun(from, 0, count) < count) {
    for (size_t start = 0; start < count;) {
      const size_t middle = EndOfRun(from, start, count);
      const size_t end = EndOfRun(from, middle, count);
      for (size_t left = start, right = middle; start < end; ++start) {
        const int takes_left =
            right == end ||
            (left < middle && from[left].first <= from[right].first);
        to[start] = from[takes_left ? left++ : right++];
      }
    }
    sluice_row* const sorted = to;
    to = from;
    from = sorted;
  }
  return from;
}

typedef struct {
  sluice_row* rows;
  size_t count;
} RowList;

/* Index data may list a few rows many times. */
static void DropRepeats(void* raw_list) {
  RowList* const list = raw_list;
  sluice_row* const rows = list->rows;
  const size_t count = list->count;
  enum { kSlotBits = 10 };
  unsigned latest[1 << kSlotBits] = {0};
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    const sluice_row row = rows[i];
    unsigned* const slot =
        &latest[(((unsigned long)row.first ^ row.key) * 0x9e3779b97f4a7c15UL) >>
                (64 - kSlotBits)];
    const sluice_row* const known = &rows[*slot];
    if (kept > 0 && known->first == row.first && known->last == row.last &&
        known->key == row.key)
      continue;
    *slot = (unsigned)kept;
    rows[kept++] = row;
  }
  list->count = kept;
}

/* How far the rows seen so far go: the one that goes furthest, and the furthest
 * of those with another key. */
typedef struct {
  unsigned long key;
  long last;
  long others_last;
} Reach;

static void Extend(Reach* reach, unsigned long key, long last) {
  if (last > reach->last) {
    if (key != reach->key) reach->others_last = reach->last;
    reach->key = key;
    reach->last = last;
  } else if (key != reach->key && last > reach->others_last) {
    reach->others_last = last;
  }
}

static int Reaches(const Reach* reach, unsigned long key, long first) {
  return first <= (key == reach->key ? reach->others_last : reach->last);
}

/* Rows come in order of their first bytes. No byte has a negative address. */
static void Cover(sluice_span* span, const sluice_row* row) {
  if (row->last < 0) return;
  if (span->end == 0)
    span->begin = row->first < 0 ? 0 : (unsigned long)row->first;
  if ((unsigned long)row->last >= span->end)
    span->end = (unsigned long)row->last + 1;
}

int sluice_rows_clash(sluice_row* rows, unsigned long count, sluice_span* reads,
                      sluice_span* writes) {
  enum { kManyRows = 1024 };
  if (count > kManyRows) {
    /* Its table is too large for the program's stack. */
    RowList list = {rows, count};
    sluice_run_inside(DropRepeats, &list);
    count = list.count;
  }
  const sluice_row* const sorted = Sort(rows, rows + count, count);
  Reach any = {0, LONG_MIN, LONG_MIN};
  Reach written = any;
  *reads = (sluice_span){.writes = 0};
  *writes = (sluice_span){.writes = 1};
  for (const sluice_row* row = sorted; row < sorted + count; ++row) {
    const unsigned long key = row->key & ~SLUICE_ROW_WRITES;
    const int is_written = key != row->key;
    if (Reaches(is_written ? &any : &written, key, row->first)) return 1;
    Extend(&any, key, row->last);
    if (is_written) Extend(&written, key, row->last);
    if (key == SLUICE_ROW_OTHER) continue;
    Cover(reads, row);
    if (is_written) Cover(writes, row);
  }
  return 0;
}
