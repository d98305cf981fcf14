// The module's entry point: the back end named "cuda".
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "matrix/backend/backend.hpp"
#include "matrix/cuda/borrowed.hpp"
#include "matrix/cuda/engine.hpp"

namespace gusset::detail::cuda {
namespace {

[[noreturn]] void unavailable(std::string_view reason) {
  throw ResourceError(fmt::format("the cuda back end is not available: {}", reason));
}

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    unavailable(fmt::format("there is no NVIDIA driver, or it is older than CUDA {} needs", CUDART_VERSION / 1000));
  if (status != cudaSuccess) unavailable(cudaGetErrorString(status));
  return count;
}

/// The settings' device, if it is there.
int device_of(const Settings& settings) {
  if (const int count = device_count(); settings.device >= count)
    unavailable(fmt::format("device is {}, but the GPUs here are numbered 0 to {}", settings.device, count - 1));
  return settings.device;
}

/// Only the want of code for the card is a verdict on the build: a device that is busy or full may serve later.
cudaError_t try_kernels(int device) {
  int hosts_device = 0;
  GUSSET_CUDA(cudaGetDevice(&hosts_device));
  const cudaError_t status = cudaSetDevice(device) == cudaSuccess ? load_a_kernel() : cudaSuccess;
  cudaSetDevice(hosts_device);
  cudaGetLastError();
  const bool no_code = status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
                       status == cudaErrorInvalidDeviceFunction || status == cudaErrorJitCompilationDisabled;
  return no_code ? status : cudaSuccess;
}

class DeviceBackend final : public Backend, public DeviceMemory {
 public:
  std::vector<std::string> devices() override {
    std::vector<std::string> descriptions;
    std::map<int, cudaError_t> loads;  // by compute capability, so that few devices are started to find out
    for (int device = 0; device < device_count(); ++device) {
      cudaDeviceProp properties{};
      GUSSET_CUDA(cudaGetDeviceProperties(&properties, device));
      std::string& text = descriptions.emplace_back(fmt::format("{}, compute capability {}.{}, {:.1f} GB",
                                                                properties.name, properties.major, properties.minor,
                                                                double(properties.totalGlobalMem) / 1e9));
      const int capability = 10 * properties.major + properties.minor;
      if (!loads.contains(capability)) loads[capability] = try_kernels(device);
      if (loads[capability] != cudaSuccess)
        text += fmt::format(", which cannot run this build's kernels ({}); build with CUDAARCHS={}",
                            cudaGetErrorString(loads[capability]), capability);
    }
    if (std::ranges::none_of(loads, [](const auto& entry) { return entry.second == cudaSuccess; }))
      unavailable(fmt::format("{}", fmt::join(descriptions, "; ")));
    return descriptions;
  }

  std::unique_ptr<Engine> engine(const Settings& settings) override {
    device_of(settings);
    return make_engine(settings);
  }

  bool started() const override { return any_device_started(); }

  Capabilities capabilities() const override { return {.vendor_hermitian_ldlt = false}; }  // cuSOLVER has no hetrf
  DeviceMemory* device_memory() override { return this; }

  std::shared_ptr<const ForeignEntries> borrow(const DeviceArray& A, const Settings& settings) override {
    return std::make_shared<BorrowedEntries>(A, device_of(settings));
  }

  std::unique_ptr<Columns> columns(const DeviceArray& X, const DeviceArray& B, const Settings& settings) override {
    return device_columns(X, B, device_of(settings));
  }
};

}  // namespace
}  // namespace gusset::detail::cuda

extern "C" GUSSET_API gusset::detail::Backend* GUSSET_BACKEND_ENTRY() {
  static auto* const instance = new gusset::detail::cuda::DeviceBackend;  // never destroyed, like the module
  return instance;
}
