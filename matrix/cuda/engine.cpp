#include "matrix/cuda/engine.hpp"

#include <fmt/format.h>

#include "matrix/backend/backend.hpp"
#include "matrix/base/tasks.hpp"
#include "matrix/cuda/borrowed.hpp"
#include "matrix/cuda/sparse/tree_kernels.hpp"
#include "matrix/cuda/vendor.hpp"

namespace gusset::detail::cuda {
namespace {

/// A band matrix's index arrays. A matrix keeps them while only its values change.
struct DeviceRows {
  std::shared_ptr<const Structure> host;
  Buffer<Index> offsets;
  Buffer<Equation> columns;
};

struct DeviceEntries final : DeviceCopy {
  std::shared_ptr<const DeviceRows> rows;  ///< null for a full matrix
  Buffer<std::byte> values;                ///< null if the host keeps them on the device
};

DeviceMatrix on_device(const ScaledMatrix& matrix) {
  const auto& resident = static_cast<const DeviceEntries&>(*matrix.resident);
  const Entries& entries = matrix.entries;
  return {entries.n,
          entries.scalar,
          entries.foreign ? entries.values : resident.values.data(),
          resident.rows ? resident.rows->offsets.data() : nullptr,
          resident.rows ? resident.rows->columns.data() : nullptr,
          entries.foreign ? entries.stride : entries.n,
          entries.lower || (matrix.self_adjoint && !entries.is_complex()),
          matrix.row_scale.get(),
          matrix.column_scale.get(),
          entries.hermitian};
}

class DeviceEngine final : public Engine, public VectorOps {
 public:
  explicit DeviceEngine(const Settings& settings) : device_(settings.device), threads_(settings.threads) {}

  void enter() override {
    current_.emplace(device_);
    try {
      if (!context_) context_ = Context::lease(device_);
      if (!space_) space_.emplace(DeviceWorkspace{*context_, threads_});
    } catch (...) {
      leave();
      throw;
    }
  }

  // Whatever was returned has been waited for and checked. This covers work abandoned by an exception.
  void leave() noexcept override {
    if (context_) cudaStreamSynchronize(context_->stream());
    current_.reset();
  }

  void require(std::string_view what, Bytes needed) override {
    constexpr Bytes worth_asking = 64e6;
    if (needed > worth_asking) require_memory(what, needed, context_->available(), fmt::format("on GPU {}", device_));
  }

  Bytes available() override { return context_->available(); }

  VectorOps& vectors() override { return *this; }

  bool takes_trees() override { return true; }

  Estimate estimate(const Entries& entries, const FactorOptions& options) override {
    const Card& card = card_of(device_);
    const Index n = entries.n;
    const bool tiled = is_tiled(card, options);
    const Work work = options.symbolic->work(options.method, options.scalar, tiled);
    Estimate result{work, rates_of(card, work, options), entries.foreign ? 0 : entries.bytes()};
    if (entries.foreign) result.rates.intake = result.rates.bandwidth / 3;
    if (entries.lower) result.rates.intake *= 2;
    if (work.tree || (!work.sparse && options.room > 0)) {
      add(result, work.tree ? tree_footprint(card, options) : streamed_full_footprint(n, options));
      if (!work.tree) leave_on_host(result, entries);
    } else if (!work.sparse) {
      result.factors = bytes_to_factor_full(card, n, options) + 8 * Bytes(reduction_scratch({n}));
      if (!entries.foreign) result.least_room = streamed_full_footprint(n, options).least_room;
      result.overlaps_upload = on_tensor_cores(card, n, options) && options.method == Factorization::cholesky &&
                               entries.lower && !entries.foreign;
    } else if (const auto& tiles = options.symbolic->tiles; tiled) {
      result.factors = (bytes_of(options.scalar) * tile_entries + 24) * (Bytes(tiles->tiles()) + tiles->rows()) +
                       Bytes(spill_bytes(card, options));
    } else {
      result.factors = bytes_of(options.scalar) * Bytes(n) * Bytes(band_height(n, options));
    }
    return result;
  }

  std::shared_ptr<const DeviceCopy> load(const Entries& entries) override {
    const ProfilerRange range("gusset: upload");
    if (entries.structure) return write_and_load(entries, {});
    auto resident = std::make_shared<DeviceEntries>();
    if (entries.foreign) {
      static_cast<const BorrowedEntries&>(*entries.foreign).await(*context_);
      return resident;
    }
    resident->values = Buffer<std::byte>(*context_, static_cast<Index>(entries.value_bytes()));
    context_->upload_columns(resident->values.data(), entries, 0, entries.n, threads_);
    return resident;
  }

