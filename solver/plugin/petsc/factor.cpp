// The factored Mat that PETSc gets for -pc_factor_mat_solver_type gusset.
#include <petsc/private/matimpl.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <gusset/detail/host_matrix.hpp>

#include "parallel_matrix.hpp"

namespace gusset::petsc {
namespace {

constexpr PetscErrorCode success = PetscErrorCode(0);

struct Factor {
  MetaMat<PetscScalar>& matrix() const { return parallel ? parallel->matrix() : system.matrix(); }

  MPI_Comm ranks = MPI_COMM_NULL;
  detail::HostMatrix<PetscScalar> system;
  std::optional<ParallelMatrix> parallel;  ///< in its place, if there are several ranks
  Report report;
  Index given_entries = 0;
  bool warned = false;
};

Factor& factor_of(Mat F) { return *static_cast<Factor*>(F->data); }

/// No exception may pass through PETSc.
template <class Call>
PetscErrorCode guarded(const Call& call) {
  try {
    return call();
  } catch (const InputError& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "gusset: %s", error.what());
  } catch (const SolveError& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_NOT_CONVERGED, "gusset: %s", error.what());
  } catch (const std::exception& error) {  // PETSC_ERR_MEM would lose the message
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "gusset: %s", error.what());
  }
}

/// A nonlinear run would give the same warning at every iteration.
PetscErrorCode take_report(Factor& factor) {
  factor.report = factor.matrix().report();
  if (factor.report.warnings.empty() || std::exchange(factor.warned, true)) return success;
  for (const std::string& warning : factor.report.warnings)
    PetscCall(PetscFPrintf(factor.ranks, PETSC_STDERR, "gusset: warning: %s\n", warning.c_str()));
  return success;
}

/// SBAIJ stands for its upper triangle, though its diagonal blocks are stored whole.
PetscErrorCode read_rows(Mat A, Rows& rows) {
  PetscBool sbaij;
  MatInfo info;
  PetscCall(PetscObjectBaseTypeCompareAny(PetscObject(A), &sbaij, MATSEQSBAIJ, MATMPISBAIJ, ""));
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  rows.columns.reserve(std::size_t(info.nz_used));
  rows.values.reserve(std::size_t(info.nz_used));
  PetscCall(MatGetRowUpperTriangular(A));
  rows.first = A->rmap->rstart;
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; ++row) {
    PetscInt count;
    const PetscInt* columns;
    const PetscScalar* values;
    PetscCall(MatGetRow(A, row, &count, &columns, &values));
    const auto below = std::lower_bound(columns, columns + count, row) - columns;
    const auto first = sbaij ? below : 0;
    rows.upper_alone &= std::count(values + first, values + below, PetscScalar(0)) == below - first;
    rows.columns.insert(rows.columns.end(), columns + first, columns + count);
    rows.values.insert(rows.values.end(), values + first, values + count);
    PetscCall(MatRestoreRow(A, row, &count, &columns, &values));
    rows.offsets.push_back(std::ssize(rows.columns));
  }
  PetscCall(MatRestoreRowUpperTriangular(A));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, &rows.upper_alone, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm(PetscObject(A))));
  return success;
}

/// PETSc's Cholesky reads the upper triangle alone, so that is mirrored where it is all there is. A whole matrix is
/// solved as it stands, by the method that its entries allow.
PetscErrorCode take_entries(Mat F, Mat A) {
  Rows rows;
  PetscCall(read_rows(A, rows));
  const bool mirrored = F->factortype == MAT_FACTOR_CHOLESKY && rows.upper_alone;
  const bool conjugated = mirrored && ComplexScalar<PetscScalar> && A->hermitian == PETSC_BOOL3_TRUE;
  Settings settings = detail::settings_with(conjugated ? Symmetry::hermitian : Symmetry::automatic);
  if (A->nullsp != nullptr) settings.singular = Singular::balanced;
  Factor& factor = factor_of(F);
  settings.communicator = MPI_Comm_c2f(factor.ranks);
  factor.given_entries = std::ssize(rows.values);
  if (factor.parallel) {
    factor.parallel->assign(factor.ranks, std::move(rows), mirrored, settings);
    return success;
  }
  factor.system.lay_out({rows.offsets, rows.columns, Compressed::By::rows, mirrored}, settings);
  factor.system.assign(rows.values);
  return success;
}

/// Many callers never ask why a KSP ended.
PetscErrorCode print(Mat F, const Error& error) {
  return PetscFPrintf(factor_of(F).ranks, PETSC_STDERR, "gusset: error: %s\n", error.what());
}

