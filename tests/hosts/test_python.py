import multiprocessing
import os
import signal
import threading
import time
import tracemalloc

import gusset
import numpy as np
import pytest
from gusset import batch

TYPES = ["float32", "float64", "complex64", "complex128"]


@pytest.fixture(params=["numpy", "torch", "torch-cuda", "cupy"])
def kind(request):
    """Converts to the library's arrays, and back."""
    gpu_required = os.environ.get("GUSSET_TEST_REQUIRE_GPU") == "1"
    module = pytest.importorskip(request.param.split("-")[0])
    if request.param == "cupy":
        return module.asarray, lambda a: a.get()
    if request.param == "numpy":
        return np.array, lambda a: a.view(np.ndarray)
    device = "cuda" if request.param == "torch-cuda" else "cpu"
    if device == "cuda" and not module.cuda.is_available():
        (pytest.fail if gpu_required else pytest.skip)("PyTorch has no GPU")
    return lambda a: module.tensor(a, device=device), lambda a: a.cpu().numpy()


@pytest.fixture
def sparse():
    return pytest.importorskip("scipy.sparse")


def random(*shape, dtype="float64"):
    parts = np.random.default_rng(sum(shape)).uniform(-1, 1, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype.startswith("complex") else parts[0]).astype(dtype)


def chain(sparse, n):
    return sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n), format="csr")


def test_dense_solves_leave_their_arguments_alone(kind):
    there, back = kind
    a, x = random(50, 50), random(50, 3)
    given, b = there(a), there(a @ x)
    factors = gusset.factorize(given)
    np.testing.assert_array_equal(back(given), a)
    given *= 0
    np.testing.assert_allclose(back(factors.solve(b)), x, atol=1e-11)
    np.testing.assert_allclose(back(factors.solve(there(a.T @ x[:, 0]), transposed=True)), x[:, 0], atol=1e-11)
    np.testing.assert_array_equal(back(b), a @ x)
    assert factors.report["factorizations"] == 1


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dia"])
def test_every_sparse_format(sparse, form):
    a = (chain(sparse, 300) + sparse.eye(300, k=2) / 4).asformat(form)
    x = random(300)
    np.testing.assert_allclose(gusset.solve(a, a @ x), x, atol=1e-9)


@pytest.mark.filterwarnings("ignore:the matrix is triangular")
def test_lists_integers_and_empty_systems():
    np.testing.assert_allclose(gusset.solve([[2, 1], [0, 4]], [4, 8]), [1, 2])
    assert gusset.solve(np.zeros((0, 0)), np.zeros(0)).shape == (0,)


def test_update_keeps_what_has_not_changed(sparse):
    a = chain(sparse, 300)
    factors = gusset.factorize(a, precision="double")
    factors.update(a.copy())
    assert factors.report["factorizations"] == 1
    a.data *= 2
    a.indices, a.indptr = a.indices.astype("int64"), a.indptr.astype("int64")
    factors.update(a)
    assert factors.report["factorizations"] == 2
    np.testing.assert_allclose(factors.solve(a @ np.ones(300)), 1)


