#include <gusset/make_matrix.hpp>

#include <fmt/format.h>

#include <gusset/band_mat.hpp>
#include <gusset/full_mat.hpp>

#include "matrix/backend/backend.hpp"

namespace gusset {
namespace {

/// Sparse storage pays while it leaves out most of the matrix. Past a quarter full, its indices and ordering cost more
/// than they save, and up to 128 equations there is nothing to leave out. On a cluster only sparse storage has every
/// method, so full storage is taken only where it gains something, and can do what is asked.
Storage suitable_storage(const Pattern& pattern, const Settings& settings, bool complex) {
  const auto n = double(pattern.size());
  const bool needs_more =
      complex || settings.symmetry == Symmetry::symmetric || settings.symmetry == Symmetry::hermitian;
  if (detail::ranks_of(settings) != nullptr && (n <= 128 || needs_more)) return Storage::sparse;
  if (n <= 128) return Storage::full;
  const auto structure = detail::Structure::of(pattern, settings.threads);
  return double(structure->nonzeros()) > n * n / 4 ? Storage::full : Storage::sparse;
}

bool has_complex_trees(const Settings& settings) {
  return settings.kernels == Kernels::tuned &&
         (settings.backend == "auto" || detail::find_backend(settings.backend).engine(settings)->takes_trees());
}

}  // namespace

template <class T>
std::unique_ptr<MetaMat<T>> make_matrix(const Pattern& pattern, const Settings& settings) {
  validate(settings);
  return detail::with_resource_errors([&]() -> std::unique_ptr<MetaMat<T>> {
    if (settings.backend != "auto") detail::find_backend(settings.backend).engine(settings);
    const bool chosen = settings.storage != Storage::automatic;
    const bool may_be_sparse = !ComplexScalar<T> || has_complex_trees(settings);
    if (ComplexScalar<T> &&
        (settings.storage == Storage::band || (settings.storage == Storage::sparse && !may_be_sparse)))
      throw InputError(
          fmt::format("storage is \"{}\", but a complex matrix needs full storage, or sparse storage with tuned "
                      "kernels and a back end that takes trees",
                      to_string(settings.storage)));
    const Storage storage =
        chosen ? settings.storage
               : (may_be_sparse ? suitable_storage(pattern, settings, ComplexScalar<T>) : Storage::full);
    if constexpr (!ComplexScalar<T>)
      if (storage == Storage::band) return std::make_unique<BandMat<T>>(pattern, settings);
    if (storage == Storage::sparse) return std::make_unique<SparseMat<T>>(pattern, settings);
    return std::make_unique<FullMat<T>>(pattern.size(), settings);
  });
}

template GUSSET_API std::unique_ptr<MetaMat<float>> make_matrix(const Pattern&, const Settings&);
template GUSSET_API std::unique_ptr<MetaMat<double>> make_matrix(const Pattern&, const Settings&);
template GUSSET_API std::unique_ptr<MetaMat<std::complex<float>>> make_matrix(const Pattern&, const Settings&);
template GUSSET_API std::unique_ptr<MetaMat<std::complex<double>>> make_matrix(const Pattern&, const Settings&);

}  // namespace gusset
