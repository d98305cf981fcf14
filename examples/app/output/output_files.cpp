#include "output/output_files.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <random>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <fmt/core.h>
#include <gusset/errors.hpp>

namespace app {
namespace {

namespace fs = std::filesystem;

struct Temporaries {
  std::mutex mutex;
  std::set<fs::path> paths;
  std::set<fs::path> folders;  ///< made for parts, and removed if they are still empty
};

/// Never destroyed, because a signal may arrive while the process exits.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

bool discarding = false;

[[noreturn]] void fail(const fs::path& path, int error) {
  const std::string message = fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG || error == EIO) throw gusset::ResourceError(message);
  throw gusset::InputError(message);
}

// A handler may do next to nothing, and may run on any thread, so it only wakes a thread that does the work.
sem_t interrupted;
std::atomic<int> interruption;

void on_signal(int signal) {
  interruption = signal;
  sem_post(&interrupted);
}

void clean_up_when_interrupted() {
  while (sem_wait(&interrupted) != 0) continue;
  const std::scoped_lock lock(temporaries().mutex);
  for (const fs::path& path : temporaries().paths) unlink(path.c_str());
  for (const fs::path& folder : temporaries().folders) rmdir(folder.c_str());
  std::signal(interruption, SIG_DFL);
  std::raise(interruption);
  _exit(128 + interruption);  // a container's first process survives signals that it does not handle
}

}  // namespace

OutputFiles::File::File(const fs::path& path, const fs::path& destination)
    : path_(path),
      destination_(destination),
      temporary_(destination.parent_path() / fmt::format(".gusset-{}-{:08x}.part", getpid(), std::random_device()())) {
  const std::scoped_lock lock(temporaries().mutex);
  descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(path_, errno);
  temporaries().paths.insert(temporary_);
  setp(buffer_.data(), buffer_.data() + buffer_.size());
}

OutputFiles::File::~File() {
  if (is_open()) close(descriptor_);
  const std::scoped_lock lock(temporaries().mutex);
  if (temporaries().paths.erase(temporary_) > 0) unlink(temporary_.c_str());
}

int OutputFiles::File::sync() {
  for (const char* next = pbase(); next < pptr();) {
    const ssize_t written = write(descriptor_, next, pptr() - next);
    if (written < 0 && errno != EINTR) fail(path_, errno);
    if (written > 0) next += written;
  }
  setp(pbase(), epptr());
  return 0;
}

int OutputFiles::File::overflow(int c) {
  sync();
  return c == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(c));
}

void OutputFiles::File::finish() {
  if (!stream_) fail(path_, EIO);  // a writer has swallowed the exception
  sync();
  if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) fail(path_, errno);
  setp(nullptr, nullptr);
  buffer_ = std::vector<char>();
}

const fs::path& OutputFiles::File::publish() {
  if (std::rename(temporary_.c_str(), destination_.c_str()) != 0) fail(path_, errno);
  temporaries().paths.erase(temporary_);
  return path_;
}

OutputFiles::~OutputFiles() {
  writing_.clear();
  parts_.clear();
  files_.clear();
  const std::scoped_lock lock(temporaries().mutex);
  for (const fs::path& folder : folders_) {
    rmdir(folder.c_str());
    temporaries().folders.erase(folder);
  }
}

std::ostream& OutputFiles::create(const fs::path& path) {
  static std::ostream nowhere(nullptr);
  if (discarding) return nowhere;
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) fail(path, error.value());
  const fs::path destination = fs::weakly_canonical(path, error);  // a link keeps pointing at the result
  if (error) fail(path, error.value());
  if (fs::exists(destination, error) && !fs::is_regular_file(destination, error)) {
    throw gusset::InputError(fmt::format("cannot write {}: it is not a regular file", path.string()));
  }
  for (const fs::path& input : inputs_) {
    if (fs::equivalent(input, destination, error)) {
      throw gusset::InputError(fmt::format("cannot write {}: it is an input of this command", path.string()));
    }
  }
  std::ostream& stream = files_.emplace_back(path, destination).stream();
  stream.exceptions(std::ios::badbit);  // lets the buffer's own exception through
  return stream;
}

void OutputFiles::write_part(const fs::path& path, std::function<void(std::ostream&)> write) {
  if (discarding) return;
  wait_for_all_but(7);
  if (std::error_code error; !fs::exists(path.parent_path(), error)) {
    const std::scoped_lock lock(temporaries().mutex);
    temporaries().folders.insert(folders_.emplace_back(path.parent_path()));
  }
  create(path);
  parts_.splice(parts_.end(), files_, std::prev(files_.end()));
  writing_.push_back(std::async(std::launch::async, [&part = parts_.back(), own = std::move(write)] {
    own(part.stream());
    part.finish();
  }));
}

void OutputFiles::wait_for_all_but(std::size_t parts) {
  while (writing_.size() > parts) {
    std::future<void> oldest = std::move(writing_.front());
    writing_.pop_front();
    oldest.get();
  }
}

std::vector<fs::path> OutputFiles::commit() {
  for (File& file : files_) file.finish();
  wait_for_all_but(0);
  const std::scoped_lock lock(temporaries().mutex);
  for (File& part : parts_) part.publish();
  std::vector<fs::path> paths;
  for (File& file : files_) paths.push_back(file.publish());
  return paths;
}

void discard_output_files() { discarding = true; }

void remove_temporaries_on_signals() {
  sem_init(&interrupted, 0, 0);
  std::thread(clean_up_when_interrupted).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, on_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
}

}  // namespace app
