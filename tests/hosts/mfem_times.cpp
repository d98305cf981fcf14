// For gains.py: the seconds on the processor to solve a steel bar, by Gusset and as MFEM's example of elasticity does.
#include <ctime>
#include <iostream>

#include <gusset/mfem.hpp>

#include "require.hpp"

int main() {
  mfem::Mesh mesh = mfem::Mesh::MakeCartesian3D(13, 13, 51, mfem::Element::HEXAHEDRON, 13, 13, 51);
  mfem::H1_FECollection linear(1, 3);
  mfem::FiniteElementSpace space(&mesh, &linear, 3, mfem::Ordering::byVDIM);
  mfem::ConstantCoefficient lambda(121), mu(81);
  mfem::BilinearForm form(&space);
  form.AddDomainIntegrator(new mfem::ElasticityIntegrator(lambda, mu));
  form.Assemble();
  mfem::Array<int> held;
  space.GetEssentialTrueDofs(mfem::Array<int>({1, 0, 0, 0, 0, 0}), held);
  mfem::SparseMatrix K;
  form.FormSystemMatrix(held, K);

  mfem::Vector f(K.Height()), direct(K.Height()), iterated(K.Height());
  f = 1.0;
  iterated = 0.0;
  const std::clock_t start = std::clock();
  gusset::MfemSolver solver;
  solver.SetOperator(K);
  solver.Mult(f, direct);
  const std::clock_t middle = std::clock();
  mfem::GSSmoother smoother(K);
  mfem::PCG(K, smoother, f, iterated, -1, 500, 1e-8, 0);
  const std::clock_t end = std::clock();
  REQUIRE(direct.DistanceTo(iterated) < 1e-4 * direct.Norml2());
  std::cout << double(middle - start) / CLOCKS_PER_SEC << ' ' << double(end - middle) / CLOCKS_PER_SEC << '\n';
}
