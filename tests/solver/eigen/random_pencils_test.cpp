// Seeded random pencils against dense LAPACK: with repeated eigenvalues, free bodies, singular masses, multipliers and
// zeroed rows, alone and together.
#include <array>
#include <cmath>

#include <gusset/modes.hpp>

#include "matrix/cpu/lapack.hpp"
#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

/// The ascending eigenvalues of a symmetric matrix, which becomes its eigenvectors.
std::vector<double> decompose(Dense& A) {
  const int n = int(A.rows), stride = std::max(n, 1), room = 2 * n * n + 6 * n + 3;
  std::vector<double> values(n), work(room);
  std::vector<int> integers(room);
  int info = 0;
  detail::lapack::syevd<double>("V", "L", &n, A.values.data(), &stride, values.data(), work.data(), &room,
                                integers.data(), &room, &info, 1, 1);
  REQUIRE(info == 0);
  return values;
}

Dense congruent(const Dense& A, const Dense& Z) { return transposed(Z) * (A * Z); }

/// The theta of W z = theta A z among the motions that C allows, for an A that is definite on those.
std::vector<double> allowed_thetas(const Dense& A, const Dense& W, const Dense& C) {
  Dense Z = transposed(C) * C;
  decompose(Z);
  Z.values.resize(Z.rows * (Z.cols -= C.rows));
  Dense V = congruent(A, Z);
  const std::vector<double> energies = decompose(V);
  for (Index j = 0; j < V.cols; ++j)
    for (Index i = 0; i < V.rows; ++i) V(i, j) /= std::sqrt(energies[j]);
  Dense reduced = congruent(W, Z * V);
  return decompose(reduced);
}

struct Traits {
  bool repeated = false;
  bool free = false;
  bool singular_mass = false;
  bool multipliers = false;
  bool zeroed_rows = false;
  bool buckling = false;
};

/// Copies of a network of springs. All entries are exact, so its zeros and its repeated eigenvalues are too.
class RandomPencil {
 public:
  RandomPencil(const Traits& traits, Random& random)
      : traits_(traits),
        nodes_(3 + random.below(traits.repeated ? 12 : 90)),
        copies_(traits.repeated ? 2 + random.below(11) : 1),
        n_(nodes_ * copies_),
        k_(n_, n_),
        w_(n_, n_) {
    const Index seed = random.below(1 << 30);
    for (Index copy = 0; copy < copies_; ++copy) add_network(copy * nodes_, Random(seed));

    // Each support and constraint has an equation of its own, so none is redundant.
    const std::vector<Index> own = random.permutation(n_);
    supports_ = traits.zeroed_rows ? 1 + random.below(n_ / 3) : 0;
    ties_ = traits.multipliers ? 1 + random.below(random.below(4) == 0 ? n_ - supports_ - 1 : n_ / 3) : 0;
    const Index rows = supports_ + ties_;
    c_ = Dense(rows, n_);
    for (Index row = 0; row < rows; ++row) {
      c_(row, own[row]) = 1;
      for (Index terms = row < supports_ ? 0 : random.below(4); terms > 0; --terms)
        c_(row, own[rows + random.below(n_ - rows)]) = random.dyadic();
      if (row < supports_) held_.push_back(own[row]);
    }
    assemble(random);
  }

  /// The finite ones, ascending; for buckling, the positive ones.
  std::vector<double> eigenvalues() const {
    const double shift = traits_.buckling ? 0 : 1;
    Dense A = k_;
    for (std::size_t at = 0; at < A.values.size(); ++at) A.values[at] += shift * w_.values[at];
    std::vector<double> values;
    for (const double theta : allowed_thetas(A, w_, c_))
      if (theta > 1e-11) values.insert(values.begin(), 1 / theta - shift);
    return values;
  }

  Dense K{0, 0};  ///< with the multipliers and the zeroed rows, in a random order
  Dense W{0, 0};
  std::vector<double> units;  ///< by which each row and column is scaled

