#include "batch_problem.hpp"

#include <fmt/format.h>

#include "batch_check.hpp"
#include "device_array.hpp"
#include "matrix/batch/cuda/vendor.hpp"

namespace bench::gpu {
namespace {

using gusset::batch::Matrices;
using gusset::batch::Memory;
using gusset::batch::Status;
using gusset::detail::batched::gpu::by_type;

enum Slot { matrices, sides, factors, results, values, slots };

std::byte* memory_of(Slot slot) {
  static const DeviceArray<std::byte> memory(slots * most_batch_bytes);
  return memory.data() + slot * most_batch_bytes;
}

void transfer(void* to, const void* from, Index bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)); }

template <class T>
class Problem final : public BatchProblem {
 public:
  explicit Problem(const BatchShape& shape)
      : shape_(shape),
        a_rows_(shape.op == Op::plain ? shape.rows : shape.depth),
        A_(array(matrices, a_rows_, shape.rows * shape.depth / a_rows_)),
        B_(array(sides, shape.depth, shape.cols)),
        F_(array(factors, A_.rows, A_.cols)),
        R_(array(results, shape.rows, shape.cols)) {
    fill(A_, is(Operation::cholesky) || is(Operation::cholesky_solve));
    if (has_sides()) fill(B_, false);
    if (!is(Operation::lu_solve) && !is(Operation::lu_inverse) && !is(Operation::cholesky_solve)) return;
    assign(F_, A_);
    is(Operation::cholesky_solve) ? queue().cholesky(F_, statuses()) : queue().lu(F_, pivots(), statuses());
  }

  Timing by_gusset(int runs, std::optional<Method> method) override {
    gusset::detail::batched::force_method(method);
    const double ms = timed("Gusset", runs, [&] { call_gusset(); });
    gusset::detail::batched::force_method({});
    return {ms, queue().wait().method};
  }

  Timing by_vendor(int runs) override {
    const DeviceArray<void*> lists(5 * shape_.count);
    std::vector<void*> addresses;
    for (const Matrices<T>& M : {A_, B_, F_, R_, array(values, shape_.rows, 1)})
      for (Index k = 0; k < M.count; ++k) addresses.push_back(M.data + k * M.step);
    lists.upload(addresses.data());
    Timing best{HUGE_VAL, ""};
    call_vendor(lists.data(), [&](const char* name, const std::function<void()>& call) {
      const double ms = timed(name, runs, call);
      if (ms < best.ms) best = {ms, name};
    });
    return best;
  }

 private:
  using Real = typename gusset::batch::Queue<T>::Real;

  static gusset::batch::Queue<T>& queue() {
    static auto* const kept = new gusset::batch::Queue<T>(settings_for("cuda"));
    return *kept;
  }

  bool is(Operation operation) const { return shape_.operation == operation; }
  bool solves() const { return is(Operation::lu_solve) || is(Operation::cholesky_solve); }
  bool has_sides() const { return solves() || is(Operation::multiply); }

  Matrices<T> array(Slot slot, Index rows, Index cols) const {
    return {reinterpret_cast<T*>(memory_of(slot)), rows, cols, shape_.count, Memory::device};
  }
  template <class Value>
  gusset::batch::Values<Value> list(Index length, Index offset = 0) const {
    return {reinterpret_cast<Value*>(memory_of(values) + offset), length * shape_.count, Memory::device};
  }
  auto pivots() const { return list<int>(shape_.rows); }
  auto statuses() const { return list<Status>(1, most_batch_bytes - (8 << 20)); }

  static void assign(const Matrices<T>& to, const Matrices<T>& from) {
    transfer(to.data, from.data, from.step * from.count * Index{sizeof(T)});
  }

