// Matrices on a tree of fronts.
#include <gusset/band_mat.hpp>

#include "matrix/cpu/vectorised.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// A shuffled grid with `unknowns` a node, each node coupled to the 26 around it.
Problem dominant_grid(Kind kind, std::array<Index, 3> size, Index unknowns) {
  const Index n = size[0] * size[1] * size[2] * unknowns;
  const auto point = [&](Index i) {
    return std::array{i / unknowns % size[0], i / unknowns / size[0] % size[1], i / unknowns / size[0] / size[1]};
  };
  Couplings couplings;
  for (Index i = 0; i < n; ++i)
    for (Index j = std::max<Index>(0, i - unknowns * (size[0] * std::min(size[1], size[2] * size[2]) + size[0] + 2));
         j < i; ++j)
      if (std::ranges::equal(point(i), point(j), [](Index a, Index b) { return std::abs(a - b) <= 1; }))
        couplings.emplace_back(i, j);
  return dominant(kind, n, couplings).renumbered(Random(n).permutation(n));
}

void require_tree_solves(const Config<double>& config, const Problem& A, Index columns) {
  const auto K = config.assemble(A);
  require_solves(config, *K, A, loads(A.n, columns));
  REQUIRE(K->report().storage == Storage::sparse);
  REQUIRE(K->report().iterations <= (K->report().precision == Precision::double_ ? 1 : 5));
  if (A.kind == Kind::indefinite) REQUIRE(K->inertia() == diagonal_signs(A));
}

}  // namespace

BACKEND_TEST("fronts of every width and height are factored, and solve for any number of columns") {
  const auto only = [](const Choice& choice) { return choice.is_tree() && choice.is_explicit() && !choice.is_float; };
  run({.backend = backend, .only = only, .cases = 6}, [](const Choice& choice) {
    constexpr std::array<Index, 3> sizes[] = {{7, 7, 8}, {31, 30, 1}, {9, 9, 9}, {3, 3, 40}, {4, 4, 4}, {2, 2, 3}};
    const Problem A = dominant_grid(choice.kind, sizes[choice.index], std::array{3, 1, 1, 2, 13, 65}[choice.index]);
    require_tree_solves({choice}, A, std::array{1, 3, 8, 19, 2, 140}[choice.index]);
  });
}

TREE_TEST("a tree gives the same bits again, and for any number of threads") {
  const Problem A = Block{9, 8, 10}.clamped();
  for (const Precision precision : {Precision::double_, Precision::mixed}) {
    const auto solved = [&](int threads) {
      const Config<double> config{
          {.settings = {.backend = backend, .storage = Storage::sparse, .precision = precision, .threads = threads}}};
      return solve(*config.assemble(A), loads(A.n, 5));
    };
    REQUIRE(solved(1) == solved(5));
  }
}

BACKEND_TEST("a tree has the determinant and the inertia of the full matrix, and names the same bad pivot each time") {
  const Problem A = Block{4, 5, 6}.clamped();
  const auto shifted = [&](Settings settings) {
    auto K = Config<double>{{.settings = std::move(settings)}}.assemble(A);
    for (Index i = 0; i < A.n; ++i) K->add(i, i, -0.07 * (*K)(i, i));
    return K;
  };
  const auto tree = shifted({.backend = backend, .storage = Storage::sparse}),
             full = shifted({.backend = "cpu", .storage = Storage::full});
  REQUIRE(full->inertia().negative > 3);
  CHECK(tree->inertia() == full->inertia());
  CHECK(tree->log_det() == doctest::Approx(full->log_det()).epsilon(1e-10));
  CHECK(tree->report().storage == Storage::sparse);
  const auto refusal = [&](int threads) {
    const auto K = shifted(
        {.backend = backend, .storage = Storage::sparse, .symmetry = Symmetry::positive_definite, .threads = threads});
    return std::string(require_error<InputError>([&] { K->factorize(); }, {"is negative"}).what());
  };
  CHECK(refusal(1) == refusal(4));
}

BACKEND_TEST("what needs pivots stays on the tree") {
  const Problem grid = dominant_grid(Kind::definite, {6, 6, 6}, 1);
  const Config<double> config{
      {.settings = {.backend = backend, .storage = Storage::sparse, .precision = Precision::double_}}};
  // Each change is to a single row, so that only the check of all the entries can find it.
  const Entry coupling =
      *std::ranges::find_if(grid.entries, [](const Entry& entry) { return entry.col == 1 && entry.row > 1; });
  for (const Entry& change : {Entry{1, 1, 0}, Entry{coupling.row, 1, 7}}) {
    std::vector<Entry> list = grid.entries;
    std::erase_if(list, [&](const Entry& entry) { return entry.row == change.row && entry.col == change.col; });
    list.push_back(change);
    const Problem A(Kind::general, grid.n, list);
    const auto K = config.assemble(A);
    CHECK(residual(A, solve(*K, loads(A.n)), loads(A.n)) < 30 * config.epsilon());
    CHECK(K->report().storage == Storage::sparse);
    CHECK_FALSE(K->report().fallback.has_value());
  }
  // In any order, the second pivot of this one is zero.
  const Problem A(
      Kind::indefinite, 3,
      {{0, 0, 1}, {1, 1, 1}, {2, 2, 1}, {0, 1, 1}, {1, 0, 1}, {0, 2, 1}, {2, 0, 1}, {1, 2, -1}, {2, 1, -1}});
  const auto K = config.assemble(A);
  CHECK(residual(A, solve(*K, loads(3)), loads(3)) < 30 * config.epsilon());
  CHECK(K->report().storage == Storage::sparse);
  CHECK(K->inertia() == Inertia{2, 1});
}

