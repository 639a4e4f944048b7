"""One-step arbiters in vectorised NumPy. They check nothing, and take the first of tied actions."""

import numpy as np


def worst_unhappiness(values):
    return (values - values.max(axis=1, keepdims=True)).min(axis=2)


def worst_unhappiness_suggested(values):
    suggested = np.zeros(values.shape[:2], bool)
    np.put_along_axis(suggested, values.argmax(axis=1), True, axis=1)
    return np.where(suggested, worst_unhappiness(values), -np.inf)


SCORES = {
    "worst-unhappiness": worst_unhappiness,
    "worst-unhappiness-suggested": worst_unhappiness_suggested,
    "collective": lambda values: values.sum(axis=2),
    "maximin": lambda values: values.min(axis=2),
}


def decide(values, method):
    return SCORES[method](values).argmax(axis=1)
