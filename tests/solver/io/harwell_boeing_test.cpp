// Stiffness matrices of real structures, from the Harwell-Boeing collection.
#include <cmath>
#include <set>

#include <gusset/matrix_market.hpp>

#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace gusset::test {

BACKEND_TEST_IN("data", "cuda-data", "every bcsstk and nos matrix solves within the bound, in double and mixed") {
  std::set<std::filesystem::path> files;
  for (const auto& file : std::filesystem::directory_iterator(test_data() / "matrices")) {
    const std::string name = file.path().filename();
    if (name.starts_with("bcsstk") || name.starts_with("nos")) files.insert(file.path());
  }
  REQUIRE_FALSE(files.empty());

  for (const auto& file : files) {
    INFO(file.filename().string());
    const MatrixMarket contents = read_matrix_market(file);
    if (quick() && contents.rows > 500) continue;
    std::vector<Entry> list;
    for (std::size_t at = 0; at < contents.values.size(); ++at) {
      list.push_back({contents.row_indices[at], contents.col_indices[at], contents.values[at]});
    }
    const Problem A(Kind::definite, contents.rows, list);
    const Dense B = loads(A.n, 2);

    // The largest are solved only as a host would by default; the rest by every factorization and in full too.
    const auto only = [&](const Choice& choice) {
      const Settings& settings = choice.settings;
      if (settings.precision == Precision::automatic || settings.symmetry == Symmetry::positive_definite) return false;
      const bool by_default = settings.symmetry == Symmetry::automatic && settings.kernels == Kernels::tuned;
      return choice.is_sparse() ? by_default || A.n < 4000 : (by_default && A.n < 4000) || A.n < 1100;
    };
    for_each_accurate({.backend = backend, .kind = A.kind, .only = only}, [&](const auto& config) {
      const auto K = make_matrix(contents, config.settings);
      const Dense X = solve(*K, B);
      require_path(config, A.kind, K->report());
      // The library scales by powers of two, the reference to an exactly unit diagonal; four covers the difference.
      REQUIRE(scaled_backward_error(A, X, B) <= 4 * std::max(30.0, std::sqrt(A.n)) * config.epsilon());
    });
  }
}

BACKEND_TEST_IN("data", "cuda-data", "every matrix that needs pivots solves on the tree, in 100 MB") {
  int count = 0;
  for (const auto& file : std::filesystem::directory_iterator(test_data() / "matrices/pivoted")) {
    if (file.path().extension() != ".mtx") continue;
    INFO(file.path().filename().string());
    const auto K = make_complex_matrix(read_matrix_market(file), {.backend = backend, .memory_limit = 100'000'000});
    K->factorize();
    ++count;
    if (file.path().stem() == "young1c") continue;
    const auto real = make_matrix(read_matrix_market(file), K->settings());
    solve(*real, loads(real->size()));
    CHECK(real->report().storage == Storage::sparse);
    CHECK(real->log_det() == doctest::Approx(K->log_det()).epsilon(1e-6));
    if (file.path().stem() == "hangGlider_2") CHECK(real->inertia().negative == 733);
    if (file.path().stem() == "tumorAntiAngiogenesis_2") CHECK(real->inertia().negative == 122);
  }
  CHECK(count >= 8);
}

TEST_CASE("a second scaling claims no digits that the answer lacks" * doctest::test_suite("data")) {
  const auto K = make_matrix(read_matrix_market(test_data() / "matrices/pivoted/nnc1374.mtx"), {.backend = "cpu"});
  Dense ones(K->size(), 1);
  std::ranges::fill(ones.values, 1);
  const double error = relative_error(solve(*K, multiply(*K, ones)), ones);
  CHECK(error < std::pow(10, -K->report().digits));
  CHECK_FALSE(K->report().warnings.empty());
}

}  // namespace gusset::test
