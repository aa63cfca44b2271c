// Library functions, for tasks. A task may run only code whose accesses the
// analyzer has checked, so this file is built as LLVM bitcode and treated like
// the program's own. A function here either does the work itself, or borrows
// the bytes that the library's will touch and calls that.
#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

#include "runtime/speculation/task_abi.h"

// The analyzer gives these three names their meaning.
#define SLUICE_STAND_IN_FOR(name) __asm__("sluice.own." #name)
#define SLUICE_LIBRARYS(name) __asm__("sluice.real." #name)
extern "C" {
// Where the bytes are for this task. It may only pass that to the library.
const char* sluice_borrow(const void* address, std::size_t size);
char* sluice_borrow_to_write(void* address, std::size_t size);
void* sluice_allocate(std::size_t size) __asm__("malloc");
void sluice_free(void* block) __asm__("free");
}

namespace sluice::runtime::stand_ins {

template <typename T>
T* BorrowToUpdate(T* object, std::size_t size = sizeof(T)) {
  sluice_borrow(object, size);
  return reinterpret_cast<T*>(sluice_borrow_to_write(object, size));
}

// Strings and memory.

std::size_t Length(const char* text) SLUICE_STAND_IN_FOR(strlen);
std::size_t Length(const char* text) {
  std::size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

const char* BorrowString(const char* text) __asm__("sluice.borrow_string");
const char* BorrowString(const char* text) {
  return sluice_borrow(text, Length(text) + 1);
}

int RealMemcmp(const void*, const void*, std::size_t) SLUICE_LIBRARYS(memcmp);
int Memcmp(const void* a, const void* b, std::size_t size)
    SLUICE_STAND_IN_FOR(memcmp);
int Memcmp(const void* a, const void* b, std::size_t size) {
  return size == 0
             ? 0
             : RealMemcmp(sluice_borrow(a, size), sluice_borrow(b, size), size);
}

int Strncmp(const char* a, const char* b, std::size_t size)
    SLUICE_STAND_IN_FOR(strncmp);
int Strncmp(const char* a, const char* b, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (a[i] != b[i] || a[i] == '\0')
      return static_cast<unsigned char>(a[i]) -
             static_cast<unsigned char>(b[i]);
  }
  return 0;
}

int Strcmp(const char* a, const char* b) SLUICE_STAND_IN_FOR(strcmp);
int Strcmp(const char* a, const char* b) { return Strncmp(a, b, SIZE_MAX); }

char* Strcpy(char* to, const char* from) SLUICE_STAND_IN_FOR(strcpy);
char* Strcpy(char* to, const char* from) {
  return static_cast<char*>(__builtin_memcpy(to, from, Length(from) + 1));
}

const char* Memchr(const char* bytes, int byte, std::size_t size)
    SLUICE_STAND_IN_FOR(memchr);
const char* Memchr(const char* bytes, int byte, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    if (bytes[i] == static_cast<char>(byte)) return bytes + i;
  }
  return nullptr;
}

void* Realloc(void* old, std::size_t size) SLUICE_STAND_IN_FOR(realloc);
[[gnu::always_inline]] void* Realloc(void* old, std::size_t size) {
  void* const block =
      size == 0 && old != nullptr ? nullptr : sluice_allocate(size);
  if (old == nullptr) return block;
  const std::size_t had = sluice_task_block_size(old);
  __builtin_memcpy(block, old, had < size ? had : size);
  sluice_free(old);
  return block;
}

void* AlignedAlloc(std::size_t alignment,
                   std::size_t size) __asm__("aligned_alloc");
int PosixMemalign(void** result, std::size_t alignment, std::size_t size)
    SLUICE_STAND_IN_FOR(posix_memalign);
[[gnu::always_inline]] int PosixMemalign(void** result, std::size_t alignment,
                                         std::size_t size) {
  if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0)
    sluice_task_leave("an alignment is wrong");
  *result = AlignedAlloc(alignment, size);
  return 0;
}

// glibc's qsort is a merge sort. With the same comparisons in the same order,
// ties and careless comparators end alike. Records of over 32 bytes stay in
// place while their addresses are sorted.

using Comparator = int (*)(const void*, const void*);

