// The public calls: each validates its arguments once, and hands over to the store or the solver.
#include <gusset/meta_mat.hpp>

#include <fmt/format.h>

#include <gusset/band_mat.hpp>
#include <gusset/cluster.hpp>
#include <gusset/full_mat.hpp>

#include "matrix/base/tasks.hpp"
#include "matrix/solve/host_columns.hpp"
#include "matrix/solve/matrix_state.hpp"
#include "matrix/solve/product.hpp"

namespace gusset {
namespace detail {

namespace {

template <class T>
void check_shape(std::string_view name, MatrixView<T> view, Index rows, Index cols) {
  if (view.rows != rows || view.cols != cols || cols < 0)
    throw InputError(
        fmt::format("{} must be {} x {}, not {} x {}", name, rows, std::max<Index>(cols, 0), view.rows, view.cols));
  if (rows > 0 && cols > 0 && (view.data == nullptr || view.stride < rows))
    throw InputError(fmt::format("{} has no data, or a stride ({}) below its {} rows", name, view.stride, rows));
}

template <class T>
void check_shapes(Index n, MatrixView<T> X, MatrixView<const T> B) {
  check_shape("the right-hand side", B, n, B.cols);
  check_shape("the solution", X, n, B.cols);
}

template <class T>
std::unique_ptr<Columns> checked_columns(const MatrixState<T>& state, MatrixView<T> X, MatrixView<const T> B) {
  check_shapes(state.n, X, B);
  return host_columns(as_real(X), as_real(B), state.settings.threads);
}

template <class T>
std::unique_ptr<Columns> checked_columns(const MatrixState<T>& state, DeviceView<T> X, DeviceView<const T> B) {
  check_shapes(state.n, X.memory, B.memory);
  if (const std::string& backend = state.settings.backend; backend != "auto" && backend != gpu_backend)
    throw InputError(fmt::format("backend is \"{}\", but only \"cuda\" can reach device memory", backend));
  if (overlap_askew(X.memory, B.memory))
    throw InputError("on the device, the solution must be the same memory as the right-hand side or apart from it");
  return find_backend(gpu_backend).device_memory()->columns(DeviceArray(X), DeviceArray(B), state.settings);
}

/// For calls in which the ranks of a cluster wait for each other.
template <class T, class Work>
void collectively(const MatrixState<T>& state, const Work& work) {
  on_all_ranks(state.settings, [&] { with_resource_errors(work); });
}

template <class T, class Output, class Input>
void solve_now(MatrixState<T>& state, Output X, Input B, bool transposed) {
  collectively(state, [&] { state.solver.solve(state.problem(), *checked_columns(state, X, B), transposed); });
}

template <class T>
Stability stability_of(MatrixState<T>& state, Aim aim) {
  Stability found;
  collectively(state, [&] { found = state.solver.stability(state.problem(), aim); });
  return found;
}

/// The settings as a matrix of this storage, tied to `only_backend` unless that is empty, will keep them.
Settings accepted(Settings settings, Storage storage, const std::string& only_backend) {
  validate(settings);
  const bool either = storage == Storage::sparse && settings.storage == Storage::band;
  if (settings.storage != Storage::automatic && settings.storage != storage && !either)
    throw InputError(
        fmt::format("storage is \"{}\", but this is a {} matrix", to_string(settings.storage), to_string(storage)));
  if ((storage == Storage::band || either) && is_for_trees(settings.ordering))
    throw InputError(fmt::format("ordering is \"{}\", which gives no band; it needs storage = \"sparse\"",
                                 to_string(settings.ordering)));
  if (only_backend.empty()) return settings;
  if (settings.backend != "auto" && settings.backend != only_backend)
    throw InputError(fmt::format("backend is \"{}\", but this class of matrix is always solved by \"{}\"",
                                 settings.backend, only_backend));
  settings.backend = only_backend;
  return settings;
}

template <class T>
std::unique_ptr<Store<T>> sparse_store_for(const Pattern& pattern, const Settings& settings) {
  return make_sparse_store<T>(Structure::of(pattern, settings.threads), settings);
}

}  // namespace
}  // namespace detail

using detail::Store;

template <class T>
MetaMat<T>::MetaMat(std::unique_ptr<Store<T>> store, const Settings& settings, Storage shape,
                    const std::string& backend)
    : state_(std::make_unique<detail::MatrixState<T>>(std::move(store), shape, backend)) {
  state_->settings.device = settings.device;
  state_->settings.communicator = settings.communicator;
  configure(settings);
}

template <class T>
MetaMat<T>::MetaMat(const MetaMat& other) : state_(std::make_unique<detail::MatrixState<T>>(*other.state_)) {}

template <class T>
MetaMat<T>::~MetaMat() = default;

template <class T>
Index MetaMat<T>::size() const {
  return state_->n;
}

template <class T>
std::unique_ptr<MetaMat<T>> MetaMat<T>::clone() const {
  state_->settle();
  std::unique_ptr<MetaMat> other;
  detail::collectively(*state_, [&] { other = copy(); });
  return other;
}

template <class T>
const Settings& MetaMat<T>::settings() const {
  return state_->settings;
}

template <class T>
void MetaMat<T>::configure(const Settings& settings) {
  state_->settle();
  Settings next = detail::accepted(settings, state_->shape, state_->only_backend);
  if (state_->store->entries().foreign && next.device != state_->settings.device)
    throw InputError(fmt::format("device is {}, but the entries lie on GPU {}", next.device, state_->settings.device));
  if (state_->store->entries().distribution &&
      (next.backend != "cluster" || next.communicator != state_->settings.communicator))
    throw InputError("the entries lie on the ranks of a cluster, so the back end and the communicator cannot change");
  if (next != state_->settings) {
    detail::with_resource_errors([&] { state_->relocate(next); });
    state_->solver.reset();
    state_->forget();
  }
  state_->settings = std::move(next);
}

template <class T>
void MetaMat<T>::name_equations(std::function<std::string(Index)> name) {
  state_->settle();
  state_->names = std::move(name);
}

template <class T>
void MetaMat<T>::on_progress(ProgressCallback callback) {
  state_->settle();
  state_->progress = std::move(callback);
}

template <class T>
void MetaMat<T>::release_factors() {
  state_->settle();
  state_->solver.release();
  state_->forget();
}

template <class T>
void MetaMat<T>::reread_entries() {
  state_->settle();
  state_->forget();
  state_->store->reread();
}

template <class T>
Store<T>& MetaMat<T>::store() {
  return *state_->store;
}

// ---- Assembly ----

template <class T>
void MetaMat<T>::zeros() {
  state_->change([&](Store<T>& entries) { detail::fill_with_zeros(entries.values(), settings().threads); });
  state_->calls = 0;
}

template <class T>
void MetaMat<T>::set(Index row, Index col, T value) {
  state_->check_equation(row);
  state_->check_equation(col);
  Index hint = 0;
  state_->change([&](Store<T>& entries) { *entries.locate(row, col, hint) = value; });
  state_->record(value, row, col);
}

template <class T>
void MetaMat<T>::add(Index row, Index col, T value) {
  state_->check_equation(row);
  state_->check_equation(col);
  Index hint = 0;
  state_->change([&](Store<T>& entries) { *entries.locate(row, col, hint) += value; });
  state_->record(row, col, value);
}

template <class T>
void MetaMat<T>::add(Indices equations, MatrixView<const T> element) {
  detail::check_shape("the element matrix", element, equations.size(), equations.size());
  state_->check_equations(equations);
  state_->change([&](Store<T>& entries) { entries.add_element(equations, element); });
  state_->record(equations, element);
}

template <class T>
void MetaMat<T>::add(Indices rows, Indices cols, std::span<const T> values) {
  state_->check_triplets(rows, cols, values);
  state_->change([&](Store<T>& entries) {
    Index hint = 0;
    for (const bool write : {false, true})  // every place is found before any is changed
      for (Index at = 0; at < rows.size(); ++at) {
        if (rows[at] < 0 || cols[at] < 0) continue;
        T* place = entries.locate(rows[at], cols[at], hint);
        if (write) *place += values[at];
      }
  });
  state_->record(rows, cols, values);
}

template <class T>
void MetaMat<T>::add(const Compressed& where, std::span<const T> values) {
  const Index lines = detail::check_offsets(where);
  if (lines != size() || where.indices.size() != std::ssize(values))
    throw InputError(
        fmt::format("the compressed matrix must have {} lines and a value for each index, but has {} "
                    "lines, {} indices and {} values",
                    size(), lines, where.indices.size(), values.size()));
  state_->change([&](Store<T>& entries) { detail::add_compressed(entries, where, values, settings()); });
  state_->record(where.offsets, where.indices, values);
}

template <class T>
void MetaMat<T>::assign(const ValueMap& where, std::span<const T> values) {
  const detail::EntryMap& map = detail::EntryMap::of(where);
  const auto structure = state_->store->entries().pattern();
  if (map.structure()->n != size() || (structure && structure != map.structure()))
    throw InputError("the map of the values was made for another pattern");
  if (map.count() != std::ssize(values))
    throw InputError(fmt::format("the map is for {} values, not {}", map.count(), values.size()));
  state_->calls = 0;
  state_->record(values);
  if (detail::holds_values(*state_->store, map, values.data(), settings())) return;
  state_->changing = false;
  state_->change([&](Store<T>& entries) {
    detail::assign(entries, map, values.data(), settings(), [&](const detail::Engine::Writer& write) {
      return state_->solver.write_and_load(entries.entries(), write);
    });
  });
  state_->changing = false;  // so that the next change is known to spoil a symmetry by construction
}

template <class T>
void MetaMat<T>::nullify(Indices equations) {
  state_->check_equations(equations);
  state_->change([&](Store<T>& entries) {
    for (Index at = 0; at < equations.size(); ++at)
      if (equations[at] >= 0) entries.clear_row_and_column(equations[at]);
  });
  state_->record(equations);
}

template <class T>
void MetaMat<T>::unify(Indices equations) {
  nullify(equations);
  for (Index at = 0; at < equations.size(); ++at)
    if (equations[at] >= 0) set(equations[at], equations[at], T{1});
}

template <class T>
MetaMat<T>& MetaMat<T>::operator+=(Multiple other) {
  if (other.matrix.size() != size())
    throw InputError(fmt::format("cannot add a matrix of {} equations to one of {}", other.matrix.size(), size()));
  detail::MatrixState<T>& added = *other.matrix.state_;
  const int threads = settings().threads;
  state_->change([&](Store<T>& entries) {
    // Lone triangles on the same side add up as they are. Otherwise each is mirrored first.
    const detail::Triangles own = state_->given_triangles(), others = added.given_triangles();
    const bool apart = (own.lower || others.lower) && (own.upper || others.upper);
    const Store<T>& addend = apart && others.just_one() ? added.whole() : *added.store;
    if (!apart || !own.just_one()) return detail::add_multiple(entries, other.factor, addend, threads);
    auto sum = entries.mirrored(own.lower, settings())->clone(threads);
    sum->begin_changes(threads);
    detail::add_multiple(*sum, other.factor, addend, threads);
    state_->store = std::move(sum);
  });
  if (state_->share) state_->record(other.factor, added.fingerprint());
  return *this;
}

template <class T>
MetaMat<T>& MetaMat<T>::operator*=(T factor) {
  state_->change([&](Store<T>& entries) {
    const std::span<T> values = entries.values();
    detail::parallel_for(settings().threads, std::ssize(values), detail::grain_for(1), [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) values[at] *= factor;
    });
  });
  state_->record(factor);
  return *this;
}

