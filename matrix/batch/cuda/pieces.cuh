// A launch with a thread for each short piece of each row of a batch, for kernels that take entries one by one.
#pragma once

#include "matrix/batch/cuda/team.cuh"

namespace gusset::detail::batched::gpu {

/// Columns [first, end) of row i of matrix k.
struct Piece {
  Index k;
  Index i;
  Index first;
  Index end;
};

struct Pieces {
  static constexpr Index length = 16;
  static constexpr unsigned threads = 256;

  GUSSET_HOST_DEVICE Index per_row() const { return (cols + length - 1) / length; }

  /// False for a thread past the end.
  __device__ bool find(Piece& piece) const {
    const Index thread = Index{blockIdx.x} * threads + threadIdx.x;
    const Index line = thread / rows;
    piece.i = thread - line * rows;
    piece.k = line / per_row();
    piece.first = (line - piece.k * per_row()) * length;
    piece.end = min(cols, piece.first + length);
    return piece.k < count;
  }

  Index count;
  Index rows;
  Index cols;
};

/// Starts kernel(pieces, arguments...) on rows x cols entries of each matrix.
template <class Kernel, class... Arguments>
cudaError_t for_pieces(const Launch& launch, Index rows, Index cols, Kernel* kernel, Arguments... arguments) {
  const Pieces pieces{launch.count, rows, cols};
  const auto blocks = unsigned((launch.count * rows * pieces.per_row() + Pieces::threads - 1) / Pieces::threads);
  if (blocks > 0) kernel<<<blocks, Pieces::threads, 0, launch.stream>>>(pieces, arguments...);
  return cudaGetLastError();
}

}  // namespace gusset::detail::batched::gpu
