// The two matrices of a pencil, and their shifted combinations.
#include "solver/eigen/pencil.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "matrix/solve/matrix_state.hpp"
#include "solver/columns.hpp"
#include "solver/eigen/supports.hpp"

namespace gusset::detail {

template <class T>
class MatrixPencil final : public Pencil {
 public:
  MatrixPencil(MetaMat<T>& stiffness, const MetaMat<T>& other, double sign, std::string_view name)
      : K_(&stiffness), other_(&other), sign_(sign) {
    if (other.size() != size())
      throw InputError(fmt::format("the {} has {} equations, but the stiffness has {}", name, other.size(), size()));
    for (const MetaMat<T>* matrix : {&std::as_const(stiffness), &other})
      if (ranks_of(matrix->settings()) != nullptr && !matrix->state_->share)
        throw InputError(
            "on a cluster, modes need storage = \"sparse\": they are counted by LDLT, which ScaLAPACK lacks");
    clear_supported_columns(name);
    examine_weight(name);
    stiffnesses_ = diagonal(*K_);
    weights_ = sign * diagonal(*other_);
    multipliers_ = {entries_of(*K_), entries_of(*other_), stiffnesses_, weights_};
    double exponents = 0;
    for (const double entry : stiffnesses_) exponents += std::isnormal(entry) ? std::logb(entry) : 0;
    load_size_ = std::exp2(exponents / double(2 * size() + 1));
    base_ = inverted_ = {K_};
  }

  Index size() const override { return K_->size(); }
  std::string name(Index equation) const override { return K_->state_->problem().name(equation); }
  int threads() const override { return K_->settings().threads; }
  const Multipliers& multipliers() const override { return multipliers_; }
  bool is_single() const override { return std::is_same_v<T, float> || K_->settings().precision == Precision::single; }

  const Eigen::VectorXd& stiffness_diagonal() const override { return stiffnesses_; }
  const Eigen::VectorXd& weight_diagonal() const override { return weights_; }
  PreciseProduct precise_stiffness(const Vectors& X) const override { return precise(*K_, X); }
  PreciseProduct precise_weight(const Vectors& X) const override { return precise(*other_, sign_ * X); }

  Vectors weight(const Tall& X) const override { return product(*other_, sign_, X); }
  Vectors metric(const Tall& X) const override {
    const Vectors forces = product(*base_.matrix, 1 / base_.scale, X);
    return metric_shift() == base() ? forces : forces + (base() - metric_shift()) * weight(X);
  }

  Vectors solve(const Tall& X) override {
    refuse_overflow("the eigensolver's vectors", X);
    MetaMat<T>& matrix = *inverted_.matrix;
    return mapped(X, load_size_, inverted_.scale, [&](MatrixView<T> out, MatrixView<T> in) {
      accounted(inverted_, [&] { matrix.solve(out, in); });
      seconds_.solve += matrix.report().seconds.solve;
    });
  }

  double pole() const override { return inverted_.shift; }
  double base() const override { return base_.shift; }
  double solve_tolerance() const override { return base_.matrix->report().tolerance; }

  /// From a high pole, the base's own norm would hardly see the lowest modes. A mass is semidefinite, so tau may go
  /// as far below the base as the pole is above it.
  double metric_shift() const override { return sign_ > 0 ? base() - std::abs(pole() - base()) : base(); }

  bool try_base(double shift) override {
    make_room();
    Shifted candidate = shift == 0 && settings() == K_->settings() ? Shifted{K_} : shifted(shift, Use::solving);
    MetaMat<T>& matrix = *candidate.matrix;
    const Symmetry symmetry = matrix.settings().symmetry;
    const bool has_inertia = symmetry == Symmetry::automatic || symmetry == Symmetry::symmetric;
    if ((has_inertia ? negatives(candidate) : below(shift)) != 0) return false;
    accounted(candidate, [&] { matrix.factorize(); });  // the count may have come from other factors
    base_ = inverted_ = std::move(candidate);
    return true;
  }

  void move_pole(double shift) override {
    make_room();
    Shifted candidate = shifted(shift, Use::solving);
    accounted(candidate, [&] { candidate.matrix->factorize(); });
    inverted_ = std::move(candidate);
  }

