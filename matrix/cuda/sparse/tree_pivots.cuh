// Inverts the factors of a panel's diagonal block in shared memory, with pivoting.
//
// As on the CPU, G A H' = L D U with unit triangles and a diagonal D. H is G, its conjugate, or for LU the identity. G
// is a product of plane rotations: one of a right angle exchanges two rows, and one of 45 degrees turns [0 b; b 0] into
// [b 0; 0 -b]. So no pivot has two rows, the signs of D are the inertia, and their product is the determinant.
//
// Step k subtracts a_ik a_kj / d_k from every entry outside row and column k, but for those both above and to the left.
// That is Gaussian elimination, repeated on two identities: it leaves -d_j inv(L)_ij below the diagonal, and
// -d_i inv(U)_ij above it. A step writes nothing that it reads from another thread, so it needs one barrier.
#pragma once

#include "matrix/cuda/scalars.cuh"
#include "matrix/cuda/sparse/tree_kernels.hpp"
#include "matrix/cuda/tile_arithmetic.cuh"

namespace gusset::detail::cuda {

/// One for each thread of the block, and all hold the same.
template <class F, int parts>
class BlockInverter {
 public:
  using T = std::conditional_t<parts == 2, Complex<F>, F>;

  /// (x_k, x_p) becomes (c x_k + s x_p, c x_p - conj(s) x_k).
  struct Rotation {
    __device__ void apply(T& x_k, T& x_p) const {
      const T first = x_k, second = x_p;
      x_k = first * c + s * second;
      x_p = second * c - mirror(s, true) * first;
    }

    short k;
    short p;
    F c;
    T s;
  };

  struct Shared {
    T a[tile_size][tile_size + 1];
    T reciprocals[tile_size];  ///< of the pivots
    T scales[tile_size];       ///< of the rows of inv(L)
    Rotation rotations[2 * tile_size];
  };

  __device__ BlockInverter(Shared& shared, const Panel& panel, const TreeData<F>& data)
      : shared_(shared), panel_(panel), data_(data), width_(panel.width) {}

  /// Reads the block from the first array. Returns the first pivot that is zero, not finite or, for a definite form,
  /// negative; or -1.
  __device__ int eliminate() {
    for_entries([&](int i, int j) { a(i, j) = *stored(0, i, j); });
    for (int k = 0; k < width_; ++k) {
      bool dominated = false;
      for (int i = k + 1 + lane_index(); i < width_; i += 32)
        dominated |= magnitude(a(i, k)) > largest_multiplier * magnitude(a(k, k));
      if (data_.form != Form::definite && __any_sync(whole_warp, dominated)) secure_pivot(k);
      const T d = pivot(k), reciprocal = T{1} / d;
      if (!isfinite(magnitude(d) + magnitude(reciprocal)) || (data_.form == Form::definite && Complex<F>(d).re < 0))
        return k;
      step(k, reciprocal);
    }
    return -1;
  }

  /// Writes D, and the inverses: inv(L) G and inv(D U)' for LU, and otherwise t inv(L) G, where 1 / d = s t^2. Returns
  /// a bit for each s that is -1.
  __device__ std::uint64_t write() {
    const auto is_negative = [&](int k) { return k < width_ && is_self_adjoint() && Complex<F>(a(k, k)).re < 0; };
    const std::uint64_t low = __ballot_sync(whole_warp, is_negative(lane_index()));
    const std::uint64_t high = __ballot_sync(whole_warp, is_negative(lane_index() + 32));
    const int own = threadIdx.x;
    if (own < width_) {
      const T d = pivot(own), reciprocal = shared_.reciprocals[own] = T{1} / d;
      shared_.scales[own] = is_general() ? T{1} : square_root(is_negative(own) ? -reciprocal : reciprocal);
      using Wide = std::conditional_t<parts == 2, Complex<double>, double>;
      reinterpret_cast<Wide*>(data_.pivots)[panel_.first + own] = Wide(d);
    }
    __syncthreads();
    const auto unit_inverse = [&](int i, int j, T swept) {
      return j < i ? -swept * shared_.reciprocals[j] : T{F(i == j)};
    };
    if (is_general())
      for_entries(
          [&](int i, int j) { *stored(data_.upper, i, j) = unit_inverse(i, j, a(j, i)) * shared_.reciprocals[i]; });
    for_entries([&](int i, int j) { a(i, j) = unit_inverse(i, j, a(i, j)) * shared_.scales[i]; });
    for (int at = rotations_ - 1; at >= 0 && own < width_; --at) {
      const Rotation g = shared_.rotations[at];
      Rotation{g.k, g.p, g.c, -mirror(g.s, true)}.apply(a(own, g.k), a(own, g.p));
    }
    __syncthreads();
    for_entries([&](int i, int j) { *stored(0, i, j) = a(i, j); });
    return high << 32 | low;
  }

