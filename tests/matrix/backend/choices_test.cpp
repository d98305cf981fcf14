// Choices that depend on hardware which the test machine may not have.
#include <fstream>

#include "matrix/base/memory.hpp"
#include "matrix/cpu/vectorised.hpp"
#include "tests/support/cards.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace gusset::test {
namespace {

namespace fs = std::filesystem;

/// What host_memory_available makes of these files, with 8 GB free on the machine.
double available_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const fs::path root = ScratchFile("").path;
  const auto write = [&](const fs::path& name, const char* text) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("proc/meminfo", "MemTotal: 16000000 kB\nMemAvailable: 7812500 kB\n");
  for (const auto& [name, text] : files) write(name, text);
  const double result = detail::host_memory_available(root);
  fs::remove_all(root);
  return result;
}

}  // namespace

TEST_SUITE("cpu") {
  TEST_CASE("each kind of card gets the arithmetic that it is good at") {
    using namespace detail::cuda;
    constexpr Card hopper = reference_card;
    constexpr Card volta{7, 0, 2, 80, 98'304, 1.53e9, 900e9};
    const auto band = [](Index width) {
      return detail::analyse(*detail::Structure::of(Pattern::band(8 * width, width, width), 1), Storage::band,
                             Ordering::natural, 1);
    };
    const auto full = std::make_shared<detail::Symbolic>(detail::Symbolic{16384, 16384.0 * 16384});
    const auto wide = band(1100), narrow = band(200);
    const auto floats = [](const auto& symbolic, Factorization method = Factorization::cholesky,
                           Kernels kernels = Kernels::tuned) {
      return detail::FactorOptions{
          .symbolic = symbolic, .method = method, .scalar = detail::Scalar::float_, .kernels = kernels, .rough = true};
    };
    const auto mixed_pays = [](const Card& card, detail::FactorOptions options, Index columns = 1) {
      const auto seconds = [&](double passes) {
        const detail::Work work = options.symbolic->work(options.method, options.scalar, is_tiled(card, options));
        return total_seconds(work, rates_of(card, work, options), {1, columns, passes});
      };
      const double mixed = seconds(4);
      options.scalar = detail::Scalar::double_;
      return mixed < seconds(1);
    };

    CHECK(on_tensor_cores(hopper, full->n, floats(full, Factorization::lu)));
    CHECK(mixed_pays(hopper, floats(full)));
    CHECK_FALSE(mixed_pays(hopper, floats(full), 500));
    CHECK_FALSE(mixed_pays(hopper, floats(full, Factorization::cholesky, Kernels::vendor)));
    CHECK_FALSE(mixed_pays(hopper, floats(wide)));
    CHECK(on_tensor_cores(hopper, full->n, floats(full, Factorization::ldlt)));
    CHECK_FALSE(in_panels(hopper, full->n, floats(full, Factorization::ldlt, Kernels::vendor)));
    CHECK(mixed_pays(ada, floats(wide)));
    for (const Card& card : {volta, turing, ampere, ada}) {
      CHECK_FALSE(on_tensor_cores(card, full->n, floats(full)));
      CHECK(mixed_pays(card, floats(full)));
      CHECK_FALSE(is_tiled(card, floats(wide)));
      CHECK(is_tiled(card, floats(narrow)));
    }
  }

  TEST_CASE("a card's rates follow its properties, and stay below its peaks") {
    using detail::Scalar;
    const auto rates = [](const Card& card, Scalar scalar) {
      const detail::FactorOptions options{std::make_shared<detail::Symbolic>(detail::Symbolic{16384}),
                                          Factorization::cholesky, scalar};
      return rates_of(card, options.symbolic->work(options.method, scalar, false), options);
    };
    CHECK(turing.float_flops() == doctest::Approx(7.1e12).epsilon(0.01));  // as the makers give them
    CHECK(ampere.float_flops() == doctest::Approx(19.2e12).epsilon(0.01));
    CHECK(ada.float_flops() == doctest::Approx(82.6e12).epsilon(0.01));
    for (const Card& card : {turing, ampere, ada}) {
      const double peak = card.float_flops(), in_double = peak / card.double_slowdown;
      CHECK(rates(card, Scalar::float_).factor_flops / peak == doctest::Approx(0.6).epsilon(0.1));
      CHECK(rates(card, Scalar::double_).factor_flops / in_double == doctest::Approx(0.8).epsilon(0.1));
      CHECK(rates(card, Scalar::float_).product_flops < in_double);
      CHECK(rates(card, Scalar::float_).bandwidth < card.bandwidth);
    }
  }

  TEST_CASE("LU is left to cuSOLVER where a card cannot run a leaf's blocks at once") {
    using detail::Scalar;
    const detail::cuda::Card slice{.major = 9, .double_slowdown = 2, .multiprocessors = 16};
    const auto own = [&](Index n, Scalar scalar) {
      return in_panels(slice, n,
                       {.symbolic = std::make_shared<detail::Symbolic>(detail::Symbolic{n}), .scalar = scalar});
    };
    CHECK((own(16384, Scalar::float_) && !own(16385, Scalar::float_)));
    CHECK((own(8192, Scalar::double_) && !own(8193, Scalar::double_)));
    CHECK((own(8192, Scalar::complex_float) && !own(8193, Scalar::complex_float)));
  }

  TEST_CASE("the kernels for narrower vector units keep the contract") {
    const int widest = detail::cpu::vector_bytes();
    for (int bytes = 16; bytes < widest; bytes *= 2) {
      INFO(bytes << " bytes");
      detail::cpu::limit_vector_bytes(bytes);
      for_each({.backend = "cpu", .only = &Choice::is_explicit}, [](const auto& config) {
        const Problem A = dominant_band(config.kind, 200, 70);
        require_solves(config, *config.assemble(A), A, loads(A.n, 3));
      });
    }
    detail::cpu::limit_vector_bytes(widest);
    CHECK(detail::cpu::vector_bytes() == widest);
  }

  TEST_CASE("a container's limit counts, at any level, and its file cache is room") {
    CHECK(available_with({}) == 8e9);
    CHECK(available_with({{"proc/self/cgroup", "0::/pod/job\n"}, {"sys/fs/cgroup/pod/job/memory.max", "max\n"}}) ==
          8e9);
    CHECK(available_with({{"proc/self/cgroup", "0::/pod/job\n"},
                          {"sys/fs/cgroup/pod/job/memory.max", "4000000000\n"},
                          {"sys/fs/cgroup/pod/memory.max", "2000000000\n"},
                          {"sys/fs/cgroup/pod/memory.current", "1500000000\n"},
                          {"sys/fs/cgroup/pod/memory.stat", "anon 1\nactive_file 100\ninactive_file 20\n"}}) ==
          500'000'120);
    CHECK(available_with({{"proc/self/cgroup", "5:cpu:/other\n4:memory:/not/mounted/here\n"},
                          {"sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000000\n"},
                          {"sys/fs/cgroup/memory/memory.usage_in_bytes", "250000000\n"}}) == 7.5e8);
  }
}

}  // namespace gusset::test
