#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include <gusset/errors.hpp>
#include <gusset/export.hpp>
#include <gusset/progress.hpp>
#include <gusset/report.hpp>
#include <gusset/settings.hpp>
#include <gusset/views.hpp>

// The overloads that take Armadillo types are inline, in <gusset/armadillo.hpp>.
namespace arma {
template <class T>
class Mat;
template <class T>
class SpMat;
}  // namespace arma

namespace gusset {

class PendingSolve;  // <gusset/pending_solve.hpp>
class ValueMap;      // <gusset/pattern.hpp>
template <class T>
class FullMat;
template <class T>
class SparseMat;
template <class T>
class Condensation;

namespace detail {
template <class T>
class Store;
template <class T>
struct MatrixState;
template <class T>
class MatrixPencil;
template <class T>
class OwnEntries;
}  // namespace detail

/// A square matrix that is assembled, then solved any number of times on cached factors. `make_matrix` makes one, as
/// do the constructors of FullMat and SparseMat. Hosts do not derive from these classes.
///
/// Entries and factors are separate: solving never changes the entries, and any change to the entries drops the
/// factors. Arguments, results and messages use the host's numbering and units.
///
/// If the settings declare a symmetry and only one triangle has nonzeros, it stands for the whole in solves, products
/// and sums.
///
/// One matrix takes one call at a time, except that the entry, element and triplet forms of `add` may run on several
/// threads that touch different entries (a coloured mesh). Different matrices are independent.
///
/// A wrong shape, an index out of range or an entry outside the pattern throws InputError; lack of memory or of a
/// device throws ResourceError. A call that throws changes no entry.
template <class T>
class GUSSET_API MetaMat {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> || ComplexScalar<T>,
                "MetaMat holds float, double, or std::complex of either");

 public:
  /// `c * M`, on its way to `K += c * M`. It refers to M, and is not for keeping.
  struct Multiple {
    T factor;
    const MetaMat& matrix;
  };

  MetaMat& operator=(const MetaMat&) = delete;
  virtual ~MetaMat();

  /// The number of equations, n.
  Index size() const;

  /// An independent copy of the entries and settings. It shares the factors, so it solves without refactoring.
  std::unique_ptr<MetaMat> clone() const;

  // ---- Settings ----

  const Settings& settings() const;

  /// Replaces the settings and, if they differ, drops the factors. The storage of a matrix cannot change, nor the back
  /// end of a full one whose entries lie on a GPU or on a cluster: that throws InputError, as a value out of range
  /// does.
  void configure(const Settings& settings);

  /// How messages name an equation, such as "node 412 in z". The default is "equation 1235".
  void name_equations(std::function<std::string(Index)> name);

  /// Reports the progress of the calls that factor and solve, and can stop them. Clones inherit it.
  void on_progress(ProgressCallback callback);

  // ---- Assembly ----

  /// Makes every entry zero. The pattern and its ordering stay.
  void zeros();

  /// Replaces one entry, or adds to it. Here a negative index is out of range.
  void set(Index row, Index col, T value);
  void add(Index row, Index col, T value);

  /// Adds an m x m element matrix at its m equations. Rows and columns of negative equations are skipped.
  void add(Indices equations, MatrixView<const T> element);
  void add(Indices equations, const arma::Mat<T>& element);

  /// Adds triplets, given as three lists of one length. Those with a negative row or column are skipped.
  void add(Indices rows, Indices cols, std::span<const T> values);

  /// Adds an n x n compressed sparse matrix, with one value for each of its indices.
  void add(const Compressed& where, std::span<const T> values);
  void add(const arma::SpMat<T>& matrix);

  /// Replaces all the entries by the host's, in one pass. If none has changed, the factors stay.
  void assign(const ValueMap& where, std::span<const T> values);

  /// Zeroes the rows and columns of these equations. Negative numbers are skipped.
  void nullify(Indices equations);
  void nullify(Index equation) { nullify(Indices{equation}); }

  /// The same, but leaves one on the diagonal: a support.
  void unify(Indices equations);
  void unify(Index equation) { unify(Indices{equation}); }

  /// The other matrix is n x n too, and its nonzeros must lie within this one's pattern.
  MetaMat& operator+=(Multiple other);
  MetaMat& operator-=(Multiple other) { return *this += Multiple{-other.factor, other.matrix}; }
  MetaMat& operator+=(const MetaMat& other) { return *this += Multiple{T{1}, other}; }
  MetaMat& operator-=(const MetaMat& other) { return *this += Multiple{T{-1}, other}; }
  MetaMat& operator*=(T factor);
  friend Multiple operator*(T factor, const MetaMat& matrix) { return {factor, matrix}; }

  // ---- Reading ----

