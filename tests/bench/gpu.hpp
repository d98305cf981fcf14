// The GPU's ceilings, and the peers that run on it.
#pragma once

#include <optional>
#include <span>

#include "models.hpp"

namespace bench::gpu {

/// Without the CUDA Toolkit the functions below do not exist, so their callers sit behind `if constexpr (built)`.
constexpr bool built = GUSSET_BENCH_CUDA;

/// Measured once; each is per millisecond.
struct Ceilings {
  double flops;
  double half_flops;    ///< FP16 products summed in FP32
  double device_bytes;  ///< read and written
  double upload_bytes;  ///< from pinned memory
};
const Ceilings& ceilings();

/// Fills the n x n matrix A with U diag(s) V', where U and V are random orthogonal matrices (equal, if `symmetric`)
/// and s falls geometrically from 1 to 1 / condition.
void fill_with_spectrum(double* A, Index n, double condition, bool symmetric);

/// The cases whose matrices never leave the device.
std::vector<Case> device_cases();

/// Full matrices of each symmetry, with few or many columns, against cuSOLVER.
std::vector<Case> dense_cases();

/// Measures the tuning table of batched calls for this GPU, and returns its text.
std::string tune();

/// The usual way to call cuSOLVER: a pageable upload of all of A and Dgetrf; then for each solve an allocation,
/// Dgetrs and a copy back.
PeerTimes plain_wrapper(const double* A, std::span<double> x, std::span<const double> b);

/// cuDSS with its defaults but for a threaded ordering, and the arguments of `pardiso`. Empty where it is not
/// installed. With a `limit` on its device memory it runs in hybrid mode; the matrix does not count towards that.
std::optional<PeerTimes> cudss(const Sparse& places, int type, const void* values, const void* b, void* x, int columns,
                               Index limit = 0);

}  // namespace bench::gpu
