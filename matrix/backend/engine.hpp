// A back end's three working interfaces: VectorOps, Factors, and the Engine that makes them for one matrix.
//
// Everything here is real. A complex vector of n is a real one of 2 n, each real part followed by its imaginary part,
// and a complex matrix acts on those as a real matrix does, whose transpose is its conjugate transpose.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <gusset/settings.hpp>

#include "matrix/backend/determinant.hpp"
#include "matrix/backend/elementwise.hpp"
#include "matrix/backend/entries.hpp"
#include "matrix/symbolic/cost_model.hpp"

namespace gusset::detail {

class Engine;

/// Entries::length() x k, with no gaps, in the engine's memory. Vectors are double whatever the entries and factors
/// are.
using Block = MatrixView<double>;

class GUSSET_API VectorOps {
 public:
  virtual ~VectorOps() = default;

  virtual std::shared_ptr<double> allocate(Index count) = 0;

  /// Host memory for `upload` to read. It stays valid until the next call of `staging` or `download`.
  virtual std::span<double> staging(Index count) = 0;
  virtual void upload(Block to) = 0;

  /// The block's values on the host, valid until the next call that takes a block, or of `staging`.
  virtual std::span<const double> download(Block from) = 0;

  /// Column by column; the functions of the same names in elementwise.hpp say what happens to each entry.
  virtual void axpby(Block Y, std::span<const double> a, Block X, std::span<const double> b) = 0;
  virtual std::vector<ResidualSize> residual(Block R, Block W, Block B, Block X, double target) = 0;
  virtual void drop_rounding(Block R, Block W, double target, std::span<const double> floor) = 0;
  virtual std::vector<double> dot(Block X, Block Y) = 0;

  void assign(Block to, std::span<const double> values) {
    std::ranges::copy(values, staging(std::ssize(values)).begin());
    upload(to);
  }
};

/// A back end's own copy of the entries. Immutable, so clones share it.
struct GUSSET_API DeviceCopy {
  virtual ~DeviceCopy() = default;
};

/// diag(row_scale) A diag(column_scale). It is never formed: scales are powers of two, so applying them on the way
/// costs no accuracy.
struct ScaledMatrix {
  Entries entries;
  std::shared_ptr<const DeviceCopy> resident;
  std::shared_ptr<double> row_scale;  ///< as long as a vector, in the engine's memory
  std::shared_ptr<double> column_scale;
  bool self_adjoint = false;  ///< exactly, and with equal scales, so that one triangle says all
};

/// How closely to check the entries. Each includes the first two; for real entries the last two are the same.
enum class Check { diagonal, finite, symmetric, hermitian };

struct CheckedEntries {
  HostVector<double> diagonal;  ///< n values: the entry if it is real, and otherwise its modulus
  Defects found;
};

struct FactorOptions {
  std::shared_ptr<const Symbolic> symbolic;
  Factorization method = Factorization::lu;
  Scalar scalar = Scalar::double_;  ///< of the factors
  Kernels kernels = Kernels::tuned;
  bool hermitian = true;  ///< for LDL': false if the matrix is complex symmetric
  bool average = false;   ///< take the mean of the two triangles rather than the lower: they differ by rounding
  double shift = 0;       ///< added to the diagonal, so that a singular matrix has factors

  /// Adds the shift where the pivots are instead, if rows have an order of their own. That causes no fill.
  bool shift_pivots = false;

  /// For a back end that delays pivots by itself: its usual threshold has let the entries grow too much.
  bool strict_pivots = false;

  /// Refinement and double factors stand behind these, so they may be a little less accurate than floats, and may
  /// break down where floats would not.
  bool rough = false;

  /// If it is not zero, the factors may take only so many bytes of the engine's memory, and the rest stay on the host.
  Bytes room = 0;
};

/// What a factorization would take on an engine. Nothing is allocated to find out.
struct Estimate {
  Work work;
  Rates rates;
  Bytes copy = 0;                ///< for `load`; zero if the entries are read where they lie
  Bytes factors = 0;             ///< at the peak of `factor`
  bool overlaps_upload = false;  ///< `load_and_factor` is faster than the two in turn

  bool solves_on_copy = true;        ///< Factors::solve takes another block like its own
  bool multiplies_in_panels = true;  ///< a product with many columns of a full matrix copies whole columns of that

  Bytes least_room = 0;         ///< for FactorOptions::room; zero if the factors cannot do with less than all
  Bytes on_host = 0;            ///< what they would then still have to take there
  bool leaves_entries = false;  ///< they then need no `load`, and a full matrix gets LU for LDL'
};

/// Factors exist only if the factorization succeeded. Immutable, so clones share them, each with its own engine.
struct GUSSET_API Factors {
  virtual ~Factors() = default;

  /// In place, with the matrix or with its conjugate transpose.
  virtual void solve(Engine& engine, Block X, bool transposed) const = 0;

  /// With the inertia, if they are self-adjoint.
  virtual Determinant determinant(Engine& engine) const = 0;

  virtual Index bytes() const = 0;

  /// At most how many times the errors exceed those of plain arithmetic in the factors' precision.
  virtual double roughness() const { return 1; }
};

struct Factored {
  std::shared_ptr<const Factors> factors = {};  ///< null if a pivot was zero or, for Cholesky, negative
  Index failed_equation = -1;                   ///< where that was, in the host's numbering, if it is known
  bool definite = false;                        ///< from a tree that pivots: no pivot was negative
  bool indefinite = false;                      ///< Cholesky's method failed, and not by rounding alone
};

/// One matrix's place of work: its stream, handles and scratch memory. Calls may return before their work is done,
/// but take effect in order; those that return data to the host wait for it.
class GUSSET_API Engine {
 public:
  virtual ~Engine() = default;

  /// Bracket every public call. `leave` waits for pending work, and restores the host's state.
  virtual void enter() {}
  virtual void leave() noexcept {}

  virtual VectorOps& vectors() = 0;

  /// Whether it factors a FrontTree. Otherwise it gets every sparse matrix as a band.
  virtual bool takes_trees() { return false; }

  virtual Estimate estimate(const Entries& entries, const FactorOptions& options) = 0;

  /// Throws MemoryShortage unless this much is free.
  virtual void require(std::string_view what, Bytes needed) = 0;

  /// What is free, for an engine whose factors can do with a room.
  virtual Bytes available() { return 0; }

  virtual std::shared_ptr<const DeviceCopy> load(const Entries& entries) = 0;

  /// For a back end that keeps a copy of sparse entries: has write(begin, end) set them, on several threads, and sends
  /// each piece while the next is written. Null, with nothing written, from any other.
  using Writer = std::function<void(Index begin, Index end)>;
  virtual std::shared_ptr<const DeviceCopy> write_and_load(const Entries& /*entries*/, const Writer& /*write*/) {
    return nullptr;
  }

  /// Reads no scales.
  virtual CheckedEntries check_entries(const ScaledMatrix& matrix, Check level) = 0;

  /// Reduces each row of the scaled matrix, or of its conjugate transpose, into two numbers; see Reduction.
  virtual void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                           Block second) = 0;

  virtual Factored factor(const ScaledMatrix& matrix, const FactorOptions& options) = 0;

  /// `matrix` has its scales already, which are a guess.
  virtual Factored load_and_factor(ScaledMatrix& matrix, const FactorOptions& options) {
    matrix.resident = load(matrix.entries);
    return factor(matrix, options);
  }
};

class Entered {
 public:
  explicit Entered(Engine& engine) : engine_(engine) { engine.enter(); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { engine_.leave(); }

 private:
  Engine& engine_;
};

}  // namespace gusset::detail
