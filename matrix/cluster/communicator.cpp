#include "matrix/cluster/communicator.hpp"

#include <climits>
#include <cstdlib>
#include <numeric>
#include <thread>

#include <fmt/format.h>

#include "matrix/base/tasks.hpp"

namespace gusset::detail::cluster {
namespace {

constexpr Index longest_message = Index{1} << 27;  // MPI counts in int

class BlockCyclic final : public Distribution {
 public:
  BlockCyclic(Communicator& ranks, Index n) : ranks_(ranks.shared_from_this()) {
    rows = ranks.rows_of(n);
    columns = ranks.columns_of(n);
    largest_share = ranks.largest_share(n);
  }

  int owner(Index row, Index col) const override { return ranks_->owner(row, col); }

  double from_owner(Index row, Index col, double value) const override {
    ranks_->broadcast(&value, sizeof value, ranks_->owner(row, col));
    return value;
  }

  bool on_any_rank(bool found) const override { return ranks_->on_any_rank(found); }

  void add_transpose(const float* from, float* to) const override { add_transposed(from, to); }
  void add_transpose(const double* from, double* to) const override { add_transposed(from, to); }

 private:
  template <class T>
  void add_transposed(const T* from, T* to) const {
    const int n = int(rows.place.size());
    const Descriptor layout = ranks_->layout(n, n, std::ssize(rows.owned));
    const T keep = 1;
    ranks_->meet();
    GUSSET_SCALAPACK(T, tran)(&n, &n, &keep, from, &one, &one, layout.data(), &keep, to, &one, &one, layout.data());
  }

  std::shared_ptr<Communicator> ranks_;
};

/// An exception on its way to the other ranks.
struct Message {
  enum class Kind { other, input, solve, resource };

  static Message of(const std::exception_ptr& error) {
    Message message;
    const auto keep = [&](Kind kind, const char* text) {
      message.kind = kind;
      fmt::format_to_n(message.text, sizeof message.text - 1, "{}", text);
    };
    try {
      std::rethrow_exception(error);
    } catch (const InputError& caught) {
      keep(Kind::input, caught.what());
    } catch (const SolveError& caught) {
      keep(Kind::solve, caught.what());
      message.equation = caught.equation();
      message.condition = caught.condition();
    } catch (const ResourceError& caught) {
      keep(Kind::resource, caught.what());
    } catch (const std::bad_alloc&) {
      keep(Kind::resource, "out of memory");
    } catch (const std::exception& caught) {
      keep(Kind::other, caught.what());
    } catch (...) {
      keep(Kind::other, "an exception of an unknown type");
    }
    return message;
  }

  std::exception_ptr raised_on(int rank) const {
    const std::string what = fmt::format("on rank {}: {}", rank, text);
    if (kind == Kind::input) return std::make_exception_ptr(InputError(what));
    if (kind == Kind::solve) return std::make_exception_ptr(SolveError(what, equation, condition));
    return kind == Kind::resource ? std::make_exception_ptr(ResourceError(what)) : std::make_exception_ptr(Error(what));
  }

  Kind kind = Kind::other;
  std::optional<Index> equation;
  std::optional<double> condition;
  char text[1024] = {};
};

}  // namespace

void Communicator::start_mpi() {
  int state = 0;
  MPI_Finalized(&state);
  if (state != 0) throw ResourceError("the cluster back end is not available: the host has finalized MPI");
  MPI_Initialized(&state);
  if (state != 0) return;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &state);
  std::atexit(&Communicator::end_mpi);
}

/// MPI_Finalize waits for all ranks, so it would hang a job in which the others wait for this one. Within a call they
/// may be anywhere, as in MUMPS: then MPI is left open, and the launcher ends the job. Between calls they are sure to
/// come to a meeting, where they get an error, until they have all exited too.
void Communicator::end_mpi() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized != 0) return;
  if (Communicator* const world = attached_to(MPI_COMM_WORLD)) {
    if (world->depth_ > 0) return;
    const auto error = std::make_exception_ptr(InputError("the process has exited, and this call needs every rank"));
    while (world->attend(0, error).deepest > 0) continue;
  }
  MPI_Finalize();
}

/// It hangs on the host's communicator as an attribute, since a handle may be given out again once it is freed.
int Communicator::attribute_key() {
  static const int key = [] {
    int made = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, &Communicator::on_free, &made, nullptr);
    return made;
  }();
  return key;
}

