// LDL', LU and complex entries on the tree, against LAPACK on the full matrix.
#include <complex>
#include <map>

#include "matrix/cpu/vectorised.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

enum class Image { none, plain, conjugate };

template <class T>
class RandomSparse {
 public:
  RandomSparse(Index size, Image how, std::uint64_t seed) : n(size), mirror(how), random(seed) {}

  T number() {
    if constexpr (ComplexScalar<T>) return {random.real(), random.real()};
    return random.real();
  }

  void put(Index i, Index j, T value) {
    if (i == j && mirror == Image::conjugate) value = std::real(value);
    entries[{i, j}] = value;
    if constexpr (ComplexScalar<T>) value = mirror == Image::conjugate ? std::conj(value) : value;
    if (mirror != Image::none) entries[{j, i}] = value;
  }

  /// Family 0 is a grid shifted deep into its spectrum, 1 the same with zeros on half of its diagonal, 2 a random graph
  /// with no diagonal, 3 [0 B; C 0], and 4 a grid with tiny diagonal entries.
  void fill(int family) {
    const auto side = Index(std::cbrt(double(n))) + 1;
    for (Index i = 0; i < n && family != 2 && family != 3; ++i) {
      for (const Index step : {Index{1}, side, side * side})
        if (i >= step) {
          put(i, i - step, number());
          put(i - step, i, number());
        }
      if (family != 1 || random.below(2) == 0) put(i, i, number() * (family == 4 ? 1e-5 : 1));
    }
    const Index half = n / 2, reach = family == 2 ? n : half;
    const auto partner = random.permutation(reach);
    for (Index i = 0; i < reach && (family == 2 || family == 3); ++i)
      for (const Index j : {partner[i], random.below(reach), random.below(reach)}) {
        put(i, j + (family == 3 ? half : 0), number());
        if (family == 3) put(j + half, i, number());
      }
  }

  std::unique_ptr<MetaMat<T>> matrix(const Settings& settings) const {
    Pattern pattern(n);
    for (const auto& [place, value] : entries) pattern.connect({place.first, place.second});
    auto K = make_matrix<T>(pattern, settings);
    write(*K);
    return K;
  }

  void write(MetaMat<T>& K) const {
    K.zeros();
    for (const auto& [place, value] : entries) K.set(place.first, place.second, value);
  }

  Index n;
  Image mirror;
  Random random;
  std::map<std::pair<Index, Index>, T> entries;
};

template <class T>
std::vector<T> answer(MetaMat<T>& K, std::vector<T> B, bool transposed) {
  const MatrixView<T> columns{B.data(), K.size(), std::ssize(B) / K.size()};
  transposed ? K.solve_transposed(columns, MatrixView<const T>(columns))
             : K.solve(columns, MatrixView<const T>(columns));
  return B;
}

template <class T>
void require_as_lapack(RandomSparse<T>& A, MetaMat<T>& tree, Index columns) {
  const auto full = A.matrix(
      {.backend = "cpu", .storage = Storage::full, .precision = Precision::double_, .kernels = Kernels::vendor});
  if (full->nullity() > 0) return void(require_error<SolveError>([&] { tree.factorize(); }, {"singular"}));
  std::vector<T> B(A.n * columns);
  for (T& b : B) b = A.number();
  for (const bool transposed : {false, true}) {
    const auto X = answer(tree, B, transposed), expected = answer(*full, B, transposed);
    double error = 0, size = 0;
    for (std::size_t at = 0; at < X.size(); ++at) {
      error = worse(error, std::abs(X[at] - expected[at]));
      size = worse(size, std::abs(expected[at]));
    }
    REQUIRE(error <= 1e-13 * full->condition() * size);
  }
  REQUIRE(tree.report().storage == Storage::sparse);
  if (tree.report().precision == Precision::double_) REQUIRE(tree.report().iterations <= 3);
  REQUIRE(std::abs(tree.log_det() - full->log_det()) <= 1e-9 + 1e-12 * full->condition());
  const bool self_adjoint = A.mirror == (ComplexScalar<T> ? Image::conjugate : Image::plain);
  if (self_adjoint || !ComplexScalar<T>) REQUIRE(tree.sign_det() == full->sign_det());
  if (self_adjoint) REQUIRE(tree.inertia() == full->inertia());
}

