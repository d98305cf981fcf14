// P A P' = L D L' of a symmetric or Hermitian matrix, where L is unit lower and D has blocks of one or two rows.
//
// Each step takes about a hundred candidates from anywhere in the matrix, brings their columns up to date, and pivots
// among them alone, so that all other rows need only matrix products. Those rows are tested afterwards, and the pivots
// before the first large multiplier stand. The rest are candidates again, each beside the row of its largest
// multiplier. That is how [[0, B], [B', 0]] finds its pairs.
//
// If the first pivot fails, that row has an entry larger than any in the block, and is in the next block. So, as in
// rook pivoting, the search ends. L is bounded and no pivot is perturbed, so D has the inertia of A.
//
// The rest of the matrix is updated once for each panel of several steps.
#include <numeric>

#include "matrix/base/tasks.hpp"
#include "matrix/cuda/dense/elimination.hpp"
#include "matrix/cuda/dense/ldlt_kernels.hpp"
#include "matrix/cuda/dense/products.hpp"

namespace gusset::detail::cuda {
namespace {

template <class F>
class Ldlt {
 public:
  Ldlt(DeviceWorkspace& space, MatrixView<F> A, BlockDiagonal<F> D, bool tensor, std::span<Equation> order)
      : space_(space),
        state_{A, D},
        order_(order),
        n_(std::ssize(order)),
        tensor_(tensor),
        width_(std::min(A.rows, panel_width(n_, scalar_of<F>))),
        size_(std::min<Index>(A.rows, candidates_for<F>)),
        columns_(space.context, 2 * size_ * A.rows),
        weighed_(space.context, width_ * A.rows),
        squares_(space.context, 2 * square_entries),
        terms_(space.context, tensor ? 3 * parts * (parts + 1) * width_ * A.rows : 0),
        trial_(space.context, 1),
        taken_(n_) {}

  Index run() {
    std::iota(order_.begin(), order_.end(), 0);
    choose({});
    for (Index idle = 0; state_.done < n_;) {
      checkpoint(1 - std::pow(1 - double(state_.done) / double(n_), 3));
      if (state_.done - state_.applied + candidates_.count > width_) update();
      const Trial trial = try_candidates();
      const bool empty_column = trial.pivots == 0 && trial.largest_multiplier[0] <= negligible_pivot<F>;
      if (!trial.finite || empty_column || idle > n_) return candidates_.place[trial.candidate[0]];
      largest_entry_ = std::max(largest_entry_, trial.largest_entry);

      const Moves moves = moves_for(trial);
      if (moves.pivots > 0) GUSSET_CUDA(accept_pivots(state_, moves, multipliers(), space_.stream()));
      idle = moves.pivots > 0 ? 0 : idle + 1;
      follow(trial, moves);
    }
    return -1;
  }

 private:
  static constexpr Index parts = parts_of(scalar_of<F>);
  static constexpr Index square_entries = Index{candidates_for<F>} * candidates_for<F>;

  /// Pivoting within the block gives 2. A random matrix loses a few pivots of each block to this limit.
  static constexpr double largest_multiplier = 8;

  MatrixView<F> columns() const { return {columns_.data(), state_.A.rows, candidates_.count}; }
  MatrixView<F> multipliers() const {
    return {columns_.data() + size_ * state_.A.rows, state_.A.rows, candidates_.count};
  }

  /// Products are fast only on aligned rows, so they start a little above those that matter. What they find there is
  /// above the diagonal, and never used.
  MatrixView<F> open_rows(MatrixView<F> A) const {
    const Index top = state_.done / ldlt_overhang * ldlt_overhang;
    return part(A, top, 0, A.rows - top, A.cols);
  }
  MatrixView<F> pending() const { return open_rows(state_.A.columns(state_.applied, state_.done - state_.applied)); }

  Trial try_candidates() {
    const Index count = candidates_.count;
    const MatrixView<F> V{weighed_.data(), count, pending().cols, size_};
    const MatrixView<F> M{squares_.data(), count, count, candidates_for<F>};
    F* const inner = squares_.data() + square_entries;
    GUSSET_CUDA(gather_candidates(state_, candidates_, columns(), V, space_.stream()));
    Products<F>{pending(), V, true, open_rows(columns())}.run(space_, -1, 1);
    GUSSET_CUDA(pivot_among(state_, candidates_, columns(), M.data, inner, trial_.data(), space_.stream()));
    Products<F>{open_rows(columns()), M, false, open_rows(multipliers())}.run(space_, 1, 0);
    GUSSET_CUDA(measure_multipliers(multipliers(), state_.done, candidates_, inner, trial_.data(), space_.stream()));
    return space_.context.download(trial_.data(), 1)[0];
  }

  /// The pivots that stand go to the first open places, and whatever else was there goes to where they came from.
  Moves moves_for(const Trial& trial) const {
    int count = 0;
    const auto bounded = [&](int step) { return trial.largest_multiplier[step] <= largest_multiplier; };
    while (count < trial.pivots && bounded(count) && bounded(count + int{trial.starts_pair[count]}))
      count += trial.starts_pair[count] ? 2 : 1;

    const auto first = static_cast<int>(state_.done);
    Moves moves{count, count, {}, {}};
    std::array<bool, most_candidates> is_pivot{};
    for (int step = 0; step < count; ++step) {
      const int place = moves.from[step] = candidates_.place[trial.candidate[step]];
      moves.to[step] = first + step;
      if (place < first + count) is_pivot[place - first] = true;
      if (place >= first + count) moves.to[moves.count++] = place;
    }
    for (int at = count, place = 0; place < count; ++place)
      if (!is_pivot[place]) moves.from[at++] = first + place;
    return moves;
  }

