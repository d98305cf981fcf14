// The entries of a SparseMat: one value for each place in its Structure.
#include "matrix/base/tasks.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {
namespace {

template <class T>
class SparseStore final : public Store<T> {
 public:
  /// A copy of `initial`, or zeros if it is null.
  SparseStore(std::shared_ptr<const Structure> structure, const T* initial, int threads)
      : structure_(std::move(structure)), values_("the entries", structure_->nonzeros()) {
    parallel_for(threads, values_.size(), 4 * grain_for(1), [&](Index begin, Index end) {
      if (initial != nullptr) std::copy(initial + begin, initial + end, &values_[begin]);
      if (initial == nullptr) std::fill(&values_[begin], &values_[end], T{0});
    });
  }

  Entries entries() const override {
    return {.n = structure_->n,
            .scalar = scalar_of<T>,
            .values = values_.data(),
            .structure = structure_,
            .mirrored = mirrored_};
  }

  void begin_changes(int /*threads*/) override { mirrored_ = false; }
  void mark_mirrored() override { mirrored_ = true; }

  std::unique_ptr<Store<T>> clone(int threads) const override {
    return std::make_unique<SparseStore>(structure_, values_.data(), threads);
  }

  Triangles triangles() const override {
    Triangles found;
    for (Index i = 0; i < structure_->n && !found.both(); ++i)
      for (Index at = structure_->offsets[i]; at < structure_->offsets[i + 1]; ++at)
        if (values_[at] != T{0}) found.note(i, structure_->columns[at]);
    return found;
  }

  std::unique_ptr<Store<T>> mirrored(bool lower, const Settings& settings) const override {
    const int threads = settings.threads;
    const auto whole = with_both_sides(structure_);
    auto copy = std::make_unique<SparseStore>(whole, values_.data(), threads);
    parallel_for(threads, whole->n, grain_for(whole->mean_row_length()), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        for (Index at = whole->offsets[i]; at < whole->offsets[i + 1]; ++at)
          if (const Index j = whole->columns[at]; lower ? j > i : j < i)
            copy->values_[at] = mirror_image(get(j, i), implies_conjugate(settings));
    });
    copy->mark_mirrored();
    return copy;
  }

  T get(Index row, Index col) const override {
    Index hint = 0;
    const Index at = structure_->find(row, col, hint);
    return at < 0 ? T{0} : values_[at];
  }

  T* locate(Index row, Index col, Index& hint) override {
    const Index at = structure_->find_writable(row, col, hint);
    if (at < 0) throw OutsidePattern{row, col};
    return &values_[at];
  }

  std::span<T> values() override { return {values_.data(), static_cast<std::size_t>(values_.size())}; }

  void add_element(Indices equations, MatrixView<const T> element) override {
    // Every place is found before any is changed. Small elements keep the list on the stack.
    constexpr Index usual = Index{60} * 60;
    const Index m = equations.size();
    T* few[usual];
    std::vector<T*> many(m * m > usual ? m * m : 0);
    const MatrixView<T*> places{many.empty() ? few : many.data(), m, m};  // transposed, to run along rows
    for (Index a = 0; a < m; ++a) {
      // The rows of one node have the same columns, so the row before tells where to look.
      const bool like_before = a > 0 && equations[a - 1] >= 0 && equations[a] == equations[a - 1] + 1;
      const T* const row_before = like_before ? &values_[structure_->offsets[equations[a - 1]]] : nullptr;
      Index hint = 0;
      for (Index b = 0; b < m; ++b) {
        places(b, a) = nullptr;
        if (equations[a] < 0 || equations[b] < 0) continue;
        if (like_before) hint = places(b, a - 1) - row_before;
        places(b, a) = locate(equations[a], equations[b], hint);
        __builtin_prefetch(places(b, a), 1);
        ++hint;
      }
    }
    for (Index a = 0; a < m; ++a)
      for (Index b = 0; b < m; ++b)
        if (places(b, a) != nullptr) *places(b, a) += element(a, b);
  }

  bool add_if_same_layout(const Compressed& where, std::span<const T> values, int threads) override {
    const Structure& own = *structure_;
    if (where.by != Compressed::By::rows || where.mirrored || where.indices.size() != own.nonzeros() ||
        own.lower != own.upper)
      return false;
    std::atomic<bool> same{true};
    parallel_for(threads, own.n, grain_for(own.mean_row_length()), [&](Index begin, Index end) {
      bool differs = false;
      for (Index i = begin; i < end; ++i) differs |= where.offsets[i] != own.offsets[i] + where.base;
      for (Index at = own.offsets[begin]; at < own.offsets[end]; ++at)
        differs |= where.indices[at] != own.columns[at] + where.base;
      if (differs) same = false;
    });
    if (!same) return false;
    parallel_for(threads, values_.size(), grain_for(1), [&](Index begin, Index end) {
      for (Index at = begin; at < end; ++at) values_[at] += values[at];
    });
    return true;
  }

  void clear_row_and_column(Index equation) override {
    Index hint = 0;
    for (Index at = structure_->offsets[equation]; at < structure_->offsets[equation + 1]; ++at) {
      values_[at] = 0;
      if (const Index mirror = structure_->find(structure_->columns[at], equation, hint); mirror >= 0)
        values_[mirror] = 0;
    }
  }

 private:
  std::shared_ptr<const Structure> structure_;
  HostArray<T> values_;
  bool mirrored_ = false;
};

}  // namespace

std::shared_ptr<const Structure> with_both_sides(const std::shared_ptr<const Structure>& pattern) {
  if (pattern->lower == pattern->upper) return pattern;
  const Index reach = std::max(pattern->lower, pattern->upper);
  const auto widened = band_structure(pattern->n, reach, reach);
  widened->coordinates = pattern->coordinates;
  widened->given_order = pattern->given_order;
  return widened;
}

template <class T>
std::unique_ptr<Store<T>> make_whole_sparse_store(const std::shared_ptr<const Structure>& pattern, int threads) {
  return std::make_unique<SparseStore<T>>(pattern, nullptr, threads);
}

template <class T>
std::unique_ptr<Store<T>> make_sparse_store(const std::shared_ptr<const Structure>& pattern, const Settings& settings) {
  if (Ranks* const ranks = ranks_of(settings)) return make_row_share_store<T>(*ranks, pattern, settings);
  require_within_limit("the entries", Bytes{sizeof(T)} * Bytes(pattern->nonzeros()), settings);
  return make_whole_sparse_store<T>(pattern, settings.threads);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GUSSET_INSTANTIATE(T)                                                                               \
  template std::unique_ptr<Store<T>> make_whole_sparse_store(const std::shared_ptr<const Structure>&, int); \
  template std::unique_ptr<Store<T>> make_sparse_store(const std::shared_ptr<const Structure>&, const Settings&);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gusset::detail
