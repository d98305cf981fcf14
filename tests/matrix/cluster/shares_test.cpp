// Sparse matrices in shares: what each rank keeps, how it gets there, and what MUMPS must not pass on to the host.
#include <cmath>
#include <complex>

#include <gusset/cluster.hpp>

#include "matrix/backend/backend.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

const Settings in_shares{.backend = "cluster", .storage = Storage::sparse, .precision = Precision::double_};

/// The ranks take the entries in turn, whatever rows they own.
std::unique_ptr<MetaMat<double>> dealt_out(const Problem& A, const Settings& settings = in_shares) {
  const Rank rank = rank_of(settings);
  std::vector<Index> rows, cols;
  std::vector<double> values;
  for (std::size_t at = rank.number; at < A.entries.size(); at += rank.count) {
    rows.push_back(A.entries[at].row);
    cols.push_back(A.entries[at].col);
    values.push_back(A.entries[at].value);
  }
  auto K = make_matrix<double>(A.pattern, settings);
  add_own_entries(*K, rows, cols, values);
  return K;
}

void require_answers(MetaMat<double>& K, const Problem& A) {
  const Dense B = loads(A.n, 2);
  REQUIRE(residual(A, solve(K, B), B) < 30 * 0x1p-53);
  REQUIRE(residual(A.transposed(), solve_transposed(K, B), B) < 30 * 0x1p-53);
}

}  // namespace