/// Returns how many needed their pivots delayed.
template <class T>
int sweep_random_patterns(const std::string& backend, Image mirror, int cases) {
  int delayed = 0;
  for (int index = 0; index < cases; index += quick() ? 13 : 1) {
    INFO("mirror " << int(mirror) << ", case " << index);
    RandomSparse<T> A(std::array{2, 3, 7, 30, 64, 130, 290}[index % 7], mirror, index);
    A.fill(index % 5);
    const auto tree = A.matrix({.backend = backend,
                                .storage = Storage::sparse,
                                .precision = index % 3 == 0 ? Precision::mixed : Precision::double_});
    require_as_lapack(A, *tree, index % 2 == 0 ? 1 : 9);
    delayed += int(tree->report().fallback.value_or("").find("delayed") != std::string::npos);

    // New values meet the pivots that were kept, with nonzeros where the pattern had only zeros.
    const auto earlier = A.entries;
    for (const auto& [place, value] : earlier) {
      A.put(place.first, place.second, A.number());
      if (A.random.below(20) == 0) A.put(place.second, place.first, A.number());
    }
    A.write(*tree);
    require_as_lapack(A, *tree, 2);
  }
  return delayed;
}

/// A brick with a multiplier for each support, and one for the change of volume of each cell of 2 x 2 x 2.
Problem constrained_brick(double skew) {
  const Block block{8, 8, 12};
  std::vector<Entry> list = block.stiffness({}).entries;
  for (Entry& entry : list) entry.value *= entry.row > entry.col ? 1 + skew : 1;
  Index n = block.equations();
  const auto couple = [&](Index i, double value) { list.insert(list.end(), {{n, i, value}, {i, n, value}}); };
  for (Index direction = 0; direction < 3; ++direction)
    for (const Index i : block.layer(0, direction)) couple(i, 1), ++n;
  for (Index cell = 0; cell < 4 * 4 * 6; ++cell, ++n)
    for (Index node = 0; node < 27; ++node) {
      const Index at[] = {node % 3, node / 3 % 3, node / 9};
      for (Index d = 0; d < 3; ++d)
        if (at[d] != 1)
          couple(3 * block.node(2 * (cell % 4) + at[0], 2 * (cell / 4 % 4) + at[1], 2 * (cell / 16) + at[2]) + d,
                 double((at[d] - 1) * (1 + at[(d + 1) % 3] % 2) * (1 + at[(d + 2) % 3] % 2)));
    }
  return {skew == 0 ? Kind::indefinite : Kind::general, n, list};
}

std::unique_ptr<MetaMat<double>> solved_on(const std::string& backend, const Problem& A, Settings settings = {}) {
  settings.backend = backend;
  auto K = Config<double>{{.settings = settings}}.assemble(A);
  CHECK(residual(A, solve(*K, loads(A.n)), loads(A.n)) < 30 * 0x1p-53);
  return K;
}

}  // namespace

BACKEND_TEST("real matrices of random patterns have LAPACK's answers, determinants and inertia") {
  const int delayed = sweep_random_patterns<double>(backend, Image::plain, 70);
  if (!quick() && backend != "cluster") CHECK(delayed > 0);  // MUMPS delays them unasked
  sweep_random_patterns<double>(backend, Image::none, 70);
}

BACKEND_TEST("complex matrices of random patterns have them too") {
  for (const Image mirror : {Image::none, Image::plain, Image::conjugate})
    sweep_random_patterns<std::complex<double>>(backend, mirror, 35);
}

BACKEND_TEST("complex factors of a sound matrix need a step of refinement at most, in float entries too") {
  for (const Image mirror : {Image::none, Image::plain, Image::conjugate}) {
    RandomSparse<std::complex<double>> A(1500, mirror, 1);
    A.fill(0);
    for (Index i = 0; i < A.n; ++i) A.put(i, i, 9.0 + A.number());
    const auto K = A.matrix({.backend = backend, .precision = Precision::double_, .threads = 3});
    answer(*K, std::vector<std::complex<double>>(5 * A.n, {1, 2}), true);
    CHECK(K->report().storage == Storage::sparse);
    CHECK(K->report().factorization ==
          std::array{Factorization::lu, Factorization::ldlt, Factorization::cholesky}[int(mirror)]);
    CHECK(K->report().iterations <= 1);
  }
  Pattern pair(2);
  pair.connect({0, 1});
  const auto K = make_matrix<std::complex<float>>(
      pair, {.backend = backend, .storage = Storage::sparse, .symmetry = Symmetry::hermitian});
  K->set(1, 0, {0, 2});
  CHECK(std::abs(answer<std::complex<float>>(*K, {2, 0}, false)[1] - std::complex(0.f, 1.f)) < 1e-6);
  require_error<InputError>([&] { K->configure({.backend = backend, .storage = Storage::band}), K->factorize(); },
                            {"complex"});
}