// ---- Reading ----

template <class T>
T MetaMat<T>::operator()(Index row, Index col) const {
  state_->check_equation(row);
  state_->check_equation(col);
  return state_->store->get(row, col);
}

template <class T>
void MetaMat<T>::diagonal(std::span<T> result) const {
  if (std::ssize(result) != size())
    throw InputError(fmt::format("the diagonal has {} entries, not {}", size(), result.size()));
  const detail::Entries entries = state_->store->entries();
  if (!entries.distribution) return state_->store->diagonal(result);
  detail::collectively(*state_, [&] {  // one exchange, not one for each entry
    std::ranges::copy(
        detail::engine_at(entries, settings())->check_entries({entries, {}, {}, {}}, detail::Check::diagonal).diagonal,
        result.begin());
  });
}

template <class T>
void MetaMat<T>::multiply(MatrixView<T> Y, MatrixView<const T> X) const {
  const detail::DefaultFloatingPoint mode;
  detail::collectively(*state_, [&] {
    detail::check_shape("the factor X", X, size(), X.cols);
    detail::check_shape("the product", Y, size(), X.cols);
    detail::HostArray<T> copy;
    detail::multiply(state_->whole().entries(), settings(), detail::as_real(Y),
                     detail::as_real(detail::apart_from(Y, X, copy)));
  });
}

