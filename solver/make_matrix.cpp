#include <gusset/make_matrix.hpp>

#include <fmt/format.h>

#include <gusset/band_mat.hpp>
#include <gusset/cluster.hpp>
#include <gusset/full_mat.hpp>

#include "matrix/backend/backend.hpp"

namespace gusset {
namespace {

/// Sparse storage pays while it leaves out most of the matrix. Past a quarter full, its indices and ordering cost more
/// than they save, and up to 128 equations there is nothing to leave out. On a cluster, each rank's part of the band
/// must be more than twice as long as it is wide.
Storage suitable_storage(const Pattern& pattern, const Settings& settings) {
  const auto n = double(pattern.size());
  if (n <= 128) return Storage::full;
  const auto structure = detail::Structure::of(pattern, settings.threads);
  if (double(structure->nonzeros()) > n * n / 4) return Storage::full;
  const int ranks = rank_of(settings).count;
  if (ranks == 1) return Storage::sparse;
  const auto symbolic = detail::analyse(*structure, Storage::band, settings.ordering, settings.threads);
  return ranks * (2 * symbolic->work(Factorization::lu, detail::Scalar::double_, false).half_bandwidth + 1) <=
                 pattern.size()
             ? Storage::band
             : Storage::full;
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
                      "kernels on the CPU or "
                      "a GPU that takes trees",
                      to_string(settings.storage)));
    const Storage storage =
        chosen ? settings.storage : (may_be_sparse ? suitable_storage(pattern, settings) : Storage::full);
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