BACKEND_TEST("multipliers cost a tree little more than the stiffness alone") {
  const Index alone =
      solved_on(backend, Block{8, 8, 12}.clamped(), {.precision = Precision::double_})->report().factor_bytes;
  for (const double skew : {0.0, 0.02}) {
    const Problem A = constrained_brick(skew);
    const auto K = solved_on(backend, A, {.precision = Precision::double_});
    CHECK(K->report().storage == Storage::sparse);
    CHECK(double(K->report().factor_bytes) < (skew == 0 ? 2.2 : 4.4) * double(alone));
    if (skew == 0) CHECK(K->inertia().negative == A.n - Block{8, 8, 12}.equations());
    *K *= 3;
    K->factorize();
    CHECK_FALSE(K->report().fallback.has_value());  // the pivots are kept
  }
}

TREE_TEST("pivots that are chosen give the same bits for any number of threads") {
  const Problem A = constrained_brick(0.02);
  CHECK(solve(*solved_on(backend, A, {.precision = Precision::double_, .threads = 1}), loads(A.n, 5)) ==
        solve(*solved_on(backend, A, {.precision = Precision::double_, .threads = 5}), loads(A.n, 5)));
}

TEST_CASE("a nearly symmetric matrix is solved on the factors of its symmetric part, while those serve" *
          doctest::test_suite("cpu")) {
  const std::string backend = "cpu";  // a GPU gains from that only at far larger sizes
  const auto skewed = [](double skew, double shift) {
    Problem A = Block{12, 12, 12}.clamped();
    for (Entry& entry : A.entries)
      entry.value *= entry.row > entry.col ? 1 + skew : (entry.row == entry.col ? 1 - shift : 1);
    return Problem(Kind::general, A.n, A.entries);
  };
  const Problem A = skewed(1e-12, 0);
  const auto K = solved_on(backend, A, {.precision = Precision::double_});
  CHECK(K->report().factorization == Factorization::cholesky);
  CHECK(residual(A.transposed(), solve_transposed(*K, loads(A.n)), loads(A.n)) < 30 * 0x1p-53);
  require_error<InputError>([&] { K->inertia(); }, {"symmetric"});
  CHECK(K->report().factorization == Factorization::lu);
  CHECK(solved_on(backend, skewed(1e-12, 0.01), {.precision = Precision::double_})->report().factorization ==
        Factorization::ldlt);
  CHECK(solved_on(backend, skewed(1e-4, 0))->report().factorization == Factorization::lu);

  // Many solves move to LU, but only if that fits.
  const Index room = solved_on(backend, A, {.precision = Precision::double_})->report().peak_bytes * 5 / 4;
  for (const bool tight : {false, true}) {
    const auto stepped = solved_on(
        backend, A, {.precision = Precision::double_, .memory_limit = tight ? std::optional(room) : std::nullopt});
    for (int step = 0; step < 40; ++step) solve(*stepped, loads(A.n));
    CHECK(stepped->report().factorization == (tight ? Factorization::cholesky : Factorization::lu));
  }

  // The symmetric part of this one is singular, and the matrix is not.
  Problem free = Block{12, 12, 12}.stiffness({});
  for (Entry& entry : free.entries)
    if (entry.row != entry.col)
      entry.value += (entry.row > entry.col ? 1e-4 : -1e-4) * double(1 + (entry.row * entry.col) % 7);
  CHECK(solved_on(backend, {Kind::general, free.n, free.entries})->report().factorization == Factorization::lu);
}

BACKEND_TEST("a symmetric part is factored where LU would not fit") {
  const Problem symmetric = Block{8, 8, 8}.clamped();
  std::vector<Entry> list = symmetric.entries;
  for (Entry& entry : list) entry.value *= entry.row > entry.col ? 1 + 1e-12 : 1;
  const Index room = solved_on(backend, symmetric, {.precision = Precision::double_})->report().peak_bytes * 11 / 10;
  const auto K =
      solved_on(backend, {Kind::general, symmetric.n, list}, {.precision = Precision::double_, .memory_limit = room});
  CHECK(K->report().factorization == Factorization::cholesky);
}