/// A matrix that is singular, or not finite, is PETSc's zero pivot: the one failure that a KSP, and a nonlinear solver
/// or time stepper above it, recovers from.
PetscErrorCode factor_numeric(Mat F, Mat A, const MatFactorInfo*) {
  const auto refuse = [&](const Error& error) {
    const auto code = F->factortype == MAT_FACTOR_LU ? PETSC_ERR_MAT_LU_ZRPVT : PETSC_ERR_MAT_CH_ZRPVT;
    PetscCheck(!A->erroriffailure, PETSC_COMM_SELF, code, "gusset: %s", error.what());
    return print(F, error);
  };
  F->factorerrortype = MAT_FACTOR_NUMERIC_ZEROPIVOT;  // until there are factors, so that the last ones cannot serve
  return guarded([&] {
    PetscCall(take_entries(F, A));
    try {
      factor_of(F).matrix().factorize();
    } catch (const SolveError& error) {
      F->factorerror_zeropivot_row = PetscInt(error.equation().value_or(-1));
      return refuse(error);
    } catch (const InputError& error) {
      return refuse(error);
    }
    F->factorerrortype = MAT_FACTOR_NOERROR;
    return take_report(factor_of(F));
  });
}

/// After a failure X is infinite, as PETSc leaves it. That is all for a load that is not finite, as in its own solvers.
PetscErrorCode solve(Mat F, MatrixView<PetscScalar> X, PetscLayout of_x, MatrixView<const PetscScalar> B,
                     PetscLayout of_b, bool transposed) {
  bool solved = false;
  const PetscErrorCode code = guarded([&] {
    if (F->factorerrortype != MAT_FACTOR_NOERROR) return success;
    const Factor& factor = factor_of(F);
    MetaMat<PetscScalar>& matrix = factor.matrix();
    try {
      if (factor.parallel) factor.parallel->solve(X, of_x->range, B, of_b->range, transposed);
      if (!factor.parallel) transposed ? matrix.solve_transposed(X, B) : matrix.solve(X, B);
    } catch (const InputError& error) {
      return print(F, error);
    }
    solved = true;
    return take_report(factor_of(F));
  });
  for (Index col = 0; !solved && col < X.cols; ++col)
    std::fill_n(X.data + col * X.stride, X.rows, std::numeric_limits<PetscReal>::infinity());
  return code;
}

template <bool transposed>
PetscErrorCode solve_vector(Mat F, Vec b, Vec x) {
  const PetscScalar* load;
  PetscScalar* answer;
  PetscLayout of_load, of_answer;
  PetscCall(VecGetLayout(b, &of_load));
  PetscCall(VecGetLayout(x, &of_answer));
  PetscCall(VecGetArrayRead(b, &load));
  PetscCall(VecGetArrayWrite(x, &answer));
  const PetscErrorCode code =
      solve(F, {answer, of_answer->n, 1}, of_answer, {load, of_load->n, 1}, of_load, transposed);
  PetscCall(VecRestoreArrayWrite(x, &answer));
  PetscCall(VecRestoreArrayRead(b, &load));
  return code;
}

template <bool transposed>
PetscErrorCode solve_columns(Mat F, Mat B, Mat X) {
  const PetscScalar* loads;
  PetscScalar* answers;
  PetscInt load_stride, answer_stride;
  PetscCall(MatDenseGetLDA(B, &load_stride));
  PetscCall(MatDenseGetLDA(X, &answer_stride));
  PetscCall(MatDenseGetArrayRead(B, &loads));
  PetscCall(MatDenseGetArray(X, &answers));
  const Index count = B->cmap->N;
  const PetscErrorCode code = solve(F, {answers, X->rmap->n, count, answer_stride}, X->rmap,
                                    {loads, B->rmap->n, count, load_stride}, B->rmap, transposed);
  PetscCall(MatDenseRestoreArray(X, &answers));
  PetscCall(MatDenseRestoreArrayRead(B, &loads));
  return code;
}

PetscErrorCode get_inertia(Mat F, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  return guarded([&] {
    const Inertia inertia = factor_of(F).matrix().inertia();
    if (negative != nullptr) *negative = PetscInt(inertia.negative);
    if (zero != nullptr) *zero = PetscInt(F->rmap->N - inertia.negative - inertia.positive);
    if (positive != nullptr) *positive = PetscInt(inertia.positive);
    return success;
  });
}

