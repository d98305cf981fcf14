// Rigid-body modes, mechanisms and redundant constraints.
#include <complex>

#include "tests/support/checks.hpp"

namespace gusset::test {
namespace {

void require_null_space(MetaMat<double>& K, const Problem& A, Index nullity) {
  REQUIRE(K.nullity() == nullity);
  Dense Z(A.n, nullity);
  K.null_space({Z.values.data(), A.n, nullity});
  if (nullity == 0) return;
  REQUIRE(relative_error(transposed(Z) * Z, Dense::identity(nullity)) < 1e-13);
  REQUIRE(norm_inf(A.dense() * Z) < 1e-12 * norm_inf(A.dense()) * norm_inf(Z));
}

}  // namespace

BACKEND_TEST("the null space of a free or a sliding solid is found, and none for a held one") {
  const Block block{2, 3, 4};
  for_each_accurate(
      {.backend = backend, .kind = Kind::definite, .cases = 3, .share = 0.3}, [&](const Config<double>& config) {
        const Problem A = config.index == 2
                              ? block.clamped()
                              : block.stiffness(config.index == 0 ? std::vector<Index>() : block.layer(0, 2));
        const auto K = config.assemble(A);
        require_null_space(*K, A, std::array{6, 3, 0}[config.index]);
        if (config.index == 2) return;
        require_singular(*K, loads(A.n));  // the settings have not changed
        require_error<InputError>([&] { K->null_space(MatrixView<double>{nullptr, A.n, 0}); }, {"null space"});
      });
}

BACKEND_TEST("a refusal counts the mechanisms, and names supports that remove them") {
  const Block block{3, 3, 4};
  const auto K = Config<double>{{.settings = {.backend = backend}}}.assemble(block.stiffness({}));
  const std::string message =
      require_error<SolveError>([&] { K->factorize(); }, {"There are 6 independent null vectors"}).what();
  for (auto at = message.find("equation ", message.find("leave none")); at != std::string::npos;
       at = message.find("equation ", at + 1))
    K->unify(std::stoll(message.substr(at + 9)));
  CHECK(K->nullity() == 0);
}

BACKEND_TEST("many null vectors are found, of symmetric and unsymmetric matrices") {
  for (const double skew : {0.0, 0.5}) {
    std::vector<Entry> list;
    for (Index i = 0; i < 600; ++i)  // 150 free bars of four nodes
      if (i % 4 != 3)
        list.insert(list.end(), {{i, i, 1}, {i, i + 1, -1}, {i + 1, i + 1, 1 + skew}, {i + 1, i, -1 - skew}});
    const Problem A(Kind::general, 600, list);
    require_null_space(*Config<double>{{.settings = {.backend = backend, .storage = Storage::sparse}}}.assemble(A), A,
                       150);
  }
}

BACKEND_TEST("a complex matrix has a complex null space") {
  using Complex = std::complex<double>;
  for (const Storage storage : {Storage::full, Storage::sparse}) {
    if (storage == Storage::full && backend == "cluster") continue;
    const auto K = make_matrix<Complex>(Pattern::band(4, 1, 1), {.backend = backend, .storage = storage});
    const Complex element[] = {1, {0, 1}, {0, -1}, 1};
    for (const Index first : {0, 2}) K->add({first, first + 1}, MatrixView<const Complex>{element, 2, 2});
    REQUIRE(K->nullity() == 2);
    std::vector<Complex> Z(8), R(8);
    K->null_space({Z.data(), 4, 2});
    K->multiply({R.data(), 4, 2}, {Z.data(), 4, 2});
    Complex inner = 0;
    for (int i = 0; i < 4; ++i) inner += std::conj(Z[i]) * Z[i + 4];
    CHECK(std::abs(inner) < 1e-14);
    CHECK(std::norm(Z[0]) + std::norm(Z[1]) + std::norm(Z[2]) + std::norm(Z[3]) == doctest::Approx(1));
    for (const Complex r : R) CHECK(std::abs(r) < 1e-14);
  }
}

}  // namespace gusset::test
