#include "matrix/cuda/streaming.hpp"

#include "matrix/base/tasks.hpp"

namespace gusset::detail::cuda {
namespace {

constexpr Index page_bytes = 4096;

}  // namespace

// cudaMallocHost would fault in small pages on one thread. These are huge ones, all threads fault them in, and no
// other array shares any of them.
PinnedArray::PinnedArray(Index bytes, int threads)
    : bytes_(bytes), memory_("the factors that the GPU has no room for", bytes + 2 * page_bytes) {
  const Index pages = bytes / page_bytes + 1;
  std::byte* const start = memory_.data() + -reinterpret_cast<std::uintptr_t>(memory_.data()) % page_bytes;
  parallel_for(threads, pages, 4096, [&](Index begin, Index end) {
    for (Index page = begin; page < end; ++page) start[page * page_bytes] = {};
  });
  GUSSET_CUDA(cudaHostRegister(start, pages * page_bytes, cudaHostRegisterPortable | cudaHostRegisterMapped));
  pinned_.reset(start);
}

const std::byte* PinnedArray::for_kernels() const {
  void* address = nullptr;
  GUSSET_CUDA(cudaHostGetDevicePointer(&address, data(), 0));
  return static_cast<const std::byte*>(address);
}

std::shared_ptr<PinnedArray> HostFactorMemory::take(Index bytes, int threads) {
  if (idle_bytes() < bytes) {
    release();
    latest_ = std::make_shared<PinnedArray>(bytes, threads);
  }
  std::atomic_thread_fence(std::memory_order_acquire);  // after the last reads of a clone on another thread
  return latest_;
}

Conveyor::Conveyor(Context& context) : context_(context), uploader_(context, Helper::upload) {
  for (Event& event : used_) event.record(context.stream());
}

void Conveyor::bring(int slot, const std::function<void(cudaStream_t)>& upload) {
  used_[std::exchange(latest_, slot)].record(context_.stream());
  used_[slot].hold_back(uploader_->stream());
  upload(uploader_->stream());
  context_.follow(*uploader_);
}

}  // namespace gusset::detail::cuda
