// Runs one test body over every back end, storage, symmetry, precision, choice of kernels and scalar type.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <doctest/doctest.h>

#include <gusset/make_matrix.hpp>

#include "tests/support/problem.hpp"

/// Declares a test case in a suite for each back end, with one body in which `backend` is its name. The cases' names
/// differ because doctest keeps only one of two with the same name and line.
#define BACKEND_TEST_IN(cpu_suite, cuda_suite, name) \
  BACKEND_TEST_AS(DOCTEST_ANONYMOUS(body), cpu_suite, cuda_suite, name)
#define BACKEND_TEST(name) BACKEND_TEST_IN("cpu", "cuda", name)
#define BACKEND_TEST_AS(body, cpu_suite, cuda_suite, name)                                        \
  static void body(const std::string& backend);                                                   \
  TEST_CASE((name)*doctest::test_suite(cpu_suite)) { (body)("cpu"); }                             \
  TEST_CASE(name " (cuda)" * doctest::test_suite(cuda_suite)) { (body)("cuda"); }                 \
  TEST_CASE(name " (cluster)" * doctest::test_suite("cluster-" cpu_suite)) { (body)("cluster"); } \
  static void body(const std::string& backend)

/// As BACKEND_TEST_IN, for the two back ends that factor a tree by Gusset's own kernels.
#define TREE_TEST(name) TREE_TEST_IN("cpu", "cuda", name)
#define TREE_TEST_IN(cpu_suite, cuda_suite, name) TREE_TEST_AS(DOCTEST_ANONYMOUS(body), cpu_suite, cuda_suite, name)
#define TREE_TEST_AS(body, cpu_suite, cuda_suite, name)                           \
  static void body(const std::string& backend);                                   \
  TEST_CASE((name)*doctest::test_suite(cpu_suite)) { (body)("cpu"); }             \
  TEST_CASE(name " (cuda)" * doctest::test_suite(cuda_suite)) { (body)("cuda"); } \
  static void body(const std::string& backend)

namespace gusset::test {

/// Whether GUSSET_TEST_QUICK=1 asks for a thirtieth of the work, for slow tools such as compute-sanitizer.
bool quick();
inline Index thinned(Index count) { return quick() ? std::max<Index>(count / 30, 1) : count; }

/// One point of a sweep.
struct Choice {
  Settings settings;
  Kind kind = Kind::definite;  ///< a kind of matrix that the settings accept
  bool is_float = false;
  Index index = 0;  ///< which of the sweep's cases

  bool is_band() const { return settings.storage == Storage::band; }
  bool is_tree() const { return settings.storage == Storage::sparse; }
  bool is_sparse() const { return is_band() || is_tree(); }
  bool is_cluster() const { return settings.backend == "cluster"; }

  /// ScaLAPACK has none.
  bool has_ldlt() const { return !is_cluster() || is_sparse(); }
  bool has_inertia() const { return has_ldlt() || kind == Kind::definite; }
  Symmetry for_indefinite() const { return has_ldlt() ? Symmetry::symmetric : Symmetry::automatic; }

  bool is_mixed() const { return settings.precision == Precision::mixed; }

  /// Whether answers must have double accuracy; the others refuse a condition above 1e6.
  bool is_accurate() const { return !is_float && settings.precision != Precision::single; }
  bool is_explicit() const {
    return settings.symmetry != Symmetry::automatic && settings.precision != Precision::automatic;
  }
  double epsilon() const { return is_accurate() ? 0x1p-53 : 0x1p-24; }
  std::string describe() const;
};

template <class T>
struct Config : Choice {
  using Scalar = T;

  std::unique_ptr<MetaMat<T>> zeros(const Pattern& pattern) const { return make_matrix<T>(pattern, settings); }

  std::unique_ptr<MetaMat<T>> assemble(const Problem& A) const {
    auto K = zeros(A.pattern);
    for (const auto& [i, j, value] : A.entries) K->add(i, j, static_cast<T>(value));
    return K;
  }
};

struct Sweep {
  std::string backend;

  /// The kind of the test's own matrix, which is tried under every symmetry that accepts it. If this is empty, each
  /// declared symmetry comes with the hardest kind that it accepts, and "auto" comes with all three.
  std::optional<Kind> kind = {};

  /// Leaves out the configurations that the test does not apply to.
  std::function<bool(const Choice&)> only = [](const Choice&) { return true; };

  Index cases = 1;  ///< each configuration runs with index = 0 to cases - 1

  /// The parts of all (configuration, case) pairs that run, spread evenly and the same every time.
  double share = 1;
  double cuda_share = share;
  bool whole_when_quick = false;
};

/// The name of the test case that is running.
std::string_view current_test();

/// Each failure names its configuration and ends it; the sweep stops at the third. Bodies should use REQUIRE. The
/// test's name decides which pairs a thinned sweep takes, so an edit elsewhere does not change them.
void run(const Sweep& sweep, const std::function<void(const Choice&)>& body);

/// Calls body(Config<float>) and body(Config<double>).
template <class Body>
void for_each(const Sweep& sweep, Body body) {
  run(sweep, [&](const Choice& choice) {
    if (choice.is_float) return body(Config<float>{choice});
    body(Config<double>{choice});
  });
}

/// The same for double matrices with answers of double accuracy only.
template <class Body>
void for_each_accurate(Sweep sweep, Body body) {
  sweep.only = [only = sweep.only](const Choice& choice) { return choice.is_accurate() && only(choice); };
  run(sweep, [&](const Choice& choice) { body(Config<double>{choice}); });
}

}  // namespace gusset::test
