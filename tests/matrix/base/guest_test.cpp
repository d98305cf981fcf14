// Repeatability, and what the library leaves alone in its host.
#include <dlfcn.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <thread>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include <gusset/cluster.hpp>
#include "matrix/cpu/lapack.hpp"

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// Rounding, flushing to zero and exception masks, without the flags that any arithmetic raises.
unsigned floating_point_mode() {
#ifdef __SSE__
  return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK};
#else
  return std::fegetround();
#endif
}

/// The modes of the host's own OpenMP threads, which the library's parallel regions reuse.
std::vector<unsigned> team_modes() {
  std::vector<unsigned> modes(2);
#pragma omp parallel num_threads(2) default(none) shared(modes)
  modes[omp_get_thread_num()] = floating_point_mode();
  return modes;
}

/// Restores what a test has changed on the host's behalf.
struct HostState {
  HostState() { std::fegetenv(&environment); }
  ~HostState() {
    std::fesetenv(&environment);
    openblas_set_num_threads(blas_threads);
  }

  std::fenv_t environment{};
  int blas_threads = openblas_get_num_threads();
};

/// Constructed before main and destroyed after it, when the statics of back ends and of CUDA may be gone.
struct Survivors {
  ~Survivors() {
    for (const auto& K : matrices) {
      try {
        *K *= 2;
        if (relative_error(solve(*K, Dense::column({8, 10})), Dense::column({1, 2})) < 1e-14) continue;
      } catch (const ResourceError&) {
        if (K->settings().backend == "cuda") continue;  // the driver may have shut down
      }
      std::fputs("a static matrix failed at exit\n", stderr);
      std::_Exit(1);
    }
  }

  std::vector<std::unique_ptr<MetaMat<double>>> matrices;
} survivors;

template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  INFO(std::string(name));
  REQUIRE(driver != nullptr);
  REQUIRE(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) == 0);
}

}  // namespace

BACKEND_TEST("the same calls give the same bits") {
  // On several ranks, MUMPS sums updates in the order in which they arrive.
  const auto only = [](const Choice& choice) {
    return choice.is_explicit() && (!choice.is_sparse() || rank_of(choice.settings).count == 1);
  };
  for_each({.backend = backend, .only = only, .cuda_share = 0.7}, [](const auto& config) {
    const Problem A = config.is_sparse() ? dominant_band(config.kind, 2100, 20) : dominant_band(config.kind, 300, 150);
    const Dense B = loads(A.n, 2);
    const auto outcome = [&] {
      const auto K = config.assemble(A);
      std::vector<double> all = solve(*K, B).values;
      const std::vector<double> transposed = solve_transposed(*K, B).values;
      all.insert(all.end(), transposed.begin(), transposed.end());
      all.insert(all.end(), {K->report().backward_error, K->report().condition, K->log_det()});
      return all;
    };
    const std::vector<double> first = outcome();
    REQUIRE(std::memcmp(first.data(), outcome().data(), first.size() * sizeof(double)) == 0);
  });
}

BACKEND_TEST("floating-point modes and thread counts are as the host left them, also after an error") {
  for_each({.backend = backend, .cases = 2, .share = 0.2}, [](auto config) {
    const Problem A = dominant_band(config.kind, 300, 70);
    const Dense B = loads(A.n);
    team_modes();  // new threads inherit the mode, so they must exist before it changes
    const HostState restore;
    if (config.index == 1) {
      std::fesetround(FE_UPWARD);
#ifdef __SSE__
      _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
    }
    openblas_set_num_threads(1 + static_cast<int>(config.index));
    config.settings.threads = 2 - static_cast<int>(config.index);
    const auto state = [] { return std::tuple(team_modes(), openblas_get_num_threads(), omp_get_max_threads()); };
    const auto before = state();

    const auto K = config.assemble(A);
    require_solves(config, *K, A, B);
    REQUIRE(state() == before);
    K->nullify(7);
    require_singular(*K, B);
    REQUIRE(state() == before);
  });
}

BACKEND_TEST_IN("load", "cuda-load", "a forked child solves on the CPU, and so does its parent afterwards") {
  const Problem A = dominant_band(Kind::definite, 3000, 100);
  const auto solves = [&](const std::string& where) {
    const Config<double> config{{.settings = {.backend = where, .threads = 2}}};
    return residual(A, solve(*config.assemble(A), loads(A.n)), loads(A.n)) < 30 * config.epsilon();
  };
  REQUIRE(solves(backend));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::_Exit(solves("cpu") && solves("auto") ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(solves(backend));
}

TEST_CASE("with threads = 1 no thread is started, from a compressed pattern to the answer" *
          doctest::test_suite("cpu")) {
  const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  std::ptrdiff_t started = -1;
  std::thread([&] {  // a new thread has no OpenMP team yet
    const auto before = threads();
    const Problem A = dominant_band(Kind::definite, 4000, 60);
    solve(*Config<double>{{.settings = {.backend = "cpu", .threads = 1}}}.assemble(A), loads(A.n));
    started = threads() - before;
  })
      .join();
  CHECK(started <= 0);
}

TEST_CASE("the host's current device is as it left it" * doctest::test_suite("cuda")) {
  int count = 0;
  void* context = nullptr;
  call_driver("cuInit", 0U);
  call_driver("cuDeviceGetCount", &count);
  const int last = count - 1;  // the matrices use device 0
  call_driver("cuDevicePrimaryCtxRetain", &context, last);
  call_driver("cuCtxSetCurrent", context);
  for_each({.backend = "cuda", .share = 0.1}, [&](const auto& config) {
    const Problem A = dominant_band(config.kind, 40, 3);
    require_solves(config, *config.assemble(A), A, loads(40));
    void* current = nullptr;
    call_driver("cuCtxGetCurrent", &current);
    REQUIRE(current == context);
  });
}

// The verdict is the exit status of this program.
BACKEND_TEST("static matrices are used and destroyed after main") {
  const Problem A(Kind::definite, Dense::by_rows({{2, 1}, {1, 2}}));
  for_each_accurate({.backend = backend, .kind = A.kind, .share = 0.3}, [&](const auto& config) {
    survivors.matrices.push_back(config.assemble(A));
    require_solves(config, *survivors.matrices.back(), A, Dense::column({4, 5}));
  });
}

}  // namespace gusset::test
