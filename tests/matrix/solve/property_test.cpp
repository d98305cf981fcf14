// Random sequences of calls, mirrored on a dense reference, so that stale factors or a stale device copy show.
//
// Every change keeps each row either zero or strictly dominant. The reference thus knows whether the matrix is
// singular, definite or symmetric, and all its arithmetic is exact in float.
#include <array>
#include <cmath>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

template <class T>
class Mirror {
 public:
  Mirror(const Config<T>& config, Index size, Index half_bandwidth)
      : config_(config),
        reach_(half_bandwidth),
        A_(size, size),
        K_(config.zeros(Pattern::band(size, reach_, reach_))) {}

  Mirror(const Mirror& other)
      : config_(other.config_), reach_(other.reach_), A_(other.A_), K_(other.K_->clone()), failed_(other.failed_) {}

  /// Adds a 2 x 2 element, by one of the forms of `add`.
  void add_element(Random& random) {
    const Index i = random.below(size() - 1);
    const Index j = i + 1 + random.below(std::min(reach_, size() - 1 - i));
    const double below = random.dyadic();
    const double above = config_.kind == Kind::general ? random.dyadic() : below;
    Array<T> element(Dense::by_rows({{2 * sign(i, random), above}, {below, 2 * sign(j, random)}}));
    const std::array rows{i, j, i, j};
    const std::array cols{i, i, j, j};
    const Index form = random.below(3);
    if (form == 0) K_->add({i, j}, element.view());
    if (form == 1) K_->add(rows, cols, element.values);
    for (std::size_t at = 0; at < 4; ++at) {
      if (form == 2) K_->add(rows[at], cols[at], element.values[at]);
      A_(rows[at], cols[at]) += element.values[at];
    }
  }

  void add_mass(Random& random) {
    Config<T> mass = config_;
    mass.settings.storage = random.below(2) == 0 ? Storage::full : Storage::band;
    const auto M = mass.zeros(Pattern(size()));
    for (Index i = 0; i < size(); ++i) {
      const double value = sign(i, random);
      M->add(i, i, static_cast<T>(value));
      A_(i, i) += 2 * value;
    }
    *K_ += T{2} * *M;
  }

  /// Doubles and halves in turn, so that the entries never run out of bits.
  void scale(Random& random) {
    const double factor =
        (norm_inf(A_) > 8 ? 0.5 : 2) * (config_.kind != Kind::definite && random.below(2) == 0 ? -1 : 1);
    *K_ *= static_cast<T>(factor);
    A_ = factor * A_;
  }

  void support(Random& random) {
    const Index equation = random.below(size());
    for (Index k = 0; k < size(); ++k) A_(equation, k) = A_(k, equation) = 0;
    if (random.below(4) == 0) return K_->nullify(equation);
    K_->unify(equation);
    A_(equation, equation) = 1;
  }

  void restart(Random& random) {
    K_->zeros();
    A_ = Dense(size(), size());
    add_mass(random);
  }

  void configure(Random& random) {
    const auto pick = [&](auto... values) { return std::array{values...}[random.below(sizeof...(values))]; };
    Settings& settings = config_.settings;
    const Symmetry strongest = config_.kind == Kind::definite ? Symmetry::positive_definite : config_.for_indefinite();
    const Symmetry declared = config_.kind == Kind::general ? Symmetry::general : strongest;
    switch (random.below(4)) {
      case 0:
        settings.precision = pick(Precision::automatic, Precision::double_, Precision::single, Precision::mixed);
        break;
      case 1: settings.symmetry = pick(Symmetry::automatic, Symmetry::general, declared); break;
      case 2: settings.kernels = config_.is_tree() ? Kernels::tuned : pick(Kernels::tuned, Kernels::vendor); break;
      default: settings.ordering = pick(Ordering::automatic, Ordering::natural, Ordering::rcm, Ordering::sloan);
    }
    K_->configure(settings);
  }

  void check(Random& random) {
    REQUIRE(entries(*K_) == A_);
    const Dense B = random.dyadic(size(), 1 + random.below(3));
    REQUIRE(multiply(*K_, B) == A_ * B);
    const Inertia signs = diagonal_signs(Problem(Kind::general, A_));
    if (signs.positive + signs.negative < size()) {
      const Index equation = require_singular(*K_, B);
      REQUIRE(A_(equation, equation) == 0);
      failed_ = true;
      return;
    }
    const Kind symmetric = signs.negative == 0 ? Kind::definite : Kind::indefinite;
    const Problem A(A_ == transposed(A_) ? symmetric : Kind::general, A_);
    const Elimination reference(A_, B);
    const Dense X = require_solves(config_, *K_, A, B, {.double_factors = failed_});
    REQUIRE(relative_error(X, reference.solution) < 300 * config_.epsilon());
    if (random.below(3) == 0) require_solves_transposed(config_, *K_, A, B);
    if (random.below(3) == 0) {
      REQUIRE(K_->sign_det() == reference.sign_det);
      // Each pivot is off by a few epsilon, and each addition of a logarithm rounds the sum.
      const double per_pivot = 30 * (config_.is_float ? 0x1p-24 : 0x1p-53) + 0x1p-52 * std::abs(reference.log_det);
      REQUIRE(std::abs(K_->log_det() - reference.log_det) < size() * per_pivot);
    }
  }

 private:
  Index size() const { return A_.rows; }

  /// The direction in which a diagonal entry grows.
  double sign(Index i, Random& random) const {
    if (A_(i, i) != 0) return std::copysign(1.0, A_(i, i));
    return config_.kind != Kind::definite && random.below(2) == 0 ? -1 : 1;
  }

  Config<T> config_;
  Index reach_;
  Dense A_;
  std::unique_ptr<MetaMat<T>> K_;
  bool failed_ = false;  ///< a refusal may have been remembered as a reason for double factors
};

}  // namespace

BACKEND_TEST("random sequences of calls agree with a dense reference") {
  std::uint64_t seed = 0;
  for_each({.backend = backend, .cases = 3, .cuda_share = 0.2}, [&]<class T>(const Config<T>& config) {
    ++seed;
    INFO("seed " << seed);
    Random random(seed);
    const Index size = 2 + random.below(config.index == 0 ? 6 : 70);
    const Index half_bandwidth = 1 + random.below(size - 1);
    std::vector<std::unique_ptr<Mirror<T>>> family;  // a matrix, its clones and theirs
    family.push_back(std::make_unique<Mirror<T>>(config, size, half_bandwidth));
    family[0]->restart(random);
    for (Index element = 0; element < 2 * size; ++element) family[0]->add_element(random);

    for (int step = 0; step < 60; ++step) {
      const Index member = random.below(std::ssize(family));
      Mirror<T>& mirror = *family[member];
      const Index call = random.below(20);
      INFO("step " << step << ", member " << member << ", call " << call);
      switch (call) {
        case 0: mirror.restart(random); break;
        case 1: mirror.scale(random); break;
        case 2: mirror.add_mass(random); break;
        case 3: family.push_back(std::make_unique<Mirror<T>>(mirror)); break;
        case 4: family[member] = std::make_unique<Mirror<T>>(mirror); break;  // the clone outlives its original
        case 5:
        case 6: mirror.support(random); break;
        case 7:
        case 8:
        case 9: mirror.configure(random); break;
        case 10:
        case 11:
        case 12: mirror.add_element(random); break;
        default: mirror.check(random);
      }
    }
    for (const auto& mirror : family) mirror->check(random);
  });
}

}  // namespace gusset::test
