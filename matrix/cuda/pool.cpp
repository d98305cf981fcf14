#include "matrix/cuda/pool.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <bit>
#include <tuple>

#include "matrix/cuda/runtime.hpp"

namespace gusset::detail::cuda {
namespace {

constexpr Index smallest_mapping = Index{64} << 20;
constexpr Index mapping_unit = Index{2} << 20;

/// The runtime has loaded the driver by now. Linking it would keep the module from loading where there is none.
void* driver_symbol(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  return dlsym(driver, name);
}

#define GUSSET_DRIVER(call, ...) \
  (reinterpret_cast<decltype(&(call))>(driver_symbol(#call))(__VA_ARGS__) == CUDA_SUCCESS)

}  // namespace

/// What cudaMalloc makes, but undone without stopping the whole device, as cudaFree would.
struct Pool::Mapping {
  explicit Mapping(Index size) : bytes(size) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  bool map(int device) {
    const CUmemLocation card{CU_MEM_LOCATION_TYPE_DEVICE, device};
    const CUmemAccessDesc access{card, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = card;
    CUmemGenericAllocationHandle memory = 0;
    if (cudaEventCreateWithFlags(&released, cudaEventDisableTiming) != cudaSuccess ||
        !GUSSET_DRIVER(cuMemAddressReserve, &address, bytes, 0, 0, 0) ||
        !GUSSET_DRIVER(cuMemCreate, &memory, bytes, &properties, 0))
      return false;
    mapped = GUSSET_DRIVER(cuMemMap, address, bytes, 0, memory, 0);
    return GUSSET_DRIVER(cuMemRelease, memory) && mapped && GUSSET_DRIVER(cuMemSetAccess, address, bytes, &access, 1);
  }

  ~Mapping() {
    if (released == nullptr) return;
    cudaEventSynchronize(released);
    cudaEventDestroy(released);
    if (mapped) std::ignore = GUSSET_DRIVER(cuMemUnmap, address, bytes);
    if (address != 0) std::ignore = GUSSET_DRIVER(cuMemAddressFree, address, bytes);
  }

  void* data() const { return std::bit_cast<void*>(address); }

  Index bytes;
  CUdeviceptr address = 0;
  bool mapped = false;
  cudaEvent_t released = nullptr;  ///< after its last use
};

Pool::Pool(int device) : device_(device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  GUSSET_CUDA(cudaMemPoolCreate(&small_, &properties));
}

Pool::~Pool() { cudaMemPoolDestroy(small_); }

void* Pool::allocate(Index bytes, cudaStream_t stream) {
  for (const bool last_try : {false, true}) {
    void* data = bytes >= smallest_mapping ? allocate_large(bytes, stream) : nullptr;
    if (data != nullptr) return data;
    // What is left in the pool's pieces may still serve a large buffer, as it must on a platform that maps none.
    if ((bytes < smallest_mapping || last_try) && cudaMallocFromPoolAsync(&data, bytes, small_, stream) == cudaSuccess)
      return data;
    cudaGetLastError();
    cudaStreamSynchronize(stream);
    trim(0);
  }
  return nullptr;
}

void* Pool::allocate_large(Index bytes, cudaStream_t stream) {
  bytes = (bytes + mapping_unit - 1) / mapping_unit * mapping_unit;
  std::unique_lock lock(mutex_);
  const auto fits = [&](const auto& idle) { return idle->bytes >= bytes && idle->bytes <= bytes + bytes / 64; };
  std::unique_ptr<Mapping> mapping;
  if (const auto found = std::ranges::find_if(idle_, fits); found != idle_.end()) {
    mapping = std::move(*found);
    idle_.erase(found);
    if (cudaStreamWaitEvent(stream, mapping->released) != cudaSuccess) return nullptr;
  } else {
    // Idle mappings of other sizes must not pile up: they may take no more than has been in use at once.
    Index mapped = bytes;
    for (const auto& entry : used_) mapped += entry.second->bytes;
    most_mapped_ = std::max(most_mapped_, mapped);
    const Usage now = usage_while_locked();
    const Index room = std::min(kept_, now.in_pieces + most_mapped_) - bytes;
    lock.unlock();
    unmap_down_to(room);
    mapping = std::make_unique<Mapping>(bytes);
    if (!mapping->map(device_)) return nullptr;
    lock.lock();
  }
  idle_.reserve(idle_.size() + used_.size() + 1);  // so that releasing it cannot fail
  void* const data = mapping->data();
  used_.emplace(data, std::move(mapping));
  return data;
}

void Pool::release(void* data, cudaStream_t stream) noexcept {
  std::unique_lock lock(mutex_);
  auto entry = used_.extract(data);
  if (entry.empty()) {
    lock.unlock();
    cudaFreeAsync(data, stream);
    return;
  }
  cudaEventRecord(entry.mapped()->released, stream);
  idle_.push_back(std::move(entry.mapped()));
  const Index kept = kept_;
  lock.unlock();
  unmap_down_to(kept);
}

void Pool::keep_at_most(Index bytes) noexcept {
  const std::lock_guard lock(mutex_);
  kept_ = bytes;
  most_mapped_ = 0;
  auto threshold = static_cast<std::uint64_t>(bytes);
  cudaMemPoolSetAttribute(small_, cudaMemPoolAttrReleaseThreshold, &threshold);
}

void Pool::trim(Index bytes) noexcept {
  const auto mapped = [&] {
    const std::lock_guard lock(mutex_);
    Index sum = 0;
    for (const auto& mapping : idle_) sum += mapping->bytes <= bytes ? mapping->bytes : 0;
    return sum;
  };
  cudaMemPoolTrimTo(small_, std::max(bytes / 8, bytes - mapped()));  // or it would crowd the mappings out for ever
  unmap_down_to(bytes);
}

void Pool::unmap_down_to(Index bytes) noexcept {
  for (;;) {
    std::unique_ptr<Mapping> oldest;  // waited for once the lock is gone
    const std::lock_guard lock(mutex_);
    if (idle_.empty() || usage_while_locked().held <= bytes) return;
    oldest = std::move(idle_.front());
    idle_.erase(idle_.begin());
  }
}

Pool::Usage Pool::usage() noexcept {
  const std::lock_guard lock(mutex_);
  return usage_while_locked();
}

Pool::Usage Pool::usage_while_locked() const noexcept {
  Usage total;
  cudaMemPoolGetAttribute(small_, cudaMemPoolAttrReservedMemCurrent, &total.held);
  cudaMemPoolGetAttribute(small_, cudaMemPoolAttrUsedMemCurrent, &total.used);
  total.in_pieces = total.held;
  for (const auto& [data, mapping] : used_) {
    total.held += mapping->bytes;
    total.used += mapping->bytes;
  }
  for (const auto& mapping : idle_) total.held += mapping->bytes;
  return total;
}

}  // namespace gusset::detail::cuda
