// The GPU's kinds of factors, and what they share.
#pragma once

#include <functional>

#include "matrix/backend/engine.hpp"
#include "matrix/cuda/kernels.hpp"
#include "matrix/cuda/streaming.hpp"
#include "matrix/symbolic/layouts.hpp"

namespace gusset::detail::cuda {

/// What one matrix lends to the factors, which clones share and so cannot hold any of it.
struct DeviceWorkspace {
  Context& context;
  int threads = 1;
  Buffer<double> vectors = {};     ///< kept from one solve to the next
  Buffer<std::byte> library = {};  ///< cuSOLVER's workspace
  std::vector<std::byte> library_on_host = {};
  Buffer<int> info = {};
  Buffer<std::byte> arguments = {};
  HostFactorMemory host_factors = {};

  cudaStream_t stream() const { return context.stream(); }

  /// Room for the per-column arguments or results of one kernel.
  template <class T>
  T* small(Index count) {
    return reinterpret_cast<T*>(arguments.reserve(context, std::max<Index>(256, count * Index{sizeof(T)})));
  }

  /// The same, filled.
  template <class T>
  T* copy_of(std::span<const T> values) {
    T* copy = small<T>(std::ssize(values));
    context.upload(copy, values.data(), static_cast<Index>(values.size_bytes()), 1);
    return copy;
  }

  template <class T>
  std::vector<T> on_host(const T* from, Index count) {
    const auto values = context.download(from, count);
    return {values.begin(), values.end()};
  }

  /// Runs solve(Y) on a copy Y of X in the factors' precision. Row i comes from gather[i] and goes to scatter[i].
  template <class F, class Solve>
  void solve_on_copy(Block X, const Equation* gather, const Equation* scatter, const Solve& solve, int parts = 1) {
    const MatrixView<F> Y{reinterpret_cast<F*>(vectors.reserve(context, X.rows * X.cols)), X.rows, X.cols};
    GUSSET_CUDA(convert(X, gather, parts, Y, false, stream()));
    solve(Y);
    GUSSET_CUDA(convert(X, scatter, parts, Y, true, stream()));
  }

  /// from[i * step] for i < count, on the host.
  template <class F>
  std::vector<double> download_every(const F* from, Index step, Index count) {
    if (count == 0) return {};
    GUSSET_CUDA(pick(from, step, count, vectors.reserve(context, count), stream()));
    return on_host(vectors.data(), count);
  }
};

/// For the length of a factorization.
struct SpillMemory {
  SpillMemory(Context& context, const FactorOptions& options) {
    if (const Index bytes = spill_bytes(context.card(), options); bytes > 0) buffer = {context, bytes};
    shares = {buffer.data(), int(buffer.bytes() / context.card().multiprocessors)};
  }

  Buffer<std::byte> buffer;
  Spill shares;
};

/// Of a GPU's engine, while it is entered.
DeviceWorkspace& workspace_of(VectorOps& vectors);

inline Expansion expansion_for(const FactorOptions& options) {
  return {options.method != Factorization::lu, options.average, options.shift, options.hermitian, options.shift_pivots};
}

/// The memory that factors take, and what passes over the bus if they have a FactorOptions::room.
struct Footprint {
  Bytes on_card = 0;
  Bytes least_room = 0;
  Bytes on_host = 0;
  Bytes sent_to_factor = 0;
  Bytes sent_to_solve = 0;
};

/// arrive(count) holds the stream back until the first `count` columns of the entries are on the device.
using Arrival = std::function<void(Index columns)>;

/// A full matrix, by whichever route suits the options, the size and the card.
Factored factor_full(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                     const Arrival& arrive);
Bytes bytes_to_factor_full(const Card& card, Index n, const FactorOptions& options);

/// Cholesky or LU within a room. The entries and their scales are the host's.
Factored factor_streamed_full(DeviceWorkspace& space, const ScaledMatrix& on_host, const FactorOptions& options);
Footprint streamed_full_footprint(Index n, const FactorOptions& options);

/// Reduction::product for a full matrix and many columns.
void multiply_in_panels(DeviceWorkspace& space, const DeviceMatrix& A, bool transposed, Block X, Block product,
                        Block sizes);

/// potrf, sytrf or getrf, to be solved by potrs, sytrs or getrs.
Factored factor_by_vendor(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options);

/// Cholesky or LU of a band of constant width, by cuSOLVER and cuBLAS, one panel of columns at a time.
Factored factor_band(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options);

/// The rows that its storage needs for each column.
Index band_height(Index n, const FactorOptions& options);

/// A TileLayout's arrays on the device. A matrix keeps them while only its values change.
struct DeviceLayout {
  DeviceLayout(Context& context, std::shared_ptr<const TileLayout> layout, int threads);

  std::shared_ptr<const TileLayout> host;
  Buffer<int> arrays;
  TileMap map;
};

/// Cholesky or LDL' of a variable band of tiles.
Factored factor_tiles(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                      std::shared_ptr<const DeviceLayout> layout);

struct DeviceTree;

/// Any method, real or complex, on a FrontTree. A matrix keeps `tree` while only its values change.
Factored factor_tree(DeviceWorkspace& space, const DeviceMatrix& matrix, const FactorOptions& options,
                     std::shared_ptr<const DeviceTree>& tree);
Footprint tree_footprint(const Card& card, const FactorOptions& options);

}  // namespace gusset::detail::cuda
