// What suits which GPU. The rules for data-centre cards come from measurements on an H200; those for the others
// follow from the cards' rates of arithmetic.
#pragma once

#include "matrix/backend.hpp"

namespace gusset::detail::cuda {

struct Card {
  int major = 0;  ///< of the compute capability
  int minor = 0;
  int double_slowdown = 0;  ///< how many float operations take the time of one in double
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< the most that a block can ask for

  bool fast_doubles() const { return double_slowdown <= 4; }

  /// The tile kernels need the FP64 matrix instructions, asynchronous copies and 75 kB of shared memory.
  bool runs_tile_kernel() const { return major >= 8; }

  /// Three FP16 products stand for one in float. Only data-centre cards run them more than three times as fast.
  bool split_products_pay() const { return runs_tile_kernel() && fast_doubles(); }
};

/// Whether rough float factors of a full matrix are made on tensor cores. Below these sizes the chain of panels takes
/// longer than cuSOLVER's whole factorization.
inline bool on_tensor_cores(const Card& card, Index n, Factorization method, Kernels kernels) {
  if (kernels != Kernels::tuned || !card.split_products_pay() || method == Factorization::ldlt) return false;
  return n >= 4096;
}

inline Advice advice_for(const Card& card, const Work& work, Kernels kernels) {
  if (card.split_products_pay()) {  // where plain floats are no faster than doubles
    const bool tensor = !work.band && on_tensor_cores(card, work.n, work.method, kernels);
    return {.mixed_pays = tensor && work.n >= 8192,
            .overlaps_upload = tensor && work.method == Factorization::cholesky};
  }
  // Elsewhere cuSOLVER's float routines are the fast ones. The tile kernel computes in double whatever it stores, so
  // it wins only while the band is so narrow that latency rules.
  constexpr Index widest_for_tiles = 1000;
  const bool tiles = card.runs_tile_kernel() && work.half_bandwidth <= widest_for_tiles;
  const bool vendor_arithmetic = !work.band || (work.method != Factorization::ldlt && !tiles);
  return {.mixed_pays = vendor_arithmetic && work.flops > (card.fast_doubles() ? 1e11 : 1e9), .tiles_pay = tiles};
}

}  // namespace gusset::detail::cuda