  Index below(double shift) override {
    const auto next = counts_.lower_bound(shift);
    if (next != counts_.end() &&
        (next->first == shift || (next != counts_.begin() && std::prev(next)->second == next->second)))
      return next->second;
    make_room();
    const Index count = negatives(shifted(shift, Use::counting));
    return counts_[shift] = count;
  }

  Report report() const override {
    Report result = unshifted_.value_or(base_.matrix->report());  // a singular K has no factors to describe
    if (!unshifted_) result.condition = 1 / epsilon();
    result.factorizations = factorizations_;
    result.seconds = seconds_;
    result.warnings = warnings_;
    return result;
  }

 private:
  using Columns = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  /// scale * (K - shift W).
  struct Shifted {
    MetaMat<T>* matrix = nullptr;
    std::shared_ptr<MetaMat<T>> own = {};  ///< null for K itself
    double shift = 0;
    double scale = 1;
  };

  enum class Use { solving, counting };

  /// What every matrix of the pencil is factored under. K itself is used only if these are its own.
  /// A singular K must be refused for the search to shift it, whatever a static solve may be allowed.
  Settings settings() const {
    Settings own = K_->settings();
    own.singular = Singular::refuse;
    if (sign_ > 0) own.max_condition.reset();
    return own;
  }

  Shifted shifted(double shift, Use use) const {
    if (!std::isfinite(shift)) throw SolveError("the eigenvalues are too large to be held in a double");
    Settings chosen = settings();
    // A shifted matrix need not be definite just because K is. A lone triangle needs its declaration.
    if (chosen.symmetry == Symmetry::positive_definite)
      chosen.symmetry = K_->state_->given_triangles().just_one() ? Symmetry::symmetric : Symmetry::automatic;
    if (use == Use::counting) chosen.symmetry = Symmetry::symmetric;
    if (use == Use::counting && !std::is_same_v<T, float>) chosen.precision = Precision::double_;
    const std::shared_ptr<MetaMat<T>> matrix = K_->clone();
    matrix->configure(chosen);
    if (shift == 0) return {matrix.get(), matrix};

    // A power of two keeps the shift, and its product with W, well within the range of T.
    const double excess =
        std::logb(shift) + std::logb(std::max(1.0, weight_size_)) + 16 - std::numeric_limits<T>::max_exponent;
    const double scale = std::exp2(-std::max(0.0, excess));
    if (scale < 1) *matrix *= static_cast<T>(scale);
    *matrix -= static_cast<T>(scale * shift * sign_) * *other_;
    return {matrix.get(), matrix, shift, scale};
  }

  /// Before another matrix is factored. Large factors that this call has made are given up, so that it holds one set
  /// at a time. As a rule they have done their work, and if not, the next solve makes them again.
  void make_room() {
    constexpr Index large = 32'000'000;
    MetaMat<T>& matrix = *inverted_.matrix;
    if ((inverted_.own || has_factored_K_) && matrix.report().factor_bytes > large) matrix.release_factors();
  }

