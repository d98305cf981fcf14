#include "tests/support/checks.hpp"

#include <cmath>

#include <fmt/format.h>

namespace gusset::test {
namespace {

Factorization direct_factorization(Symmetry symmetry, Kind kind) {
  if (symmetry == Symmetry::general || kind == Kind::general) return Factorization::lu;
  return symmetry == Symmetry::symmetric || kind == Kind::indefinite ? Factorization::ldlt : Factorization::cholesky;
}

/// Returns whether the report may carry a fallback on account of its precision.
bool require_precision(const Choice& choice, const Report& report, Leeway leeway) {
  const Precision asked = choice.settings.precision;
  const bool may_vary = choice.is_accurate() ? asked != Precision::double_ : choice.is_mixed() && leeway.double_factors;
  if (!may_vary) {
    REQUIRE(report.precision == (asked == Precision::automatic ? Precision::single : asked));
    return false;
  }
  if (report.precision == Precision::mixed) {
    REQUIRE(report.condition <= 1e10);
    return false;
  }
  REQUIRE(report.precision == Precision::double_);
  const bool may_rise = leeway.double_factors || report.condition > 5e5;
  if (asked == Precision::mixed) {
    REQUIRE(may_rise);
    REQUIRE(report.fallback.has_value());
  }
  return may_rise;
}

}  // namespace

void require_path(const Choice& choice, Kind kind, const Report& report, Leeway leeway) {
  INFO(fmt::format("report: n={} {} in {}, {} iterations, condition {:.2g}, fallback: {}", report.n,
                   to_string(report.factorization), to_string(report.precision), report.iterations, report.condition,
                   report.fallback.value_or("none")));
  const Settings& settings = choice.settings;
  REQUIRE(report.backend == settings.backend);
  REQUIRE(report.storage == settings.storage);
  leeway.double_factors |= choice.is_tree() && kind != Kind::definite;

  // Under "auto", finding that Cholesky does not apply may be reported too.
  bool may_fall_back = settings.symmetry == Symmetry::automatic && kind == Kind::indefinite;
  may_fall_back |= leeway.band_lu && choice.is_tree();  // to delayed pivots
  Factorization direct = direct_factorization(settings.symmetry, kind);
  if (!choice.has_ldlt() && direct == Factorization::ldlt) direct = Factorization::lu;
  if (leeway.band_lu && choice.is_sparse() && direct == Factorization::ldlt &&
      report.factorization == Factorization::lu) {
    REQUIRE(report.fallback.has_value());
    may_fall_back = leeway.double_factors = true;
  } else if (settings.symmetry == Symmetry::automatic && direct == Factorization::cholesky &&
             report.precision == Precision::mixed && report.condition > 1e7) {
    REQUIRE((report.factorization != Factorization::lu ||
             !choice.has_ldlt()));  // rounded to floats, the matrix need not be definite
  } else {
    REQUIRE(report.factorization == direct);
  }
  may_fall_back |= require_precision(choice, report, leeway);
  if (!may_fall_back) REQUIRE_FALSE(report.fallback.has_value());

  const double bound = settings.tolerance.value_or(std::max(30.0, std::sqrt(report.n)) * choice.epsilon());
  REQUIRE(std::abs(report.tolerance / bound - 1) < 1e-6);
  REQUIRE(report.backward_error <= report.tolerance);
  if (report.condition > 1e10) REQUIRE_FALSE(report.warnings.empty());
}

}  // namespace gusset::test