// ---- Solving ----

template <class T>
void MetaMat<T>::factorize() {
  detail::collectively(*state_, [&] { state_->solver.factorize(state_->problem()); });
}

template <class T>
void MetaMat<T>::solve(MatrixView<T> X, MatrixView<const T> B) {
  detail::solve_now(*state_, X, B, false);
}

template <class T>
void MetaMat<T>::solve_transposed(MatrixView<T> X, MatrixView<const T> B) {
  detail::solve_now(*state_, X, B, true);
}

template <class T>
void MetaMat<T>::solve(DeviceView<T> X, DeviceView<const T> B) {
  detail::solve_now(*state_, X, B, false);
}

template <class T>
void MetaMat<T>::solve_transposed(DeviceView<T> X, DeviceView<const T> B) {
  detail::solve_now(*state_, X, B, true);
}

template <class T>
void MetaMat<T>::solve_parts(MatrixView<std::complex<RealOf<T>>> X, MatrixView<const std::complex<RealOf<T>>> B,
                             bool transposed) {
  detail::check_shapes(size(), X, B);
  const detail::HostArray<T> storage("the parts of a complex load", size(), 2 * B.cols);
  const MatrixView<T> parts{storage.data(), size(), 2 * B.cols};
  for (Index j = 0; j < B.cols; ++j)
    for (Index i = 0; i < B.rows; ++i) {
      if (!std::isfinite(B(i, j).real()) || !std::isfinite(B(i, j).imag()))
        throw InputError(fmt::format("the right-hand side has a NaN or Inf at row {}, column {}", i, j));
      parts(i, 2 * j) = B(i, j).real();
      parts(i, 2 * j + 1) = B(i, j).imag();
    }
  detail::solve_now(*state_, parts, MatrixView<const T>(parts), transposed);
  for (Index j = 0; j < B.cols; ++j)
    for (Index i = 0; i < B.rows; ++i) X(i, j) = {std::real(parts(i, 2 * j)), std::real(parts(i, 2 * j + 1))};
}

