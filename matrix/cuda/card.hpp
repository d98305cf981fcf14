// What suits which GPU. The rules for data-centre cards come from measurements on an H200; those for the others
// follow from the cards' rates of arithmetic.
#pragma once

#include "matrix/backend/engine.hpp"
#include "matrix/symbolic/layouts.hpp"

namespace gusset::detail::cuda {

/// Each thread of an LU leaf keeps a row in registers, and a block of so many fills a multiprocessor.
constexpr int leaf_block_rows(Scalar scalar) { return 4096 / bytes_of(scalar); }

/// The last leaves run as at most so many blocks of as many warps.
constexpr int small_leaf_blocks = 8;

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

  /// A leaf's blocks wait for each other, so the card must run them all at once. Otherwise cuSOLVER takes the matrix.
  bool holds_lu_leaf(Index n, Scalar scalar) const {
    return scalar != Scalar::complex_double && multiprocessors >= small_leaf_blocks &&
           n <= Index{multiprocessors} * leaf_block_rows(scalar);
  }
};

/// Whether a full matrix gets our own factorization by panels. Below these sizes the chain of panels takes longer than
/// cuSOLVER's whole Cholesky or LU.
inline bool in_panels(const Card& card, Index n, const FactorOptions& options) {
  if (options.kernels != Kernels::tuned || options.symbolic->is_sparse()) return false;
  if (options.method == Factorization::ldlt) return true;
  if (!card.split_products_pay()) return false;
  if (options.method == Factorization::lu) return n >= 768 && card.holds_lu_leaf(n, options.scalar);
  return n >= 4096 && options.rough && options.scalar == Scalar::float_;
}

/// Whether its updates run on tensor cores, as those of rough float factors may.
inline bool on_tensor_cores(const Card& card, Index n, const FactorOptions& options) {
  return options.rough && n >= 4096 && card.split_products_pay() && in_panels(card, n, options);
}

/// For a sparse matrix. The tile kernel computes in double whatever it stores. So where floats are faster, it beats
/// cuSOLVER only while the band is so narrow that latency rules.
inline bool is_tiled(const Card& card, const FactorOptions& options) {
  constexpr Index widest = 1000;
  if (!options.symbolic->tiles || options.method == Factorization::lu) return false;
  if (options.method == Factorization::ldlt) return true;
  return options.kernels == Kernels::tuned && card.runs_tile_kernel() &&
         (card.split_products_pay() || options.symbolic->tiles->half_bandwidth <= widest);
}

inline Rates rates_of(const Card& card, const Work& work, const FactorOptions& options) {
  Rates rates = gpu_rates(work, true);
  if (!work.sparse && work.method == Factorization::ldlt && options.kernels == Kernels::vendor) {  // sytrf and sytrs
    rates.factor_flops = 1e12;
    rates.per_pass += 2e-5 * work.chain;
  }
  if (work.method == Factorization::lu && in_panels(card, work.n, options)) {
    rates.factor_flops = 4.5e13;
    rates.per_column = 2.2e-6;
  }
  if (on_tensor_cores(card, work.n, options)) {
    rates.factor_flops = 1.8e14;
    rates.start += 3e-4;
    if (work.method != Factorization::cholesky) rates.per_column *= 1.15;  // less of the chain is hidden
  }
  if (card.split_products_pay()) return rates;
  // Elsewhere the plain routines run at about a third of those rates in floats, and slower in doubles.
  const double in_double = card.double_slowdown;
  const double slowdown = 3 * (is_single(work.scalar) && !is_tiled(card, options) ? 1 : in_double);
  rates.factor_flops /= slowdown;
  rates.solve_flops /= slowdown;
  rates.product_flops /= 3 * in_double;
  rates.bandwidth /= 4;
  return rates;
}

}  // namespace gusset::detail::cuda
