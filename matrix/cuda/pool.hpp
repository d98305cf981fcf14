// A device's memory, taken and freed in the order of streams.
#pragma once

#include <cuda_runtime_api.h>

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "matrix/base/memory.hpp"

namespace gusset::detail::cuda {

/// Small buffers come from a CUDA pool of our own, which leaves the host's default pool as it was. But such a pool
/// grows in small pieces, at a millisecond a gigabyte. A large buffer is mapped in one piece, which is many times
/// quicker, and is kept for the next of about its size.
class Pool {
 public:
  /// The device must be the current one, here and in `allocate`.
  explicit Pool(int device);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Null if the card has no room, even once all that is idle has gone back to it.
  void* allocate(Index bytes, cudaStream_t stream);

  /// Failures are ignored from here on: at process exit the runtime may already be gone, and the memory with it.
  void release(void* data, cudaStream_t stream) noexcept;

  /// Idle memory goes back to the card while the pool holds more than this in all.
  void keep_at_most(Index bytes) noexcept;

  /// The same, at once, for what has been released on streams that have been waited for.
  void trim(Index bytes) noexcept;

  struct Usage {
    Index held = 0;
    Index used = 0;
    Index in_pieces = 0;  ///< the part of `held` that is for small buffers
  };
  Usage usage() noexcept;

 private:
  struct Mapping;

  void* allocate_large(Index bytes, cudaStream_t stream);
  void unmap_down_to(Index bytes) noexcept;
  Usage usage_while_locked() const noexcept;

  int device_;
  cudaMemPool_t small_ = nullptr;
  std::mutex mutex_;
  Index kept_ = 0;
  Index most_mapped_ = 0;  ///< in use at once, since keep_at_most
  std::map<void*, std::unique_ptr<Mapping>> used_;
  std::vector<std::unique_ptr<Mapping>> idle_;  ///< oldest first
};

}  // namespace gusset::detail::cuda