def test_settings_come_from_keywords_and_files(tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text('[solver]\nprecision = "single"\n')
    assert gusset.factorize(np.eye(2), config=tmp_path / "a.toml").report["precision"] == "single"
    monkeypatch.setenv("GUSSET_CONFIG", str(tmp_path / "a.toml"))
    assert gusset.factorize(np.eye(2)).report["precision"] == "single"
    assert gusset.factorize(np.eye(2), precision="double").report["precision"] == "double"


@pytest.mark.parametrize(
    ("error", "phrase", "call"),
    [
        (gusset.SolveError, "singular", lambda: gusset.solve(np.ones((3, 3)), np.ones(3))),
        (gusset.InputError, "square", lambda: gusset.solve(np.ones((3, 2)), np.ones(3))),
        (gusset.InputError, "real", lambda: gusset.solve(np.eye(2), np.array(["a", "b"]))),
        (gusset.InputError, "real", lambda: gusset.modes(1j * np.eye(2), np.eye(2), 1)),
        (gusset.InputError, "3", lambda: gusset.solve(np.eye(2), np.ones(3))),
        (ValueError, "NaN", lambda: gusset.solve(np.eye(2), [1, np.nan])),
        (gusset.InputError, "precision", lambda: gusset.solve(np.eye(2), [1, 1], precison="mixed")),
        (gusset.ResourceError, "memory_limit", lambda: gusset.solve(np.eye(2), [1, 1], memory_limit=1)),
        (gusset.InputError, "shape", lambda: batch.inverse(np.eye(2))),
        (gusset.InputError, "types", lambda: batch.multiply(random(1, 2, 2), random(1, 2, 2, dtype="float32"))),
        (gusset.InputError, "eigenvalues", lambda: batch.eigen(random(1, 2, 2), count=3)),
        (gusset.InputError, "real", lambda: batch.multiply(random(1, 2, 2), random(1, 2, 2), alpha=1j)),
        (gusset.SolveError, "matrix 0 of 1", lambda: batch.inverse(np.zeros((1, 2, 2)))),
    ],
)
def test_failures_name_their_cause(error, phrase, call):
    with pytest.raises(error, match=phrase):
        call()


def test_modes(sparse):
    k, m = chain(sparse, 200), sparse.eye(200) + sparse.eye(200, k=5) / 4 + sparse.eye(200, k=-5) / 4
    exact = np.sort(np.linalg.eigvals(np.linalg.solve(m.toarray(), k.toarray())).real)
    for pair in ((k, m), (k.toarray(), m.toarray())):
        values, shapes = gusset.modes(*pair, 4)
        np.testing.assert_allclose(values, exact[:4], rtol=1e-8)
        np.testing.assert_allclose(k @ shapes, m @ shapes * values, atol=1e-9)
    np.testing.assert_allclose(gusset.modes(k, m, 1, shift=exact[50] + 1e-4)[0], exact[50:51])


def test_modes_come_with_errors_and_warnings(sparse):
    k, m = chain(sparse, 50).tolil(), sparse.eye(50)
    found = gusset.modes(k, m, 3)
    exact = np.linalg.eigvalsh(k.toarray())[:3]
    assert np.all(abs(found.values - exact) <= found.eigenvalue_errors + 1e-15)
    assert np.all(found.eigenvalue_errors < 1e-8 * exact)
    assert found.shapes.shape == (50, 3)
    assert found.report["digits"] >= 8
    with pytest.warns(RuntimeWarning, match="only 50 modes"):
        gusset.modes(k, m, 51)

    k.setdiag(k.diagonal() - k @ np.ones(50))
    with pytest.warns(RuntimeWarning, match="cannot be told from zero"):
        free = gusset.modes(k, m, 2)
    assert free.values[0] == 0
    assert free.report["condition"] > 1e15


@pytest.mark.parametrize("dtype", TYPES)
def test_batched_calls(kind, dtype):
    there, back = kind

    def close(found, expected):
        np.testing.assert_allclose(found, expected, atol=300 * np.finfo(dtype).eps)

    a, x, tall = (
        random(9, 5, 5, dtype=dtype) + 4 * np.eye(5, dtype=dtype),
        random(9, 5, 2, dtype=dtype),
        random(9, 5, 3, dtype=dtype),
    )
    adjoint = a.conj().swapaxes(1, 2)
    close(back(batch.multiply(there(tall[:1]), there(x), op="C")), tall[0].conj().T @ x)
    factors, pivots = batch.lu(there(a))
    close(back(batch.lu_solve(factors, pivots, there(adjoint @ x), op="C")), x)
    close(a @ back(batch.lu_solve(factors, pivots, there(x[:1]))), x[[0] * 9])
    close(back(batch.lu_inverse(factors, pivots)), np.linalg.inv(a))
    close(back(batch.inverse(there(a))), np.linalg.inv(a))
    lower = batch.cholesky(there(a + adjoint))
    close(back(lower), np.linalg.cholesky(a + adjoint))
    close(back(batch.cholesky_solve(lower, there((a + adjoint) @ x))), x)
    q, r = map(back, batch.qr(there(tall)))
    close(q @ r, tall)
    u, s, vh = map(back, batch.svd(there(tall)))
    close(u * s[:, None] @ vh, tall)
    values, vectors = map(back, batch.eigen(there(a + adjoint), first=1, count=2))
    close(values, np.linalg.eigvalsh(a + adjoint)[:, 1:3])
    close((a + adjoint) @ vectors, vectors * values[:, None])

    alpha = 2j if dtype.startswith("complex") else 2
    close(back(batch.multiply(there(a), there(x), there(x[:1]), alpha=alpha, beta=-3)), alpha * a @ x - 3 * x[0])
    for full, rank in ((False, 3), (True, 5)):
        q, r = map(back, batch.qr(there(tall), full=full))
        left, rows = map(back, batch.lq(there(tall.swapaxes(1, 2)), full=full))
        close(q @ r, tall)
        close(left @ rows, tall.swapaxes(1, 2))
        u, s, vh = map(back, batch.svd(there(tall), full=full))
        close(u[:, :, :3] * s[:, None] @ vh, tall)
        for basis in (q, rows.swapaxes(1, 2), u):
            close(basis.conj().swapaxes(1, 2) @ basis, [np.eye(rank)] * 9)
    close(back(batch.singular_values(there(tall))), s)
    exact = np.linalg.eigvalsh(a + adjoint)
    close(back(batch.eigenvalues(there(a + adjoint))), exact)
    values, vectors, counts = batch.eigen_between(there(a + adjoint), 0, 8)
    assert counts == list((exact <= 8).sum(axis=1))
    close(back(values), exact * (exact <= 8))
    close((a + adjoint) @ back(vectors), back(vectors) * back(values)[:, None])

    a[4] = 0
    statuses = there(np.full(9, -1, "int32"))
    batch.inverse(there(a), statuses=statuses)
    assert list(back(statuses)) == [batch.Status.SINGULAR * (k == 4) for k in range(9)]


def test_other_threads_run_during_a_solve():
    a = random(3000, 3000)
    factors = gusset.factorize(np.eye(2), threads=1, backend="cpu")
    worker = threading.Thread(target=factors.update, args=(a,))
    ticks = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    assert max(np.diff(ticks)) < factors.report["seconds"]["factor"] / 2


@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_complex_matrices_and_loads(kind, precision):
    to, back = kind
    rng = np.random.default_rng(5)
    real, imaginary, parts = (rng.standard_normal((2, 40, 40)) for _ in range(3))
    b = parts[0, :, :3] + 1j * parts[1, :, :3]
    for A in (real[0] + 1j * imaginary[0], real[1]):
        factors = gusset.factorize(to(A), precision=precision)
        assert np.allclose(A @ back(factors.solve(to(b))), b, rtol=0, atol=1e-11)
        assert np.allclose(A.T @ back(factors.solve(to(b[:, 0]), transposed=True)), b[:, 0], rtol=0, atol=1e-11)
        assert np.allclose(A @ back(gusset.solve(to(A), to(b.real.copy()))), b.real, rtol=0, atol=1e-11)
        assert factors.log_det() == pytest.approx(np.linalg.slogdet(A)[1])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("damping", [0, 0.02j])
def test_a_chain_in_every_sparse_form_whole_or_one_triangle(sparse, form, damping):
    K = sparse.diags([-1, 2.5, -1], [-1, 0, 1], (300, 300)) * (1 + damping)
    f = np.arange(300.0)
    for given, symmetry in ((K, "auto"), (sparse.triu(K), "symmetric"), (K + sparse.eye(300, k=2), "auto")):
        whole = K if symmetry == "symmetric" else given
        factors = gusset.factorize(given.asformat(form), symmetry=symmetry)
        factors.update((2 * given).asformat(form))
        factors.release_factors()
        assert np.allclose(2 * (whole @ factors.solve(f)), f, rtol=0, atol=1e-10)
        assert factors.report["factorizations"] == 3


def test_inertia_and_sign():
    factors = gusset.factorize(np.array([[1, 2j], [-2j, 1]]), backend="cpu")
    assert (factors.inertia(), factors.sign_det()) == ((1, 1), -1)


def test_a_large_array_is_copied_whole_in_either_order():
    A = np.random.default_rng(1).standard_normal((700, 700))
    for order in "CF":
        assert np.allclose(gusset.solve(np.array(A, order=order), np.array(A, order=order)), np.eye(700), atol=1e-9)


def test_a_signal_stops_a_factorization_and_leaves_the_factors_usable():
    def interrupt(*_):
        raise KeyboardInterrupt

    factors = gusset.factorize(np.eye(3) + 1, backend="cpu", precision="double", threads=1)
    A = np.asfortranarray(np.random.default_rng(1).standard_normal((3000, 3000)))
    factors.update(A)
    factors.release_factors()
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            factors.solve(A[:, 0])
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert factors.report["factorizations"] == 1
    assert factors.solve(A[:, 0])[0] == pytest.approx(1)


def solves_in_a_child(n):
    return gusset.solve(2 * np.eye(n), np.ones(n), threads=2)[0]


def test_multiprocessing_works_after_a_solve():
    assert solves_in_a_child(1600) == pytest.approx(0.5)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(solves_in_a_child, (1600,)).get(60) == pytest.approx(0.5)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_an_array_is_solved_in_its_own_order_without_a_copy(order, dtype):
    random = np.random.default_rng(3)
    n = 300
    matrix = random.standard_normal((n, n)) + (1j * random.standard_normal((n, n)) if dtype == "complex128" else 0)
    matrix, b = np.asarray(matrix + 50 * np.eye(n), order=order), random.standard_normal(n)
    matrix.flags.writeable = False
    tracemalloc.start()
    x = gusset.solve(matrix, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 10
    np.testing.assert_allclose(matrix @ x, b, atol=1e-12)

    changed = matrix.copy(order=order)
    factors = gusset.factorize(changed)
    changed[3, 7] = np.nan
    np.testing.assert_allclose(matrix @ factors.solve(b), b, atol=1e-12)
    np.testing.assert_allclose(matrix.T @ factors.solve(b, transposed=True), b, atol=1e-12)
    for call in (lambda: gusset.solve(changed, b), lambda: gusset.factorize(changed)):
        with pytest.raises(gusset.InputError, match="row 3, column 7"):
            call()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_every_library_lends_its_arrays_and_their_blocks(kind, dtype, monkeypatch):
    there, back = kind
    n = 71
    whole, b = there(random(2 * n, 2 * n, dtype=dtype)), random(n, 2)
    copied, copy = [], gusset._arrays.copy_by_columns
    monkeypatch.setattr(gusset._arrays, "copy_by_columns", lambda a, to: copied.append(a.shape[1]) or copy(a, to))
    lent = [there(random(n, n, dtype=dtype)), whole[:n, :n], whole[3 : n + 3, 5 : n + 5], whole[::2, 1 : n + 1]]
    for matrix in lent + [a.T for a in lent]:
        before = back(matrix).copy()
        np.testing.assert_allclose(before @ back(gusset.solve(matrix, there(b))), b, atol=1e-11)
        np.testing.assert_array_equal(back(matrix), before)
    assert n not in copied
    scattered = whole[::2, ::2]
    np.testing.assert_allclose(back(scattered) @ back(gusset.solve(scattered, there(b))), b, atol=1e-11)
    conjugate = lent[1].conj()
    np.testing.assert_allclose(back(lent[1]).conj() @ back(gusset.solve(conjugate, there(b))), b, atol=1e-11)
    np.testing.assert_allclose(back(lent[1][:1, :1]) @ back(gusset.solve(lent[1][:1, :1], there(b[:1]))), b[:1])


def test_arrays_that_cannot_be_lent_are_copied():
    n = 40
    a, b = random(n, n), random(n)
    records = np.zeros(n, [("flag", "u1"), ("row", "f8", n)])
    records["row"] = a
    toeplitz = np.lib.stride_tricks.sliding_window_view(random(2 * n - 1), n)
    for matrix in (a[::-1], a[:, ::-1], a.astype(">f8"), records["row"], toeplitz, toeplitz[::-1]):
        np.testing.assert_allclose(matrix @ gusset.solve(matrix, b), b, atol=1e-10)
        np.testing.assert_allclose(matrix.T @ gusset.solve(matrix.T, b), b, atol=1e-10)
    with pytest.raises(gusset.SolveError, match="singular"):
        gusset.solve(np.broadcast_to(b, (n, n)), b)


def test_a_tensor_on_another_gpu_is_solved_there():
    torch = pytest.importorskip("torch")
    if torch.cuda.device_count() < 2:
        pytest.skip("PyTorch has fewer than two GPUs")
    matrix, b = random(40, 40) + 9 * np.eye(40), random(40)
    x = gusset.solve(torch.tensor(matrix, device="cuda:1"), torch.tensor(b, device="cuda:1"))
    assert (x.device.index, torch.cuda.current_device()) == (1, 0)
    np.testing.assert_allclose(matrix @ x.cpu().numpy(), b, atol=1e-13)
