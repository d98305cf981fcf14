// Writes the scaled entries to their places in a tree's panels, and moves those places.
#include "matrix/cuda/sparse/rows.cuh"
#include "matrix/cuda/sparse/tree_kernels.hpp"

namespace gusset::detail::cuda {
namespace {

/// Writes the entry at places (i, j). Diagonal blocks get both triangles, and lie in the first array.
template <int parts, class F>
__device__ void put(const TreeMap& map, const TreeData<F>& data, TreeProgress* progress, int i, int j,
                    ComplexEntry value) {
  const auto write = [&](Index position, ComplexEntry entry) {
    data.entries[parts * position] = F(entry.re);
    if (parts == 2) data.entries[2 * position + 1] = F(entry.im);
  };
  const int low = min(i, j), high = max(i, j);
  if (low < map.first_place || low >= map.end_place) return;
  const Panel& panel = map.panels[map.panel_of[low]];
  if (high - panel.first < panel.width) {
    if (data.form != Form::general)
      write(panel.row_start(j - panel.first) + i - panel.first, value.conjugated(data.conjugates()));
    return write(panel.row_start(i - panel.first) + j - panel.first, value);
  }
  const int row = lower_bound(map.rows + panel.rows, panel.width, panel.height, high);
  if (row == panel.height || map.rows[panel.rows + row] != high)
    return void(atomicMin(&progress->tiles.failed_place, unsigned(panel.first)));
  write((i < j ? data.upper : 0) + panel.row_start(row) + low - panel.first, value);
}

template <class R, int parts, class F>
__global__ void expand_kernel(DeviceMatrix A, Expansion how, TreeMap map, TreeData<F> data, TreeProgress* progress) {
  const Index i = thread_index() / row_threads;
  if (i >= A.n) return;
  const int row = map.row_place[i];
  if (row < map.first_place) return;
  const Index shifted = how.shift_pivots ? map.equation[row] : i;
  if (shifted != i && threadIdx.x % row_threads == 0)
    if (const Index found = position_of(A, i, shifted); found == A.offsets[i + 1] || A.columns[found] != shifted)
      put<parts>(map, data, progress, row, row, {how.shift});
  for_row(A, i, [&](Index position, Index j) {
    const int column = map.place[j];
    if ((how.symmetric && column > row) || column < map.first_place || min(row, column) >= map.end_place) return;
    ComplexEntry a = entry_at<R, parts>(A, position);
    if (how.average) {
      const ComplexEntry image = entry_at<R, parts>(A, position_of(A, j, i)).conjugated(how.hermitian);
      a = {a.re + (image.re - a.re) / 2, a.im + (image.im - a.im) / 2};
    }
    const auto scaled = [&](double part) { return part * A.row_scale[parts * i] * A.column_scale[parts * j]; };
    a = {scaled(a.re) + (j == shifted ? how.shift : 0), parts == 2 ? scaled(a.im) : 0};
    if (a.re != 0 || a.im != 0) put<parts>(map, data, progress, row, column, a);
  });
}

__global__ void change_kernel(Panel* panels, int* early_updates, const PanelChange* changes, int count) {
  if (thread_index() >= count) return;
  const PanelChange change = changes[thread_index()];
  panels[change.index] = change.panel;
  early_updates[change.index] = change.early_updates;
}

}  // namespace

cudaError_t change_panels(Panel* panels, int* early_updates, const PanelChange* changes, int count,
                          cudaStream_t stream) {
  change_kernel<<<blocks_for(count), block_threads, 0, stream>>>(panels, early_updates, changes, count);
  return cudaGetLastError();
}

template <class F>
cudaError_t expand_tree(const DeviceMatrix& A, Expansion how, const TreeMap& map, TreeData<F> data,
                        TreeProgress* progress, cudaStream_t stream) {
  return launch_for(A, [&](auto part) {
    const auto kernel = data.parts == 2 ? expand_kernel<decltype(part), 2, F> : expand_kernel<decltype(part), 1, F>;
    kernel<<<blocks_for(A.n * row_threads), block_threads, 0, stream>>>(A, how, map, data, progress);
  });
}

template cudaError_t expand_tree(const DeviceMatrix&, Expansion, const TreeMap&, TreeData<float>, TreeProgress*,
                                 cudaStream_t);
template cudaError_t expand_tree(const DeviceMatrix&, Expansion, const TreeMap&, TreeData<double>, TreeProgress*,
                                 cudaStream_t);

}  // namespace gusset::detail::cuda