BACKEND_TEST("growth that refinement makes up for does not reach the determinant") {
  for (const Storage storage : {Storage::sparse, Storage::band})
    for (const double tiny : {1e-7, 1e-11, 1e-14}) {
      // The first two equations are all but singular, and are eliminated long before the one that holds them.
      std::vector<Entry> list = dominant_band(Kind::definite, 200, 1).entries;
      std::erase_if(list, [](const Entry& entry) { return std::min(entry.row, entry.col) < 2; });
      list.insert(list.end(), {{0, 0, 1}, {1, 0, 1}, {0, 1, 1}, {1, 1, 1 - tiny}});
      for (const Index i : {198, 199})
        list.insert(list.end(), {{i, 1, 0.3 + double(i % 2)}, {1, i, 0.3 + double(i % 2)}});
      Problem A(Kind::indefinite, 200, list);
      for (Index i = 2; i < 100; ++i) A.pattern.connect({1, i});
      const auto K =
          solved_on(backend, A, {.storage = storage, .precision = Precision::double_, .ordering = Ordering::natural});
      CHECK(std::abs(K->log_det() - Elimination(A.dense(), loads(A.n)).log_det) < 1e-10);
    }
}

TREE_TEST("a band that has ended in LU still has its inertia") {
  RandomSparse<double> A(300, Image::plain, 3);
  A.fill(3);
  const auto band = A.matrix({.backend = backend, .storage = Storage::band});
  band->factorize();
  REQUIRE(band->report().factorization == Factorization::lu);
  CHECK(band->inertia() == Inertia{150, 150});
}

TEST_SUITE("cpu") {
  TEST_CASE("the kernels that pivot agree at every vector width") {
    for (const int bytes : {16, 32, 64}) {
      detail::cpu::limit_vector_bytes(bytes);
      sweep_random_patterns<double>("cpu", Image::none, 7);
      sweep_random_patterns<std::complex<double>>("cpu", bytes == 16 ? Image::none : Image::conjugate, 7);
    }
  }

  TEST_CASE("a pattern that changes a little keeps its order, and one that changes much does not") {
    const Block block{9, 9, 9};
    const Problem A = block.clamped();
    const auto flops = [&](const Pattern& pattern) {
      const auto K = make_matrix<double>(pattern, {.backend = "cpu"});
      for (const auto& [i, j, value] : A.entries) K->add(i, j, value);
      K->factorize();
      return K->report().flops;
    };
    // No ordering finds the tree that these coordinates give unless it has them.
    Pattern first = A.pattern;
    std::vector<double> coordinates;
    for (const Index step : {1, 10, 100})
      for (Index i = 0; i < A.n; ++i) coordinates.push_back(double(i / 3 / step % 10));
    first.set_coordinates({coordinates.data(), A.n, 3});
    const double own = flops(first);
    for (const Index links : {1, 200}) {
      Pattern fresh = A.pattern;
      Random random(links);
      for (Index link = 0; link < links; ++link) fresh.connect({random.below(A.n), random.below(A.n)});
      Pattern following = fresh;
      following.connect({0, A.n - 1});
      fresh.connect({0, A.n - 1});
      following.follow(first);
      const double kept = flops(following), found = flops(fresh);
      INFO(links << " links: " << own << " at first, then " << kept << " and " << found);
      CHECK((links == 1 ? kept != found && kept < 1.25 * own : kept == found));
    }
  }
}

BACKEND_TEST_IN("load", "cuda-load", "an unsymmetric arrow, and a chain with its rows shuffled, take linear memory") {
  const Index n = thinned(100'000);
  const auto rows = Random(5).permutation(n);
  for (const bool arrow : {true, false}) {
    std::vector<Entry> list;
    for (Index i = 0; i < n; ++i) {
      const Index row = arrow ? i : rows[i];
      list.push_back({row, i, 4});
      if (i > 0) list.push_back({row, i - 1, -1});
      if (i + 1 < n) list.push_back({row, i + 1, -2});
      if (arrow && i > 0) list.insert(list.end(), {{0, i, 1.0 / double(n)}, {i, 0, 0.5}});
    }
    const auto K = solved_on(backend, {Kind::general, n, list}, {.memory_limit = 2000 * n});
    CHECK(K->report().factor_bytes < 400 * n);
  }
}

}  // namespace gusset::test