  std::shared_ptr<const DeviceCopy> write_and_load(const Entries& entries, const Writer& write) override {
    const auto& structure = entries.structure;
    if (!rows_ || rows_->host != structure) {
      const std::span<const Equation> columns(structure->columns.data(), structure->nonzeros());
      rows_ = std::make_shared<DeviceRows>(
          DeviceRows{structure, {*context_, structure->offsets, threads_}, {*context_, columns, threads_}});
    }
    auto resident = std::make_shared<DeviceEntries>();
    resident->rows = rows_;
    resident->values = Buffer<std::byte>(*context_, static_cast<Index>(entries.value_bytes()));
    const Index size = bytes_of(entries.scalar);
    const Writer write_bytes = [&](Index begin, Index end) { write(begin / size, end / size); };
    context_->upload(resident->values.data(), entries.values, resident->values.bytes(), threads_,
                     write ? write_bytes : nullptr);
    return resident;
  }

  Factored load_and_factor(ScaledMatrix& matrix, const FactorOptions& options) override {
    const ProfilerRange range("gusset: upload and factor");
    const Entries& entries = matrix.entries;
    const auto resident = std::make_shared<DeviceEntries>();
    resident->values = Buffer<std::byte>(*context_, static_cast<Index>(entries.value_bytes()));
    matrix.resident = resident;
    const HelperScope uploader(*context_, Helper::upload);
    uploader->follow(*context_);
    Index sent = 0;
    const Arrival arrive = [&](Index columns) {
      if (columns = std::min(columns, entries.n); columns <= sent) return;
      uploader->upload_columns(resident->values.data(), entries, std::exchange(sent, columns), columns, threads_);
      context_->follow(*uploader);
    };
    Factored result = factor_full(*space_, on_device(matrix), options, arrive);
    arrive(entries.n);  // a breakdown leaves some behind
    return result;
  }

  CheckedEntries check_entries(const ScaledMatrix& matrix, Check level) override {
    const ProfilerRange range("gusset: check entries");
    if (!matrix.resident) return host().check_entries(matrix, level);
    const Index n = matrix.entries.n;
    double* diagonal = space_->vectors.reserve(*context_, n);
    const DeviceMatrix A = on_device(matrix);
    const bool complex = matrix.entries.is_complex(), sparse = A.offsets != nullptr;
    GUSSET_CUDA(
        (complex ? (sparse ? diagonal_of_complex_rows : copy_complex_diagonal) : copy_diagonal)(A, diagonal, stream()));
    const auto on_host = [&] { return copy_of(threads_, context_->download(diagonal, n)); };
    if (level == Check::diagonal) return {on_host(), {}};
    auto* found = space_->small<Defects>(1);
    GUSSET_CUDA(cudaMemsetAsync(found, 0xff, sizeof(Defects), stream()));
    const bool compare = level > Check::finite;
    if (complex)
      GUSSET_CUDA((sparse ? check_complex_rows : check_complex)(A, compare, level == Check::hermitian, diagonal, found,
                                                                stream()));
    if (!complex) GUSSET_CUDA(cuda::check_entries(A, compare, diagonal, found, stream()));
    return {on_host(), context_->download(found, 1)[0]};
  }

  void reduce_rows(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first,
                   Block second) override {
    const ProfilerRange range(kind == Reduction::product ? "gusset: residual" : "gusset: scale");
    if (!matrix.resident) return reduce_on_host(matrix, kind, transposed, X, first, second);
    const DeviceMatrix A = on_device(matrix);
    const bool complex = matrix.entries.is_complex();
    if (complex && A.offsets != nullptr)
      return GUSSET_CUDA(reduce_complex_rows(A, kind, transposed, X, first, second, stream()));
    if (complex && X.cols < columns_for_blas)
      return GUSSET_CUDA(reduce_complex(A, kind, transposed, X, first, second, stream()));
    if (A.offsets != nullptr || X.cols < columns_for_blas) {
      double* shares = space_->vectors.reserve(*context_, reduction_scratch(A));
      return GUSSET_CUDA(cuda::reduce_rows(A, kind, transposed, X, first, second, shares, stream()));
    }
    multiply_in_panels(*space_, A, transposed, X, first, second);
  }

  Factored factor(const ScaledMatrix& matrix, const FactorOptions& options) override {
    const ProfilerRange range("gusset: factor");
    if (options.room == 0) space_->host_factors.release();
    if (options.room > 0 && !options.symbolic->tree) return factor_streamed_full(*space_, on_host(matrix), options);
    const DeviceMatrix A = on_device(matrix);
    if (options.symbolic->tree) return factor_tree(*space_, A, options, tree_);
    if (!options.symbolic->band) return factor_full(*space_, A, options, [](Index /*columns*/) {});
    if (!is_tiled(context_->card(), options)) return factor_band(*space_, A, options);
    if (!layout_ || layout_->host != options.symbolic->tiles)
      layout_ = std::make_shared<DeviceLayout>(*context_, options.symbolic->tiles, threads_);
    return factor_tiles(*space_, A, options, layout_);
  }

