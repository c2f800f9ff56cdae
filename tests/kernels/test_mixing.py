import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from bayesmove.kernels.mixing import mixture_likelihood, scale_emissions


def test_the_vectorised_exponential_is_numpys():
    x = -np.concatenate([np.geomspace(1e-18, 707, 100_000), [0, 800, np.inf, np.nan]])
    found = np.empty((2, len(x)))
    scale_emissions((0, 1), np.array([np.zeros(len(x)), x]), found, np.empty(len(x)))
    np.testing.assert_allclose(found[1], np.exp(x), rtol=5e-16)


@given(n=st.integers(1, 700), seed=st.integers(0, 1000), most=st.sampled_from([1, 50]))
def test_the_mixture_kernel_is_a_weighted_log_sum_exp(n, seed, most):
    rng = np.random.default_rng(seed)
    terms, count = (
        rng.normal(-900, rng.choice([0.1, 500]), (3, n)),
        rng.integers(1, most + 1, n) * 1.0,
    )
    loglik, gradient = mixture_likelihood((0, 1, 2), True, terms, count)
    assert loglik == pytest.approx(logsumexp(terms, axis=0) @ count, rel=1e-13)
    assert gradient == pytest.approx(softmax(terms, axis=0) * count)
