// The entries of a FullMat: its own, adopted from the host, or borrowed.
#include <fmt/format.h>

#include "matrix/base/tasks.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {
namespace {

template <class T>
class DenseStore final : public Store<T> {
 public:
  DenseStore(MatrixView<const T> borrowed, bool lower, bool hermitian)
      : read_(borrowed), lower_(lower), hermitian_(hermitian) {}

  /// A store with memory of its own, in which fill(column, j) writes column j.
  template <class Fill>
  static std::unique_ptr<Store<T>> filled(Index n, bool lower, bool hermitian, int threads, const Fill& fill) {
    auto array = std::make_shared<HostArray<T>>("a full matrix", n, n);
    parallel_for(threads, n, grain_for(n), [&](Index begin, Index end) {
      for (Index j = begin; j < end; ++j) fill(array->data() + j * n, j);
    });
    auto store = std::make_unique<DenseStore>(MatrixView<const T>{nullptr, n, n}, lower, hermitian);
    store->take_ownership(array->data(), array);
    return store;
  }

  Entries entries() const override {
    return {n(), scalar_of<T>, read_.data, nullptr, read_.stride, lower_, hermitian_};
  }

  std::unique_ptr<Store<T>> clone(int threads) const override {
    return filled(n(), lower_, hermitian_, threads, [&](T* column, Index j) {
      const Index first = lower_ ? j : 0;
      std::copy_n(&read_(first, j), n() - first, column + first);
    });
  }

  // Beside the diagonal first, where a matrix with both triangles nearly always shows them.
  Triangles triangles() const override {
    Triangles found{lower_, lower_};
    const auto look = [&](Index i, Index j) {
      if (read_(i, j) != T{0}) found.note(i, j);
    };
    for (Index i = 1; i < n() && !found.both(); ++i) {
      look(i, i - 1);
      look(i - 1, i);
    }
    for (Index j = 0; j < n() && !found.both(); ++j) {
      const auto any = [&](Index top, Index end) {
        return std::any_of(&read_(top, j), &read_(top, j) + (end - top), [](T a) { return a != T{0}; });
      };
      found = {found.lower || any(j + 1, n()), found.upper || any(0, j)};
    }
    return found;
  }

  std::unique_ptr<Store<T>> mirrored(bool lower, const Settings& settings) const override {
    const bool hermitian = implies_conjugate(settings);
    if (lower) return std::make_unique<DenseStore>(read_, true, hermitian);
    return filled(n(), true, hermitian, settings.threads, [&](T* column, Index j) {
      for (Index i = j; i < n(); ++i) column[i] = mirror_image(read_(j, i), hermitian && i != j);
    });
  }

  void take_ownership(T* data, std::shared_ptr<void> owner) noexcept override {
    write_ = {data, n(), n()};
    read_ = write_;
    owner_ = std::move(owner);
  }

  // A change may break the symmetry, so a lower triangle is first mirrored into the room above it.
  void begin_changes(int threads) override {
    if (!owner_) refuse_change();
    if (!lower_) return;
    constexpr Index block = 64;
    parallel_for(threads, n(), block, [&](Index begin, Index end) {
      for (Index i = 0; i < end; ++i)
        for (Index j = std::max(begin, i + 1); j < end; ++j) write_(i, j) = mirror_image(write_(j, i), hermitian_);
    });
    lower_ = false;
  }

  T get(Index row, Index col) const override {
    return lower_ && row < col ? mirror_image(read_(col, row), hermitian_) : read_(row, col);
  }
  T* locate(Index row, Index col, Index& /*hint*/) override { return &write_(row, col); }
  std::span<T> values() override { return {write_.data, static_cast<std::size_t>(n() * n())}; }

  void add_element(Indices equations, MatrixView<const T> element) override {
    for (Index b = 0; b < equations.size(); ++b)
      for (Index a = 0; a < equations.size() && equations[b] >= 0; ++a)
        if (equations[a] >= 0) write_(equations[a], equations[b]) += element(a, b);
  }

  void clear_row_and_column(Index equation) override {
    for (Index k = 0; k < n(); ++k) write_(k, equation) = write_(equation, k) = 0;
  }

 private:
  Index n() const { return read_.rows; }

  MatrixView<const T> read_;
  MatrixView<T> write_;  ///< the same memory, once it is owned
  std::shared_ptr<void> owner_;
  bool lower_;
  bool hermitian_;
};

}  // namespace

template <class T>
std::unique_ptr<Store<T>> make_dense_store(Index n, const Settings& settings) {
  check_size(n);
  if constexpr (!ComplexScalar<T>)
    if (Ranks* const ranks = ranks_of(settings)) return make_distributed_store<T>(*ranks, n, settings);
  if (settings.backend != gpu_backend)  // which can leave the entries on the host
    require_within_limit("a full matrix", Bytes{sizeof(T)} * Bytes(n) * Bytes(n), settings);
  return DenseStore<T>::filled(n, false, false, settings.threads,
                               [&](T* column, Index) { std::fill_n(column, n, T{0}); });
}

template <class T>
std::unique_ptr<Store<T>> borrow_dense_store(MatrixView<const T> borrowed, Part part, const Settings& settings) {
  check_size(borrowed.rows);
  if (borrowed.rows != borrowed.cols)
    throw InputError(fmt::format("the matrix must be square, not {} x {}", borrowed.rows, borrowed.cols));
  if (borrowed.stride < borrowed.rows || (borrowed.data == nullptr && borrowed.rows > 0))
    throw InputError(
        fmt::format("the matrix has no data, or a stride ({}) below its {} rows", borrowed.stride, borrowed.rows));
  return std::make_unique<DenseStore<T>>(borrowed, part == Part::lower, implies_conjugate(settings));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GUSSET_INSTANTIATE(T)                                                  \
  template std::unique_ptr<Store<T>> make_dense_store(Index, const Settings&); \
  template std::unique_ptr<Store<T>> borrow_dense_store(MatrixView<const T>, Part, const Settings&);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gusset::detail
