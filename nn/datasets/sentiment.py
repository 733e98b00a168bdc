"""Review sentences, a lexicon of rated words, and six features of any English text."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from autograd.weights import Array
from nn.datasets.dataset import Dataset
from nn.datasets.sources import SOURCES, fetch

SENTIMENT_FEATURES = ("positive words", "negative words", 'has "no"', "pronouns", 'has "!"', "ln(word count)")
FIRST_PERSON = {"i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves"}
PRONOUNS = FIRST_PERSON | {"you", "your", "yours", "yourself", "yourselves"}
WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")


def sentences() -> Dataset:
    """3,000 sentences from reviews of phones, films and restaurants, in that order. Half are positive.

    Kotzias, Denil, de Freitas and Smyth, "From Group to Individual Labels using Deep Features", KDD 2015.
    """
    rows = [row for name in SOURCES["uci-sentiment"].hashes for row in _table("uci-sentiment", name)]
    texts = np.array([text.strip() for text, _ in rows], dtype=object)
    return Dataset(texts, np.array([int(label) for _, label in rows]), ("negative", "positive"))


def lexicon() -> dict[str, float]:
    """7,506 words and emoticons, each rated from -4 (most negative) to 4. Of two ratings, the later one is kept.

    The VADER lexicon: Hutto and Gilbert, ICWSM 2014.
    """
    return {token: float(rating) for token, rating, *_ in _table("vader-lexicon", "vader_lexicon.txt")}


def words(text: str) -> list[str]:
    """The words of a text in lower case. An apostrophe inside a word stays, and other punctuation divides words.

    >>> words("It’s well-made, isn't it?")
    ["it's", 'well', 'made', "isn't", 'it']
    """
    return WORD.findall(_plain(text))


def sentiment_features(texts: str | Iterable[str], lexicon: Mapping[str, float] | None = None) -> Array:
    """The six `SENTIMENT_FEATURES`, shaped `(6,)` for one text and `(n, 6)` for many.

    They are the counts of positive and of negative words, whether "no" occurs, the count of first- and second-person
    pronouns, whether "!" occurs, and the logarithm of the number of words, which is 0 for a text with none.
    `lexicon` maps words to ratings, of which only the sign matters; the default is VADER's.

    >>> sentiment_features("I loved it, no doubt!", {"loved": 3, "doubt": -1}).round(2).tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0, 1.61]
    """
    ratings = _vader() if lexicon is None else {_plain(word): rating for word, rating in lexicon.items()}
    if isinstance(texts, str):
        return np.array(_features(texts, ratings))
    # Iterating over a DataFrame would give the names of its columns.
    column = np.array(list(texts) if isinstance(texts, Iterator) else texts, dtype=object)
    if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
        arrived = f"shape {column.shape}" if column.ndim else f"a {type(texts).__name__}"
        raise TypeError(f"Expected a text, or a list or one column of texts, but got {arrived}; pass the texts alone.")
    rows = []
    for row, text in enumerate(column.flat):
        if not isinstance(text, str):
            raise TypeError(f"Expected texts, but row {row} is {text!r:.40}; drop that row or make it a str.")
        rows.append(_features(text, ratings))
    return np.reshape(rows, (len(rows), len(SENTIMENT_FEATURES)))


def _features(text: str, ratings: Mapping[str, float]) -> list[float]:
    found = words(text)
    rated = [ratings[word] for word in found if word in ratings]
    return [
        sum(rating > 0 for rating in rated),
        sum(rating < 0 for rating in rated),
        "no" in found,
        sum(word.partition("'")[0] in PRONOUNS for word in found),  # "I'm" and "you'll" count
        "!" in _plain(text),
        math.log(len(found) or 1),
    ]


def _plain(text: str) -> str:
    # NFKC would also turn ！ into !, but it makes the word "no" of №.
    return unicodedata.normalize("NFC", text).casefold().replace("’", "'").replace("！", "!")


@cache
def _vader() -> Mapping[str, float]:
    return lexicon()


def _table(folder: str, name: str) -> list[list[str]]:
    # Some sentences hold a lone quote or U+0085, so csv.reader would join rows and str.splitlines would cut them.
    return [line.split("\t") for line in fetch(folder, name).decode("utf-8").split("\n") if line]
