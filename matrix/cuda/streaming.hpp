// What factors that outgrow the card need: pinned host memory to lie in, and a way through the card.
#pragma once

#include "matrix/cuda/runtime.hpp"

namespace gusset::detail::cuda {

/// Host memory that transfers and kernels reach directly. It starts uninitialised.
class PinnedArray {
 public:
  PinnedArray(Index bytes, int threads);

  std::byte* data() const { return pinned_.get(); }
  Index bytes() const { return bytes_; }

  /// The same memory as a kernel must name it.
  const std::byte* for_kernels() const;

 private:
  Index bytes_;
  HostArray<std::byte> memory_;
  std::unique_ptr<std::byte, decltype(&cudaHostUnregister)> pinned_{nullptr, cudaHostUnregister};
};

/// The host memory of a matrix's latest factors, which the next ones reuse once no clone holds them. Pinning it takes
/// longer than a factorization.
class HostFactorMemory {
 public:
  /// What `take` would have to ask the system for.
  Bytes shortfall(Bytes wanted) const { return std::max(0.0, wanted - Bytes(idle_bytes())); }

  std::shared_ptr<PinnedArray> take(Index bytes, int threads);
  void release() { latest_.reset(); }

 private:
  Index idle_bytes() const { return latest_.use_count() == 1 ? latest_->bytes() : 0; }

  std::shared_ptr<PinnedArray> latest_;
};

/// Uploads to one of two slots while the context's stream works on the other. It waits for its uploads when it ends, so
/// it must end before the memory that they use.
class Conveyor {
 public:
  explicit Conveyor(Context& context);

  /// Has upload(stream) start once the slot's last work is done, and holds the context's later work back for it.
  void bring(int slot, const std::function<void(cudaStream_t)>& upload);

 private:
  Context& context_;
  std::array<Event, 2> used_;
  int latest_ = 0;
  HelperScope uploader_;
};

}  // namespace gusset::detail::cuda