PetscErrorCode get_info(Mat F, MatInfoType, MatInfo* info) {
  const Factor& factor = factor_of(F);
  const bool halved = factor.report.precision == Precision::mixed || factor.report.precision == Precision::single;
  const bool narrow = halved && sizeof(PetscReal) == 8;
  *info = {};
  info->block_size = 1;
  info->memory = double(factor.report.factor_bytes);
  info->nz_used = info->nz_allocated = std::floor(info->memory * (narrow ? 2 : 1) / sizeof(PetscScalar));
  info->fill_ratio_needed = info->nz_used / double(std::max<Index>(factor.given_entries, 1));
  return success;
}

/// For -ksp_view.
PetscErrorCode view(Mat F, PetscViewer viewer) {
  PetscBool text;
  PetscCall(PetscObjectTypeCompare(PetscObject(viewer), PETSCVIEWERASCII, &text));
  const Report& report = factor_of(F).report;
  if (!text || report.factorizations == 0) return success;
  std::string path = report.backend;
  for (const auto word : {to_string(report.storage), to_string(report.factorization), to_string(report.precision)})
    path.append(" ").append(word);
  return PetscViewerASCIIPrintf(viewer, "gusset: %s, factorization %lld, condition %.1e, backward error %.1e\n",
                                path.c_str(), static_cast<long long>(report.factorizations), report.condition,
                                report.backward_error);
}

PetscErrorCode destroy(Mat F) {
  delete static_cast<Factor*>(std::exchange(F->data, nullptr));
  return PetscObjectComposeFunction(PetscObject(F), "MatFactorGetSolverType_C", nullptr);
}

PetscErrorCode get_solver_type(Mat, MatSolverType* type) {
  *type = "gusset";
  return success;
}

/// The symbolic steps have nothing to do: the first numeric one orders the equations, and the later ones keep that.
PetscErrorCode get_factor(Mat A, MatFactorType type, Mat* result) {
  PetscCall(MatCreate(PetscObjectComm(PetscObject(A)), result));
  Mat F = *result;
  PetscCall(MatSetSizes(F, A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N));
  PetscCall(PetscLayoutSetUp(F->rmap));
  PetscCall(PetscLayoutSetUp(F->cmap));
  PetscCall(PetscObjectChangeTypeName(PetscObject(F), "gusset"));
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy("gusset", &F->solvertype));
  PetscCall(PetscObjectComposeFunction(PetscObject(F), "MatFactorGetSolverType_C", get_solver_type));
  F->factortype = type;
  F->assembled = F->preallocated = F->trivialsymbolic = PETSC_TRUE;
  F->canuseordering = PETSC_FALSE;
  F->ops->lufactorsymbolic = [](Mat to, Mat, IS, IS, const MatFactorInfo*) { return MatFactorClearError(to); };
  F->ops->choleskyfactorsymbolic = [](Mat to, Mat, IS, const MatFactorInfo*) { return MatFactorClearError(to); };
  F->ops->lufactornumeric = F->ops->choleskyfactornumeric = factor_numeric;
  F->ops->solve = solve_vector<false>;
  F->ops->solvetranspose = solve_vector<true>;
  F->ops->matsolve = solve_columns<false>;
  F->ops->matsolvetranspose = solve_columns<true>;
  F->ops->getinertia = get_inertia;
  F->ops->getinfo = get_info;
  F->ops->view = view;
  F->ops->destroy = destroy;
  return guarded([&] {
    F->data = new Factor;
    factor_of(F).ranks = PetscObjectComm(PetscObject(F));
    if (F->rmap->size > 1) factor_of(F).parallel.emplace();
    return success;
  });
}

}  // namespace

/// PETSc derives this name from that of the library.
extern "C" GUSSET_API PetscErrorCode PetscDLLibraryRegister_gusset_petsc() {
  PetscCall(MatInitializePackage());  // or PETSc's own solvers are never registered
  for (const MatType type : {MATSEQAIJ, MATSEQBAIJ, MATMPIAIJ, MATMPIBAIJ}) {
    PetscCall(MatSolverTypeRegister("gusset", type, MAT_FACTOR_LU, get_factor));
    PetscCall(MatSolverTypeRegister("gusset", type, MAT_FACTOR_CHOLESKY, get_factor));
  }
  PetscCall(MatSolverTypeRegister("gusset", MATMPISBAIJ, MAT_FACTOR_CHOLESKY, get_factor));
  return MatSolverTypeRegister("gusset", MATSEQSBAIJ, MAT_FACTOR_CHOLESKY, get_factor);
}

}  // namespace gusset::petsc
