// Ogita, Rump and Oishi's Dot2, on eight columns side by side: the error of each product and of each addition is found
// exactly, and those are summed apart. So the compiler must not fuse anything here; see CMakeLists.txt.
#include "solver/eigen/precise_product.hpp"

#include <array>
#include <cmath>

#include "matrix/base/tasks.hpp"
#include "matrix/cpu/vectorised.hpp"
#include "solver/eigen/entry_rows.hpp"

namespace gusset::detail {
namespace {

constexpr Index side_by_side = 8;
using Lanes = std::array<double, side_by_side>;

struct CompensatedSums {
  void add_products(double entry, const Lanes& x) {
#pragma omp simd
    for (Index k = 0; k < side_by_side; ++k) {
      const double term = entry * x[k], total = sums[k] + term, added = total - sums[k];
      errors[k] += (sums[k] - (total - added)) + (term - added) + std::fma(entry, x[k], -term);
      sums[k] = total;
      magnitudes[k] += std::abs(term);
    }
  }

  Lanes sums{}, errors{}, magnitudes{};
};

}  // namespace

PreciseProduct precise_product(const Entries& entries, const Vectors& X, int threads) {
  Vectors sums(X.rows(), X.cols());
  Vectors magnitudes(X.rows(), X.cols());
  const HostArray<Lanes> by_rows("the eigenvectors", X.rows());
  const Index row_length = entries.structure ? entries.structure->mean_row_length() : entries.n;
  for (Index left = 0; left < X.cols(); left += side_by_side) {
    const Index width = std::min(side_by_side, X.cols() - left);
    parallel_for(threads, entries.n, grain_for(side_by_side), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        for (Index k = 0; k < side_by_side; ++k) by_rows[i][k] = k < width ? X(i, left + k) : 0;
    });
    parallel_for(threads, entries.n, grain_for(row_length), [&](Index begin, Index end) {
      with_values(entries, [&](const auto* values) {
        cpu::vectorised([&](auto) {
          for (Index i = begin; i < end; ++i) {
            CompensatedSums row;
            all_in_row(entries, values, i, true, [&](Index j, double entry) {
              if (entry != 0) row.add_products(entry, by_rows[j]);
              return true;
            });
            for (Index k = 0; k < width; ++k) {
              sums(i, left + k) = row.sums[k] + row.errors[k];
              magnitudes(i, left + k) = row.magnitudes[k] * std::abs(by_rows[i][k]);
            }
          }
        });
      });
    });
  }
  if (entries.share)
    for (Vectors* rows : {&sums, &magnitudes}) entries.share->complete({rows->data(), X.rows(), X.cols()});
  return {std::move(sums), magnitudes.colwise().sum()};
}

}  // namespace gusset::detail
