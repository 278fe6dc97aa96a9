"""The clump model, written plainly with SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import loggamma, logsumexp, roots_genlaguerre, roots_sh_jacobi

from .support import as_biomass, as_presence

MODELS = ["clumped", "presence", "amounts"]
ONE_QUICK = [MODELS[0], *(pytest.param(model, marks=pytest.mark.slow) for model in MODELS[1:])]


def q_of(size):
    return brentq(lambda q: np.expm1(q) / q - size, 1e-9, 50)


def tweedie_terms(value, expected, size, shape, most):
    """By clumps from 1, along the last axis. The density is of the log of the value."""
    clumps = np.arange(1, most + 1)
    mass = stats.gamma.logpdf(value, clumps * shape, scale=size / shape) + np.log(value)
    return stats.poisson.logpmf(clumps, np.expand_dims(expected, -1)) + mass


def log_chance(model, value, expected, size, shape, most=80):
    """Of a cell's value, given the clumps that it expects."""
    if np.isnan(value):
        return np.zeros_like(expected)
    if value == 0:
        return -expected
    if model == "presence":
        return stats.poisson.logsf(0, expected)
    if model == "clumped":
        return stats.nbinom.logpmf(value, expected / q_of(size), np.exp(-q_of(size)))
    return logsumexp(tweedie_terms(value, expected, size, shape, most), axis=-1)


def chances_of_clumps(model, value, expected, size, shape, most=2001):
    """Of 0, 1, 2... clumps in a cell, given its value."""
    if model == "clumped":  # from the generating function of a Chinese restaurant's tables
        a, z = expected / q_of(size), np.exp(2j * np.pi * np.arange(most) / most)
        logs = loggamma(a * z + value) - loggamma(a * z) - loggamma(a + value) + loggamma(a)
        return np.fft.fft(np.exp(logs)).real / most
    if model == "presence":
        logs = stats.poisson.logpmf(np.arange(1, most), expected)
    else:
        logs = tweedie_terms(value, expected, size, shape, most - 1)
    return np.append(0, np.exp(logs - logsumexp(logs)))


def integrated(model, values, parameters, nodes=60):
    """At K = 2, by quadrature over theta and N: a plot's log-probability, the nodes' weights
    given its values, and the clumps that each node expects of each community."""
    (first, second), (shape, mean) = parameters.alpha, parameters.clumps
    theta, of_theta = roots_sh_jacobi(nodes, first + second - 1, first)
    n, of_n = roots_genlaguerre(nodes, shape - 1)
    intensity = np.kron(np.c_[theta, 1 - theta], n[:, None] * mean / shape)
    logs = np.log(np.kron(of_theta / of_theta.sum(), of_n / of_n.sum()))
    for value, phi, size in zip(values, parameters.phi.T, parameters.size, strict=True):
        logs += log_chance(model, value, intensity @ phi, size, parameters.shape)
    return logsumexp(logs), np.exp(logs - logsumexp(logs)), intensity


def observed_as(model, forest):
    """Whatever the forest, a species has the same typical mass."""
    if model == "amounts":
        return as_biomass(forest, seed=0)
    return as_presence(forest) if model == "presence" else forest