  /// Random matrices, or Hermitian ones with a dominant diagonal. A large batch repeats its first ones.
  static void fill(const Matrices<T>& M, bool definite) {
    static const std::vector<T> pool = [] {
      constexpr Index parts = sizeof(T) / sizeof(Real);
      const std::vector<double> reals = random_vector(parts * (512 * 512 + 1), 1);
      std::vector<T> entries(reals.size() / parts);
      std::ranges::copy(reals, reinterpret_cast<Real*>(entries.data()));
      return entries;
    }();
    const Index total = M.step * M.count;
    Index filled = std::min(total, definite ? std::max<Index>(1, 16384 / M.step) * M.step : std::ssize(pool));
    std::vector<T> hermitian(pool.begin(), pool.begin() + (definite ? filled : 0));
    for (Index at = 0; definite && at < filled; ++at) {
      const Index i = at % M.rows, j = at % M.step / M.rows;
      if (i == j) hermitian[at] = Real(2 * M.rows);
      if (i < j) hermitian[at] = pool[at + (j - i) * (1 - M.rows)];
      if constexpr (!std::is_same_v<T, Real>) hermitian[at] = i < j ? std::conj(hermitian[at]) : hermitian[at];
    }
    transfer(M.data, definite ? hermitian.data() : pool.data(), filled * Index{sizeof(T)});
    for (; filled < total; filled *= 2)
      transfer(M.data + filled, M.data, std::min(filled, total - filled) * Index{sizeof(T)});
  }

  void call_gusset() {
    switch (shape_.operation) {
      case Operation::multiply: return queue().multiply(R_, A_, B_, shape_.op);
      case Operation::lu: return queue().lu(R_, pivots(), statuses());
      case Operation::lu_solve: return queue().lu_solve(R_, F_, pivots(), Op::plain, statuses());
      case Operation::lu_inverse: return queue().lu_inverse(R_, F_, pivots(), statuses());
      case Operation::inverse: return queue().inverse(R_, A_, statuses());
      case Operation::cholesky: return queue().cholesky(R_, statuses());
      case Operation::cholesky_solve: return queue().cholesky_solve(R_, F_, statuses());
      default: return queue().qr(R_, list<T>(shape_.rows), statuses());
    }
  }

  /// Offers each routine that does the job. Its arrays of addresses are ready, and nothing is checked.
  template <class Offer>
  void call_vendor(void** lists, const Offer& offer) {
    const int m = int(shape_.rows), n = int(shape_.cols), k = int(shape_.depth), count = int(shape_.count);
    const Scalar scalar = shape_.scalar;
    const Handles& vendor = handles();
    int* const info = reinterpret_cast<int*>(statuses().data);
    int refused = 0;
    using V = std::conditional_t<std::is_same_v<T, Real>, T, std::conditional_t<sizeof(T) == 8, float2, double2>>;
    const auto at = [&](Slot slot) { return reinterpret_cast<V**>(lists) + slot * shape_.count; };
    const auto first = [](const Matrices<T>& M) { return reinterpret_cast<V*>(M.data); };
    // Calls the one of a routine's four forms that has this type.
    const auto with = [](auto... arguments) {
      return [=]<class U>(auto routine, U) {
        if constexpr (std::is_same_v<U, V>) check(routine(arguments...));
      };
    };
    const auto getrf = [&](Slot slot) {
      GUSSET_BY_TYPE(scalar, cublas, getrfBatched, with(vendor.blas, m, at(slot), m, pivots().data, info, count));
    };
    const auto getri = [&] {
      GUSSET_BY_TYPE(scalar, cublas, getriBatched,
                     with(vendor.blas, m, at(factors), m, pivots().data, at(results), m, info, count));
    };
    const V one{1}, zero{0};
    const cublasOperation_t op = shape_.op == Op::plain ? CUBLAS_OP_N : CUBLAS_OP_C;
    const int lda = int(a_rows_);

    if (is(Operation::lu)) offer("getrfBatched", [&] { getrf(results); });
    if (is(Operation::lu_inverse)) offer("getriBatched", getri);
    if (is(Operation::inverse)) offer("getrf+getriBatched", [&] { getrf(factors), getri(); });
    if (is(Operation::inverse) && m <= 32)
      offer("matinvBatched", [&] {
        GUSSET_BY_TYPE(scalar, cublas, matinvBatched,
                       with(vendor.blas, m, at(matrices), m, at(results), m, info, count));
      });
    if (is(Operation::lu_solve))
      offer("getrsBatched", [&] {
        GUSSET_BY_TYPE(scalar, cublas, getrsBatched,
                       with(vendor.blas, op, m, n, at(factors), m, pivots().data, at(results), m, &refused, count));
      });
    if (is(Operation::cholesky))
      offer("potrfBatched", [&] {
        GUSSET_BY_TYPE(scalar, cusolverDn, potrfBatched,
                       with(vendor.solver, CUBLAS_FILL_MODE_LOWER, m, at(results), m, info, count));
      });
    if (is(Operation::cholesky_solve))
      offer("potrsBatched", [&] {
        GUSSET_BY_TYPE(scalar, cusolverDn, potrsBatched,
                       with(vendor.solver, CUBLAS_FILL_MODE_LOWER, m, n, at(factors), m, at(results), m, info, count));
      });
    if (is(Operation::qr))
      offer("geqrfBatched", [&] {
        GUSSET_BY_TYPE(scalar, cublas, geqrfBatched,
                       with(vendor.blas, m, n, at(results), m, at(values), &refused, count));
      });
    if (!is(Operation::multiply)) return;
    if (count == 1)
      return offer("gemm", [&] {
        GUSSET_BY_TYPE(
            scalar, cublas, gemm_v2,
            with(vendor.blas, op, CUBLAS_OP_N, m, n, k, &one, first(A_), lda, first(B_), k, &zero, first(R_), m));
      });
    offer("gemmStridedBatched", [&] {
      GUSSET_BY_TYPE(scalar, cublas, gemmStridedBatched,
                     with(vendor.blas, op, CUBLAS_OP_N, m, n, k, &one, first(A_), lda, A_.step, first(B_), k, B_.step,
                          &zero, first(R_), m, R_.step, count));
    });
    offer("gemmBatched", [&] {
      GUSSET_BY_TYPE(scalar, cublas, gemmBatched,
                     with(vendor.blas, op, CUBLAS_OP_N, m, n, k, &one, at(matrices), lda, at(sides), k, &zero,
                          at(results), m, count));
    });
  }