Communicator* Communicator::attached_to(MPI_Comm hosts) {
  std::shared_ptr<Communicator>* ranks = nullptr;
  int found = 0;
  MPI_Comm_get_attr(hosts, attribute_key(), &ranks, &found);
  return found != 0 ? ranks->get() : nullptr;
}

Communicator& Communicator::of(const Settings& settings) {
  start_mpi();
  MPI_Comm hosts = settings.communicator ? MPI_Comm_f2c(*settings.communicator) : MPI_COMM_WORLD;
  if (hosts == MPI_COMM_NULL || hosts == MPI_Comm{}) throw InputError("the settings name no valid communicator");
  if (Communicator* const known = attached_to(hosts)) return *known;
  auto* const ranks = new std::shared_ptr<Communicator>(new Communicator(hosts));
  MPI_Comm_set_attr(hosts, attribute_key(), ranks);
  return **ranks;
}

/// The world's communicator goes only with MPI itself, when it is too late to free others.
int Communicator::on_free(MPI_Comm hosts, int /*key*/, void* held, void* /*extra*/) {
  const std::unique_ptr<std::shared_ptr<Communicator>> ranks(static_cast<std::shared_ptr<Communicator>*>(held));
  if (hosts != MPI_COMM_WORLD) (*ranks)->close();
  return MPI_SUCCESS;
}

void Communicator::close() {
  Cblacs_gridexit(context_);
  Cfree_blacs_system_handle(Csys2blacs_handle(communicator_));
  MPI_Comm_free(&communicator_);
}

Communicator::Communicator(MPI_Comm hosts) {
  MPI_Comm_dup(hosts, &communicator_);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &on_node_);
  MPI_Comm_free(&node);
  MPI_Dims_create(size_, 2, grid_.data());
  std::swap(grid_[0], grid_[1]);  // a pivot is sought down a column, so columns should cross the fewer ranks
  context_ = Csys2blacs_handle(communicator_);
  Cblacs_gridinit(&context_, "Row", grid_[0], grid_[1]);
  fewest_threads_ = threads(0);
  MPI_Allreduce(MPI_IN_PLACE, &fewest_threads_, 1, MPI_INT, MPI_MIN, communicator_);
}

// ---- Errors ----

std::exception_ptr Communicator::error_of(int from, const std::exception_ptr& error) {
  Message message = from == rank_ ? Message::of(error) : Message{};
  MPI_Bcast(&message, sizeof message, MPI_BYTE, from, communicator_);
  return error ? error : message.raised_on(from);
}

Communicator::Meeting Communicator::attend(int depth, const std::exception_ptr& error) {
  if (communicator_ == MPI_COMM_NULL) throw InputError("the host has freed the communicator of this matrix");
  std::array<int, 3> least{error ? rank_ : size_, depth, -depth};
  MPI_Allreduce(MPI_IN_PLACE, least.data(), 3, MPI_INT, MPI_MIN, communicator_);
  Meeting meeting{least[0] < size_ ? error_of(least[0], error) : nullptr, -least[2], least[1]};
  if (!meeting.error && meeting.deepest != meeting.shallowest)
    meeting.error = std::make_exception_ptr(InputError("the ranks have not all made the same calls"));
  return meeting;
}

void Communicator::meet() {
  if (const std::exception_ptr error = attend(INT_MAX, nullptr).error) std::rethrow_exception(error);
}

/// Ranks that are deeper in their calls raise the error, and come back for another meeting as it unwinds them.
void Communicator::together(const std::function<void()>& work) {
  const int depth = ++depth_;
  std::exception_ptr error;
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  --depth_;
  for (int deepest = INT_MAX; deepest > depth;) {
    const Meeting meeting = attend(depth, error);
    error = meeting.error;
    deepest = meeting.deepest;
  }
  if (error) std::rethrow_exception(error);
}

// ---- Exchanges ----

void Communicator::broadcast(void* data, Index bytes, int from) {
  meet();
  for (Index at = 0; at < bytes; at += longest_message)
    MPI_Bcast(static_cast<char*>(data) + at, int(std::min(longest_message, bytes - at)), MPI_BYTE, from, communicator_);
}

/// MPI_Allreduce need not sum in the same order for every rank.
void Communicator::reduce(std::span<double> values, MPI_Op operation) {
  meet();
  for (Index at = 0; at < std::ssize(values); at += longest_message) {
    const int count = int(std::min(longest_message, std::ssize(values) - at));
    MPI_Reduce(rank_ == 0 ? MPI_IN_PLACE : &values[at], &values[at], count, MPI_DOUBLE, operation, 0, communicator_);
    MPI_Bcast(&values[at], count, MPI_DOUBLE, 0, communicator_);
  }
}