template <bool kIsIndirect>
void MergeSort(char* items, std::size_t count, std::size_t size,
               Comparator compare, char* spare) {
  if (count < 2) return;
  char* const middle = items + (count / 2 * size);
  char* const end = items + (count * size);
  MergeSort<kIsIndirect>(items, count / 2, size, compare, spare);
  MergeSort<kIsIndirect>(middle, count - (count / 2), size, compare, spare);
  const auto record = [](char* item) {
    return kIsIndirect ? *reinterpret_cast<char**>(item) : item;
  };
  char* low = items;
  char* high = middle;
  char* out = spare;
  for (; low != middle && high != end; out += size) {
    const bool is_low = compare(record(low), record(high)) <= 0;
    __builtin_memcpy(out, is_low ? low : high, size);
    (is_low ? low : high) += size;
  }
  __builtin_memcpy(out, low, middle - low);
  __builtin_memcpy(items, spare, high - items);
}

void Qsort(char* items, std::size_t count, std::size_t size, Comparator compare)
    SLUICE_STAND_IN_FOR(qsort);
[[gnu::always_inline]] void Qsort(char* items, std::size_t count,
                                  std::size_t size, Comparator compare) {
  if (count < 2 || size == 0) return;
  sluice_task_expect_merge_sort();
  char* const spare = static_cast<char*>(sluice_allocate(count * size));
  if (size <= 32) {
    MergeSort<false>(items, count, size, compare, spare);
  } else {
    auto* const order =
        static_cast<char**>(sluice_allocate(count * sizeof(char*)));
    for (std::size_t i = 0; i < count; ++i) order[i] = items + (i * size);
    MergeSort<true>(reinterpret_cast<char*>(order), count, sizeof(char*),
                    compare, spare);
    for (std::size_t i = 0; i < count; ++i)
      __builtin_memcpy(spare + (i * size), order[i], size);
    __builtin_memcpy(items, spare, count * size);
    sluice_free(static_cast<void*>(order));
  }
  sluice_free(spare);
}

// Generators.

int RealRandR(unsigned* seed) SLUICE_LIBRARYS(rand_r);
int RandR(unsigned* seed) SLUICE_STAND_IN_FOR(rand_r);
int RandR(unsigned* seed) { return RealRandR(BorrowToUpdate(seed)); }

int Rand() SLUICE_STAND_IN_FOR(rand);
int Rand() { return sluice_task_draw((*sluice_task_draws())++); }

// Functions of libm that take a pointer.

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
#define SLUICE_MATH_WITH_OUTPUT(Name, name, Real, Output)                     \
  Real Real##_##Name(Real, Output*) SLUICE_LIBRARYS(name);                    \
  Real Name(Real x, Output* output) SLUICE_STAND_IN_FOR(name);                \
  Real Name(Real x, Output* output) {                                         \
    return Real##_##Name(x, reinterpret_cast<Output*>(sluice_borrow_to_write( \
                                output, sizeof *output)));                    \
  }
SLUICE_MATH_WITH_OUTPUT(Frexp, frexp, double, int)
SLUICE_MATH_WITH_OUTPUT(Frexpf, frexpf, float, int)
SLUICE_MATH_WITH_OUTPUT(Modf, modf, double, double)
SLUICE_MATH_WITH_OUTPUT(Modff, modff, float, float)
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

// The analyzer takes these only if the program never looks at signgam.
double RealLgamma(double, int*) SLUICE_LIBRARYS(lgamma_r);
double Lgamma(double x) SLUICE_STAND_IN_FOR(lgamma);
double Lgamma(double x) {
  int sign = 0;
  return RealLgamma(x, &sign);
}

float RealLgammaf(float, int*) SLUICE_LIBRARYS(lgammaf_r);
float Lgammaf(float x) SLUICE_STAND_IN_FOR(lgammaf);
float Lgammaf(float x) {
  int sign = 0;
  return RealLgammaf(x, &sign);
}

// Output. The analyzer takes these only where the result is not used.

extern void* standard_output __asm__("stdout");

std::size_t Fwrite(const void* bytes, std::size_t size, std::size_t count,
                   void* file) SLUICE_STAND_IN_FOR(fwrite);
std::size_t Fwrite(const void* bytes, std::size_t size, std::size_t count,
                   void* file) {
  sluice_task_put(file, sluice_borrow(bytes, size * count), size * count);
  return count;
}

int Fputs(const char* text, void* file) SLUICE_STAND_IN_FOR(fputs);
int Fputs(const char* text, void* file) {
  Fwrite(text, 1, Length(text), file);
  return 0;
}

