// A rank has the mirror images of its own rows. Only the diagonal, which says what counts as rounding, is exchanged.
#include "matrix/cluster/sparse/entry_checks.hpp"

#include <array>

#include "matrix/backend/complex_entries.hpp"

namespace gusset::detail::cluster {

CheckedEntries check_shares(const Entries& entries, Check level) {
  const RowShare& share = *entries.share;
  const Structure& structure = *entries.structure;
  CheckedEntries checked{HostVector<double>(entries.n), {}};
  Defects& found = checked.found;
  with_type(entries.scalar, [&]<class T>(T) {
    using R = RealOf<T>;
    const auto entry = [values = static_cast<const T*>(entries.values)](Index at) {
      return ComplexEntry{std::real(values[at]), std::imag(values[at])};
    };
    for (Index i = share.first, hint = 0; i < share.end; ++i, ++hint)
      checked.diagonal[i] = entry(structure.find(i, i, hint)).template as_diagonal<R>();
    share.complete({checked.diagonal.data(), entries.n, 1});
    MirrorImages images;
    for (Index i = share.first; i < share.end && level != Check::diagonal; ++i)
      for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
        const Index j = structure.columns[at];
        const auto note = [&](Position Defects::*kind) {
          found.*kind = std::min(found.*kind, Position(i + j * entries.n));
        };
        const ComplexEntry a = entry(at);
        if (!a.is_finite()) note(&Defects::not_finite);
        if (level == Check::finite || j > i) continue;
        a.compare<R>(entry(images.find(structure, i, at)).conjugated(level == Check::hermitian), checked.diagonal[i],
                     checked.diagonal[j], note);
      }
  });
  std::array places{found.not_finite, found.asymmetric, found.inexact};
  share.ranks->keep_least(places);
  found = {places[0], places[1], places[2]};
  return checked;
}

}  // namespace gusset::detail::cluster