BACKEND_TEST_IN("load", "cuda-load", "a diagonal, an arrow and many separate parts take linear memory on a tree") {
  const Index n = thinned(90'000);
  for (const Index part : {Index{1}, n, Index{3}}) {
    INFO("parts of " << part);
    Couplings couplings;
    for (Index i = 0; i < n; ++i)
      if (i % part != 0) couplings.emplace_back(i, i - i % part);
    const Problem A = dominant(Kind::definite, n, couplings);
    const Config<double> config{
        {.settings = {.backend = backend, .storage = Storage::sparse, .precision = Precision::double_}}};
    const auto K = config.assemble(A);
    require_solves(config, *K, A, loads(n));
    CHECK(K->report().factor_bytes < (backend == "cluster" ? 150 : 50) * n);  // MUMPS has a header for each front
  }
}

TEST_SUITE("cpu") {
  TEST_CASE("the kernels of a tree agree at every vector width") {
    for (const int bytes : {16, 32, 64}) {
      detail::cpu::limit_vector_bytes(bytes);
      for (const Precision precision : {Precision::double_, Precision::mixed})
        for (const Index columns : {1, 21}) {
          const Config<double> config{{{"cpu", Storage::sparse, Symmetry::symmetric, precision}, Kind::indefinite}};
          require_tree_solves(config, dominant_grid(Kind::indefinite, {6, 7, 5}, 3), columns);
        }
    }
  }

  TEST_CASE("auto takes a tree for a solid, and a band for a chain or where the settings need one") {
    const auto storage = [](const Problem& A, Settings settings) {
      settings.backend = "cpu";
      const auto K = Config<double>{{.settings = settings}}.assemble(A);
      K->factorize();
      CHECK_FALSE(K->report().fallback.has_value());
      return K->report().storage;
    };
    const Problem solid = Block{10, 10, 10}.clamped();
    CHECK(storage(solid, {}) == Storage::sparse);
    CHECK(storage(solid, {.ordering = Ordering::rcm}) == Storage::band);
    CHECK(storage(solid, {.kernels = Kernels::vendor}) == Storage::band);
    const Problem chain = dominant_band(Kind::definite, 2000, 3);
    CHECK(storage(chain, {}) == Storage::band);
    CHECK(storage(chain.renumbered(Random(1).permutation(chain.n)), {}) == Storage::band);
    CHECK(storage(chain, {.ordering = Ordering::amd}) == Storage::sparse);
    CHECK(storage(chain, {.symmetry = Symmetry::general}) == Storage::band);
    CHECK(storage(chain, {.symmetry = Symmetry::symmetric}) == Storage::sparse);
    require_error<InputError>([&] { storage(solid, {.storage = Storage::sparse, .kernels = Kernels::vendor}); },
                              {"vendor"});
    require_error<InputError>([&] { BandMat<double>(solid.pattern, {.ordering = Ordering::dissection}); }, {"no band"});
    require_error<InputError>([&] { BandMat<double>(solid.pattern, {.storage = Storage::sparse}); }, {"band matrix"});
  }

  TEST_CASE("a given order is followed, and a bad one is refused") {
    Couplings couplings;
    for (Index i = 1; i < 200; ++i) couplings.emplace_back(i, 0);
    Problem arrow = dominant(Kind::definite, 200, couplings);
    for (const Storage storage : {Storage::sparse, Storage::band}) {
      const Config<double> config{
          {.settings = {
               .backend = "cpu", .storage = storage, .precision = Precision::double_, .ordering = Ordering::given}}};
      if (storage == Storage::sparse)
        require_error<InputError>([&] { config.assemble(arrow)->factorize(); }, {"needs an order"});
      const auto flops = [&](bool hub_last) {
        std::vector<Index> order(arrow.n);
        for (Index i = 0; i < arrow.n; ++i) order[i] = (i + Index{hub_last}) % arrow.n;
        arrow.pattern.set_order(order);
        const auto K = config.assemble(arrow);
        require_solves(config, *K, arrow, loads(arrow.n));
        CHECK(K->report().ordering == Ordering::given);
        return K->report().flops;
      };
      CHECK(flops(true) < 0.7 * flops(false));
    }
    Pattern pattern(3);
    require_error<InputError>([&] { pattern.set_order({0, 1}); }, {"3 equations"});
    require_error<InputError>([&] { pattern.set_order({0, 1, 3}); }, {"outside"});
    require_error<InputError>([&] { pattern.set_order({0, 1, 1}); }, {"twice"});
  }
}

}  // namespace gusset::test
