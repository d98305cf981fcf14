// What a team needs for its second look at a matrix with a doubtful pivot; see rounding.hpp.
#pragma once

#include "matrix/batch/cuda/team.cuh"
#include "matrix/batch/rounding.hpp"
#include "matrix/cuda/size_bits.cuh"

namespace gusset::detail::batched::gpu {

/// A team that goes its own way, without the others of its warp. More than 32 threads are a whole block.
struct Crew {
  __device__ explicit Crew(int threads) : lane(int(threadIdx.x) % threads), size(threads) {}

  /// Its threads within their warp.
  __device__ unsigned mask() const { return size >= 32 ? whole_warp : ((1U << size) - 1) << (threadIdx.x % 32 - lane); }
  __device__ void sync() const { size > 32 ? __syncthreads() : __syncwarp(mask()); }

  int lane;
  int size;
};

/// Whether any thread of this warp, or of a team that is a whole block, says so.
template <class Team>
__device__ bool any_in_step(bool mine) {
  return Team::whole_block ? __syncthreads_or(mine) : __any_sync(whole_warp, mine);
}

/// Whether any thread of this team says so. The other teams of its warp must ask too.
template <class Team>
__device__ bool any_of_team(bool mine) {
  if constexpr (Team::whole_block) {
    return __syncthreads_or(mine);
  } else {
    return (__ballot_sync(whole_warp, mine) & Crew(Team::in_warp).mask()) != 0;
  }
}

/// The crew's part of the block's dynamic shared memory, which has `work_bytes`.
template <class T>
__device__ PivotWork<T>* work_of(Crew crew) {
  extern __shared__ double2 pivot_work[];
  return reinterpret_cast<PivotWork<T>*>(pivot_work) + (threadIdx.x - crew.lane);
}

template <class T>
constexpr std::size_t work_bytes(unsigned threads) {
  return threads * sizeof(PivotWork<T>);
}

/// A stride fits in 31 bits. Told so, the compiler finds an address in fewer instructions.
__device__ inline Index narrow_stride(const Array& A) { return unsigned(A.stride); }

}  // namespace gusset::detail::batched::gpu