  /// Applies a linear map to X, times a power of two. Each column is first brought near `input_size`, which keeps it
  /// and its image in the range of T.
  template <class Map>
  Vectors mapped(const Tall& X, double input_size, double factor, const Map& map) const {
    if (X.size() == 0) return X;
    Eigen::VectorXd sizes(X.cols());
    Columns columns(X.rows(), X.cols());
    parallel_for(threads(), X.cols(), grain_for(X.rows()), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) {
        const double size = X.col(j).cwiseAbs().maxCoeff() / input_size;
        sizes[j] = std::isnormal(size) ? std::exp2(std::logb(size)) : 1;
        columns.col(j) = (X.col(j) * (1 / sizes[j])).template cast<T>();
      }
    });
    Columns images(X.rows(), X.cols());
    map(view_of(images), view_of(columns));
    Vectors result;
    if constexpr (std::is_same_v<T, double>) {
      result = std::move(images);
    } else {
      result = images.template cast<double>();
    }
    parallel_for(threads(), X.cols(), grain_for(X.rows()), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) result.col(j) = result.col(j) * sizes[j] * factor;
    });
    return result;
  }

  Vectors product(const MetaMat<T>& matrix, double factor, const Tall& X) const {
    return mapped(X, 1, factor, [&](MatrixView<T> out, MatrixView<T> in) { matrix.multiply(out, in); });
  }

  static Entries entries_of(const MetaMat<T>& matrix) { return matrix.state_->whole().host_entries(); }

  PreciseProduct precise(const MetaMat<T>& matrix, const Vectors& X) const {
    return precise_product(entries_of(matrix), X, threads());
  }

  static Eigen::VectorXd diagonal(const MetaMat<T>& matrix) {
    Eigen::VectorX<T> entries(matrix.size());
    matrix.diagonal({entries.data(), static_cast<std::size_t>(entries.size())});
    return entries.template cast<double>();
  }

  /// Other than the multipliers' own.
  Index negatives(const Shifted& counted) {
    Inertia inertia;
    accounted(counted, [&] { inertia = counted.matrix->inertia(); });
    return inertia.negative - multipliers_.count();
  }

  template <class Call>
  void accounted(const Shifted& used, const Call& call) {
    const Index before = used.matrix->report().factorizations;
    call();
    const Report after = used.matrix->report();
    if (used.shift == 0) unshifted_ = after;
    if (after.factorizations == before) return;
    has_factored_K_ |= !used.own;
    factorizations_ += after.factorizations - before;
    seconds_.order += after.seconds.order;
    seconds_.prepare += after.seconds.prepare;
    seconds_.factor += after.seconds.factor;
  }

  /// The first row of a lone triangle only looks like a support's.
  void clear_supported_columns(std::string_view name) {
    if (K_->state_->whole().triangles().just_one()) return;
    const ZeroedRows rows = find_zeroed_rows(entries_of(*K_), entries_of(*other_));
    if (rows.equations.empty()) return;
    copies_ = {K_->clone(), other_->clone()};
    for (const auto& copy : copies_) copy->nullify(rows.equations);
    for (const Index i : rows.equations) copies_[0]->set(i, i, std::abs((*K_)(i, i)));
    K_ = copies_[0].get();
    other_ = copies_[1].get();
    if (rows.with_weight > 0)
      warnings_.push_back(
          fmt::format("{} zeroed rows of the stiffness were taken as supports, and what the {} has in {} of "
                      "them was left out",
                      rows.equations.size(), name, rows.with_weight));
  }

  /// x'Wy = y'Wx for two arbitrary vectors. K is verified entry by entry when it is factored.
  void examine_weight(std::string_view name) {
    require_finite_entries(*other_, name);
    Vectors probes(size(), 2);
    probes << probe_vector(size(), 0), probe_vector(size(), 1);
    const Vectors products = precise_weight(probes).values;
    weight_size_ = std::min(products.lpNorm<1>(), std::numeric_limits<double>::max());
    const double mismatch = probes.col(0).dot(products.col(1)) - probes.col(1).dot(products.col(0));
    if (std::abs(mismatch) > 1000 * std::numeric_limits<T>::epsilon() * weight_size_)
      throw InputError(fmt::format("the {} is not symmetric", name));
  }

  std::array<std::unique_ptr<MetaMat<T>>, 2> copies_;  ///< null unless supports had to be made symmetric
  MetaMat<T>* K_;
  const MetaMat<T>* other_;
  double sign_;
  Eigen::VectorXd stiffnesses_, weights_;  ///< the diagonals
  Multipliers multipliers_;
  std::vector<std::string> warnings_;
  bool has_factored_K_ = false;
  double weight_size_ = 0;  ///< roughly the sum of the magnitudes of W's entries
  double load_size_ = 1;    ///< roughly the square root of a stiffness
  Shifted base_;
  Shifted inverted_;  ///< A
  std::map<double, Index> counts_;
  std::optional<Report> unshifted_;  ///< of K, unless it was refused
  Index factorizations_ = 0;
  Report::Seconds seconds_;
};

template <class T>
std::unique_ptr<Pencil> make_pencil(MetaMat<T>& K, const MetaMat<T>& other, double sign, std::string_view name) {
  return std::make_unique<MatrixPencil<T>>(K, other, sign, name);
}

template std::unique_ptr<Pencil> make_pencil(MetaMat<float>&, const MetaMat<float>&, double, std::string_view);
template std::unique_ptr<Pencil> make_pencil(MetaMat<double>&, const MetaMat<double>&, double, std::string_view);

}  // namespace gusset::detail
