#include "batch_check.hpp"

#include <stdexcept>

namespace bench {
namespace {

using gusset::detail::batched::Operation;
using Vector = BatchSample::Entries;

enum class Part { all, lower, unit_lower, upper };

/// M v or M^H v, for a matrix of `rows` rows.
Vector times(const Vector& M, Index rows, const Vector& v, Part part = Part::all, bool adjoint = false) {
  const Index cols = std::ssize(M) / rows;
  Vector product(adjoint ? cols : rows);
  for (Index j = 0; j < cols; ++j) {
    const Index first = part == Part::lower || part == Part::unit_lower ? j : 0;
    for (Index i = first; i < (part == Part::upper ? j + 1 : rows); ++i) {
      const std::complex<double> entry = part == Part::unit_lower && i == j ? 1 : M[i + j * rows];
      product[adjoint ? j : i] += adjoint ? std::conj(entry) * v[i] : entry * v[j];
    }
  }
  return product;
}

double norm(const Vector& v) {
  double sum = 0;
  for (const auto& entry : v) sum += std::norm(entry);
  return std::sqrt(sum);
}

double distance(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] -= b[i];
  return norm(a);
}

double relative_error(const BatchSample& sample) {
  const auto& [operation, transposed, m, A, B, R, pivots] = sample;
  const std::vector<double> probe = random_vector(std::ssize(R) / m, 5);
  const Vector v(probe.begin(), probe.end());
  const double scale = norm(A) * norm(v);
  switch (operation) {
    case Operation::multiply: {
      const Index depth = std::ssize(A) / m;
      const Vector expected = times(A, transposed ? depth : m, times(B, depth, v), Part::all, transposed);
      return distance(times(R, m, v), expected) / (scale * norm(B));
    }
    case Operation::lu: {
      Vector expected = times(A, m, v);
      for (Index j = 0; j < m; ++j) std::swap(expected[j], expected.at(pivots[j] - 1));
      return distance(times(R, m, times(R, m, v, Part::upper), Part::unit_lower), expected) / scale;
    }
    case Operation::cholesky:
      return distance(times(R, m, times(R, m, v, Part::lower, true), Part::lower), times(A, m, v)) / scale;
    case Operation::qr: return std::abs(norm(times(R, m, v, Part::upper)) - norm(times(A, m, v))) / scale;
    case Operation::lu_inverse:
    case Operation::inverse: return distance(times(R, m, times(A, m, v)), v) / (scale * norm(R));
    default: return distance(times(A, m, times(R, m, v)), times(B, m, v)) / (scale * norm(R));
  }
}

}  // namespace

void require_right(const std::string& who, const BatchSample& sample, double epsilon) {
  const double error = relative_error(sample) / epsilon;
  if (!(error < 30 * double(sample.rows)))
    throw std::runtime_error(who + " is wrong by " + std::to_string(error) + " rounding errors");
}

}  // namespace bench