 private:
  void add_network(Index first, Random random) {
    const auto positive = [&] { return std::abs(random.dyadic()); };
    const auto couple = [&](Dense& A, Index i, Index j, double size, double sign) {
      A(first + i, first + i) += size;
      A(first + j, first + j) += size;
      A(first + i, first + j) += sign * size;
      A(first + j, first + i) += sign * size;
    };
    const Index reach = 1 + random.below(12), grounding = random.below(3), massless = random.below(3);
    for (Index i = 0; i < nodes_; ++i) {
      const Index j = std::max<Index>(0, i - 1 - random.below(reach));
      if (i > 0) couple(k_, i, i - 1, positive(), -1);
      if (i > 0) couple(k_, i, j, positive(), -1);
      // Stiff ground springs everywhere crowd the eigenvalues together.
      if (!traits_.free && (i == 0 || grounding == 0)) k_(first + i, first + i) += 4;
      if (traits_.buckling) {
        if (i > 0 && random.below(4) > 0) couple(w_, i, j, random.dyadic() + 0.5, -1);
      } else if (!traits_.singular_mass) {
        w_(first + i, first + i) += positive();
        if (i > 0) couple(w_, i, j, positive(), 1);
      } else if (massless == 0) {  // one point of integration for two nodes: no row is zero
        if (i % 2 == 1) couple(w_, i, i - 1, positive(), 1);
      } else if (i == 0 || random.below(massless == 1 ? 2 : 10) == 0) {
        w_(first + i, first + i) += positive();
      }
    }
  }

  void assemble(Random& random) {
    const std::vector<Index> place = random.permutation(n_ + ties_);
    K = W = Dense(n_ + ties_, n_ + ties_);
    for (Index j = 0; j < n_; ++j) {
      for (Index i = 0; i < n_; ++i) {
        K(place[i], place[j]) = k_(i, j);
        W(place[i], place[j]) = w_(i, j);
      }
    }
    for (Index tie = 0; tie < ties_; ++tie)
      for (Index j = 0; j < n_; ++j)
        K(place[n_ + tie], place[j]) = K(place[j], place[n_ + tie]) = c_(supports_ + tie, j);
    const Index spread = random.below(2) * 15;
    for (Index i = 0; i < K.rows; ++i) units.push_back(std::exp2(random.below(2 * spread + 1) - spread));
    for (Index j = 0; j < K.cols; ++j)
      for (Index i = 0; i < K.rows; ++i)
        for (Dense* const A : {&K, &W}) (*A)(i, j) *= units[i] * units[j];
    for (const Index i : held_)
      for (Index j = 0; j < K.cols; ++j) {
        K(place[i], j) = j == place[i] ? 1 : 0;
        W(place[i], j) = 0;
      }
  }

  Traits traits_;
  Index nodes_, copies_, n_;
  Index supports_ = 0, ties_ = 0;
  Dense k_, w_, c_{0, 0};
  std::vector<Index> held_;
};

