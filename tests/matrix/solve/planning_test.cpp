// What `auto` chooses, and the memory that is predicted and given back.
#include <malloc.h>

#include "matrix/base/faults.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// By the heap, or on the GPU. The sanitizers' heap says zero.
double bytes_held(const std::string& backend) {
  const auto heap = mallinfo2();
  return backend == "cuda" ? double(detail::device_bytes_in_use()) : double(heap.uordblks + heap.hblkhd);
}

}  // namespace

TEST_CASE("auto counts the columns and the solves, and remembers them for the next entries" *
          doctest::test_suite("load")) {
  const Problem A = dominant_band(Kind::definite, 4000, 3);
  const Config<double> config{{.settings = {.backend = "cpu", .storage = Storage::full, .threads = 1}}};
  const auto K = config.assemble(A);
  const auto precision_for = [&](Index columns) {
    solve(*K, loads(A.n, columns));
    return K->report().precision;
  };
  CHECK(precision_for(1) == Precision::mixed);
  CHECK(precision_for(1) == Precision::mixed);
  CHECK(precision_for(1) == Precision::double_);
  for (int more = 0; more < 20; ++more) precision_for(1);
  *K *= 2;
  CHECK(precision_for(1) == Precision::double_);
  *K *= 2;
  CHECK(precision_for(1) == Precision::mixed);
  CHECK(precision_for(200) == Precision::double_);
  K->configure({.backend = "cpu", .threads = 1});
  CHECK(precision_for(200) == Precision::double_);
  CHECK(K->report().factorizations == 6);
  CHECK(K->report().flops == doctest::Approx(64e9 / 3));
}

BACKEND_TEST_IN("load", "cuda-load", "the peak memory is predicted within 15%, and release_factors gives it back") {
  const auto only = [](const Choice& choice) {
    return choice.settings.symmetry == Symmetry::automatic && choice.settings.precision != Precision::automatic;
  };
  for_each_accurate({.backend = backend, .only = only, .share = 0.5}, [](const auto& config) {
    const Index n = config.is_sparse() ? 30'000 : 2000;
    Couplings couplings = band_couplings(n, 3);
    for (Index i = 200; i < n; ++i) couplings.emplace_back(i, i - 200);
    for (Index i = 2900; i < n && config.is_tree(); ++i)
      couplings.emplace_back(i, i - 2900);  // or the vectors would outweigh it
    const Problem A = dominant(config.kind, n, couplings);
    const Dense B = loads(n);
    const std::string& where = config.settings.backend;
    const double before = bytes_held(where);
    const auto K = config.assemble(A);
    const double entries_alone = bytes_held(where) - before;
    detail::take_peak_device_bytes();
    solve(*K, B);
    const double peak = (where == "cuda" ? double(detail::take_peak_device_bytes()) : bytes_held(where)) - before;
    INFO("measured " << peak << ", predicted " << K->report().peak_bytes);
    if (peak > 0) REQUIRE(std::abs(double(K->report().peak_bytes) / peak - 1) < 0.15);

    K->release_factors();
    REQUIRE(bytes_held(where) - before <= entries_alone + 0.05 * peak);
    require_solves(config, *K, A, B);
    REQUIRE(K->report().factorizations == 2);
  });
}

BACKEND_TEST_IN("load", "cuda-load", "a refusal for memory gives one figure under any limit, and that much is enough") {
  Couplings arrowhead;
  for (Index i = 1; i < 600; ++i) arrowhead.emplace_back(i, 0);
  const auto only = [](const Choice& choice) { return choice.is_sparse(); };
  for_each_accurate({.backend = backend, .only = only, .share = 0.5}, [&](auto config) {
    const Problem A = dominant(config.kind, 600, arrowhead);
    config.settings.ordering = Ordering::natural;
    const auto needed_under = [&](Index limit) {
      config.settings.memory_limit = limit;
      const std::string message = require_error<ResourceError>([&] { solve(*config.assemble(A), loads(600)); }).what();
      return std::stoll(message.substr(message.find_first_of("0123456789")));
    };
    const Index needed = needed_under(100'000);
    REQUIRE(needed_under(needed / 6) == needed);
    config.settings.memory_limit = needed;
    const auto K = config.assemble(A);
    REQUIRE(residual(A, solve(*K, loads(600)), loads(600)) < 30 * config.epsilon());
    REQUIRE(K->report().peak_bytes <= needed);
  });
}

}  // namespace gusset::test