  void prepare() const {
    if (is(Operation::inverse)) assign(F_, A_);
    if (is(Operation::multiply) || is(Operation::inverse) || is(Operation::lu_inverse)) {
      check(cudaMemset(R_.data, 0xff, R_.step * R_.count * sizeof(T)));
    } else {
      assign(R_, solves() ? B_ : A_);
    }
    check(cudaDeviceSynchronize());
  }

  double timed(const std::string& who, int runs, const std::function<void()>& call) const {
    std::vector<double> times;
    for (int run = 0; run <= runs; ++run) {
      prepare();
      const auto start = std::chrono::steady_clock::now();
      call();
      check(cudaDeviceSynchronize());
      const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
      if (run > 0) times.push_back(time.count());
    }
    verify(fmt::format("{}, for call {} in type {} at {} x {} x {} x {},", who, int(shape_.operation),
                       int(shape_.scalar), shape_.rows, shape_.cols, shape_.depth, shape_.count));
    std::ranges::sort(times);
    return times[(times.size() - 1) / 2];
  }

  /// The last matrix of the batch or, of a wide product, the last columns.
  void verify(const std::string& who) const {
    const auto last = [](const Matrices<T>& M, Index cols) {
      std::vector<T> entries(M.rows * cols);
      transfer(entries.data(), M.data + M.step * M.count - entries.size(), Index(entries.size() * sizeof(T)));
      return BatchSample::Entries(entries.begin(), entries.end());
    };
    const Index cols = has_sides() ? std::min<Index>(shape_.cols, 16) : shape_.cols;
    BatchSample sample{
        shape_.operation, shape_.op != Op::plain, shape_.rows, last(A_, A_.cols), {}, last(R_, cols), {}};
    if (has_sides()) sample.B = last(B_, cols);
    sample.pivots.resize(shape_.rows);
    if (is(Operation::lu)) transfer(sample.pivots.data(), pivots().data + pivots().size - shape_.rows, 4 * shape_.rows);
    require_right(who, sample, std::numeric_limits<Real>::epsilon());
  }

  BatchShape shape_;
  Index a_rows_;
  Matrices<T> A_, B_, F_, R_;
};

}  // namespace

std::unique_ptr<BatchProblem> BatchProblem::make(const BatchShape& shape) {
  switch (shape.scalar) {
    case Scalar::float_: return std::make_unique<Problem<float>>(shape);
    case Scalar::double_: return std::make_unique<Problem<double>>(shape);
    case Scalar::complex_float: return std::make_unique<Problem<std::complex<float>>>(shape);
    default: return std::make_unique<Problem<std::complex<double>>>(shape);
  }
}

}  // namespace bench::gpu
