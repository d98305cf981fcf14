// cuDSS is loaded at run time, so that a bench built with its header also runs where its library is missing.
#include "gpu.hpp"

#if __has_include(<cudss.h>)
#include <cudss.h>
#include <dlfcn.h>

#include "device_array.hpp"

#define CUDSS(name) reinterpret_cast<decltype(&(name))>(dlsym(library(), #name))

namespace bench::gpu {
namespace {

void* library() {
  static void* const handle = dlopen("libcudss.so.1", RTLD_NOW);
  return handle;
}

}  // namespace

std::optional<PeerTimes> cudss(const Sparse& places, int type, const void* values, const void* b, void* x, int columns,
                               Index limit) {
  if (library() == nullptr) return std::nullopt;
  const Index n = places.n(), nonzeros = std::ssize(places.columns), bytes = type == 6 ? 16 : 8;
  const auto scalar = type == 6 ? CUDA_C_64F : CUDA_R_64F;
  const auto kind = type == 2 ? CUDSS_MTYPE_SPD : (type == 11 ? CUDSS_MTYPE_GENERAL : CUDSS_MTYPE_SYMMETRIC);
  const DeviceArray<int> offsets(places.offsets);
  const DeviceArray<int> indices(places.columns);
  const DeviceArray<char> entries(bytes * nonzeros);
  const DeviceArray<char> right_side(bytes * n * columns);
  const DeviceArray<char> solution(bytes * n * columns);

  cudssHandle_t handle = nullptr;
  cudssConfig_t config = nullptr;
  cudssData_t data = nullptr;
  cudssMatrix_t A = nullptr;
  cudssMatrix_t X = nullptr;
  cudssMatrix_t B = nullptr;
  check(CUDSS(cudssCreate)(&handle));
  check(CUDSS(cudssSetThreadingLayer)(handle, "libcudss_mtlayer_gomp.so.1"));
  check(CUDSS(cudssConfigCreate)(&config));
  if (const int hybrid = 1; limit > 0) {
    check(CUDSS(cudssConfigSet)(config, CUDSS_CONFIG_HYBRID_MEMORY_MODE, &hybrid, sizeof(hybrid)));
    check(CUDSS(cudssConfigSet)(config, CUDSS_CONFIG_HYBRID_DEVICE_MEMORY_LIMIT, &limit, sizeof(limit)));
  }
  check(CUDSS(cudssMatrixCreateCsr)(&A, n, n, nonzeros, offsets.data(), nullptr, indices.data(), entries.data(),
                                    CUDA_R_32I, CUDA_R_32I, scalar, kind,
                                    type == 11 ? CUDSS_MVIEW_FULL : CUDSS_MVIEW_UPPER, CUDSS_BASE_ZERO));
  Index width = 0;
  const auto set_width = [&](Index wanted) {
    width = wanted;
    for (cudssMatrix_t made : {X, B})
      if (made != nullptr) check(CUDSS(cudssMatrixDestroy)(made));
    check(CUDSS(cudssMatrixCreateDn)(&X, n, width, n, solution.data(), scalar, CUDSS_LAYOUT_COL_MAJOR));
    check(CUDSS(cudssMatrixCreateDn)(&B, n, width, n, right_side.data(), scalar, CUDSS_LAYOUT_COL_MAJOR));
  };
  set_width(1);

  const auto execute = [&](int phase) { check(CUDSS(cudssExecute)(handle, phase, config, data, A, X, B)); };
  const auto solve_once = [&] {
    check(cudaMemcpy(right_side.data(), b, bytes * n * width, cudaMemcpyHostToDevice));
    execute(CUDSS_PHASE_SOLVE);
    check(cudaMemcpy(x, solution.data(), bytes * n * width, cudaMemcpyDeviceToHost));
  };
  const auto factor_and_solve = [&](bool analyse) {
    entries.upload(static_cast<const char*>(values));
    if (analyse) execute(CUDSS_PHASE_ANALYSIS);  // which reads the values, for its matching
    execute(CUDSS_PHASE_FACTORIZATION);
    solve_once();
  };
  const auto from_scratch = [&] {
    offsets.upload(places.offsets.data());
    indices.upload(places.columns.data());
    factor_and_solve(true);
  };
  const auto forget = [&] {
    if (data != nullptr) check(CUDSS(cudssDataDestroy)(handle, data));
    check(CUDSS(cudssDataCreate)(handle, &data));
  };
  PeerTimes times{brief_ms(from_scratch, forget), brief_ms([&] { factor_and_solve(false); }), brief_ms(solve_once)};
  set_width(columns);
  times.many = columns > 1 ? brief_ms(solve_once) : times.repeat;
  std::int64_t stored = 0, estimates[16] = {};
  std::size_t written = 0;
  check(CUDSS(cudssDataGet)(handle, data, CUDSS_DATA_LU_NNZ, &stored, sizeof(stored), &written));
  check(CUDSS(cudssDataGet)(handle, data, CUDSS_DATA_MEMORY_ESTIMATES, estimates, sizeof(estimates), &written));
  times.factor_bytes = double(bytes * stored);
  times.peak_bytes = double(estimates[1]) + double((4 + bytes) * nonzeros + (4 + 2 * bytes) * n);  // with A, b and x

  for (cudssMatrix_t made : {A, X, B}) check(CUDSS(cudssMatrixDestroy)(made));
  check(CUDSS(cudssDataDestroy)(handle, data));
  check(CUDSS(cudssConfigDestroy)(config));
  check(CUDSS(cudssDestroy)(handle));
  return times;
}

}  // namespace bench::gpu

#else

std::optional<bench::PeerTimes> bench::gpu::cudss(const Sparse& /*places*/, int /*type*/, const void* /*values*/,
                                                  const void* /*b*/, void* /*x*/, int /*columns*/, Index /*limit*/) {
  return std::nullopt;
}

#endif
