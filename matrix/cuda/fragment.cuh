// Products of small blocks on the tensor cores, and the copies that feed them.
#pragma once

#include "matrix/cuda/tile_layout.cuh"

namespace gusset::detail::cuda {

/// By the sign bit, which leaves the floating-point units to the products.
template <class Real>
__device__ Real negated_if(bool wanted, Real value) {
  if constexpr (sizeof(Real) == 4) {
    return __uint_as_float(__float_as_uint(value) ^ unsigned{wanted} << 31);
  } else {
    return __longlong_as_double(__double_as_longlong(value) ^ static_cast<long long>(std::uint64_t{wanted} << 63));
  }
}

/// Sixteen rows and eight columns, held by a warp. Within a tile, it is block rows 2 w and 2 w + 1 of a block column.
template <class Real>
struct Fragment {
  Pair<Real> top;
  Pair<Real> bottom;

  template <class F>
  __device__ static Fragment load(const F* tile, int block_column) {
    return {load_block<Real>(tile, 2 * warp_index(), block_column),
            load_block<Real>(tile, 2 * warp_index() + 1, block_column)};
  }

  template <class F>
  __device__ void store(F* tile, int block_column) const {
    store_block(tile, 2 * warp_index(), block_column, top);
    store_block(tile, 2 * warp_index() + 1, block_column, bottom);
  }

  __device__ Fragment negated() const { return {{-top.x, -top.y}, {-bottom.x, -bottom.y}}; }

  /// Negates the columns whose bit is set, of the lowest eight.
  __device__ Fragment negated(unsigned columns) const {
    return negated_pairs((columns >> lane_column() & 1) != 0, (columns >> lane_column() & 2) != 0);
  }

  /// Negates the first entry of each of this lane's pairs, the second, or both.
  __device__ Fragment negated_pairs(bool x, bool y) const {
    return {{negated_if(x, top.x), negated_if(y, top.y)}, {negated_if(x, bottom.x), negated_if(y, bottom.y)}};
  }

  /// this += a b'. The instruction numbers its inner index t, t + 4 where the lanes hold 2 t, 2 t + 1; since both
  /// operands are renumbered alike, the sum is the same.
  __device__ void add_product(const Fragment& a, Pair<Real> b);

  /// The same for cards before Ampere, which lack those instructions: each lane fetches its two rows of a and of b.
  __device__ void add_product_by_shuffles(const Fragment& a, Pair<Real> b) {
    const auto of_lane = [](Pair<Real> pair, int row, int t) {
      return Pair<Real>{__shfl_sync(whole_warp, pair.x, 4 * row + t), __shfl_sync(whole_warp, pair.y, 4 * row + t)};
    };
    const auto add = [](Real& sum, Pair<Real> left, Pair<Real> right) {
      sum = fma(left.y, right.y, fma(left.x, right.x, sum));
    };
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const Pair<Real> upper = of_lane(a.top, lane_row(), t), lower = of_lane(a.bottom, lane_row(), t);
      const Pair<Real> first = of_lane(b, lane_column(), t), second = of_lane(b, lane_column() + 1, t);
      add(top.x, upper, first);
      add(top.y, upper, second);
      add(bottom.x, lower, first);
      add(bottom.y, lower, second);
    }
  }
};

template <>
__device__ inline void Fragment<double>::add_product(const Fragment& a, double2 b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+d"(top.x), "+d"(top.y), "+d"(bottom.x), "+d"(bottom.y)
      : "d"(a.top.x), "d"(a.bottom.x), "d"(a.top.y), "d"(a.bottom.y), "d"(b.x), "d"(b.y));
#elif __CUDA_ARCH__ >= 800
  const auto quarter = [](double2& sum, double left, double right) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sum.x), "+d"(sum.y)
        : "d"(left), "d"(right));
  };
  quarter(top, a.top.x, b.x);
  quarter(bottom, a.bottom.x, b.x);
  quarter(top, a.top.y, b.y);
  quarter(bottom, a.bottom.y, b.y);
#else
  add_product_by_shuffles(a, b);
#endif
}

// Each float is a TF32 number and a remainder, and three products stand for one, to about four roundings. The tensor
// cores truncate their sums, so those start from zero and are added to the long sum with proper rounding.
template <>
__device__ inline void Fragment<float>::add_product(const Fragment& a, float2 b) {
#if __CUDA_ARCH__ >= 800
  Fragment sum{};
  const auto part = [](float value, bool remainder) {
    const unsigned leading = (__float_as_uint(value) + 0x1000) & 0xffffe000;
    return remainder ? __float_as_uint(value - __uint_as_float(leading)) : leading;
  };
#pragma unroll
  for (int term = 0; term < 3; ++term)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+f"(sum.top.x), "+f"(sum.top.y), "+f"(sum.bottom.x), "+f"(sum.bottom.y)
        : "r"(part(a.top.x, term == 0)), "r"(part(a.bottom.x, term == 0)), "r"(part(a.top.y, term == 0)),
          "r"(part(a.bottom.y, term == 0)), "r"(part(b.x, term == 1)), "r"(part(b.y, term == 1)));
  top = {top.x + sum.top.x, top.y + sum.top.y};
  bottom = {bottom.x + sum.bottom.x, bottom.y + sum.bottom.y};
#else
  add_product_by_shuffles(a, b);
#endif
}

/// (re, im) += a b'. With two parts, each pair of the operands is one complex number; with one, `im` is left alone.
template <int parts, class Real>
__device__ void add_product(Fragment<Real>& re, Fragment<Real>& im, const Fragment<Real>& a, Pair<Real> b) {
  re.add_product(a, {b.x, negated_if(parts == 2, b.y)});
  if constexpr (parts == 2) im.add_product(a, {b.y, b.x});
}

/// Copies two entries, or zeros if they are not `present`, when `from` may be any address.
template <class F>
__device__ void copy_pair(F* to, const F* from, bool present) {
  *reinterpret_cast<Pair<F>*>(to) = present ? __ldcg(reinterpret_cast<const Pair<F>*>(from)) : Pair<F>{};
}

/// Starts the same, to shared memory. It is committed and awaited as __pipeline_memcpy_async is.
template <class F>
__device__ void start_pair_copy(F* to, const F* from, bool present) {
#if __CUDA_ARCH__ >= 800
  const auto shared = unsigned(__cvta_generic_to_shared(to));
  if constexpr (sizeof(F) == 8) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared), "l"(from), "r"(present ? 16 : 0)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(shared), "l"(from), "r"(present ? 8 : 0)
                 : "memory");
  }
#else
  copy_pair(to, from, present);
#endif
}

}  // namespace gusset::detail::cuda
