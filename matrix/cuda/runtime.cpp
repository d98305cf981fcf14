#include "matrix/cuda/runtime.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "matrix/base/tasks.hpp"
#include "matrix/cuda/kernels.hpp"
#include "matrix/cuda/pool.hpp"

namespace gusset::detail::cuda {

void fail(std::string_view call, std::string_view reason) {
  throw ResourceError(fmt::format("the GPU call {} failed: {}", call.substr(0, call.find('(', 1)), reason));
}

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, or the next launch would be blamed
  fail(call, cudaGetErrorString(status));
}

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(call, cublasGetStatusString(status));
}

void check(cusolverStatus_t status, const char* call) {
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) fail(call, "out of device memory");
  if (status != CUSOLVER_STATUS_SUCCESS) fail(call, fmt::format("cusolverStatus_t {}", static_cast<int>(status)));
}

CurrentDevice::CurrentDevice(int device) : device_(device) {
  GUSSET_CUDA(cudaGetDevice(&hosts_device_));
  GUSSET_CUDA(cudaSetDevice(device));
}

CurrentDevice::~CurrentDevice() {
  if (hosts_device_ != device_) cudaSetDevice(hosts_device_);
}

void Event::record(cudaStream_t stream) {
  if (!event_) {
    cudaEvent_t event = nullptr;
    GUSSET_CUDA(cudaEventCreateWithFlags(&event, timing_ == Timing::on ? cudaEventDefault : cudaEventDisableTiming));
    event_.reset(event);
  }
  GUSSET_CUDA(cudaEventRecord(event_.get(), stream));
}

void Event::wait() const {
  if (event_) GUSSET_CUDA(cudaEventSynchronize(event_.get()));
}

double Event::seconds_since(const Event& earlier) const {
  wait();
  float milliseconds = 0;
  GUSSET_CUDA(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()));
  return 1e-3 * milliseconds;
}

bool lies_on_device(const void* address, int device) {
  cudaPointerAttributes found{};
  GUSSET_CUDA(cudaPointerGetAttributes(&found, address));
  return found.type == cudaMemoryTypeManaged || (found.type == cudaMemoryTypeDevice && found.device == device);
}

/// A few pinned slots that large uploads pass through. The driver copies pageable memory with one thread, at an
/// eighth of the bus's rate, and pinning the host's matrix would take longer still. Here many threads fill one slot
/// while the others are on the bus.
class UploadRing {
 public:
  static constexpr Index slot_bytes = Index{8} << 20;

  /// fill(slot) writes a slot and starts its transfer on the stream.
  template <class Fill>
  void send(cudaStream_t stream, const Fill& fill) {
    const std::lock_guard lock(mutex_);
    Slot& slot = slots_[next_++ % slots_.size()];

    if (slot.data == nullptr) GUSSET_CUDA(cudaMallocHost(&slot.data, slot_bytes));
    slot.sent.wait();
    try {
      fill(static_cast<char*>(slot.data));
      slot.sent.record(stream);
    } catch (...) {
      cudaStreamSynchronize(stream);  // the next user must not find it still on the bus
      throw;
    }
  }

 private:
  struct Slot {
    void* data = nullptr;
    Event sent;
  };
  std::mutex mutex_;
  std::array<Slot, 3> slots_;
  std::size_t next_ = 0;
};

struct Device {
  std::optional<Pool> pool;
  Index kept_in_use = 0;        ///< how much the pool may hold, idle memory included, while it has users
  std::atomic<Index> users{0};  ///< leased contexts and allocations
  std::optional<Card> card;
  std::vector<Context*> idle;
  UploadRing ring;
};

