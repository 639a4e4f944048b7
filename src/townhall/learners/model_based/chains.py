"""The linear equations of a Markov chain, solved in the way that suits its size and shape."""

import threading
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import LinearOperator, bicgstab, spilu, splu
from threadpoolctl import ThreadpoolController

from .sweeps import arrays_of, solve_single_file

_BLAS, _BLAS_LOCK = ThreadpoolController(), threading.Lock()
DENSE, _SMALL = 150, 600  # states up to which a dense solution, and sparse factors, are the quickest
_DENSE_WORK = 300**3  # states³ of a dense factoring that takes as long as one sparse solution
_FEW_LINKS = 4  # from each state, with which factors stay sparse
_PLAIN_TRIES, _AIDED_TRIES = 150, 100  # iterations, without a preconditioner and with one
_PRECISION = 1e-8
_FACTORINGS = (  # a rough one, which suits the few links of one plan, and one that is exact unless it would fill memory
    {"drop_tol": 1e-5, "fill_factor": 15},
    {"drop_tol": 1e-10, "fill_factor": 40, "permc_spec": "MMD_AT_PLUS_A", "options": {"SymmetricMode": True}},
)


class ChainSolver:
    """Solves x = b + discount × chain @ x, for the chains of one model.

    Factors are exact, but fill memory if a large chain is well connected. That is just when iteration is quick.
    """

    def __init__(self) -> None:
        self.mixes_fast = True

    def __call__(self, chain: csr_array, discount: float, b: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
        states = len(b)
        if chain.format == "csr" and np.diff(chain.indptr).max() <= 1:
            x = np.full(states, np.nan)
            solve_single_file(arrays_of(chain), discount, np.ascontiguousarray(b), x, np.empty(states, np.int32))
            return x
        if states <= DENSE:
            return np.linalg.solve(np.eye(states) - discount * chain.toarray(), b)
        matrix = eye_array(states, format=chain.format) - discount * chain
        if (states <= _SMALL and chain.nnz <= _FEW_LINKS * states) or chain.nnz <= states:
            return splu(matrix.tocsc(), relax=1, panel_size=1).solve(b)
        size = np.abs(b).max() or 1.0  # the solver's tests for breakdown are absolute
        b, guess = b / size, np.full(states, 1 / states) if guess is None else guess / size
        if self.mixes_fast:
            x, failed = _iterate(matrix, b, guess, _PLAIN_TRIES)
            if not failed:
                return x * size
            self.mixes_fast = False
        options = {"relax": 1, "panel_size": 1, "diag_pivot_thresh": 0}
        for way in _FACTORINGS[chain.nnz > _FEW_LINKS * states :]:
            near = LinearOperator(matrix.shape, spilu(matrix.tocsc(), **options, **way).solve, dtype=float)
            x, failed = _iterate(matrix, b, guess, _AIDED_TRIES, near)
            if not failed:
                break
        return x * size

    def for_each(self, chain: csr_array, discount: float, columns: np.ndarray) -> np.ndarray:
        """For each of `columns[state, column]` as b. One dense factoring serves them all, if they are many."""
        states, count = columns.shape
        if states**3 > count * _DENSE_WORK:
            return np.column_stack([self(chain, discount, column) for column in columns.T])
        with _BLAS_LOCK, _BLAS.limit(limits=1, user_api="blas"):
            return np.linalg.solve(np.eye(states) - discount * chain.toarray(), columns)


def _iterate(matrix: Any, b: np.ndarray, guess: np.ndarray, most: int, near: Any = None) -> tuple[np.ndarray, int]:
    """On one thread: BLAS's own cost more than they save here, and would make sums depend on the number of cores."""
    with _BLAS_LOCK, _BLAS.limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        return bicgstab(matrix, b, guess, rtol=_PRECISION, maxiter=most, M=near)