  /// An entry as it was given, so not its mirror image under a declared symmetry; zero outside the pattern.
  T operator()(Index row, Index col) const;

  /// Writes the n diagonal entries.
  void diagonal(std::span<T> result) const;
  arma::Mat<T> diagonal() const;  ///< n x 1

  /// Y = A X, both n x k. They may be the same memory.
  void multiply(MatrixView<T> Y, MatrixView<const T> X) const;
  arma::Mat<T> operator*(const arma::Mat<T>& X) const;

  // ---- Solving ----
  // Each of these factors the matrix if it has no factors. They throw InputError for a NaN or Inf, or for a declared
  // symmetry that does not hold, and SolveError if the matrix is singular or no answer passes the check.

  /// Needed only to choose when that happens.
  void factorize();

  /// Gives back the memory of the factors and of the solves, on the host and the GPU. The entries and their ordering
  /// stay, and the next solve factors again.
  void release_factors();

  /// Solves A X = B, both n x k, into the caller's memory. They may be the same memory. Only checked columns are
  /// ever written to X.
  void solve(MatrixView<T> X, MatrixView<const T> B);
  void solve(arma::Mat<T>& X, const arma::Mat<T>& B);  ///< resizes X if it must
  arma::Mat<T> solve(const arma::Mat<T>& B);

  /// The same for the transpose of A, which is not conjugated, on the same factors.
  void solve_transposed(MatrixView<T> X, MatrixView<const T> B);
  void solve_transposed(arma::Mat<T>& X, const arma::Mat<T>& B);
  arma::Mat<T> solve_transposed(const arma::Mat<T>& B);

  /// Complex loads on the factors of a real matrix. Their real and imaginary parts are solved, and checked, as columns.
  template <std::floating_point Real = T>
  void solve(MatrixView<std::complex<T>> X, MatrixView<const std::complex<T>> B) {
    solve_parts(X, B, false);
  }
  template <std::floating_point Real = T>
  void solve_transposed(MatrixView<std::complex<T>> X, MatrixView<const std::complex<T>> B) {
    solve_parts(X, B, true);
  }
  template <std::same_as<std::complex<T>> Complex>
  arma::Mat<Complex> solve(const arma::Mat<Complex>& B);

  /// The same on device memory, which never passes through the host. The back end must be "cuda" or "auto". X is
  /// complete when the call returns.
  void solve(DeviceView<T> X, DeviceView<const T> B);
  void solve_transposed(DeviceView<T> X, DeviceView<const T> B);

  /// Starts a solve, with its factorization if need be, and returns at once, so that several matrices can work at the
  /// same time. X and B must stay untouched until it is over. Wrong shapes throw here, and all else from `wait`.
  /// Solves on one matrix run in turn, and every other call that changes it or uses its factors waits for them.
  PendingSolve solve_async(MatrixView<T> X, MatrixView<const T> B);
  PendingSolve solve_async(DeviceView<T> X, DeviceView<const T> B);

  /// Describes the latest factorization and solve that succeeded.
  Report report() const;

  // ---- Stability ----
  // These factor and throw as a solve does. The first three come from factors in at least the precision T, whatever
  // the settings say.

  /// 1 or -1; under singular = "balanced", 0 for a singular matrix. A complex matrix must be Hermitian.
  int sign_det();

  /// log |det A|.
  double log_det();

  /// Throws InputError unless the matrix is factored as a symmetric or Hermitian one.
  Inertia inertia();

  /// An estimate of the scaled matrix's condition number in the infinity norm.
  double condition();

  /// How many independent rigid-body modes, mechanisms and redundant constraints the matrix has; zero if it can be
  /// solved. A singular matrix is not refused here, whatever the settings say.
  Index nullity();

  /// An orthonormal basis of those: Z is n x nullity(), and A Z = 0 to rounding.
  void null_space(MatrixView<T> Z);
  arma::Mat<T> null_space();

 private:
  friend class FullMat<T>;
  friend class SparseMat<T>;
  friend class Condensation<T>;
  friend class detail::OwnEntries<T>;
  friend class detail::MatrixPencil<T>;  // reads the entries, for the errors of eigenvalues

  /// `backend`, unless empty, is the only one that this matrix will accept.
  MetaMat(std::unique_ptr<detail::Store<T>> store, const Settings& settings, Storage shape, const std::string& backend);
  MetaMat(const MetaMat& other);

  void solve_parts(MatrixView<std::complex<RealOf<T>>> X, MatrixView<const std::complex<RealOf<T>>> B, bool transposed);
  void reread_entries();
  detail::Store<T>& store();
  virtual std::unique_ptr<MetaMat> copy() const = 0;

  std::unique_ptr<detail::MatrixState<T>> state_;
};

}  // namespace gusset