/// Each value is within its bound of LAPACK's, which has an error of its own. The shapes satisfy the equations as they
/// were given, those of supports and constraints too, and are independent.
void require_agreement(const RandomPencil& pencil, const Modes<double>& modes, const std::vector<double>& expected,
                       bool buckling) {
  REQUIRE(modes.values.size() == expected.size());
  Dense X(pencil.K.rows, std::ssize(expected));
  X.values = modes.vectors;
  const Dense KX = pencil.K * X, WX = pencil.W * X, gram = transposed(X) * WX;
  for (Index j = 0; j < X.cols; ++j) {
    CAPTURE(j);
    const double value = modes.values[j], size = 1 + std::abs(expected[j]);
    REQUIRE(std::abs(value - expected[j]) <= modes.eigenvalue_errors[j] + 1e-12 * size * size);
    REQUIRE(modes.eigenvalue_errors[j] <= 1e-6 * size);
    REQUIRE((value == 0) == (std::abs(expected[j]) < 1e-12));
    if (!buckling) REQUIRE(std::abs(gram(j, j) - 1) < 1e-9);
    for (Index i = 0; i < j; ++i) REQUIRE(std::abs(gram(i, j)) < 1e-6 * std::sqrt(gram(i, i) * gram(j, j)));
    double largest = 0;
    for (Index k = 0; k < X.rows; ++k) largest = std::max(largest, std::abs(X(k, j)) * pencil.units[k]);
    for (Index i = 0; i < X.rows; ++i) {
      double terms = 0;
      for (Index k = 0; k < X.rows; ++k)
        terms += (std::abs(pencil.K(i, k)) + size * std::abs(pencil.W(i, k))) * largest / pencil.units[k];
      REQUIRE(std::abs(KX(i, j) - value * WX(i, j)) <= 1e-6 * terms);
    }
  }
}

void check_random_pencil(const std::string& backend, const Traits& traits, Random& random) {
  const RandomPencil pencil(traits, random);
  std::vector<double> expected = pencil.eigenvalues();
  const Index count = 1 + random.below(random.below(5) == 0 ? pencil.K.rows : 14);
  Storage storage = std::array{Storage::full, Storage::band, Storage::sparse}[random.below(3)];
  if (backend == "cluster" && storage == Storage::full) storage = Storage::sparse;
  const bool shifted = !traits.buckling && !expected.empty() && random.below(3) == 0;
  const double shift = shifted ? 0.01 + 1.0123 * expected[random.below(std::ssize(expected))] : -1;
  INFO(pencil.K.rows, " equations, ", count, " of ", expected.size(), " modes, shift ", shift, ", ",
       to_string(storage));

  Dense either = pencil.K;
  for (std::size_t at = 0; at < either.values.size(); ++at)
    if (pencil.W.values[at] != 0) either.values[at] = 1;
  const Pattern pattern = Problem(Kind::general, either).pattern;
  const auto matrix = [&](const Dense& A) {
    auto made = make_matrix<double>(pattern, {.backend = backend, .storage = storage});
    for (const auto& [i, j, value] : Problem(Kind::general, A).entries) made->add(i, j, value);
    return made;
  };
  const auto K = matrix(pencil.K), other = matrix((traits.buckling ? -1 : 1) * pencil.W);
  Modes<double> modes;
  REQUIRE_NOTHROW(modes = traits.buckling ? buckling_modes(*K, *other, count)
                          : shifted       ? modes_near(*K, *other, count, shift)
                                          : lowest_modes(*K, *other, count));
  REQUIRE(entries(*K) == pencil.K);

  const bool says_fewer = std::ranges::any_of(
      modes.report.warnings, [](const std::string& text) { return text.starts_with("there are only"); });
  REQUIRE(says_fewer == (std::ssize(expected) < count));
  std::ranges::sort(expected, {}, [&](double value) { return std::abs(value - shift); });
  expected.resize(std::min(count, std::ssize(expected)));
  std::ranges::sort(expected);
  require_agreement(pencil, modes, expected, traits.buckling);
}

/// Bit k of the seed turns on trait k, so every 32 seeds have every combination.
void check_seeds(const std::string& backend, Index seeds, bool buckling) {
  for (Index seed = 0; seed < thinned(seeds); ++seed) {
    CAPTURE(seed);
    const auto bit = [&](int k) { return (seed >> k & 1) != 0; };
    Random random(seed);
    check_random_pencil(backend, {bit(0), bit(1) && !buckling, bit(2), bit(3), bit(4), buckling}, random);
  }
}

}  // namespace

BACKEND_TEST("the modes of random pencils are LAPACK's") { check_seeds(backend, 192, false); }

BACKEND_TEST("the buckling factors of random pencils are LAPACK's") { check_seeds(backend, 64, true); }

}  // namespace gusset::test
