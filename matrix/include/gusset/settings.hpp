// Where and how a matrix is solved. An explicit choice is honoured or refused, except that `mixed` may rise to
// double, and that a band which is declared symmetric may need LU.
// The report then says why.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gusset/export.hpp>

namespace gusset {

enum class Storage { automatic, full, band, sparse };
enum class Symmetry { automatic, general, symmetric, positive_definite, hermitian };
enum class Precision { automatic, double_, single, mixed };
enum class Ordering { automatic, natural, rcm, sloan, levels, coordinates, dissection, amd, given };
enum class Kernels { tuned, vendor };
enum class Singular { refuse, balanced };

/// `Settings{}` is the defaults alone; `default_settings()` also reads GUSSET_CONFIG. Later releases add members only
/// at the end, so designated initializers keep compiling.
struct Settings {
  std::string backend = "auto";  ///< "auto", "cpu", "cuda", "cluster", or the name of a registered back end
  Storage storage = Storage::automatic;
  Symmetry symmetry = Symmetry::automatic;
  Precision precision = Precision::automatic;
  Ordering ordering = Ordering::automatic;
  Kernels kernels = Kernels::tuned;
  std::optional<double> tolerance = {};  ///< largest backward error, in (0, 1); by default max(30, sqrt(n)) * epsilon
  int max_iterations = 30;               ///< refinement steps on one set of factors, 0 to 10,000
  int threads = 0;                       ///< CPU threads, up to 1,024; 0 takes OpenMP's default
  int device = 0;                        ///< which GPU
  std::optional<std::int64_t> memory_limit = {};  ///< bytes that one matrix may take where it is factored

  /// The ranks of the cluster back end, as MPI_Comm_c2f(communicator); by default MPI_COMM_WORLD. No file can set it.
  std::optional<int> communicator = {};

  /// `balanced` solves a singular system if its load is orthogonal to the null space of the transpose, to rounding.
  Singular singular = Singular::refuse;

  /// The estimated condition above which a matrix counts as singular; by default 1e15, or 1e6 in single precision.
  std::optional<double> max_condition = {};

  bool operator==(const Settings&) const = default;
};

/// Throws InputError if a value is out of range or no back end has that name. Starts no back end. Thread-safe.
GUSSET_API void validate(const Settings& settings);

/// The words of a settings file: "auto", "band", "positive_definite", "double", ...
GUSSET_API std::string_view to_string(Storage value);
GUSSET_API std::string_view to_string(Symmetry value);
GUSSET_API std::string_view to_string(Precision value);
GUSSET_API std::string_view to_string(Ordering value);
GUSSET_API std::string_view to_string(Kernels value);
GUSSET_API std::string_view to_string(Singular value);

}  // namespace gusset
