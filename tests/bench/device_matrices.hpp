// Large matrices, written on the device. Each is n x n by columns, and a complex one has two doubles for an entry.
#pragma once

#include <cstdint>

namespace bench::gpu {

struct RandomEntries {
  bool symmetric = false;
  double diagonal = 0;       ///< added to the real parts there
  bool zero_blocks = false;  ///< as in [[0, B], [B', 0]]
  int parts = 1;
};

/// Fixed pseudo-random numbers in [-1, 1).
void fill_random(double* A, std::int64_t rows, std::int64_t cols, RandomEntries how);

/// A[places[k]] = values[k].
void scatter(double* A, const std::int64_t* places, const double* values, std::int64_t count);

}  // namespace bench::gpu
