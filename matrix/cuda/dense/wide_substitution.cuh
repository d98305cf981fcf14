// The substitution of substitution.cuh for many columns, with the tiles' products on the tensor cores.
//
// A thread block owns 64 unknowns of `group` columns, and hands them on in the same way. Each warp has sixteen of the
// unknowns and every other block of eight columns. The Triangle also has
//   wide_pitch             from one line of a tile to the next, in shared memory
//   fragment(copy, w, k)   block column k of the tile, for the w-th sixteen unknowns
//   unknown(w, bottom)     which of the 64 this lane has in that fragment's top or bottom
#pragma once

#include "matrix/cuda/fragment.cuh"
#include "matrix/cuda/substitution.cuh"

namespace gusset::detail::cuda {

/// From one column of the unknowns to the next, in shared memory.
constexpr int unknowns_pitch = tile_size + 8;

template <class Triangle, int group>
__global__ void __launch_bounds__(solve_threads, 2)
    wide_substitute_kernel(Triangle triangle, Ordered given, Block results, Ordered out, unsigned* ticket) {
  using F = typename Triangle::Scalar;
  constexpr int warps = solve_threads / 32, fetched = group / warps, held = group / 16;
  extern __shared__ double2 copies[];
  const Assignment mine = take_ticket<group>(ticket, results);
  const auto row = triangle.row(mine.task);
  const int left = mine.left, columns = mine.columns;
  const Index top = Index{row.index} * tile_size;
  auto* const unknowns = reinterpret_cast<double*>(copies);
  const auto copy_of = [&](int k) {
    return reinterpret_cast<F*>(unknowns + group * unknowns_pitch) + k % 2 * Triangle::lines * Triangle::wide_pitch;
  };
  const auto fetch = [&](int k) {
    start_tile_copy<Triangle::wide_pitch>(row.tile(k), copy_of(k));
    __pipeline_commit();
  };

  // A warp brings in every eighth column, a step early. The right-hand sides come as the last step's unknowns.
  longlong2 early[fetched] = {};
  const auto for_fetched = [&](const auto& visit) {
#pragma unroll
    for (int j = 0; j < fetched; ++j)
      if (const int column = j * warps + warp_index(); column < columns) visit(early[j], column);
  };
  const auto source = [&](int k, int column) { return &at(results, Index{row.source(k)} * tile_size, left + column); };
  const Index from[] = {given.row_of(top + 2 * lane_index()), given.row_of(top + 2 * lane_index() + 1)};
  const auto peek = [&](int k) {
    if (k < row.steps)
      return for_fetched([&](longlong2& bits, int column) { bits = peek_at_unknowns(source(k, column)); });
    for_fetched([&](longlong2& bits, int column) {
      const auto side = [&](Index i) { return i < 0 ? 0 : __double_as_longlong(at(given.vectors, i, left + column)); };
      bits = {side(from[0]), side(from[1])};
    });
  };
  const auto await = [&](int k) {
    for (bool missing = true; missing;) {
      missing = false;
      for_fetched([&](longlong2& bits, int /*column*/) { missing |= bits.x == not_yet || bits.y == not_yet; });
      if (missing) peek(k);
    }
  };
  const auto share = [&] {
#pragma unroll
    for (int j = 0; j < fetched; ++j)
      reinterpret_cast<longlong2*>(unknowns + (j * warps + warp_index()) * unknowns_pitch)[lane_index()] = early[j];
  };

  const int sixteen = warp_index() % 4, first_column = 8 * (warp_index() / 4);
  Fragment<double> sums[held] = {};
  const auto add_product = [&](int k) {
#pragma unroll
    for (int inner = 0; inner < tile_blocks; ++inner) {
      const Fragment<double> a = Triangle::fragment(copy_of(k), sixteen, inner);
#pragma unroll
      for (int j = 0; j < held; ++j) {
        const double* x = unknowns + (16 * j + first_column + lane_row()) * unknowns_pitch + 8 * inner + lane_column();
        sums[j].add_product(a, *reinterpret_cast<const double2*>(x));
      }
    }
  };
  const auto for_sums = [&](bool bottom, const auto& visit) {
#pragma unroll
    for (int j = 0; j < held; ++j) {
      double2& pair = bottom ? sums[j].bottom : sums[j].top;
      visit(pair.x, 16 * j + first_column + lane_column());
      visit(pair.y, 16 * j + first_column + lane_column() + 1);
    }
  };

  fetch(0);
  peek(0);
  for (int k = 0; k < row.steps; ++k) {
    __syncthreads();
    fetch(k + 1);
    await(k);
    share();
    peek(k + 1);
    __pipeline_wait_prior(1);
    __syncthreads();
    add_product(k);
  }

  __syncthreads();
  share();
  __syncthreads();
#pragma unroll
  for (int bottom = 0; bottom < 2; ++bottom)
    for_sums(bottom, [&](double& sum, int column) {
      unknowns[column * unknowns_pitch + Triangle::unknown(sixteen, bottom)] -= sum;
      sum = 0;
    });
  __pipeline_wait_prior(0);
  __syncthreads();
  add_product(row.steps);
#pragma unroll
  for (int bottom = 0; bottom < 2; ++bottom)
    for_sums(bottom, [&](double value, int column) {
      if (column < columns)
        publish_unknown(&at(results, top + Triangle::unknown(sixteen, bottom), left + column), value);
    });
#pragma unroll
  for (int bottom = 0; bottom < 2; ++bottom)
    if (const Index to = out.row_of(top + Triangle::unknown(sixteen, bottom)); to >= 0)
      for_sums(bottom, [&](double value, int column) {
        if (column < columns) at(out.vectors, to, left + column) = value;
      });
}

/// Wider groups read less for their arithmetic, but lengthen each link of the chain.
template <class Triangle>
cudaError_t substitute_wide(const Triangle& triangle, Ordered given, Block results, Ordered out, unsigned* ticket,
                            cudaStream_t stream) {
  const int group = results.rows * results.cols <= 1'600'000 || results.cols <= 16 ? 16 : 32;
  const auto kernel = group == 16 ? wide_substitute_kernel<Triangle, 16> : wide_substitute_kernel<Triangle, 32>;
  const unsigned blocks = unsigned(results.rows / tile_size) * blocks_for(results.cols, group);
  const int bytes =
      8 * group * unknowns_pitch + 2 * Triangle::lines * Triangle::wide_pitch * sizeof(typename Triangle::Scalar);
  if (const cudaError_t status = allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes)) return status;
  kernel<<<blocks, solve_threads, bytes, stream>>>(triangle, given, results, out, ticket);
  return cudaGetLastError();
}

}  // namespace gusset::detail::cuda