template <class T>
PendingSolve MetaMat<T>::solve_async(MatrixView<T> X, MatrixView<const T> B) {
  return detail::with_resource_errors([&] { return state_->solve_later(detail::checked_columns(*state_, X, B)); });
}

template <class T>
PendingSolve MetaMat<T>::solve_async(DeviceView<T> X, DeviceView<const T> B) {
  return detail::with_resource_errors([&] { return state_->solve_later(detail::checked_columns(*state_, X, B)); });
}

template <class T>
Report MetaMat<T>::report() const {
  state_->settle();
  return state_->solver.report();
}

template <class T>
int MetaMat<T>::sign_det() {
  const auto found = detail::stability_of(*state_, detail::Aim::sign);
  if (ComplexScalar<T> && !found.hermitian)
    throw InputError("the determinant of a complex matrix has a sign only if it is factored as a Hermitian one");
  return found.nullity > 0 ? 0 : found.determinant.sign();
}

template <class T>
double MetaMat<T>::log_det() {
  const auto found = detail::stability_of(*state_, detail::Aim::log_det);
  return found.nullity > 0 ? -HUGE_VAL : found.determinant.log_abs;
}

template <class T>
Inertia MetaMat<T>::inertia() {
  const auto found = detail::stability_of(*state_, detail::Aim::inertia);
  if (!found.hermitian)
    throw InputError(
        "inertia needs a symmetric matrix (Hermitian, if complex), and a symmetry setting other than \"general\"");
  if (found.method == Factorization::lu)
    throw InputError(fmt::format(
        "the {} back end cannot give the inertia of this indefinite matrix: it has no LDLT for it", report().backend));
  return {size() - found.nullity - found.determinant.negatives, found.determinant.negatives};
}