namespace {

struct Devices {
  std::mutex mutex;
  std::map<int, Device> by_number;
  std::atomic<bool> started{false};
  std::optional<Card> imposed;
};

Devices& devices() {
  static auto* const instance = new Devices;  // never destroyed: the runtime may unload first
  return *instance;
}

/// Handing a stream over to a copy engine and back takes longer than a small copy does.
cudaError_t copy_pinned(void* to, const void* from, Index bytes, cudaStream_t stream) {
  const bool small = bytes > 0 && bytes <= Index{256} << 10 && bytes % 4 == 0;
  return small ? copy_words(to, from, bytes, stream) : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

void start(Device& device, int number) {
  std::size_t free = 0;
  std::size_t total = 0;
  GUSSET_CUDA(cudaMemGetInfo(&free, &total));
  device.pool.emplace(number);
  device.kept_in_use = static_cast<Index>(total / 3);  // for the next factorization
  devices().started = true;
}

/// The last user hands the pool's memory back to the card, but for a little that keeps small solves quick, where each
/// has a new matrix.
void drop_user(Device& device) noexcept {
  if (--device.users > 0) return;
  const std::lock_guard lock(devices().mutex);
  if (device.users > 0) return;
  const Index kept = std::min(Index{256} << 20, device.kept_in_use / 20);
  device.pool->keep_at_most(kept);
  if (device.pool->usage().held <= kept) return;
  for (const Context* context : device.idle) context->drain();  // for their pending frees
  device.pool->trim(kept);
}

}  // namespace

void release(Device& device, void* data, cudaStream_t stream) noexcept {
  device.pool->release(data, stream);
  drop_user(device);
}

bool any_device_started() { return devices().started; }

const Card& card_of(int number) {
  const std::lock_guard lock(devices().mutex);
  auto& known = devices().by_number[number].card;
  if (known) return *known;
  if (devices().imposed) return known.emplace(*devices().imposed);
  const auto read = [&](cudaDeviceAttr attribute) {
    int value = 0;
    GUSSET_CUDA(cudaDeviceGetAttribute(&value, attribute, number));
    return value;
  };
  return known.emplace(
      Card{.major = read(cudaDevAttrComputeCapabilityMajor),
           .minor = read(cudaDevAttrComputeCapabilityMinor),
           .double_slowdown = read(cudaDevAttrSingleToDoublePrecisionPerfRatio),
           .multiprocessors = read(cudaDevAttrMultiProcessorCount),
           .shared_bytes = read(cudaDevAttrMaxSharedMemoryPerBlockOptin),
           .clock = 1e3 * read(cudaDevAttrClockRate),
           .bandwidth = 2e3 * read(cudaDevAttrMemoryClockRate) * read(cudaDevAttrGlobalMemoryBusWidth) / 8});
}

extern "C" GUSSET_API void gusset_impose_card(const Card* card) {
  const std::lock_guard lock(devices().mutex);
  devices().imposed = card != nullptr ? std::optional(*card) : std::nullopt;
  for (auto& entry : devices().by_number) entry.second.card.reset();
}

/// What device 0 is taken for, so that a test knows which choices to expect.
extern "C" GUSSET_API const Card* gusset_first_card() { return &card_of(0); }

int most_shared_bytes() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return card_of(device).shared_bytes;
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  if (devices().imposed) {
    cudaFuncAttributes found{};
    if (const cudaError_t status = cudaFuncGetAttributes(&found, kernel)) return status;
    if (int(found.sharedSizeBytes) + bytes > most_shared_bytes()) return cudaErrorInvalidValue;
  }
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

Context::Lease Context::lease(int number) {
  card_of(number);
  const std::lock_guard lock(devices().mutex);
  Device& device = devices().by_number[number];
  if (!device.pool) start(device, number);
  if (device.idle.empty()) {
    device.idle.reserve(device.idle.capacity() + 1);  // so that handing it back cannot fail
    device.idle.push_back(new Context(device));
  }
  if (device.users++ == 0) device.pool->keep_at_most(device.kept_in_use);
  Lease context(device.idle.back());
  device.idle.pop_back();
  return context;
}

void Context::Return::operator()(Context* context) const noexcept {
  Device& device = context->device_;
  {
    const std::lock_guard lock(devices().mutex);
    device.idle.push_back(context);
  }
  drop_user(device);
}

void Context::drain() const noexcept {
  cudaStreamSynchronize(own_stream_);
  for (const auto& helper : helpers_)
    if (helper) helper->drain();
}

Context::Context(Device& device, bool urgent) : device_(device) {
  GUSSET_CUDA(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, urgent ? -1 : 0));
  own_stream_ = stream_;
}

void Context::run_on(std::optional<cudaStream_t> stream) {
  if (stream_ == stream.value_or(own_stream_)) return;
  if (blas_ != nullptr) check(cublasSetStream(blas_, stream.value_or(own_stream_)), "cublasSetStream");
  if (solver_ != nullptr) check(cusolverDnSetStream(solver_, stream.value_or(own_stream_)), "cusolverDnSetStream");
  stream_ = stream.value_or(own_stream_);
}

const Card& Context::card() const { return *device_.card; }

Context& Context::helper(Helper which) {
  auto& helper = helpers_[static_cast<int>(which)];
  if (!helper) helper = std::make_unique<Context>(device_, true);
  return *helper;
}

void Context::follow(Context& other) {
  other.mark_.record(other.stream_);
  other.mark_.hold_back(stream_);
}

// A handle is kept only once it is on the stream.
cublasHandle_t Context::blas() {
  if (blas_ != nullptr) return blas_;
  cublasHandle_t handle = nullptr;
  GUSSET_CUDA(cublasCreate(&handle));
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner(handle, cublasDestroy);
  GUSSET_CUDA(cublasSetStream(handle, stream_));
  return blas_ = owner.release();
}

