// The two matrices of K - lambda W, and their shifted combinations, with vectors in double whatever T is.
#pragma once

#include <cmath>
#include <memory>
#include <string_view>

#include <fmt/core.h>

#include <gusset/meta_mat.hpp>

#include "solver/columns.hpp"
#include "solver/eigen/spectral.hpp"

namespace gusset::detail {

template <class T>
class Pencil {
 public:
  /// W is `sign` times `other`, which messages call `name`.
  Pencil(MetaMat<T>& stiffness, const MetaMat<T>& other, double sign, std::string_view name)
      : K_(stiffness), other_(other), sign_(sign), base_(&stiffness), inverted_(&stiffness) {
    if (other.size() != size())
      throw InputError(fmt::format("the {} has {} equations, but the stiffness has {}", name, other.size(), size()));
    refuse_unsymmetric(name);
  }

  Index size() const { return K_.size(); }
  Vectors stiffness(const Vectors& X) const { return product(K_, X); }
  Vectors weight(const Vectors& X) const { return sign_ * product(other_, X); }
  Eigen::VectorXd stiffness_diagonal() const { return diagonal(K_); }
  Eigen::VectorXd weight_diagonal() const { return sign_ * diagonal(other_); }
  Eigen::VectorXd base_diagonal() const { return diagonal(*base_); }
  double base_shift() const { return base_shift_; }

  Spectral spectral() {
    return {size(), [this](const Vectors& X) { return weight(X); },
            [this](const Vectors& X) { return product(*base_, X); }, [this](const Vectors& X) { return solve(X); }};
  }

  /// Makes K - shift W both A and B, if it is positive definite. Throws SolveError if it is singular.
  bool try_base(double shift) {
    std::unique_ptr<MetaMat<T>> own = shift == 0 ? nullptr : shifted(shift, solving_settings());
    MetaMat<T>& candidate = own ? *own : K_;
    const Symmetry symmetry = candidate.settings().symmetry;
    const bool has_inertia = symmetry == Symmetry::automatic || symmetry == Symmetry::symmetric;
    if ((has_inertia ? negatives(candidate) : below(shift)) > 0) return false;
    own_base_ = std::move(own);
    base_ = inverted_ = &candidate;
    base_shift_ = shift;
    return true;
  }

  /// Makes K - shift W the matrix A. Throws SolveError if it is singular.
  void invert_at(double shift) {
    auto matrix = shifted(shift, solving_settings());
    accounted(*matrix, [&] { matrix->factorize(); });
    own_inverted_ = std::move(matrix);
    inverted_ = own_inverted_.get();
  }

  /// How many eigenvalues lie below the shift, by Sylvester's law of inertia. Throws SolveError if one is at it.
  Index below(double shift) {
    Settings settings = K_.settings();
    settings.symmetry = Symmetry::symmetric;
    if (!std::is_same_v<T, float>) settings.precision = Precision::double_;
    return negatives(*shifted(shift, settings));
  }

  /// Factors A, if nothing has yet.
  Report report() {
    accounted(*inverted_, [&] { inverted_->factorize(); });
    Report result = inverted_->report();
    result.factorizations = factorizations_;
    result.seconds = seconds_;
    return result;
  }

 private:
  using Columns = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  /// Applies a linear map to X. Each column is first brought to a size near one, which keeps it in the range of T.
  template <class Map>
  static Vectors mapped(const Vectors& X, const Map& map) {
    if (X.size() == 0) return X;
    const Eigen::VectorXd sizes = X.cwiseAbs().colwise().maxCoeff().transpose().unaryExpr(
        [](double size) { return std::isnormal(size) ? std::exp2(std::logb(size)) : 1; });
    Columns in = (X * sizes.cwiseInverse().asDiagonal()).template cast<T>();
    Columns out(X.rows(), X.cols());
    map(view_of(out), view_of(in));
    return out.template cast<double>() * sizes.asDiagonal();
  }

  static Vectors product(const MetaMat<T>& matrix, const Vectors& X) {
    return mapped(X, [&](MatrixView<T> out, MatrixView<T> in) { matrix.multiply(out, in); });
  }

  static Eigen::VectorXd diagonal(const MetaMat<T>& matrix) {
    Eigen::VectorX<T> entries(matrix.size());
    matrix.diagonal({entries.data(), static_cast<std::size_t>(entries.size())});
    return entries.template cast<double>();
  }

  Vectors solve(const Vectors& X) {
    return mapped(X, [&](MatrixView<T> out, MatrixView<T> in) {
      accounted(*inverted_, [&] { inverted_->solve(out, in); });
      seconds_.solve += inverted_->report().seconds.solve;
    });
  }

  /// A shifted matrix need not be definite just because K is.
  Settings solving_settings() const {
    Settings settings = K_.settings();
    if (settings.symmetry == Symmetry::positive_definite) settings.symmetry = Symmetry::automatic;
    return settings;
  }

  std::unique_ptr<MetaMat<T>> shifted(double shift, const Settings& settings) const {
    auto matrix = K_.clone();
    matrix->configure(settings);
    if (shift != 0) *matrix -= static_cast<T>(shift * sign_) * other_;
    return matrix;
  }

  Index negatives(MetaMat<T>& matrix) {
    Inertia inertia;
    accounted(matrix, [&] { inertia = matrix.inertia(); });
    return inertia.negative;
  }

  template <class Call>
  void accounted(const MetaMat<T>& matrix, const Call& call) {
    const Index before = matrix.report().factorizations;
    call();
    const Report after = matrix.report();
    if (after.factorizations == before) return;
    factorizations_ += after.factorizations - before;
    seconds_.order += after.seconds.order;
    seconds_.prepare += after.seconds.prepare;
    seconds_.factor += after.seconds.factor;
  }

  /// x'Wy = y'Wx for two arbitrary vectors. K is verified entry by entry when it is factored.
  void refuse_unsymmetric(std::string_view name) const {
    const Eigen::VectorXd x = probe_vector(size(), 0);
    const Eigen::VectorXd y = probe_vector(size(), 1);
    const Eigen::VectorXd Wx = weight(x);
    const Eigen::VectorXd Wy = weight(y);
    const double scale = Wx.lpNorm<1>() + Wy.lpNorm<1>();
    if (!std::isfinite(scale)) throw InputError(fmt::format("the {} has a NaN or Inf", name));
    if (std::abs(x.dot(Wy) - y.dot(Wx)) > 1000 * std::numeric_limits<T>::epsilon() * scale)
      throw InputError(fmt::format("the {} is not symmetric", name));
  }

  MetaMat<T>& K_;
  const MetaMat<T>& other_;
  double sign_;
  std::unique_ptr<MetaMat<T>> own_base_;
  std::unique_ptr<MetaMat<T>> own_inverted_;
  MetaMat<T>* base_;      ///< B
  MetaMat<T>* inverted_;  ///< A
  double base_shift_ = 0;
  Index factorizations_ = 0;
  Report::Seconds seconds_;
};

}  // namespace gusset::detail
