// Checks one matrix of a batch against a probe vector, on the host.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "bench.hpp"
#include "matrix/batch/job.hpp"

namespace bench {

/// One matrix of each array, column-major. A is m x m, or op(A) is m x depth for a product.
struct BatchSample {
  using Entries = std::vector<std::complex<double>>;

  gusset::detail::batched::Operation operation;
  bool transposed;
  Index rows;
  Entries A;
  Entries B;  ///< right-hand sides, or the X of a product
  Entries result;
  std::vector<int> pivots;
};

/// Throws unless the result is right to within `epsilon` times a modest multiple of the size.
void require_right(const std::string& who, const BatchSample& sample, double epsilon);

}  // namespace bench