void Communicator::merge(Block whole, MPI_Op operation, const std::function<void()>& write_own) {
  const std::span all(whole.data, whole.rows * whole.cols);
  std::ranges::fill(all, 0);
  write_own();
  reduce(all, operation);
}

/// As signed numbers, since some versions of MPI compare unsigned ones as if they were.
void Communicator::keep_least(std::span<Position> places) {
  meet();
  for (Position& place : places) place ^= Position{1} << 63;
  MPI_Allreduce(MPI_IN_PLACE, places.data(), int(places.size()), MPI_LONG_LONG, MPI_MIN, communicator_);
  for (Position& place : places) place ^= Position{1} << 63;
}

void Communicator::complete(void* items, std::span<const Index> starts, Index item_bytes) {
  std::vector<int> places(size_), counts(size_);
  for (int rank = 0; rank < size_; ++rank) {
    places[rank] = int(starts[rank]);
    counts[rank] = int(starts[rank + 1] - starts[rank]);
  }
  meet();
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(int(item_bytes), MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Allgatherv(MPI_IN_PLACE, 0, item, items, counts.data(), places.data(), item, communicator_);
  MPI_Type_free(&item);
}

/// All memory is taken before the meeting that precedes the messages.
std::vector<std::vector<std::byte>> Communicator::exchange(std::span<const std::span<const std::byte>> parcels) {
  std::vector<Index> sent(size_), coming(size_);
  std::ranges::transform(parcels, sent.begin(), [](auto parcel) { return std::ssize(parcel); });
  meet();
  MPI_Alltoall(sent.data(), 1, MPI_INT64_T, coming.data(), 1, MPI_INT64_T, communicator_);
  std::vector<std::vector<std::byte>> received(coming.begin(), coming.end());
  const Index in_all = std::reduce(sent.begin(), sent.end()) + std::reduce(coming.begin(), coming.end());
  std::vector<MPI_Request> requests;
  requests.reserve(2 * Index{size_} + in_all / longest_message);
  meet();
  for (int rank = 0; rank < size_; ++rank) {
    for (Index at = 0; at < coming[rank]; at += longest_message)
      MPI_Irecv(&received[rank][at], int(std::min(longest_message, coming[rank] - at)), MPI_BYTE, rank, 0,
                communicator_, &requests.emplace_back());
    for (Index at = 0; at < sent[rank]; at += longest_message)
      MPI_Isend(&parcels[rank][at], int(std::min(longest_message, sent[rank] - at)), MPI_BYTE, rank, 0, communicator_,
                &requests.emplace_back());
  }
  MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  return received;
}

void Communicator::require(std::string_view what, Bytes needed, Bytes reusable) {
  constexpr Bytes worth_asking = 16e6;
  if (needed < worth_asking) return;
  std::array available{host_memory_available() / on_node_ + reusable};
  reduce(available, MPI_MIN);
  require_memory(what, needed, available[0], "to each rank");
}

int Communicator::threads(int setting) const {
  return setting > 0 ? setting : std::clamp(int(std::thread::hardware_concurrency()) / on_node_, 1, thread_count(0));
}

// ---- The layout of full matrices ----

Distribution::Lines Communicator::lines(Index n, int parts, int own) {
  Distribution::Lines found{{}, std::vector<Equation>(n, -1)};
  for (Equation line = 0; line < n; ++line) {
    if (line / block % parts != own) continue;
    found.place[line] = Equation(found.owned.size());
    found.owned.push_back(line);
  }
  return found;
}

/// The first rank has the most.
double Communicator::largest_share(Index n) const {
  const auto first = [&](Index parts) { return n / (block * parts) * block + std::min(n % (block * parts), block); };
  return double(first(grid_[0])) * double(first(grid_[1]));
}

std::shared_ptr<const Distribution> Communicator::distribution(Index n) {
  if (largest_share(n) > INT_MAX)
    throw ResourceError(
        fmt::format("{} equations need more than {} ranks: ScaLAPACK allows each 2^31 entries", n, size_));
  return std::make_shared<BlockCyclic>(*this, n);
}

Descriptor Communicator::layout(Index rows, Index cols, Index stride) const {
  return {1, context_, int(rows), int(cols), block, block, 0, 0, int(std::max<Index>(stride, 1))};
}

}  // namespace gusset::detail::cluster
