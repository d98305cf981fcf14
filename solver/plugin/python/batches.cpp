// gusset._core.batch: one batched call, by name. Its arrays come in the order of the C++ call's arguments. Each is
// count x rows x columns with column-major matrices, or else a contiguous list.
#include <nanobind/stl/complex.h>

#include <gusset/batch.hpp>

#include "binding.hpp"

namespace gusset::python {
namespace {

using Array = nb::ndarray<nb::ro>;

struct Call {
  std::string name;
  std::vector<std::optional<Array>> arrays;
  batch::Op op;
  batch::Range range;

  batch::Memory memory(int at) const { return on_device(*arrays.at(at)) ? batch::Memory::device : batch::Memory::host; }

  template <class T>
  batch::Matrices<T> matrices(int at) const {
    if (!arrays.at(at)) return {};
    const Array& A = *arrays[at];
    return {static_cast<T*>(const_cast<void*>(A.data())), Index(A.shape(1)), Index(A.shape(2)), Index(A.shape(0)),
            memory(at)};
  }

  template <class T>
  batch::Values<T> values(int at) const {
    if (!arrays.at(at)) return {};
    return {static_cast<T*>(const_cast<void*>(arrays[at]->data())), Index(arrays[at]->size()), memory(at)};
  }

  template <class T>
  void run(const Settings& settings) const {
    using Real = typename batch::Queue<T>::Real;
    batch::Queue<T> queue(settings);
    const auto M = [&](int at) { return matrices<T>(at); };
    const auto statuses = values<batch::Status>(int(arrays.size()) - 1);
    if (name == "multiply") queue.multiply(M(0), M(1), M(2), op);
    if (name == "lu") queue.lu(M(0), values<int>(1), statuses);
    if (name == "lu_solve") queue.lu_solve(M(0), M(1), values<int>(2), op, statuses);
    if (name == "lu_inverse") queue.lu_inverse(M(0), M(0), values<int>(1), statuses);
    if (name == "inverse") queue.inverse(M(0), M(0), statuses);
    if (name == "cholesky") queue.cholesky(M(0), statuses);
    if (name == "cholesky_solve") queue.cholesky_solve(M(0), M(1), statuses);
    if (name == "qr") {
      queue.qr(M(0), values<T>(1), statuses);
      queue.qr_form_q(M(2), M(0), values<T>(1), values<batch::Status>(3));
    }
    if (name == "svd") queue.svd(M(0), values<Real>(1), M(2), M(3), statuses);
    if (name == "eigen") queue.eigen(M(0), values<Real>(1), M(2), range, statuses);
    queue.wait();
  }
};

void run(std::string name, std::vector<std::optional<Array>> arrays, const Options& options, int op,
         std::optional<std::vector<Index>> indices) {
  Call call{std::move(name), std::move(arrays), batch::Op(op), {}};
  if (indices) call.range = batch::IndexRange{indices->at(0), indices->at(1)};
  const auto type = call.arrays.at(0).value().dtype();
  const WithoutGil released;
  const Settings settings = settings_of(options);
  if (type == nb::dtype<float>()) call.run<float>(settings);
  if (type == nb::dtype<double>()) call.run<double>(settings);
  if (type == nb::dtype<std::complex<float>>()) call.run<std::complex<float>>(settings);
  if (type == nb::dtype<std::complex<double>>()) call.run<std::complex<double>>(settings);
}

}  // namespace

void bind_batches(nb::module_& module) {
  module.def("batch", &run, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace gusset::python
