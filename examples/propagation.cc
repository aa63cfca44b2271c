// Smooths the features of a made-up graph's nodes along its edges, as a graph
// network's layer does.
//
//   propagation [EDGES [ROUNDS]]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

struct Edge {
  int from, to;
  float weight;
};

using Features = std::vector<std::vector<float>>;

static void Spread(const std::vector<Edge>& edges, const Features& now,
                   Features& next, int size) {
#pragma omp parallel for
  for (const Edge& edge : edges) {
    for (int d = 0; d < size; d++)
      next[edge.to][d] += edge.weight * (now[edge.from][d] - next[edge.to][d]);
  }
}

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 2000000;
  const int rounds = argc > 2 ? std::atoi(argv[2]) : 10;
  if (count < 1 || rounds < 1) {
    std::fputs("usage: propagation [EDGES [ROUNDS]]\n", stderr);
    return 2;
  }
  const int nodes = count / 20 + 2, size = 64;
  std::minstd_rand random;
  const auto uniform = [&] { return random() / 2147483648.0; };
  std::vector<Edge> edges(count);
  for (Edge& edge : edges) {
    const double u = uniform();
    edge.to = static_cast<int>(u * u * nodes);
    edge.from = static_cast<int>(uniform() * nodes);
    edge.weight = static_cast<float>(0.02 * uniform());
  }
  Features now(nodes, std::vector<float>(size));
  for (auto& row : now) std::generate(row.begin(), row.end(), uniform);
  Features next = now;
  std::printf("%d edges of %d nodes\n", count, nodes);
  for (int round = 1; round <= rounds; round++) {
    std::fflush(stdout);
    Spread(edges, now, next, size);
    now.swap(next);
    double squares = 0;
    for (const auto& row : now) squares += (row[0] - 0.5) * (row[0] - 0.5);
    std::printf("round %d: variance %.12f\n", round, squares / nodes);
  }
}