TEST_SUITE("cluster-cpu") {
  TEST_CASE("a rank keeps about its part of the entries and of the factors") {
    const Problem A = Block{6, 6, 40}.clamped();
    const double ranks = rank_of(in_shares).count;
    const detail::RowShare share(detail::Structure::of(A.pattern, 1),
                                 *detail::find_backend("cluster").ranks(in_shares));
    CHECK(double(share.kept_structure(1)->nonzeros()) <= share.largest_share);
    CHECK(share.largest_share < 1.15 * double(A.pattern.nonzeros()) / ranks);

    const auto K = dealt_out(A);
    require_answers(*K, A);
    const auto whole = dealt_out(A, {.backend = "cpu", .storage = Storage::sparse, .precision = Precision::double_});
    whole->factorize();
    CHECK(double(K->report().factor_bytes) < 2 * double(whole->report().factor_bytes) / ranks);
  }

  TEST_CASE("a rank's own entries reach their keepers, however the equations are numbered") {
    for (const Storage storage : {Storage::sparse, Storage::band, Storage::full}) {
      const Problem A = dominant_band(Kind::general, 90, 4).renumbered(Random(1).permutation(90));
      const auto K = dealt_out(A, {.backend = "cluster", .storage = storage});
      CHECK(multiply(*K, Dense::identity(A.n)) == A.dense());
      require_answers(*K, A);
    }
  }

  TEST_CASE("complex elements are added by their own ranks") {
    using Complex = std::complex<double>;
    const Rank rank = rank_of(in_shares);
    const auto K = make_matrix<Complex>(Pattern::band(50, 1, 1), in_shares);
    add_own_elements(*K, [&](const AddElement<Complex>& add) {
      const Complex damped[] = {{1, 1}, {-1, -1}, {-1, -1}, {1, 1}};
      for (Index k = rank.number; k < 50; k += rank.count) add({k - 1, k}, {damped, 2, 2});
    });
    std::vector<Complex> x(50);
    x.back() = 2;
    K->solve(MatrixView<Complex>{x.data(), 50, 1}, MatrixView<const Complex>{x.data(), 50, 1});
    CHECK(std::abs(x.back() - Complex(50, -50)) < 1e-10);
  }

  TEST_CASE("an entry outside the pattern is refused on all ranks, and leaves their shares in agreement") {
    const Problem A = dominant_band(Kind::general, 40, 2);
    const auto K = dealt_out(A);
    const bool culprit = rank_of(in_shares).number == 0;
    const std::vector<double> values{1, 1};
    const auto add = [&] { add_own_entries(*K, {culprit ? 39 : -1, culprit ? 39 : -1}, {38, 0}, values); };
    require_error<InputError>(add, {"row 39, column 0", "outside"});
    require_answers(*K, {Kind::general, entries(*K)});
  }

  TEST_CASE("sparse entries follow the settings on and off the cluster, and add to those of any other matrix") {
    const Problem A = dominant_band(Kind::general, 60, 3), narrow = dominant_band(Kind::general, 60, 1);
    const auto K = dealt_out(A, {.backend = "cpu", .storage = Storage::band});
    for (const char* backend : {"cluster", "cpu", "cluster"}) {
      K->configure({.backend = backend});
      require_answers(*K, A);
      CHECK(K->report().backend == backend);
    }
    for (const Settings& settings : {in_shares, Settings{.backend = "cpu"}}) {
      const auto other = dealt_out(narrow, settings), sum = dealt_out(A, settings);
      *K += 2.0 * *other;
      *sum -= *K;
      *sum += 2.0 * *other;
      CHECK(norm_inf(multiply(*sum, Dense::identity(A.n))) == 0);
      *K -= 2.0 * *other;
    }
  }

  TEST_CASE("a band may be as wide as it is long, and has its inertia") {
    Pattern wide(6000);
    wide.connect({0, 5999});
    BandMatCluster<double> K(wide, {.ordering = Ordering::natural});
    for (Index i = 1; i < 5999; ++i) K.set(i, i, 1);
    K.set(0, 5999, 2);
    K.set(5999, 0, 2);
    CHECK(K.inertia() == Inertia{5999, 1});
    CHECK(K.log_det() == doctest::Approx(std::log(4)));
    CHECK(K.report().half_bandwidth == 5999);
  }

  TEST_CASE("the factors of a band are little larger than the band") {
    Couplings couplings = band_couplings(6000, 1);
    for (Index i = 150; i < 6000; ++i) couplings.emplace_back(i, i - 150);
    const Problem A = dominant(Kind::definite, 6000, couplings);
    const auto K = dealt_out(A, {.backend = "cluster",
                                 .storage = Storage::band,
                                 .precision = Precision::double_,
                                 .ordering = Ordering::natural});
    require_answers(*K, A);
    CHECK(K->report().factor_bytes < 8 * A.n * 150 * 3 / 2);
  }

  TEST_CASE("a band may be shorter than one of the blocks that MUMPS is given") {
    Settings settings = in_shares;
    settings.storage = Storage::band;
    settings.ordering = Ordering::given;
    for (const Kind kind : {Kind::definite, Kind::indefinite, Kind::general})
      for (Index n = 2; n <= 10; ++n) {
        Problem A(kind, conditioned(kind, n, 2));
        std::vector<Index> backwards;
        for (Index i = n; i > 0; --i) backwards.push_back(i - 1);
        A.pattern.set_order(backwards);
        require_answers(*dealt_out(A, settings), A);
      }
  }

  TEST_CASE("workspace that delayed pivots outgrow is enlarged, as far as memory_limit allows") {
    // Each of m equations has next to no pivot until the last m have theirs, so all end in one front of 2 m. The given
    // order foresees a front of m, and m of two.
    constexpr Index m = 400;
    std::vector<Entry> list;
    std::vector<Index> order;
    for (Index i = 0; i < m; ++i) {
      list.insert(list.end(), {{i, m + i, 1}, {m + i, i, 1}, {i, i, 1e-5}});
      for (Index j = 0; j < m; ++j) list.push_back({m + i, m + j, i == j ? 1 : 1e-3});
      order.insert(order.end(), {2 * i, 2 * i + 1});
    }
    Problem A(Kind::indefinite, 2 * m, list);
    A.pattern.set_order(order);
    Settings settings = in_shares;
    settings.ordering = Ordering::given;
    const auto K = dealt_out(A, settings);
    CHECK(K->inertia() == Inertia{m, m});
    require_answers(*K, A);
    settings.memory_limit = K->report().peak_bytes * 11 / 10;
    K->configure(settings);
    require_error<ResourceError>([&] { K->factorize(); }, {"delayed pivots", "memory_limit"});
  }

  TEST_CASE("a rigid spider that is unsymmetric by 1e-12 costs at most twice what the symmetric one does") {
    const Block block{4, 4, 19};  // of 500 nodes, each tied to the first equation
    const auto flops = [&](double skew) {
      std::vector<Entry> list = block.clamped().entries;
      for (Index i = 1; i < block.equations(); ++i)
        list.insert(list.end(), {{i, i, 1}, {0, 0, 1}, {i, 0, -1 - skew}, {0, i, -1}});
      for (Entry& entry : list) entry.value *= entry.row > entry.col ? 1 + skew : 1;
      const Problem A(Kind::general, block.equations(), list);
      const auto K = dealt_out(A);
      require_answers(*K, A);
      return K->report().flops;
    };
    CHECK(flops(1e-12) <= 2 * flops(0));
  }

  TEST_CASE("ranks may let go of their factors at different times") {
    const Problem A = Block{7, 7, 7}.clamped();
    const auto K = dealt_out(A);
    K->factorize();
    auto copy = K->clone();
    *K *= 1;
    if (rank_of(in_shares).number % 2 == 1) copy.reset();
    require_answers(*K, A);
    if (rank_of(in_shares).number % 2 == 0) copy.reset();
    require_answers(*K, A);
  }
}

}  // namespace gusset::test
