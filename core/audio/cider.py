"""CIDEr-D with one reference a caption, on arrays of word numbers."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

_LONGEST_GRAM = 4
_SIGMA = 6.0


def cider_d(captions: Sequence[str], references: Sequence[str]) -> np.ndarray:
    """Each caption's score from 0 to 10. Words are split on whitespace; rarity comes from these references."""
    count = len(references)
    sentences = [text.split() for text in chain(references, captions)]
    lengths = np.array([len(words) for words in sentences], dtype=np.int64)
    words, vocabulary = pd.factorize(np.array(list(chain.from_iterable(sentences)), dtype=object))
    sentence = np.repeat(np.arange(2 * count), lengths)
    words_left = np.repeat(lengths.cumsum(), lengths) - np.arange(len(words))

    similarity = np.zeros(count)
    starts, grams = np.arange(len(words)), np.zeros(len(words), dtype=np.int64)
    for n in range(1, _LONGEST_GRAM + 1):
        fits = words_left[starts] >= n
        starts = starts[fits]
        if not len(starts):
            break
        # An n-gram is numbered by its first n - 1 words' number and its last word.
        grams, distinct = pd.factorize(grams[fits] * len(vocabulary) + words[starts + n - 1])
        similarity += _clipped_cosine(sentence[starts], grams, len(distinct), count)

    bigrams = np.maximum(lengths - 1, 0)
    penalty = np.exp(-((bigrams[count:] - bigrams[:count]) ** 2) / (2 * _SIGMA**2))
    return 10 * penalty * similarity / _LONGEST_GRAM


def _clipped_cosine(sentence: np.ndarray, grams: np.ndarray, kinds: int, count: int) -> np.ndarray:
    """Similarity of each pair's tf-idf vectors. Sentences below `count` are references, the rest their captions."""
    is_caption = sentence >= count
    keys, times = np.unique((sentence % count * kinds + grams) * 2 + is_caption, return_counts=True)
    cell, side = np.divmod(keys, 2)
    pair, gram = np.divmod(cell, kinds)
    in_references = np.bincount(gram[side == 0], minlength=kinds)
    weight = times * (np.log(count) - np.log(np.maximum(in_references, 1)))[gram]
    norms = np.sqrt(np.bincount(pair * 2 + side, weight**2, minlength=2 * count)).reshape(count, 2).prod(axis=1)
    # Sorting has put a caption's n-gram straight after the same one in its reference.
    shared = np.flatnonzero(cell[1:] == cell[:-1])
    overlap = np.bincount(pair[shared], np.minimum(weight[shared], weight[shared + 1]) * weight[shared], count)
    return np.divide(overlap, norms, out=np.zeros(count), where=norms > 0)