  std::shared_ptr<double> allocate(Index count) override {
    const auto buffer = std::make_shared<Buffer<double>>(*context_, count);
    return {buffer, buffer->data()};
  }

  std::span<double> staging(Index count) override {
    return {static_cast<double*>(context_->pinned(8 * count)), static_cast<std::size_t>(count)};
  }

  void upload(Block to) override { context_->upload_pinned(to.data, 8 * to.rows * to.cols); }
  std::span<const double> download(Block from) override { return context_->download(from.data, from.rows * from.cols); }

  void axpby(Block Y, std::span<const double> a, Block X, std::span<const double> b) override {
    std::vector<double> both(a.begin(), a.end());
    both.insert(both.end(), b.begin(), b.end());
    Coefficients coefficients;
    if (both.size() <= std::size(coefficients.few)) {
      std::ranges::copy(both, coefficients.few);
    } else {
      coefficients.many = space_->copy_of<double>(both);
    }
    GUSSET_CUDA(cuda::axpby(Y, X, coefficients, stream()));
  }

  std::vector<ResidualSize> residual(Block R, Block W, Block B, Block X, double target) override {
    auto* sizes = space_->small<ResidualSize>(R.cols);
    GUSSET_CUDA(cudaMemsetAsync(sizes, 0, R.cols * sizeof(ResidualSize), stream()));
    GUSSET_CUDA(cuda::residual(R, W, B, X, target, sizes, stream()));
    return space_->on_host(sizes, R.cols);
  }

  void drop_rounding(Block R, Block W, double target, std::span<const double> floor) override {
    GUSSET_CUDA(cuda::drop_rounding(R, W, target, space_->copy_of(floor), stream()));
  }

  std::vector<double> dot(Block X, Block Y) override {
    auto* sums = space_->small<double>(X.cols);
    GUSSET_CUDA(cuda::dot(X, Y, sums, stream()));
    return space_->on_host(sums, X.cols);
  }

  DeviceWorkspace& workspace() { return *space_; }

 private:
  cudaStream_t stream() const { return context_->stream(); }

  /// A factorization hides about half of its transfers. A solve is nothing else.
  void add(Estimate& estimate, const Footprint& footprint) const {
    const double bus = card_of(device_).bus();
    estimate.factors = footprint.on_card;
    estimate.least_room = footprint.least_room;
    estimate.on_host = space_ ? space_->host_factors.shortfall(footprint.on_host) : footprint.on_host;
    estimate.rates.start += footprint.sent_to_factor / bus / 2;
    estimate.rates.per_pass += footprint.sent_to_solve / bus;
  }

  // ---- For a full matrix that stays on the host. Its own memory is no slower than the bus. ----

  void leave_on_host(Estimate& estimate, const Entries& entries) const {
    const Rates own = cpu_rates(estimate.work, threads_);
    estimate.copy = 0;
    estimate.leaves_entries = true;
    estimate.rates.intake = own.intake;
    estimate.rates.product_flops = own.product_flops;
    estimate.rates.per_pass += entries.bytes() / own.bandwidth;
  }

  Engine& host() {
    if (!host_) host_ = find_backend(host_backend).engine({.threads = threads_});
    return *host_;
  }

  ScaledMatrix on_host(ScaledMatrix matrix) {
    for (auto* scales : {&matrix.row_scale, &matrix.column_scale}) {
      const auto copy = std::make_shared<std::vector<double>>(space_->on_host(scales->get(), matrix.entries.length()));
      *scales = {copy, copy->data()};
    }
    return matrix;
  }

  void reduce_on_host(const ScaledMatrix& matrix, Reduction kind, bool transposed, Block X, Block first, Block second) {
    const Index size = first.rows * first.cols;
    std::vector<double> x = X.cols > 0 ? space_->on_host(X.data, X.rows * X.cols) : std::vector<double>();
    std::vector<double> results(2 * size);
    const Block both{results.data(), first.rows, 2 * first.cols};
    host().reduce_rows(on_host(matrix), kind, transposed, {x.data(), X.rows, X.cols}, both.columns(0, first.cols),
                       both.columns(first.cols, first.cols));
    assign(first, std::span(results).first(size));
    assign(second, std::span(results).last(size));
  }

  int device_;
  int threads_;
  std::unique_ptr<Engine> host_;
  std::optional<CurrentDevice> current_;
  Context::Lease context_;
  std::optional<DeviceWorkspace> space_;

  std::shared_ptr<const DeviceRows> rows_;
  std::shared_ptr<const DeviceLayout> layout_;
  std::shared_ptr<const DeviceTree> tree_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Settings& settings) { return std::make_unique<DeviceEngine>(settings); }
DeviceWorkspace& workspace_of(VectorOps& vectors) { return static_cast<DeviceEngine&>(vectors).workspace(); }

}  // namespace gusset::detail::cuda
