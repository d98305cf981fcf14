// The passes over a sparse complex matrix.
#include <mutex>

#include "matrix/cpu/passes.hpp"
#include "matrix/cpu/vectorised.hpp"

namespace gusset::detail::cpu {
namespace {

template <class R>
ComplexEntry entry_at(const R* parts, Index at) {
  return {parts[2 * at], parts[2 * at + 1]};
}

template <class R>
Defects check_rows(const Structure& structure, const R* parts, Check level, std::span<const double> diagonal,
                   Index begin, Index end) {
  Defects found;
  MirrorImages images;
  for (Index i = begin; i < end; ++i)
    for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
      const Index j = structure.columns[at];
      const auto note = [&](Position& first) { first = std::min(first, Position(i + j * structure.n)); };
      const ComplexEntry a = entry_at(parts, at);
      if (!a.is_finite()) note(found.not_finite);
      if (level == Check::finite || j > i || found.asymmetric != nowhere) continue;
      const ComplexEntry image = entry_at(parts, images.find(structure, i, at)).conjugated(level == Check::hermitian);
      if (a.re == image.re && a.im == image.im) continue;
      const ComplexEntry gap{a.re - image.re, a.im - image.im};
      const bool slight =
          std::abs(gap.re) + std::abs(gap.im) <= 128 * unit_roundoff<R> * std::abs(a.re);  // with no roots
      note(slight || within_rounding<R>(gap.modulus(), a.modulus(), diagonal[i], diagonal[j]) ? found.inexact
                                                                                              : found.asymmetric);
    }
  return found;
}

/// The operands of one row's reduction. `row` holds its entries, in double.
struct RowOperands {
  const double* row;
  std::span<const Equation> columns;
  double row_scale;
  const double* column_scale;
  const double* x;
};

/// Summed plainly in short runs.
template <Reduction kind>
ComplexRow<kind> reduce_row(const RowOperands& of) {
  constexpr Index longest_plain_sum = 32;
  ComplexRow<kind> total;
  for (Index begin = 0; begin < std::ssize(of.columns); begin += longest_plain_sum) {
    const Index end = std::min(std::ssize(of.columns), begin + longest_plain_sum);
    double re = 0, im = 0, size = 0;
    if constexpr (kind == Reduction::product) {
#pragma omp simd reduction(+ : re, im, size)
      for (Index k = begin; k < end; ++k) {
        const Index j = 2 * Index{of.columns[k]};
        const double a = of.row[2 * k] * of.row_scale * of.column_scale[j], x = of.x[j];
        const double b = of.row[2 * k + 1] * of.row_scale * of.column_scale[j], y = of.x[j + 1];
        re += a * x - b * y;
        im += a * y + b * x;
        size += (std::abs(a) + std::abs(b)) * (std::abs(x) + std::abs(y));
      }
    } else {
      double moduli[longest_plain_sum];
#pragma omp simd
      for (Index k = begin; k < end; ++k) moduli[k - begin] = ComplexEntry{of.row[2 * k], of.row[2 * k + 1]}.modulus();
      for (Index k = begin; k < end; ++k) {
        const Index j = 2 * Index{of.columns[k]};
        accumulate<kind>(re, size, moduli[k - begin], of.row_scale, of.column_scale[j], of.x[j]);
      }
      im = re;
    }
    total.merge({{re, im}, {}, size});
  }
  return total;
}

}  // namespace

CheckedEntries check_complex_rows(const Entries& entries, Check level, int threads) {
  const Structure& structure = *entries.structure;
  CheckedEntries result{HostVector<double>(entries.n), {}};
  std::mutex mutex;
  with_values(entries, [&]<class R>(const R* parts) {
    for (Index i = 0, hint = 0; i < entries.n; ++i, ++hint)
      result.diagonal[i] = entry_at(parts, structure.find(i, i, hint)).template as_diagonal<R>();
    if (level == Check::diagonal) return;
    parallel_for(threads, entries.n, grain_for(structure.mean_row_length()), [&](Index begin, Index end) {
      const Defects found = check_rows(structure, parts, level, result.diagonal, begin, end);
      const std::lock_guard lock(mutex);
      result.found.merge(found);
    });
  });
  return result;
}

void reduce_complex_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                         Block second, int threads) {
  const Structure& structure = *matrix.entries.structure;
  const double* const row_scale = (transposed ? matrix.column_scale : matrix.row_scale).get();
  const double* const column_scale = (transposed ? matrix.row_scale : matrix.column_scale).get();
  parallel_for(threads, structure.n, grain_for(structure.mean_row_length() * first.cols), [&](Index begin, Index end) {
    std::vector<double> copy;
    MirrorImages images;
    for (Index i = begin; i < end; ++i) {
      RowOperands operands{nullptr, structure.row(i), row_scale[2 * i], column_scale, column_scale};
      with_values(matrix.entries, [&]<class R>(const R* parts) {
        if constexpr (std::is_same_v<R, double>)
          if (!transposed) return void(operands.row = parts + 2 * structure.offsets[i]);
        copy.clear();
        for (Index at = structure.offsets[i]; at < structure.offsets[i + 1]; ++at) {
          const ComplexEntry a =
              entry_at(parts, transposed ? images.find(structure, i, at) : at).conjugated(transposed);
          copy.insert(copy.end(), {a.re, a.im});
        }
        operands.row = copy.data();
      });
      for (Index k = 0; k < first.cols; ++k)
        with_reduction(kind, [&](auto constant) {
          if (X.data != nullptr) operands.x = &X(0, k);
          vectorised([&](auto) {
            const auto result = reduce_row<decltype(constant)::value>(operands);
            std::copy_n(result.first, 2, &first(2 * i, k));
            std::fill_n(&second(2 * i, k), 2, result.second);
          });
        });
    }
  });
}

}  // namespace gusset::detail::cpu