cusolverDnHandle_t Context::solver() {
  if (solver_ != nullptr) return solver_;
  cusolverDnHandle_t handle = nullptr;
  GUSSET_CUDA(cusolverDnCreate(&handle));
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> owner(handle, cusolverDnDestroy);
  GUSSET_CUDA(cusolverDnSetStream(handle, stream_));
  return solver_ = owner.release();
}

cusolverDnParams_t Context::solver_params() {
  if (params_ == nullptr) GUSSET_CUDA(cusolverDnCreateParams(&params_));
  return params_;
}

void* Context::allocate(Index bytes) {
  void* const data = fault_due() ? nullptr : device_.pool->allocate(std::max<Index>(bytes, 1), stream_);
  if (data == nullptr)
    throw ResourceError(fmt::format("the GPU refused {} bytes, with {:.0f} bytes available", bytes, available()));
  ++device_.users;
  return data;
}

Bytes Context::available() {
  std::size_t free = 0;
  std::size_t total = 0;
  wait();  // for pending frees
  GUSSET_CUDA(cudaMemGetInfo(&free, &total));
  const Pool::Usage pool = device_.pool->usage();
  return std::min(Bytes(free) + Bytes(pool.held), card().memory) - Bytes(pool.used);
}

void Context::wait() {
  GUSSET_CUDA(cudaStreamSynchronize(stream_));
  pinned_busy_ = false;
}

void* Context::Pinned::at_least(Index wanted) {
  if (wanted > bytes) {
    // The old block is abandoned, since freeing it would stop the whole device. Doubling bounds the waste.
    const Index size = std::max({wanted, 2 * bytes, Index{1} << 18});
    void* larger = nullptr;
    GUSSET_CUDA(cudaMallocHost(&larger, size));
    data = larger;
    bytes = size;
  }
  return data;
}

void* Context::pinned(Index bytes) {
  if (pinned_busy_) wait();
  return pinned_.at_least(bytes);
}

void Context::upload_pinned(void* to, Index bytes) {
  GUSSET_CUDA(copy_pinned(to, pinned_.data, bytes, stream_));
  pinned_busy_ = true;
}

const void* Context::download_bytes(const void* from, Index bytes) {
  if (bytes > pinned_.bytes) pinned(bytes);
  GUSSET_CUDA(copy_pinned(pinned_.data, from, bytes, stream_));
  wait();
  return pinned_.data;
}

void Context::upload(void* to, const void* from, Index bytes, int threads,
                     const std::function<void(Index, Index)>& write) {
  constexpr Index worth_the_ring = Index{1} << 20;
  if (bytes < worth_the_ring && !write)
    return GUSSET_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
  for (Index done = 0; done < bytes; done += UploadRing::slot_bytes) {
    const Index size = std::min(UploadRing::slot_bytes, bytes - done);
    device_.ring.send(stream_, [&](char* slot) {
      parallel_for(threads, size, Index{1} << 16, [&](Index begin, Index end) {
        if (write) write(done + begin, done + end);
        std::memcpy(slot + begin, static_cast<const char*>(from) + done + begin, end - begin);
      });
      GUSSET_CUDA(cudaMemcpyAsync(static_cast<char*>(to) + done, slot, size, cudaMemcpyHostToDevice, stream_));
    });
  }
}

void Context::upload_columns(void* to, const Entries& entries, Index left, Index right, int threads) {
  const Index n = entries.n;
  const Index stride = entries.stride;
  const Index scalar = bytes_of(entries.scalar);
  const bool lower = entries.lower;
  const void* from = entries.values;
  if (stride == n && !lower && right - left == n) return upload(to, from, n * n * scalar, threads);
  for (Index count = 0; left < right; left += count) {
    const Index top = lower ? left : 0;
    const Index height = (n - top) * scalar;
    count = std::min(right - left, UploadRing::slot_bytes / height);
    device_.ring.send(stream_, [&](char* slot) {
      parallel_for(threads, count, std::max<Index>(1, (Index{1} << 18) / height), [&](Index begin, Index end) {
        for (Index j = begin; j < end; ++j) {
          const Index skipped = lower ? j * scalar : 0;
          const char* column = static_cast<const char*>(from) + (top + (left + j) * stride) * scalar;
          std::memcpy(slot + j * height + skipped, column + skipped, height - skipped);
        }
      });
      GUSSET_CUDA(cudaMemcpy2DAsync(static_cast<char*>(to) + (top + left * n) * scalar, n * scalar, slot, height,
                                    height, count, cudaMemcpyHostToDevice, stream_));
    });
  }
}

}  // namespace gusset::detail::cuda
