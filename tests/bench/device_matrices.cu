#include "device_matrices.hpp"

namespace bench::gpu {
namespace {

constexpr int threads = 256;

/// The grid's x is the column. The numbers are SplitMix64's.
__global__ void random_kernel(double* A, std::int64_t rows, RandomEntries how) {
  const std::int64_t j = blockIdx.x;
  for (std::int64_t at = threadIdx.x; at < how.parts * rows; at += threads) {
    const std::int64_t i = at / how.parts, part = at % how.parts;
    const std::int64_t place = how.symmetric && i < j ? j + i * rows : i + j * rows;
    std::uint64_t z = (place * how.parts + part + 1 + (std::uint64_t{gridDim.x} << 40)) * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    const double value = double((z ^ (z >> 31)) >> 11) * 0x1p-52 - 1 + (i == j && part == 0 ? how.diagonal : 0);
    A[at + j * how.parts * rows] = how.zero_blocks && (i < rows / 2) == (j < rows / 2) ? 0 : value;
  }
}

__global__ void scatter_kernel(double* A, const std::int64_t* places, const double* values, std::int64_t count) {
  if (const std::int64_t k = std::int64_t{blockIdx.x} * threads + threadIdx.x; k < count) A[places[k]] = values[k];
}

}  // namespace

void fill_random(double* A, std::int64_t rows, std::int64_t cols, RandomEntries how) {
  random_kernel<<<unsigned(cols), threads>>>(A, rows, how);
}

void scatter(double* A, const std::int64_t* places, const double* values, std::int64_t count) {
  scatter_kernel<<<unsigned(count / threads + 1), threads>>>(A, places, values, count);
}

}  // namespace bench::gpu
