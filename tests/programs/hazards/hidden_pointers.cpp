// A task reads with no check what no task writes. These loops write through
// pointers that have been copied, and into blocks that others reach too early.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int kCount = 1500;
double out[kCount];

int Steps(int start) {
  int steps = 0;
  for (int round = 0; round < 8; ++round) {
    for (unsigned x = start + round + 1; x != 1; ++steps) x = x % 2 ? 3 * x + 1 : x / 2;
  }
  return steps;
}

void Show(const char* name) {
  double sum = 0;
  for (double each : out) sum += each;
  std::printf("%s %a\n", name, sum);
}

struct Node {
  float weight;
};
Node nodes[8];
std::vector<Node*> all;

[[gnu::noinline]] void UpdateCopy(int term) {
  const std::vector<Node*> copy = all;
  for (Node* node : copy) node->weight = node->weight * 0.5f + term;
}

void Copy(void* to, const void* from, std::size_t size) { std::memcpy(to, from, size); }

[[gnu::noinline]] void UpdateBytes(int term) {
  Node* copy[8];
  Copy(copy, all.data(), all.size() * sizeof *copy);
  for (std::size_t k = 0; k < all.size(); ++k) copy[k]->weight = copy[k]->weight * 0.5f + term;
}

struct Link {
  double value;
  Link* previous;
};
int rare;

int main() {
  for (Node& node : nodes) all.push_back(&node);
  for (int i = 0; i < kCount; ++i) {  // expect: speculative, tasks
    UpdateCopy(Steps(i));
    out[i] = nodes[i % 8].weight;
  }
  Show("vector");
  for (int i = 0; i < kCount; ++i) {  // expect: speculative, tasks
    UpdateBytes(Steps(i));
    out[i] = nodes[i % 8].weight;
  }
  Show("bytes");

  // The blocks' addresses have a stride, and later come round again.
  for (int pass = 0; pass < 4; ++pass) {
    Link* last = new Link{};
    for (int i = 0; i < kCount; ++i) {  // expect: speculative, tasks
      const double before = last->value;
      int steps = Steps(i);
      if (steps % 16 == 0) steps += rare = (rare * 3 + steps) % 1001;
      last = new Link{before * 0.5 + steps, last};
    }
    for (double& each : out) {
      Link* const link = last;
      each = link->value;
      last = link->previous;
      delete link;
    }
    Show("chain");
  }
}