int Fputc(int byte, void* file) SLUICE_STAND_IN_FOR(fputc);
int Fputc(int byte, void* file) {
  const char text = static_cast<char>(byte);
  Fwrite(&text, 1, 1, file);
  return 0;
}

int Putc(int byte, void* file) SLUICE_STAND_IN_FOR(putc);
int Putc(int byte, void* file) { return Fputc(byte, file); }

int Putchar(int byte) SLUICE_STAND_IN_FOR(putchar);
int Putchar(int byte) { return Fputc(byte, standard_output); }

int Puts(const char* text) SLUICE_STAND_IN_FOR(puts);
int Puts(const char* text) {
  Fputs(text, standard_output);
  return Putchar('\n');
}

int Fflush(void* file) SLUICE_STAND_IN_FOR(fflush);
int Fflush(void* file) {
  sluice_task_flush(file);
  return 0;
}

// The hash tables of libstdc++.

std::size_t RealHash(const void*, std::size_t, std::size_t)
    SLUICE_LIBRARYS(_ZSt11_Hash_bytesPKvmm);
std::size_t Hash(const void* bytes, std::size_t size, std::size_t seed)
    SLUICE_STAND_IN_FOR(_ZSt11_Hash_bytesPKvmm);
std::size_t Hash(const void* bytes, std::size_t size, std::size_t seed) {
  return RealHash(sluice_borrow(bytes, size), size, seed);
}

struct RehashPolicy {
  float most_load;
  std::size_t next_resize;
};
struct Rehash {
  bool is_needed;
  std::size_t buckets;
};

std::size_t RealNextBuckets(RehashPolicy*, std::size_t)
    SLUICE_LIBRARYS(_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm);
std::size_t NextBuckets(RehashPolicy* policy, std::size_t count)
    SLUICE_STAND_IN_FOR(_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm);
std::size_t NextBuckets(RehashPolicy* policy, std::size_t count) {
  return RealNextBuckets(BorrowToUpdate(policy), count);
}

Rehash RealNeedsRehash(RehashPolicy*, std::size_t, std::size_t, std::size_t)
    SLUICE_LIBRARYS(_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm);
Rehash NeedsRehash(RehashPolicy* policy, std::size_t buckets, std::size_t size,
                   std::size_t more)
    SLUICE_STAND_IN_FOR(
        _ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm);
Rehash NeedsRehash(RehashPolicy* policy, std::size_t buckets, std::size_t size,
                   std::size_t more) {
  return RealNeedsRehash(BorrowToUpdate(policy), buckets, size, more);
}

// Its lists.

struct Link {
  Link* next;
  Link* previous;
};

void Hook(Link* link, Link* next)
    SLUICE_STAND_IN_FOR(_ZNSt8__detail15_List_node_base7_M_hookEPS0_);
void Hook(Link* link, Link* next) {
  *link = {next, next->previous};
  link->previous->next = link;
  next->previous = link;
}

void Unhook(Link* link)
    SLUICE_STAND_IN_FOR(_ZNSt8__detail15_List_node_base9_M_unhookEv);
void Unhook(Link* link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
}

// Its red-black trees. A tree's header is red, is the parent of the root and
// has it for its own parent, and has the first and the last node for its
// children.

// The library has an enumeration there.
using Colour [[gnu::may_alias]] = int;

struct Node {
  Colour is_black;
  Node* parent;
  std::array<Node*, 2> child;
};
constexpr int kLeft = 0;
constexpr int kRight = 1;

bool IsRed(const Node* node) { return node != nullptr && node->is_black == 0; }
int SideOf(const Node* node) { return node->parent->child[kRight] == node; }

void SwapColours(Node* a, Node* b) {
  const int first = a->is_black;
  a->is_black = b->is_black;
  b->is_black = first;
}

Node* Furthest(Node* node, int side) {
  while (node->child[side] != nullptr) node = node->child[side];
  return node;
}

[[gnu::always_inline]] inline Node* Neighbour(Node* node, int side) {
  if (node->child[side] != nullptr)
    return Furthest(node->child[side], 1 - side);
  Node* above = node->parent;
  while (node == above->child[side]) node = std::exchange(above, above->parent);
  // From a root that is the last node, the climb has passed through the header.
  return side == kRight && node->child[kRight] == above ? node : above;
}

Node* Next(Node* node)
    SLUICE_STAND_IN_FOR(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base);
