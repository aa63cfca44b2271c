// Non-negative matrix factorisation by multiplicative updates.
#include <vector>

#include "data.h"

template <typename T>
struct Matrix {
  Matrix(size_t rows, size_t columns)
      : rows(rows), columns(columns), values(rows * columns) {}
  T& operator()(size_t r, size_t c) { return values[r * columns + c]; }
  const T& operator()(size_t r, size_t c) const {
    return values[r * columns + c];
  }

  size_t rows, columns;
  std::vector<T> values;
};

template <typename T>
Matrix<T> operator*(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<T> product(a.rows, b.columns);
#pragma omp parallel for
  for (size_t i = 0; i < a.rows; ++i) {
    for (size_t k = 0; k < a.columns; ++k) {
      for (size_t j = 0; j < b.columns; ++j) product(i, j) += a(i, k) * b(k, j);
    }
  }
  return product;
}

template <typename T>
Matrix<T> Transposed(const Matrix<T>& a) {
  Matrix<T> result(a.columns, a.rows);
#pragma omp parallel for
  for (size_t i = 0; i < a.rows; ++i) {
    for (size_t j = 0; j < a.columns; ++j) result(j, i) = a(i, j);
  }
  return result;
}

template <typename T>
void Rescale(Matrix<T>& m, const Matrix<T>& above, const Matrix<T>& below) {
#pragma omp parallel for
  for (size_t i = 0; i < m.values.size(); ++i) {
    m.values[i] *= above.values[i] / (below.values[i] + T(1e-9));
  }
}

int main() {
  Matrix<float> ratings(1200, 800), users(1200, 48), items(48, 800);
  for (Matrix<float>* m : {&ratings, &users, &items}) {
    for (float& x : m->values) x = uniform() + 1;
  }
  for (int round = 0; round < 40; ++round) {
    const Matrix<float> by_user = Transposed(users);
    Rescale(items, by_user * ratings, by_user * users * items);
    const Matrix<float> by_item = Transposed(items);
    Rescale(users, ratings * by_item, users * (items * by_item));
  }
  print_hash("users", users.values.data(), users.values.size() * sizeof(float));
}
