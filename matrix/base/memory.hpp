// Host memory: how much there is, and large arrays that are estimated before they are taken.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

#include <gusset/errors.hpp>
#include <gusset/export.hpp>
#include <gusset/views.hpp>

namespace gusset::detail {

/// Byte counts are doubles, so that an absurd request is refused rather than wrapped around.
using Bytes = double;

/// What `ulimit -v` and `ulimit -d` still allow this process to map; infinite if neither is set.
GUSSET_API Bytes address_space_available();

/// What this process can still take: the least that those, the machine and each enclosing control group allow.
/// `root` is where /proc and /sys are found.
GUSSET_API Bytes host_memory_available(const std::filesystem::path& root = "/");

/// An estimate that did not fit. Nothing was taken and nothing failed, so a smaller plan may still be tried.
class GUSSET_API MemoryShortage : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// Throws MemoryShortage, with both figures, unless needed <= available. `where` completes "are available ...".
GUSSET_API void require_memory(std::string_view what, Bytes needed, Bytes available, std::string_view where);

/// The same for the host's memory. Small requests pass without the cost of asking the system.
GUSSET_API void require_host_memory(std::string_view what, Bytes needed);

/// Cache-line aligned, and on huge pages when large. Release with std::free.
GUSSET_API void* allocate_host(std::string_view what, Bytes bytes);

/// A fixed-size array that starts uninitialised, so that the threads which fill it also take its page faults.
template <class T>
class HostArray {
 public:
  HostArray() = default;
  HostArray(std::string_view what, Index rows, Index cols = 1)
      : data_(static_cast<T*>(allocate_host(what, Bytes{sizeof(T)} * Bytes(rows) * Bytes(cols)))), size_(rows * cols) {}

  T* data() const { return data_.get(); }
  Index size() const { return size_; }
  Index bytes() const { return size_ * Index{sizeof(T)}; }
  T& operator[](Index at) const { return data_.get()[at]; }

 private:
  struct Free {
    void operator()(T* data) const { std::free(data); }
  };
  std::unique_ptr<T, Free> data_;
  Index size_ = 0;
};

template <class T>
struct HostAllocator {
  using value_type = T;

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_host("a vector", Bytes{sizeof(T)} * Bytes(count))); }
  void deallocate(T* data, std::size_t /*count*/) { std::free(data); }
  void construct(T* /*place*/) {}
  bool operator==(const HostAllocator&) const = default;
};

/// Like a HostArray, it starts uninitialised unless it is given a value. Faulting in and zeroing a std::vector of a
/// million takes one thread as long as a GPU needs for a solve of that size.
template <class T>
using HostVector = std::vector<T, HostAllocator<T>>;

/// Runs a public call, and reports a failed allocation as the library's own error.
template <class Call>
auto with_resource_errors(const Call& call) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    throw ResourceError("the host is out of memory");
  }
}

}  // namespace gusset::detail