template <class T>
Index MetaMat<T>::nullity() {
  Index found = 0;
  detail::collectively(*state_, [&] { found = state_->solver.null_space(state_->problem(), false).nullity; });
  return found;
}

template <class T>
void MetaMat<T>::null_space(MatrixView<T> Z) {
  detail::collectively(*state_, [&] {
    const detail::NullSpace& found = state_->solver.null_space(state_->problem(), true);
    detail::check_shape("the basis of the null space", Z, size(), found.nullity);
    const auto parts = detail::as_real(Z);
    for (Index j = 0; j < Z.cols; ++j) std::copy_n(&found.basis[j * parts.rows], parts.rows, &parts(0, j));
  });
}

template <class T>
double MetaMat<T>::condition() {
  factorize();
  return state_->solver.report().condition;
}

// ---- The two shapes. Settings are checked first, so that a bad one costs no memory. ----

template <class T>
FullMat<T>::FullMat(Index n, const Settings& settings, const std::string& backend)
    : MetaMat<T>(detail::make_dense_store<T>(n, detail::accepted(settings, Storage::full, backend)), settings,
                 Storage::full, backend) {}

template <class T>
FullMat<T>::FullMat(MatrixView<const T> borrowed, Part part, const Settings& settings, const std::string& backend)
    : MetaMat<T>(detail::borrow_dense_store(borrowed, part, settings), settings, Storage::full, backend) {}

template <class T>
FullMat<T>::FullMat(DeviceView<const T> borrowed, Part part, const Settings& settings, const std::string& backend)
    : MetaMat<T>(detail::borrow_device_store(borrowed, part, detail::accepted(settings, Storage::full, backend)),
                 settings, Storage::full, backend) {}

template <class T>
void FullMat<T>::take_ownership(T* data, std::shared_ptr<void> owner) noexcept {
  this->store().take_ownership(data, std::move(owner));
}

template <class T>
SparseMat<T>::SparseMat(const Pattern& pattern, const Settings& settings, Storage shape, const std::string& backend)
    : MetaMat<T>(detail::sparse_store_for<T>(pattern, detail::accepted(settings, shape, backend)), settings, shape,
                 backend) {}

template class MetaMat<float>;
template class MetaMat<double>;
template class MetaMat<std::complex<float>>;
template class MetaMat<std::complex<double>>;
template class FullMat<std::complex<float>>;
template class FullMat<std::complex<double>>;
template class FullMat<float>;
template class FullMat<double>;
template class SparseMat<float>;
template class SparseMat<double>;
template class SparseMat<std::complex<float>>;
template class SparseMat<std::complex<double>>;
template class BandMat<float>;
template class BandMat<double>;

}  // namespace gusset
