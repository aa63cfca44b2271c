// Lloyd's algorithm over vectors of vectors.
#include <limits>
#include <vector>

#include "data.h"

using Point = std::vector<float>;

static float SquaredDistance(const Point& a, const Point& b) {
  float sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

int main() {
  const int count = 20000, dimensions = 64, clusters = 100, rounds = 12;
  std::vector<Point> points(count, Point(dimensions));
  for (Point& point : points) {
    for (float& x : point) x = uniform();
  }
  std::vector<Point> centres(points.begin(), points.begin() + clusters);
  std::vector<int> owner(count);
  for (int round = 0; round < rounds; ++round) {
    double inertia = 0;
#pragma omp parallel for reduction(+ : inertia)
    for (int p = 0; p < count; ++p) {
      float best = std::numeric_limits<float>::max();
      for (int c = 0; c < clusters; ++c) {
        const float distance = SquaredDistance(points[p], centres[c]);
        if (distance < best) {
          best = distance;
          owner[p] = c;
        }
      }
      inertia += best;
    }
    std::vector<Point> sums(clusters, Point(dimensions));
    std::vector<int> members(clusters);
    for (int p = 0; p < count; ++p) {
      ++members[owner[p]];
      for (int i = 0; i < dimensions; ++i) sums[owner[p]][i] += points[p][i];
    }
    for (int c = 0; c < clusters; ++c) {
      if (members[c] == 0) continue;
      for (int i = 0; i < dimensions; ++i)
        centres[c][i] = sums[c][i] / members[c];
    }
    printf("inertia %f\n", inertia);
  }
  print_hash("owners", owner.data(), count * sizeof(int));
}
