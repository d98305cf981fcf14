// The entries of a SparseMat on a cluster. Every rank checks every change against the whole pattern, and keeps what
// falls in its own rows and columns.
#include "matrix/base/fingerprint.hpp"
#include "matrix/store/store.hpp"

namespace gusset::detail {
namespace {

template <class T>
class RowShareStore final : public Store<T> {
 public:
  RowShareStore(std::shared_ptr<const RowShare> share, std::unique_ptr<Store<T>> kept)
      : share_(std::move(share)), kept_(std::move(kept)) {}

  Entries entries() const override {
    Entries own = kept_->entries();
    own.share = share_;
    return own;
  }

  void begin_changes(int threads) override { kept_->begin_changes(threads); }
  void mark_mirrored() override { kept_->mark_mirrored(); }
  std::span<T> values() override { return kept_->values(); }
  void clear_row_and_column(Index equation) override { kept_->clear_row_and_column(equation); }

  std::unique_ptr<Store<T>> clone(int threads) const override {
    return std::make_unique<RowShareStore>(share_, kept_->clone(threads));
  }

  Triangles triangles() const override {
    const Triangles found = kept_->triangles();
    return {share_->ranks->on_any_rank(found.lower), share_->ranks->on_any_rank(found.upper)};
  }

  std::unique_ptr<Store<T>> mirrored(bool lower, const Settings& settings) const override {
    auto share = std::make_shared<RowShare>(*share_);
    share->whole = with_both_sides(share_->whole);
    return std::make_unique<RowShareStore>(std::move(share), kept_->mirrored(lower, settings));
  }

  T get(Index row, Index col) const override {
    T value = kept_->get(row, col);
    share_->ranks->broadcast(&value, sizeof value, share_->owner(row));
    return value;
  }

  void diagonal(std::span<T> result) const override {
    kept_->diagonal(result);
    share_->ranks->complete(result.data(), share_->starts, sizeof(T));
  }

  T* locate(Index row, Index col, Index& hint) override {
    if (share_->whole->find_writable(row, col, hint) < 0) throw OutsidePattern{row, col};
    thread_local T discarded;
    Index kept_hint = hint;
    return share_->keeps(row, col) ? kept_->locate(row, col, kept_hint) : &(discarded = 0);
  }

  void add_element(Indices equations, MatrixView<const T> element) override {
    for (const bool write : {false, true})  // every place is found before any is changed
      for (Index a = 0; a < equations.size(); ++a)
        for (Index b = 0, hint = 0; b < equations.size() && equations[a] >= 0; ++b, ++hint) {
          if (equations[b] < 0 || (write && !share_->keeps(equations[a], equations[b]))) continue;
          T* const place = locate(equations[a], equations[b], hint);
          if (write) *place += element(a, b);
        }
  }

 private:
  std::shared_ptr<const RowShare> share_;
  std::unique_ptr<Store<T>> kept_;
};

}  // namespace

template <class T>
std::unique_ptr<Store<T>> make_row_share_store(Ranks& ranks, const std::shared_ptr<const Structure>& pattern,
                                               const Settings& settings) {
  std::unique_ptr<Store<T>> store;
  ranks.together([&] {
    const std::span columns(pattern->columns.data(), pattern->nonzeros());
    ranks.require_same("the patterns differ", Fingerprint::of(columns, pattern->lower, pattern->upper,
                                                              pattern->coordinates, pattern->given_order));
    const auto share = std::make_shared<const RowShare>(pattern, ranks);
    require_within_limit("a rank's share of the entries", Bytes{sizeof(T)} * share->largest_share, settings);
    ranks.require("a rank's share of the entries", Bytes{sizeof(T) + sizeof(Equation)} * share->largest_share);
    store = std::make_unique<RowShareStore<T>>(
        share, make_whole_sparse_store<T>(share->kept_structure(settings.threads), settings.threads));
  });
  return store;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GUSSET_INSTANTIATE(T)                                                                              \
  template std::unique_ptr<Store<T>> make_row_share_store(Ranks&, const std::shared_ptr<const Structure>&, \
                                                          const Settings&);
GUSSET_FOR_ALL_TYPES(GUSSET_INSTANTIATE)
#undef GUSSET_INSTANTIATE
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace gusset::detail
