#include "matrix/solve/attempts.hpp"

#include <algorithm>

namespace gusset::detail {

bool has_ldlt(const Entries& entries, const Properties& properties, Kernels kernels, const Capabilities& backend) {
  return (backend.ldlt || entries.share) &&
         (kernels == Kernels::tuned || backend.vendor_hermitian_ldlt || !entries.is_complex() || !properties.hermitian);
}

std::vector<Factorization> methods_for(const Entries& entries, const Properties& properties, const Settings& settings,
                                       const Capabilities& backend) {
  const Symmetry declared = settings.symmetry;
  if (declared == Symmetry::positive_definite) return {Factorization::cholesky};
  if (!properties.symmetric && !properties.nearly_symmetric) return {Factorization::lu};
  std::vector<Factorization> methods;
  if (declared == Symmetry::automatic && (properties.hermitian || !properties.symmetric) &&
      properties.positive_diagonal)
    methods.push_back(Factorization::cholesky);
  methods.push_back(has_ldlt(entries, properties, settings.kernels, backend) ? Factorization::ldlt : Factorization::lu);
  if (!properties.symmetric) methods.push_back(Factorization::lu);
  return methods;
}

std::vector<Attempt> attempts_for(const Entries& entries, const Properties& properties, const Settings& settings,
                                  Precision precision, bool slow_doubles, const Capabilities& backend,
                                  const std::function<std::vector<Route>(Factorization)>& routes) {
  const std::vector<Factorization> methods = methods_for(entries, properties, settings, backend);
  const bool brief =
      !slow_doubles && (settings.precision == Precision::automatic || (!entries.structure && entries.n > 4096));
  std::vector<Attempt> attempts;
  if (precision == Precision::mixed)
    for (const Factorization method : methods)
      if (attempts.empty() || (!brief && properties.symmetric)) attempts.push_back({method, true, routes(method)[0]});
  const bool single = precision == Precision::single;
  for (const Factorization method : methods)
    for (const Route route : routes(method)) {
      attempts.push_back({method, single, route});
      if (method != Factorization::lu && !properties.symmetric) break;  // a symmetric part gets one chance
    }
  // In a band LDL' pivots only within tiles, so it may be unstable where LU is not.
  if (entries.structure && methods.back() == Factorization::ldlt && !attempts.back().on_tree())
    attempts.push_back({Factorization::lu, single});
  return attempts;
}

}  // namespace gusset::detail
