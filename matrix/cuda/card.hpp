// What suits which GPU. The rules come from measurements on Hopper, and are carried to other cards by their properties.
#pragma once

#include <algorithm>
#include <cmath>

#include "matrix/backend/engine.hpp"
#include "matrix/symbolic/layouts.hpp"

namespace gusset::detail::cuda {

/// Each thread of an LU leaf keeps a row in registers, and a block of so many fills a multiprocessor.
constexpr int leaf_block_rows(Scalar scalar) { return 4096 / bytes_of(scalar); }

/// The last leaves run as at most so many blocks of as many warps.
constexpr int small_leaf_blocks = 8;

/// Below it, cuSOLVER both factors a full matrix and solves with it, but for LDL'.
constexpr Index fewest_rows_for_own_solves = 512;

struct Card {
  int major = 0;  ///< of the compute capability
  int minor = 0;
  int double_slowdown = 0;  ///< how many float operations take the time of one in double
  int multiprocessors = 0;
  int shared_bytes = 0;     ///< the most that a block can ask for
  double clock = 0;         ///< in hertz
  double bandwidth = 0;     ///< of its memory, in bytes a second
  Bytes memory = HUGE_VAL;  ///< only that of an imposed card is finite: the driver knows what a real one has free

  bool fast_doubles() const { return double_slowdown <= 4; }

  /// Three FP16 products stand for one in float. Only data-centre cards run them more than three times as fast.
  bool split_products_pay() const { return major >= 8 && fast_doubles(); }

  /// At the peak, and without tensor cores.
  double float_flops() const {
    const int lanes = major > 8 || (major == 8 && minor > 0) ? 128 : 64;
    return 2.0 * lanes * multiprocessors * clock;
  }

  /// Bytes a second from or to pinned memory, over sixteen lanes of the PCI Express of its generation.
  double bus() const { return major >= 9 ? 5e10 : (major == 8 ? 2.4e10 : 1.2e10); }

  /// A leaf's blocks wait for each other, so the card must run them all at once. Otherwise cuSOLVER takes the matrix.
  bool holds_lu_leaf(Index n, Scalar scalar) const {
    return scalar != Scalar::complex_double && multiprocessors >= small_leaf_blocks &&
           n <= Index{multiprocessors} * leaf_block_rows(scalar);
  }
};

/// Whether a full matrix gets our own factorization by panels. Below these sizes the chain of panels takes longer than
/// cuSOLVER's whole Cholesky or LU.
inline bool in_panels(const Card& card, Index n, const FactorOptions& options) {
  if (options.kernels != Kernels::tuned || options.symbolic->is_sparse() || options.room > 0) return false;
  if (options.method == Factorization::ldlt) return true;
  if (!card.split_products_pay()) return false;
  if (options.method == Factorization::lu) return n >= 768 && card.holds_lu_leaf(n, options.scalar);
  return n >= 4096 && options.rough && options.scalar == Scalar::float_;
}

/// Whether its updates run on tensor cores, as those of rough float factors may.
inline bool on_tensor_cores(const Card& card, Index n, const FactorOptions& options) {
  return options.rough && n >= 4096 && card.split_products_pay() && in_panels(card, n, options);
}

/// Whether any other Cholesky factors of a full matrix are ours too. Where the tile kernel's tensor products are slow,
/// potrf is faster.
inline bool in_tile_panels(const Card& card, Index n, const FactorOptions& options) {
  return options.kernels == Kernels::tuned && options.room == 0 && n >= fewest_rows_for_own_solves &&
         options.method == Factorization::cholesky && parts_of(options.scalar) == 1 && card.split_products_pay();
}

/// For a band. The tile kernel takes three tensor products for one in float. So where those are slow, it beats cuSOLVER
/// only while the band is so narrow that latency rules.
inline bool is_tiled(const Card& card, const FactorOptions& options) {
  constexpr Index widest = 1000;
  if (!options.symbolic->tiles || options.method == Factorization::lu) return false;
  if (options.method == Factorization::ldlt) return true;
  return options.kernels == Kernels::tuned &&
         (card.split_products_pay() || options.symbolic->tiles->half_bandwidth <= widest);
}

/// The global memory for pivots within diagonal tiles, where those take more than a block's shared memory: on Turing,
/// two tiles of doubles or one of complex doubles.
inline Index spill_bytes(const Card& card, const FactorOptions& options) {
  constexpr int each = 75'776;
  const bool large = options.symbolic->tree ? options.scalar == Scalar::complex_double
                                            : options.symbolic->tiles && options.method == Factorization::ldlt &&
                                                  (options.scalar == Scalar::double_ || card.fast_doubles());
  return large && card.shared_bytes < each + 8192 ? Index{card.multiprocessors} * each : 0;
}

/// The card of gpu_rates.
constexpr Card reference_card{9, 0, 2, 132, 232'448, 1.98e9, 4.8e12};

/// Each of the reference card's rates keeps its share of the peak. Slow doubles hold a kernel back before anything else
/// does, so they run near theirs.
inline Rates carried_to(const Card& card, Rates rates, bool in_floats, bool own_kernels) {
  const double share = card.float_flops() / reference_card.float_flops();
  const double in_double = card.split_products_pay() ? HUGE_VAL : 0.8 * card.float_flops() / card.double_slowdown;
  const double products = own_kernels && !card.split_products_pay() ? share / 2 : share;
  const double most = in_floats ? HUGE_VAL : in_double;
  rates.factor_flops = std::min(rates.factor_flops * products, most);
  rates.solve_flops = std::min(rates.solve_flops * products, most);
  rates.product_flops = std::min(rates.product_flops * share, in_double);
  rates.per_column *= reference_card.clock / card.clock * (in_floats || card.fast_doubles() ? 1 : 4);
  rates.bandwidth *= card.bandwidth / reference_card.bandwidth;
  rates.intake = std::min(rates.intake, 0.8 * card.bus());
  return rates;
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
  } else if (!work.sparse && in_tile_panels(card, work.n, options)) {
    rates.factor_flops = 5e13;
    rates.per_column = 0.24e-6;
  }
  return carried_to(card, rates, is_single(work.scalar), work.tree || is_tiled(card, options));
}

/// The module exports `extern "C" void gusset_impose_card(const Card*)`, for tests. From then on every device is taken
/// for that card, and gives no more memory or shared memory than it would. Null ends that. No matrix may be alive.
constexpr const char* impose_card_entry = "gusset_impose_card";

}  // namespace gusset::detail::cuda
