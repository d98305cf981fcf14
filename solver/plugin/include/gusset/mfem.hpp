// Gusset for MFEM. All of it is inline, so it is compiled against the host's own MFEM, which must be built for double.
#pragma once

#include <mfem.hpp>

#include <gusset/batch.hpp>
#include <gusset/sparse_system.hpp>

namespace gusset {

/// A direct solver for a finalized mfem::SparseMatrix. SetOperator copies the entries, and keeps the ordering or the
/// factors if it can. Failures are Gusset's exceptions.
class MfemSolver : public mfem::Solver {
 public:
  explicit MfemSolver(Settings settings = default_settings()) : system_(std::move(settings)) {}

  void SetOperator(const mfem::Operator& op) override {
    const auto* A = dynamic_cast<const mfem::SparseMatrix*>(&op);
    if (A == nullptr || !A->Finalized() || A->Height() != A->Width())
      throw InputError("the operator must be a square, finalized mfem::SparseMatrix");
    const std::span offsets(A->HostReadI(), A->Height() + 1);
    const std::size_t count = offsets.back();
    system_.assign({offsets, std::span(A->HostReadJ(), count)}, {A->HostReadData(), count});
    height = width = A->Height();
  }

  void Mult(const mfem::Vector& b, mfem::Vector& x) const override {
    const MatrixView<const double> side = input(b);
    system_.matrix().solve(output(x), side);
  }

  void MultTranspose(const mfem::Vector& b, mfem::Vector& x) const override {
    const MatrixView<const double> side = input(b);
    system_.matrix().solve_transposed(output(x), side);
  }

  Report report() const { return system_.matrix().report(); }

 private:
  static MatrixView<const double> input(const mfem::Vector& b) { return {b.HostRead(), b.Size(), 1}; }
  static MatrixView<double> output(mfem::Vector& x) { return {x.HostWrite(), x.Size(), 1}; }

  SparseSystem system_;
};

namespace batch {

/// The matrices of a tensor in host memory, without a copy.
inline Matrices<double> matrices(mfem::DenseTensor& tensor) {
  return {tensor.HostReadWrite(), tensor.SizeI(), tensor.SizeJ(), tensor.SizeK()};
}
inline Matrices<const double> matrices(const mfem::DenseTensor& tensor) {
  return {tensor.HostRead(), tensor.SizeI(), tensor.SizeJ(), tensor.SizeK()};
}

}  // namespace batch
}  // namespace gusset
