"""Scores items for a query by words, meaning and links."""

import numpy as np
from numpy.typing import NDArray

from kenning.memory.index import Index, Rows

Scores = NDArray[np.floating]
Mask = NDArray[np.bool_]


def word_scores(index: Index, visible: Mask, postings: list[Rows]) -> Scores:
    total, scores = visible.sum(), np.zeros(len(visible))
    for rows in postings:
        rows = rows[visible[rows]]
        scores[rows] += np.log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5))
    return scores


def standardised(scores: Scores, among: Mask) -> Scores:
    sample = scores[among]
    return (scores - sample.mean()) / (sample.std() or 1) if len(sample) else scores * 0


def with_links(index: Index, scores: Scores) -> Scores:
    best = np.zeros(len(scores))
    np.maximum.at(best, index.sources, scores[index.targets])
    np.maximum.at(best, index.targets, scores[index.sources])
    return scores + best / 2