  /// Makes the moves in the order, and finds the next candidates.
  void follow(const Trial& trial, const Moves& moves) {
    std::array<Equation, 2 * most_candidates> moved{};
    for (int at = 0; at < moves.count; ++at) moved[at] = order_[moves.from[at]];
    for (int at = 0; at < moves.count; ++at) order_[moves.to[at]] = moved[at];
    state_.done += moves.pivots;

    const auto new_place = [&](int place) {
      const int* const found = std::find(moves.from + moves.pivots, moves.from + moves.count, place);
      return found == moves.from + moves.count ? place : moves.to[found - moves.from];
    };
    const int end = std::min(candidates_.count, moves.pivots + candidates_for<F> / 2);
    std::vector<int> wanted;
    for (int step = moves.pivots; step < end; ++step)
      wanted.push_back(new_place(candidates_.place[trial.candidate[step]]));
    for (int step = moves.pivots; step < end; ++step)
      if (trial.largest_multiplier[step] != 0) wanted.push_back(new_place(trial.its_row[step]));
    choose(wanted);
  }

  /// Columns that are alike want the same row, and get the next ones instead. The first open places fill the list.
  void choose(const std::vector<int>& wanted) {
    candidates_.count = 0;
    const auto take = [&](Index place) {
      while (place < n_ && taken_[place]) ++place;
      if (place >= n_) return place;
      taken_[place] = true;
      candidates_.place[candidates_.count++] = static_cast<int>(place);
      return place;
    };
    for (const int place : wanted) take(std::max<Index>(place, state_.done));
    for (Index place = state_.done; place < n_ && candidates_.count < size_;) place = take(place);
    const std::span chosen(candidates_.place, candidates_.count);
    std::ranges::sort(chosen);
    for (const int place : chosen) taken_[place] = false;
  }

  /// Subtracts L D L' of the pending columns from the rest. Its columns start at `done`, up to ldlt_overhang later than
  /// its rows, and so end that far beyond the matrix.
  void update() {
    const MatrixView<F> L = pending();
    const MatrixView<F> V{weighed_.data(), L.rows, L.cols};
    const MatrixView<F> C = open_rows(state_.A.columns(state_.done, L.rows));
    GUSSET_CUDA(weigh_rows(state_, V, space_.stream()));
    if constexpr (is_single(scalar_of<F>))
      if (tensor_) subtract_split(L, V, C);
    if (!tensor_) LowerProduct<F>{L, V, C}.run(space_, -1, 1);
    state_.applied = state_.done;
    largest_entry_ = 0;
  }

  /// The scales put the bounds on L and on L D just within the range of halves.
  void subtract_split(MatrixView<F> L, MatrixView<F> V, MatrixView<F> C) {
    constexpr float l_scale = 0x1p12F;
    const float v_scale = std::ldexp(1.0F, 10 - std::ilogb(std::max(largest_entry_, 0x1p-40)));
    const Index depth = parts * L.cols;
    const MatrixView<Half> left{terms_.data(), parts * L.rows, 3 * depth};
    const MatrixView<Half> right{left.data + left.rows * left.cols, L.rows, 3 * depth};
    GUSSET_CUDA(split_left(L, {left.data, left.rows, left.rows * depth, 3, 0, l_scale}, space_.stream()));
    GUSSET_CUDA(split_transposed(V, {right.data, right.rows, right.rows * depth, 3, 1, v_scale}, space_.stream()));
    LowerProduct<Half, float>{left, right, as_real(C)}.run(space_, -1 / (l_scale * v_scale), 1);
  }

  DeviceWorkspace& space_;
  PartialLdlt<F> state_;
  std::span<Equation> order_;
  Index n_;
  bool tensor_;
  Index width_;  ///< the most columns that may be pending
  Index size_;   ///< the most candidates

  Buffer<F> columns_;  ///< the candidates', and then their multipliers
  Buffer<F> weighed_;
  Buffer<F> squares_;
  Buffer<Half> terms_;
  Buffer<Trial> trial_;

  Candidates candidates_{};
  std::vector<bool> taken_;
  double largest_entry_ = 0;  ///< at least that of D, in the pending columns
};

}  // namespace

template <class F>
Index factor_ldlt(DeviceWorkspace& space, MatrixView<F> A, BlockDiagonal<F> D, bool tensor, std::span<Equation> order) {
  return Ldlt<F>(space, A, D, tensor, order).run();
}

#define GUSSET_FACTOR_LDLT(F) \
  template Index factor_ldlt(DeviceWorkspace&, MatrixView<F>, BlockDiagonal<F>, bool, std::span<Equation>)
GUSSET_FACTOR_LDLT(float);
GUSSET_FACTOR_LDLT(double);
GUSSET_FACTOR_LDLT(std::complex<float>);
GUSSET_FACTOR_LDLT(std::complex<double>);

}  // namespace gusset::detail::cuda
