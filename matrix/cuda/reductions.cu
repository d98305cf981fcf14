// Reduces the rows of the scaled matrix: residuals, and the sizes that scaling needs.
#include "matrix/cuda/device.cuh"

namespace gusset::detail::cuda {
namespace {

template <Reduction kind>
struct RowResult {
  double first = 0;
  double second = 0;

  __device__ void add(double entry, double row_scale, double column_scale, double x) {
    accumulate<kind>(first, second, entry, row_scale, column_scale, x);
  }

  __device__ void merge(RowResult other) {
    first = merge_first<kind>(first, other.first);
    second += other.second;
  }

  __device__ void merge(RowResult other, double& carry) {
    merge_compensated<kind>(first, carry, other.first);
    second += other.second;
  }

  __device__ RowResult of_other_lane(int step) const {
    return {__shfl_xor_sync(whole_warp, first, step), __shfl_xor_sync(whole_warp, second, step)};
  }
};

/// Each entry is read once for a `group` of columns. In the transpose it has to be searched for.
template <Reduction kind, class T, int group>
__global__ void band_kernel(DeviceMatrix A, bool transposed, Block X, Block first, Block second) {
  const Index i = thread_index() / row_threads, left = Index{blockIdx.y} * group;
  RowResult<kind> results[group];
  double carries[group] = {};
  if (i < A.n)
    for (Index position = A.offsets[i] + threadIdx.x % row_threads; position < A.offsets[i + 1];
         position += row_threads) {
      const Index j = A.columns[position];
      const double entry = transposed ? band_entry<T>(A, j, i) : stored<T>(A, position);
#pragma unroll
      for (int g = 0; g < group; ++g) {
        RowResult<kind> term;
        term.add(entry, A.row_scale[i], A.column_scale[j], sums(kind) ? at(X, j, min(left + g, X.cols - 1)) : 0);
        results[g].merge(term, carries[g]);
      }
    }
#pragma unroll
  for (int g = 0; g < group; ++g) {
    for (int step = row_threads / 2; step > 0; step /= 2) results[g].merge(results[g].of_other_lane(step));
    if (i >= A.n || threadIdx.x % row_threads != 0 || left + g >= first.cols) continue;
    at(first, i, left + g) = results[g].first;
    at(second, i, left + g) = results[g].second;
  }
}

// ---- Full matrices ----
//
// A block reads one square of the stored entries, once. Entry (i, j) counts for row i ("across"), for row j if the
// matrix is transposed ("down"), and for both if one triangle stands for the whole. Each square leaves its shares in
// scratch memory, and a second kernel adds them up in a fixed order.

/// A warp takes 128 rows and 64 columns of the square, four columns at a time.
constexpr int lane_rows = 4;
constexpr int batch = 4;
constexpr int warps_down = reduction_square / (32 * lane_rows);
constexpr int warps_across = block_threads / 32 / warps_down;
constexpr int warp_columns = reduction_square / warps_across;

/// What a row or column of the square brings to a product.
template <int group>
struct Line {
  double row_scale = 0;
  double column_scale = 0;
  double x[group] = {};
};

/// Merges each of `count` results over the warp, halving their number at each exchange. Lane l is left with result
/// l / (32 / count).
template <int count, class Result>
__device__ Result merge_over_warp(Result (&results)[count]) {
#pragma unroll
  for (int step = 16, half = count / 2; step > 0; step /= 2, half /= 2) {
    const bool high = (threadIdx.x & step) != 0;
    if (half == 0) results[0].merge(results[0].of_other_lane(step));
#pragma unroll
    for (int k = 0; k < half; ++k) {
      const Result given = high ? results[k] : results[k + half];
      if (high) results[k] = results[k + half];
      results[k].merge(given.of_other_lane(step));
    }
  }
  return results[0];
}

template <Reduction kind, class T, int group>
__global__ void __launch_bounds__(block_threads, 2)
    square_kernel(DeviceMatrix A, bool across, bool down, Block X, RowResult<kind>* shares) {
  using Result = RowResult<kind>;
  __shared__ Line<group> column_lines[reduction_square];
  __shared__ double2 by_warp[group][warps_across][reduction_square];
  if (across && down && blockIdx.x < blockIdx.y) return;
  const bool on_diagonal = across && down && blockIdx.x == blockIdx.y;
  const Index top = Index{blockIdx.x} * reduction_square;
  const Index left = Index{blockIdx.y} * reduction_square;
  const auto line = [&](Index i) {
    Line<group> result;
    if (i >= A.n) return result;
    result = {A.row_scale[i], A.column_scale[i]};
    for (int g = 0; g < group && sums(kind); ++g) result.x[g] = at(X, i, g);
    return result;
  };
  column_lines[threadIdx.x] = line(left + threadIdx.x);
  const int lane = threadIdx.x % 32;
  const int warp_row = threadIdx.x / 32 % warps_down;
  const int warp_column = threadIdx.x / 32 / warps_down;
  const int first_row = warp_row * 32 * lane_rows + lane;
  Line<group> row_lines[lane_rows];
#pragma unroll
  for (int r = 0; r < lane_rows; ++r) row_lines[r] = line(top + first_row + 32 * r);
  const int rows = int(min(A.n - top, Index{reduction_square}));
  const int columns = int(min(A.n - left, Index{reduction_square}));
  __syncthreads();

  Result row_results[lane_rows][group];
  for (int j = warp_column * warp_columns; j < min(columns, (warp_column + 1) * warp_columns); j += batch) {
    T entries[batch][lane_rows];
#pragma unroll
    for (int c = 0; c < batch; ++c)
#pragma unroll
      for (int r = 0; r < lane_rows; ++r) {
        const int i = first_row + 32 * r;
        const bool valid = i < rows && j + c < columns && !(on_diagonal && i < j + c);
        entries[c][r] = valid ? __ldcs(static_cast<const T*>(A.values) + top + i + (left + j + c) * A.stride) : 0;
      }
    if (across)
#pragma unroll
      for (int at = 0; at < lane_rows * group; ++at) {
        const int r = at / group, g = at % group;
        Result part{0, row_results[r][g].second};  // summed apart, so that a row's sum is rounded 16 times and not 64
#pragma unroll
        for (int c = 0; c < batch; ++c)
          part.add(entries[c][r], row_lines[r].row_scale, column_lines[j + c].column_scale, column_lines[j + c].x[g]);
        row_results[r][g] = {merge_first<kind>(row_results[r][g].first, part.first), part.second};
      }
    if (!down) continue;
    Result column_results[batch * group];
#pragma unroll
    for (int at = 0; at < batch * lane_rows * group; ++at) {
      const int c = at / group / lane_rows, r = at / group % lane_rows, g = at % group;
      const T entry = on_diagonal && first_row + 32 * r == j + c ? 0 : entries[c][r];  // it counted across
      column_results[c * group + g].add(entry, column_lines[j + c].row_scale, row_lines[r].column_scale,
                                        row_lines[r].x[g]);
    }
    const Result total = merge_over_warp(column_results);
    constexpr int lanes_each = 32 / (batch * group);
    if (const int which = lane / lanes_each; lane % lanes_each == 0)
      by_warp[which % group][warp_row][j + which / group] = {total.first, total.second};
  }

  // Thread t merges the warps' parts of column t, then of row t. Share s of a row comes from the square s along it.
  const auto merged = [&](Result result, int g, int warps) {
    for (int warp = 0; warp < warps; ++warp)
      result.merge({by_warp[g][warp][threadIdx.x].x, by_warp[g][warp][threadIdx.x].y});
    return result;
  };
  const auto share = [&](int g, Index s, Index i) -> Result& { return shares[(Index{g} * gridDim.x + s) * A.n + i]; };
  Result of_column[group];
  __syncthreads();
#pragma unroll
  for (int g = 0; g < group; ++g)
    if (down && threadIdx.x < columns)
      share(g, blockIdx.x, left + threadIdx.x) = of_column[g] = merged({}, g, warps_down);
  if (!across) return;
  __syncthreads();
#pragma unroll
  for (int at = 0; at < lane_rows * group; ++at) {
    const Result& result = row_results[at / group][at % group];
    by_warp[at % group][warp_column][first_row + at / group * 32] = {result.first, result.second};
  }
  __syncthreads();
#pragma unroll
  for (int g = 0; g < group; ++g)
    if (threadIdx.x < rows)
      share(g, blockIdx.y, top + threadIdx.x) = merged(on_diagonal ? of_column[g] : Result{}, g, warps_across);
}

/// Four lanes add up the shares of one row.
template <Reduction kind>
__global__ void total_kernel(const RowResult<kind>* shares, Index count, Block first, Block second) {
  const Index i = thread_index() / 4;
  RowResult<kind> total;
  double carry = 0;
#pragma unroll 8
  for (Index s = threadIdx.x % 4; s < count && i < first.rows; s += 4)
    total.merge(shares[(blockIdx.y * count + s) * first.rows + i], carry);
  total.merge(total.of_other_lane(1));
  total.merge(total.of_other_lane(2));
  if (i >= first.rows || threadIdx.x % 4 != 0) return;
  at(first, i, blockIdx.y) = total.first;
  at(second, i, blockIdx.y) = total.second;
}

template <Reduction kind, class T>
void reduction_full(const DeviceMatrix& A, bool transposed, Block X, Block first, Block second, double* scratch,
                    cudaStream_t stream) {
  constexpr int most = kind == Reduction::product ? 2 : 1;
  const unsigned squares = blocks_for(A.n, reduction_square);
  auto* shares = reinterpret_cast<RowResult<kind>*>(scratch);
  for (Index left = 0; left < first.cols; left += most) {
    const auto count = unsigned(std::min<Index>(most, first.cols - left));
    const auto kernel = count == 1 ? square_kernel<kind, T, 1> : square_kernel<kind, T, most>;
    kernel<<<dim3(squares, squares), block_threads, 0, stream>>>(A, A.lower || !transposed, A.lower || transposed,
                                                                 X.columns(left, count), shares);
    total_kernel<<<dim3(blocks_for(4 * A.n), count), block_threads, 0, stream>>>(
        shares, squares, first.columns(left, count), second.columns(left, count));
  }
}

}  // namespace

cudaError_t reduce_rows(const DeviceMatrix& A, Reduction kind, bool transposed, Block X, Block first, Block second,
                        double* scratch, cudaStream_t stream) {
  const DeviceMatrix applied = as_applied(A, transposed);
  return launch_for(A, [&](auto scalar) {
    with_reduction(kind, [&](auto constant) {
      using T = decltype(scalar);
      constexpr Reduction which = decltype(constant)::value;
      if (A.offsets == nullptr) return reduction_full<which, T>(applied, transposed, X, first, second, scratch, stream);
      constexpr int most = which == Reduction::product ? 4 : 1;
      const int group = first.cols > 2 ? most : 1;
      const auto kernel = group == 1 ? band_kernel<which, T, 1> : band_kernel<which, T, most>;
      const dim3 grid(blocks_for(A.n * row_threads), blocks_for(first.cols, group));
      kernel<<<grid, block_threads, 0, stream>>>(applied, transposed, X, first, second);
    });
  });
}

}  // namespace gusset::detail::cuda
