#include "matrix/cuda/dense/pivot_trend.hpp"

#include <doctest/doctest.h>

namespace gusset::test {
namespace {

/// Of 32 panels, the first at which the trend is hopeless, or -1.
template <class Largest>
int first_hopeless(const Largest& largest) {
  detail::cuda::PivotTrend trend;
  for (int panel = 0; panel < 32; ++panel)
    if (trend.is_hopeless(largest(panel), 31 - panel)) return panel;
  return -1;
}

}  // namespace

TEST_CASE("only pivots that keep falling stop a float factorization early" * doctest::test_suite("cpu")) {
  CHECK(first_hopeless([](int panel) { return 40 * std::pow(1e-12, panel / 31.0); }) == 7);
  CHECK(first_hopeless([](int panel) { return std::pow(1e-5, panel / 31.0); }) == -1);
  CHECK(first_hopeless([](int panel) { return panel < 5 ? 1 : 1e-5; }) == -1);
  CHECK(first_hopeless([](int panel) { return panel == 9 ? 1e-5 : 1 - 0.01 * panel; }) == -1);
  CHECK(first_hopeless([](int panel) { return std::max(5e-3, std::pow(0.1, panel)); }) == -1);
}

}  // namespace gusset::test