 private:
  /// It is lower than the CPU's, since the errors of an explicit inverse grow with the condition of L.
  static constexpr F largest_multiplier = 4;
  static constexpr int warps = factor_threads / 32;

  __device__ bool is_general() const { return data_.form == Form::general; }
  __device__ bool is_self_adjoint() const { return data_.form <= Form::self_adjoint; }
  __device__ T& a(int i, int j) const { return shared_.a[i][j]; }
  __device__ T pivot(int k) const { return on_diagonal(a(k, k), is_self_adjoint()); }
  __device__ T mirrored(T entry) const { return mirror(entry, is_self_adjoint()); }
  __device__ T* stored(Index array, int i, int j) const {
    return reinterpret_cast<T*>(data_.entries) + array + panel_.row_start(i) + j;
  }

  /// With a barrier after it.
  template <class Visit>
  __device__ void for_entries(const Visit& visit) const {
    for (int j = lane_index(); j < width_; j += 32)
#pragma unroll 4
      for (int i = warp_index(); i < width_; i += warps) visit(i, j);
    __syncthreads();
  }

  /// A lane takes two columns, and loads four rows of them before it stores any.
  __device__ void step(int k, T reciprocal) const {
    constexpr int rows = 4;
    T multipliers[] = {T{0}, T{0}};
#pragma unroll
    for (int half = 0; half < 2; ++half)
      if (const int j = 32 * half + lane_index(); j < width_)
        multipliers[half] = (j > k && !is_general() ? mirrored(a(j, k)) : a(k, j)) * reciprocal;
    for (int top = (is_general() ? 0 : k + 1) + warp_index(); top < width_; top += rows * warps) {
      const auto for_mine = [&](const auto& visit) {
#pragma unroll
        for (int at = 0; at < 2 * rows; ++at) {
          const int i = top + at / 2 * warps, j = at % 2 * 32 + lane_index();
          if (i < width_ && j < width_ && i != k && j != k && (i > k || j > k)) visit(at, i, j);
        }
      };
      T updated[2 * rows];
      for_mine([&](int at, int i, int j) { updated[at] = minus_product(a(i, j), a(i, k), multipliers[at % 2]); });
      for_mine([&](int at, int i, int j) { a(i, j) = updated[at]; });
    }
    __syncthreads();
  }

  struct Largest {
    F size;
    int row;
  };

  /// In column j, from row k down and off the diagonal. Every warp searches for itself, which spares a barrier.
  __device__ Largest search(int k, int j) const {
    Largest found{0, j};
    for (int i = k + lane_index(); i < width_; i += 32)
      if (i != j && magnitude(a(i, j)) > found.size) found = {magnitude(a(i, j)), i};
    for (int apart = 16; apart > 0; apart /= 2) {
      const Largest other{__shfl_xor_sync(whole_warp, found.size, apart),
                          __shfl_xor_sync(whole_warp, found.row, apart)};
      if (other.size > found.size || (other.size == found.size && other.row < found.row)) found = other;
    }
    return found;
  }

  /// Partial pivoting for LU. Otherwise a rook's search, for a diagonal entry that will do, or for an entry (r, p) that
  /// is the largest of both its lines and so dwarfs their diagonal entries.
  __device__ void secure_pivot(int k) {
    int r = k;
    Largest found = search(k, k);
    for (;;) {
      const Largest next = is_general() ? Largest{0, 0} : search(k, found.row);
      if (largest_multiplier * magnitude(a(found.row, found.row)) >= next.size) return exchange(k, found.row);
      if (!(next.size > found.size)) break;
      r = std::exchange(found, next).row;
    }
    if (is_general()) return;  // a NaN
    const int p = found.row == k ? r : found.row;
    if (found.row != k) exchange(k, r);
    constexpr F c = 0.70710678118654752;
    const Complex<F> coupling(a(p, k));
    rotate(
        {short(k), short(p), c, is_self_adjoint() ? mirrored(a(p, k)) * (c / hypot(coupling.re, coupling.im)) : T{c}});
  }

  __device__ void exchange(int k, int p) {
    if (p != k) rotate({short(k), short(p), 0, T{1}});
  }

  __device__ void rotate(Rotation g) {
    const int own = threadIdx.x;
    __syncthreads();
    if (own == 0) shared_.rotations[rotations_] = g;
    ++rotations_;
    if (own < width_) g.apply(a(g.k, own), a(g.p, own));
    __syncthreads();
    if (is_general()) return;
    if (own >= g.k && own < width_) Rotation{g.k, g.p, g.c, mirrored(g.s)}.apply(a(own, g.k), a(own, g.p));
    __syncthreads();
  }

  Shared& shared_;
  const Panel panel_;
  const TreeData<F>& data_;
  int width_;
  int rotations_ = 0;
};

}  // namespace gusset::detail::cuda
