// Streams, handles and memory. Nothing here synchronises the whole device: cudaFree, cudaFreeHost and cublasDestroy
// would, so streams and handles are pooled for the life of the process and memory is freed in stream order.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <nvtx3/nvToolsExt.h>

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "matrix/base/faults.hpp"
#include "matrix/base/memory.hpp"
#include "matrix/cuda/card.hpp"

/// Makes a CUDA, cuBLAS or cuSOLVER call, or launches a kernel, and throws ResourceError if it fails.
#define GUSSET_CUDA(...)                                                                              \
  (::gusset::detail::fault_due() ? ::gusset::detail::cuda::fail(#__VA_ARGS__, "a fault was injected") \
                                 : ::gusset::detail::cuda::check(__VA_ARGS__, #__VA_ARGS__))

namespace gusset::detail::cuda {

[[noreturn]] void fail(std::string_view call, std::string_view reason);
void check(cudaError_t status, const char* call);
void check(cublasStatus_t status, const char* call);
void check(cusolverStatus_t status, const char* call);

/// Names a phase for NVIDIA's profilers while it lives.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name) { nvtxRangePushA(name); }
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange() { nvtxRangePop(); }
};

/// Makes a device the thread's current one while it lives.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int device_;
  int hosts_device_ = 0;
};

/// A point in a stream.
class Event {
 public:
  enum class Timing { off, on };

  Event() = default;
  explicit Event(Timing timing) : timing_(timing) {}

  void record(cudaStream_t stream);
  void hold_back(cudaStream_t stream) const { GUSSET_CUDA(cudaStreamWaitEvent(stream, event_.get())); }
  void wait() const;

  /// Waits. Both need Timing::on.
  double seconds_since(const Event& earlier) const;

 private:
  Timing timing_ = Timing::off;
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

/// Asks once, and starts nothing.
const Card& card_of(int device);

/// Whether kernels on that device can use the address as device memory.
bool lies_on_device(const void* address, int device);

/// A context's further streams.
enum class Helper { look_ahead, upload, download };

/// What all the matrices on one GPU share.
struct Device;

/// Frees memory from Context::allocate, in the order of a stream.
void release(Device& device, void* data, cudaStream_t stream) noexcept;

/// A non-blocking stream with its handles and pinned memory. One matrix has it at a time. Every call needs its
/// device to be the current one.
class Context {
 public:
  struct Return {
    void operator()(Context* context) const noexcept;
  };
  using Lease = std::unique_ptr<Context, Return>;

  /// An idle context of that device, or a new one.
  static Lease lease(int device);

  explicit Context(Device& device, bool urgent = false);

  cudaStream_t stream() const { return stream_; }
  Device& device() const { return device_; }
  const Card& card() const;

  /// Waits for its own stream and its helpers', and ignores their errors.
  void drain() const noexcept;

  /// Moves the context and its handles to the host's stream or, given none, back to its own.
  void run_on(std::optional<cudaStream_t> stream);

  /// Made on first use. Its work goes before that of ordinary streams.
  Context& helper(Helper which);

  /// Holds later work back until the other context has done all that it has been given.
  void follow(Context& other);

  /// Made on first use, since that loads the library's kernels.
  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  cusolverDnParams_t solver_params();

  /// From the device's pool. Free it with `release` on this stream.
  void* allocate(Index bytes);

  /// What `allocate` could still give.
  Bytes available();

  void wait();

  /// Pinned memory for small transfers. Waits for any transfer that still reads it.
  void* pinned(Index bytes);
  void upload_pinned(void* to, Index bytes);

  /// Pinned memory that no other call here uses.
  void* staging(Index bytes) { return staging_.at_least(bytes); }

  /// `count` values, on the host; valid until the next use of the pinned memory.
  template <class T>
  std::span<const T> download(const T* from, Index count) {
    return {static_cast<const T*>(download_bytes(from, count * Index{sizeof(T)})), static_cast<std::size_t>(count)};
  }

  /// Uploads pageable memory, which may change once this returns. If there is a `write`, it fills each range of bytes
  /// just before that is read.
  void upload(void* to, const void* from, Index bytes, int threads,
              const std::function<void(Index, Index)>& write = {});

  /// The same for the columns [left, right) of a full matrix, or of its lower triangle. It lands with stride n.
  void upload_columns(void* to, const Entries& entries, Index left, Index right, int threads);

 private:
  struct Pinned {
    void* at_least(Index wanted);

    void* data = nullptr;
    Index bytes = 0;
  };

  const void* download_bytes(const void* from, Index bytes);

  Device& device_;
  cudaStream_t own_stream_ = nullptr;
  cudaStream_t stream_ = nullptr;
  cublasHandle_t blas_ = nullptr;
  cusolverDnHandle_t solver_ = nullptr;
  cusolverDnParams_t params_ = nullptr;
  Pinned pinned_;
  Pinned staging_;
  bool pinned_busy_ = false;
  Event mark_;
  std::array<std::unique_ptr<Context>, 3> helpers_;
};

/// A helper that is waited for when the scope ends, however it ends: only then may the memory that it used be freed.
class HelperScope {
 public:
  HelperScope(Context& context, Helper which) : helper_(context.helper(which)) {}
  HelperScope(const HelperScope&) = delete;
  HelperScope& operator=(const HelperScope&) = delete;
  ~HelperScope() { cudaStreamSynchronize(helper_.stream()); }

  Context& operator*() const { return helper_; }
  Context* operator->() const { return &helper_; }

 private:
  Context& helper_;
};

/// Device memory. It is freed in the order of the stream that took it; any other stream that used it has been
/// waited for by then, because every public call ends by waiting for its own.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Context& context, Index count)
      : data_(static_cast<T*>(context.allocate(count * Index{sizeof(T)})),
              {&context.device(), context.stream(), count * Index{sizeof(T)}}) {
    count_device_bytes(bytes());
  }

  /// A copy of host memory.
  Buffer(Context& context, std::span<const T> values, int threads = 1) : Buffer(context, std::ssize(values)) {
    context.upload(data(), values.data(), bytes(), threads);
  }

  T* data() const { return data_.get(); }
  Index bytes() const { return data_ ? data_.get_deleter().bytes : 0; }
  Index size() const { return bytes() / Index{sizeof(T)}; }

  /// At least `count` values of scratch; what was there is lost.
  T* reserve(Context& context, Index count) {
    if (!data_ || size() < count) {
      *this = {};
      *this = Buffer(context, count);
    }
    return data();
  }

 private:
  struct Free {
    Device* device;
    cudaStream_t stream;
    Index bytes;
    void operator()(T* data) const noexcept {
      release(*device, data, stream);
      count_device_bytes(-bytes);
    }
  };
  std::unique_ptr<T, Free> data_;
};

/// Whether any device has been started.
bool any_device_started();

}  // namespace gusset::detail::cuda