Node* Next(Node* node) { return Neighbour(node, kRight); }
Node* NextConst(Node* node)
    SLUICE_STAND_IN_FOR(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base);
Node* NextConst(Node* node) { return Next(node); }

Node* Previous(Node* node)
    SLUICE_STAND_IN_FOR(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base);
Node* Previous(Node* node) {
  const bool is_header = IsRed(node) && node->parent->parent == node;
  return is_header ? node->child[kRight] : Neighbour(node, kLeft);
}
Node* PreviousConst(Node* node)
    SLUICE_STAND_IN_FOR(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base);
Node* PreviousConst(Node* node) { return Previous(node); }

// Gives `old`'s parent another child in its place.
void Replace(Node* old, Node* other, Node& header) {
  (old == header.parent ? header.parent : old->parent->child[SideOf(old)]) =
      other;
  if (other != nullptr) other->parent = old->parent;
}

void Adopt(Node* parent, int side, Node* child) {
  parent->child[side] = child;
  if (child != nullptr) child->parent = parent;
}

// Moves the node down to that side.
void Rotate(Node* node, int side, Node& header) {
  Node* const risen = node->child[1 - side];
  Adopt(node, 1 - side, risen->child[side]);
  Replace(node, risen, header);
  Adopt(risen, side, node);
}

void Insert(bool is_left, Node* node, Node* parent, Node& header)
    SLUICE_STAND_IN_FOR(
        _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_);
void Insert(bool is_left, Node* node, Node* parent, Node& header) {
  *node = {0, parent, {}};
  const int side = is_left ? kLeft : kRight;
  if (parent == &header) {
    header.parent = node;
    header.child = {node, node};
  } else {
    parent->child[side] = node;
    if (header.child[side] == parent) header.child[side] = node;
  }
  while (node != header.parent && IsRed(node->parent)) {
    Node* const grandparent = node->parent->parent;
    const int outer = SideOf(node->parent);
    grandparent->is_black = 0;
    if (Node* const uncle = grandparent->child[1 - outer]; IsRed(uncle)) {
      node->parent->is_black = uncle->is_black = 1;
      node = grandparent;
      continue;
    }
    if (SideOf(node) != outer) {
      node = node->parent;
      Rotate(node, outer, header);
    }
    node->parent->is_black = 1;
    Rotate(grandparent, 1 - outer, header);
  }
  header.parent->is_black = 1;
}

// The paths through `node`, which may be null, have a black node too few.
void Refill(Node* node, Node* parent, Node& header) {
  while (node != header.parent && !IsRed(node)) {
    const int side = parent->child[kLeft] == node ? kLeft : kRight;
    if (Node* const sibling = parent->child[1 - side]; IsRed(sibling)) {
      SwapColours(sibling, parent);
      Rotate(parent, side, header);
    }
    Node* sibling = parent->child[1 - side];
    if (!IsRed(sibling->child[kLeft]) && !IsRed(sibling->child[kRight])) {
      sibling->is_black = 0;
      node = std::exchange(parent, parent->parent);
      continue;
    }
    if (!IsRed(sibling->child[1 - side])) {
      SwapColours(sibling, sibling->child[side]);
      Rotate(sibling, 1 - side, header);
      sibling = sibling->parent;
    }
    SwapColours(sibling, parent);
    sibling->child[1 - side]->is_black = 1;
    return Rotate(parent, side, header);
  }
  if (node != nullptr) node->is_black = 1;
}

Node* Erase(Node* node, Node& header) SLUICE_STAND_IN_FOR(
    _ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_);
Node* Erase(Node* node, Node& header) {
  const auto [left, right] = node->child;
  Node* filler = left != nullptr ? left : right;
  Node* parent = node->parent;
  if (left != nullptr && right != nullptr) {
    Node* const heir = Furthest(right, kLeft);
    filler = heir->child[kRight];
    parent = heir == right ? heir : heir->parent;
    if (heir != right) {
      Replace(heir, filler, header);
      Adopt(heir, kRight, right);
    }
    Adopt(heir, kLeft, left);
    Replace(node, heir, header);
    SwapColours(heir, node);
  } else {
    Replace(node, filler, header);
    for (const int side : {kLeft, kRight}) {
      if (header.child[side] == node)
        header.child[side] =
            filler == nullptr ? parent : Furthest(filler, side);
    }
  }
  if (node->is_black != 0) Refill(filler, parent, header);
  return node;
}

}  // namespace sluice::runtime::stand_ins
