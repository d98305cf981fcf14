// Collects checked eigenpairs until an inertia count proves that none nearer to the centre is missing. Lanczos can
// overlook copies of a repeated eigenvalue; the count says how many, and a run without the known ones finds them.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "matrix/memory.hpp"
#include "solver/eigen/pencil.hpp"

namespace gusset::detail {

struct Eigenpair {
  double value = 0;
  Eigen::VectorXd vector;  ///< with x'Wx = 1
  double residual = 0;
};

template <class T>
class ModeSearch {
 public:
  /// The centre is the pencil's base shift, below all that is sought, unless `interior` gives another. Eigenvalues
  /// beyond `horizon` count as infinite.
  ModeSearch(Pencil<T>& pencil, Index count, std::optional<double> interior, double horizon)
      : pencil_(pencil),
        count_(std::min(count, pencil.size())),
        both_sides_(interior.has_value()),
        centre_(interior.value_or(pencil.base_shift())),
        horizon_(horizon),
        bound_(std::max(1e-8, 100 * pencil.report().tolerance)),
        root_diagonal_(pencil.base_diagonal().cwiseSqrt()) {}

  /// The `count` nearest pairs, or all that there are.
  std::vector<Eigenpair> run() {
    const Eigen::VectorXd reach = pencil_.weight(probe_vector(pencil_.size(), 2));
    for (Index i = 0; i < pencil_.size(); ++i)
      if (reach[i] != 0) support_.push_back(i);
    if (support_.empty() || count_ == 0) return {};

    const Index wanted = count_ + spare;
    if (std::ssize(support_) <= 3 * wanted + 30) {
      require_room(std::ssize(support_));
      const Vectors all = all_eigenvectors(pencil_.spectral(), support_);
      accept(all);  // the flexibility is accurate for the lowest modes, and the stiffness for the highest
      if (size() < all.cols()) accept(ritz_vectors(pencil_.spectral(), all));
    } else if (both_sides_) {
      invert_near_centre();
    }
    while (size() < count_ && extend(wanted - size())) continue;
    prove();
    found_.resize(std::min(size(), count_));
    return std::move(found_);
  }

 private:
  static constexpr Index spare = 2;  ///< found beyond the count, to reveal a gap for the fence

  Index size() const { return std::ssize(found_); }
  double distance(const Eigenpair& pair) const { return std::abs(pair.value - centre_); }
  Index found_within(double radius) const {
    return std::ranges::count_if(found_, [&](const Eigenpair& pair) { return distance(pair) < radius; });
  }

  void require_room(Index vectors) const {
    require_host_memory("the eigenvectors and their workspace", 8 * 7 * Bytes(vectors + 6) * Bytes(pencil_.size()));
  }

  void invert_near_centre() {
    try {
      pencil_.invert_at(centre_);
    } catch (const SolveError&) {  // the centre is an eigenvalue
      pencil_.invert_at(centre_ + std::sqrt(bound_) * (centre_ - pencil_.base_shift()));
    }
  }

  /// Keeps the vectors whose residual at their Rayleigh quotient is small, if they are more than were known.
  bool accept(const Vectors& X) {
    const Vectors KX = pencil_.stiffness(X);
    const Vectors WX = pencil_.weight(X);
    std::vector<Eigenpair> sound;
    for (Index j = 0; j < X.cols(); ++j) {
      const double weight = X.col(j).dot(WX.col(j));
      const double value = X.col(j).dot(KX.col(j)) / weight;
      const auto force_norm = [&](const Eigen::VectorXd& f) {
        return f.cwiseQuotient(root_diagonal_).cwiseAbs().maxCoeff();
      };
      const double scale = X.col(j).cwiseProduct(root_diagonal_).cwiseAbs().maxCoeff() + force_norm(value * WX.col(j));
      const double residual = force_norm(KX.col(j) - value * WX.col(j)) / scale;
      if (weight > 0 && value < horizon_ && residual <= bound_)
        sound.push_back({value, X.col(j) / std::sqrt(weight), residual});
    }
    if (std::ssize(sound) <= size()) return false;
    found_ = std::move(sound);
    std::ranges::stable_sort(found_, {}, [&](const Eigenpair& pair) { return distance(pair); });
    return true;
  }

  /// Seeks `more` pairs. False if it found none.
  bool extend(Index more) {
    more = std::min({more, std::ssize(support_) - size(), pencil_.size() - 1});
    if (more <= 0) return false;
    require_room(size() + more);
    Vectors known(pencil_.size(), size());
    for (Index j = 0; j < size(); ++j) known.col(j) = found_[j].vector;
    const Vectors fresh = lanczos(pencil_.spectral(), known, {more, both_sides_, bound_ / 100});
    if (fresh.cols() == 0) return false;
    Vectors all(known.rows(), known.cols() + fresh.cols());
    all << known, fresh;
    // One step of subspace iteration damps what Lanczos has left of far modes.
    const Spectral spectral = pencil_.spectral();
    return accept(ritz_vectors(spectral, spectral.solve(spectral.weight(all))));
  }

  struct Fence {
    double radius;
    bool patient;  ///< whether to seek every eigenvalue inside, however many
  };

  /// Where to count, best first. A fence in a gap costs no further search. In a large cluster, one just inside the
  /// last wanted eigenvalue proves as much as matters: that nothing nearer was missed.
  std::vector<Fence> fences() const {
    if (size() < count_) return {{horizon_ - centre_, true}};
    const double last = distance(found_[count_ - 1]);
    const double scale = std::max(last, centre_ - pencil_.base_shift());
    std::vector<Fence> list;
    for (Index k = count_; k < size() && list.empty(); ++k) {
      const double gap = distance(found_[k]) - distance(found_[k - 1]);
      if (gap > 1e-3 * scale) list.push_back({distance(found_[k - 1]) + std::min(0.47 * gap, 0.047 * scale), false});
    }
    list.push_back({last + 0.0113 * scale, false});
    list.push_back({last - 10 * bound_ * scale, true});
    list.push_back({last + 0.0713 * scale, true});
    return list;
  }

  Index count_within(double radius) {
    if (radius <= 0) return 0;
    const Index inside = pencil_.below(centre_ + radius);
    return centre_ - radius > pencil_.base_shift() ? inside - pencil_.below(centre_ - radius) : inside;
  }

  void prove() {
    if (size() == std::ssize(support_)) return;  // the rank of W allows no more
    std::string trouble;
    for (const auto& [radius, patient] : fences()) {
      Index inside = 0;
      try {
        inside = count_within(radius);
      } catch (const SolveError& error) {  // too near an eigenvalue, or the pivots were unstable
        trouble = error.what();
        continue;
      }
      Index known = found_within(radius);
      while (known < inside && (patient || inside - known <= count_ + 20)) {
        extend(std::min(inside - known, count_ + 20));
        if (std::exchange(known, found_within(radius)) == found_within(radius)) break;
        if (size() >= count_ && radius == horizon_ - centre_) return prove();
      }
      if (known == inside) return;
      trouble = fmt::format("{} lie within {:.6g} of {:.6g}, but {} were found", inside, radius, centre_, known);
    }
    throw SolveError("it could not be proved that no eigenvalue is missing: " + trouble);
  }

  Pencil<T>& pencil_;
  Index count_;
  bool both_sides_;
  double centre_;
  double horizon_;
  double bound_;                       ///< on the residual of a pair
  Eigen::VectorXd root_diagonal_;      ///< of B
  std::vector<Eigen::Index> support_;  ///< the rows of W that are not zero
  std::vector<Eigenpair> found_;       ///< nearest first
};

}  // namespace gusset::detail
