// Matrix Market files. Time and memory are in proportion to what a file holds, never to what its header claims.
// The calls share no state. Each throws InputError for contents that do not suit it, and ResourceError when memory is
// short.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <vector>

#include <gusset/export.hpp>
#include <gusset/make_matrix.hpp>
#include <gusset/views.hpp>

namespace gusset {

/// The contents of a file. What a symmetric or skew-symmetric file only implies is written out, so both triangles
/// are always here.
struct MatrixMarket {
  Index rows = 0;
  Index cols = 0;
  bool symmetric = false;  ///< the banner says so
  bool dense = false;      ///< an array file: `values` is rows x cols, column-major, and there are no indices

  /// Triplets that count from zero. Repeated entries add up.
  std::vector<Index> row_indices = {};
  std::vector<Index> col_indices = {};
  std::vector<double> values = {};
};

/// Reads a real, integer or pattern file, plain or gzipped. Its errors give the file, line and cause.
GUSSET_API MatrixMarket read_matrix_market(const std::filesystem::path& file);

/// Where a square file's entries lie, with their mirror images and the diagonal. An array's zeros are left out.
GUSSET_API Pattern make_pattern(const MatrixMarket& contents);

/// A square file's matrix, assembled and ready to solve.
GUSSET_API std::unique_ptr<MetaMat<double>> make_matrix(const MatrixMarket& contents,
                                                        const Settings& settings = default_settings());

/// All rows x cols entries, column-major, as right-hand sides need them.
GUSSET_API std::vector<double> dense_values(const MatrixMarket& contents);

/// Writes an "array real general" file with digits that read back to the same bits. A failure to write is left in
/// the stream's state.
GUSSET_API void write_matrix_market(std::ostream& out, MatrixView<const double> matrix);

}  // namespace gusset
