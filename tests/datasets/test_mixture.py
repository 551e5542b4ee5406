import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.linear_model import LogisticRegression

import coursekit as ck


@pytest.mark.parametrize("n_classes", [2, 3])
def test_densities_and_bayes_error_agree_with_scipy_and_simulation(n_classes):
    mixture = ck.datasets.gaussian_mixture(n_classes)
    X, y = mixture.sample(100_000, random_state=0)
    assert (mixture.predict(X) != y).mean() == pytest.approx(mixture.bayes_error, abs=0.005)
    expected = np.transpose(
        [
            np.mean([multivariate_normal(c, mixture.spread**2).pdf(X[:50]) for c in centres], 0)
            for centres in mixture.centres
        ]
    )
    np.testing.assert_allclose(mixture.densities(X[:50]), expected)
    np.testing.assert_allclose(mixture.predict_proba(X[:50]), expected / expected.sum(1)[:, None])
    assert list(mixture.classes_) == sorted(set(y))


def test_bayes_error_of_two_gaussians_has_its_closed_form():
    mixture = ck.datasets.GaussianMixture(np.array([[[-1.0, 0]], [[1.0, 0]]]), spread=1)
    assert mixture.bayes_error == pytest.approx(norm.cdf(-1), abs=1e-4)


def test_linear_classifier_exceeds_bayes_error():
    mixture = ck.datasets.gaussian_mixture()
    X, y = mixture.sample(5000, 0)
    assert 1 - LogisticRegression().fit(X, y).score(X, y) > mixture.bayes_error + 0.05


def test_sampling_is_seeded_and_distant_points_have_probabilities():
    mixture = ck.datasets.gaussian_mixture()
    assert mixture.sample(9, 1)[0].equals(mixture.sample(9, 1)[0])
    assert mixture.predict_proba([[1e3, -1e3]]).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: ck.datasets.gaussian_mixture(200), "Choose from 2, 3"),
        (lambda m: ck.datasets.gaussian_mixture(spread=0), "spread must lie"),
        (lambda m: m.sample(0), "integer"),
        (lambda m: m.predict([1, 2]), "two columns"),
        (lambda m: m.predict([["a", "b"]]), "must hold numbers"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ck.InputError, match=message):
        call(ck.datasets.gaussian_mixture())
