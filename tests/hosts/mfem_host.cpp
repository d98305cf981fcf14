// A cantilever in MFEM, solved by Gusset and by MFEM's own conjugate gradients; and its element matrices as a batch.
#include <iostream>

#include <gusset/mfem.hpp>

namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

void check_solver(mfem::FiniteElementSpace& space, mfem::BilinearForm& form) {
  mfem::Array<int> base(space.GetMesh()->bdr_attributes.Max()), held;
  base = 0;
  base[0] = 1;
  space.GetEssentialTrueDofs(base, held);
  mfem::Vector down({0.0, -1.0, 0.0});
  mfem::VectorConstantCoefficient weight(down);
  mfem::LinearForm load(&space);
  load.AddDomainIntegrator(new mfem::VectorDomainLFIntegrator(weight));
  load.Assemble();
  mfem::GridFunction u(&space);
  u = 0;
  mfem::SparseMatrix K;
  mfem::Vector f, expected;
  form.Assemble();
  form.FormLinearSystem(held, u, load, K, expected, f);
  mfem::GSSmoother smoother(K);
  mfem::PCG(K, smoother, f, expected, 0, 5000, 1e-28, 0);

  gusset::MfemSolver solver;
  mfem::Vector x(f.Size());
  for (int round = 0; round < 2; ++round) {
    solver.SetOperator(K);
    round == 0 ? solver.Mult(f, x) : solver.MultTranspose(f, x);
    require(x.DistanceTo(expected) < 1e-8 * expected.Norml2(), "the displacements differ");
  }
  require(solver.report().factorizations == 1, "the factors were not kept");
  K *= 2;
  solver.SetOperator(K);
  solver.Mult(f, x);
  require((x *= 2).DistanceTo(expected) < 1e-8 * expected.Norml2(), "the new values were not used");
}

void check_batch(mfem::FiniteElementSpace& space, mfem::BilinearForm& form) {
  const int n = 3 * space.GetFE(0)->GetDof();
  mfem::DenseTensor blocks(n, n, space.GetNE()), inverses(n, n, space.GetNE());
  mfem::DenseMatrix block;
  for (int k = 0; k < space.GetNE(); ++k) {
    form.ComputeElementMatrix(k, block);
    for (int i = 0; i < n; ++i) block(i, i) += 1 + k;
    blocks(k) = block;
  }
  gusset::batch::Queue<double>().inverse(gusset::batch::matrices(inverses), gusset::batch::matrices(blocks));
  for (int k = 0; k < space.GetNE(); ++k) {
    block = blocks(k);
    block.Invert();
    block -= inverses(k);
    require(block.MaxMaxNorm() < 1e-11, "an inverse differs");
  }
}

}  // namespace

int main() {
  mfem::Mesh mesh = mfem::Mesh::MakeCartesian3D(3, 3, 12, mfem::Element::HEXAHEDRON, 1, 1, 4);
  mfem::H1_FECollection quadratic(2, 3);
  mfem::FiniteElementSpace space(&mesh, &quadratic, 3);
  mfem::ConstantCoefficient lambda(120), mu(80);
  mfem::BilinearForm form(&space);
  form.AddDomainIntegrator(new mfem::ElasticityIntegrator(lambda, mu));
  check_batch(space, form);
  check_solver(space, form);
  std::cout << space.GetTrueVSize() << " equations agree\n";
}
