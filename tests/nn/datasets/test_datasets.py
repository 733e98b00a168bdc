"""The public data sets, the sentiment features and the IDX reader."""

import gzip
import math
import os
import struct

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from nn import datasets

needs_data = pytest.mark.skipif(
    not os.environ.get("GLASSGRAD_DATA"), reason="tests download nothing; set GLASSGRAD_DATA as docs/data.md describes"
)
RATINGS = {"Great": 3.1, "nice": 1.8, "won": 2.7, "hokey": -1.0, "bad": -2.5, "meh": 0.0}


@needs_data
def test_the_sentences_are_all_there_and_whole():
    texts, y = data = datasets.sentences()
    assert data.classes == ("negative", "positive")
    assert y.reshape(3, 1000).sum(axis=1).tolist() == [500, 500, 500]
    assert (texts[1], y[1]) == ("Good case, Excellent value.", 1)
    assert (texts[2000], y[2000]) == ("Wow... Loved this place.", 1)
    assert sum("\x85" in text for text in texts) == 2 and any("é" in text for text in texts)


@needs_data
def test_the_names_are_all_there():
    names = datasets.names()
    assert (len(names), names[0], names[-1]) == (32033, "emma", "zzyzx")
    assert set(map(len, names)) == set(range(2, 16)) and set("".join(names)) == set("abcdefghijklmnopqrstuvwxyz")


@needs_data
@pytest.mark.parametrize("end", [b"\r\n", b"\r"])
def test_a_copy_may_have_other_line_ends(end, tmp_path, monkeypatch):
    names = datasets.names()
    (tmp_path / "names").mkdir()
    (tmp_path / "names" / "names.txt").write_bytes(end.join(name.encode() for name in names))
    monkeypatch.setenv("GLASSGRAD_DATA", str(tmp_path))
    assert datasets.names() == names


@needs_data
def test_the_lexicon_is_whole_and_each_caller_gets_a_copy():
    ratings = datasets.lexicon()
    assert len(ratings) == 7506 and (ratings["$:"], ratings["no"], ratings["sob"]) == (-1.5, -1.2, -1.0)
    ratings.clear()
    assert datasets.sentiment_features("good, good, bad")[:2].tolist() == [2, 1]


@needs_data
def test_the_six_features_predict_sentiment():
    train, test = datasets.sentences().split()
    model = LogisticRegression().fit(datasets.sentiment_features(train.X), train.y)
    assert model.score(datasets.sentiment_features(test.X), test.y) > 0.73


@needs_data
def test_doodles_shrink_by_averaging():
    full, small = datasets.doodles(), datasets.doodles(14)
    assert full.X.shape == (2000, 784) and (full.X.min(), full.X.max()) == (0, 1)
    assert full.classes == ("cat", "dog") and full.y.tolist() == [0] * 1000 + [1] * 1000
    np.testing.assert_allclose(small.images, full.images.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)), atol=1.01 / 255)


@needs_data
def test_the_digits_are_mnists_test_set():
    data = datasets.digits()
    assert data.images.shape == (10000, 28, 28) and data.y[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
    assert np.bincount(data.y).tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]
    one = data.images[data.y == 1].mean(axis=0)
    assert one[:, 14].sum() > 2 * one[14].sum()  # upright, not transposed


def test_a_split_is_stratified_disjoint_and_repeatable():
    rows = np.arange(100)
    data = datasets.Dataset(rows, (rows >= 80).astype(int), ("a", "b"), files=rows.astype(str))
    train, test = data.split(0.25)
    assert sorted([*train.X, *test.X]) == rows.tolist() and np.bincount(test.y).tolist() == [20, 5]
    assert (test.y == (test.X >= 80)).all() and (test.files == test.X.astype(str)).all()
    assert (data.split(25)[1].X == test.X).all() and (data.split(25, seed=1)[1].X != test.X).any()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It's hokey. No surprises, but GREAT, great music! It got me, and you.", [2, 1, 1, 2, 1, math.log(13)]),
        ("I’m sure you’ll see: we won’t", [0, 0, 0, 3, 0, math.log(6)]),
        ("Nothing, not now, nobody knows №", [0, 0, 0, 0, 0, math.log(5)]),
        ("'nice'\r\n_bad_ meh！", [1, 1, 0, 0, 1, math.log(3)]),
        ("cre\u0300me bru\u0302le\u0301e", [0, 0, 0, 0, 0, math.log(2)]),
        ("!!!", [0, 0, 0, 0, 1, 0]),
        ("", [0] * 6),
    ],
)
def test_features_match_a_count(text, expected):
    assert datasets.sentiment_features(text, RATINGS).tolist() == expected


@pytest.mark.parametrize("hold", [list, tuple, iter, np.array, pd.Series, lambda texts: pd.DataFrame({"bad": texts})])
def test_features_take_texts_in_any_container(hold):
    features = datasets.sentiment_features(hold(["nice", "no!"]), RATINGS)
    assert features.tolist() == [[1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 1, 0]]


def test_features_name_what_is_not_a_text():
    assert datasets.sentiment_features([], RATINGS).shape == (0, 6)
    with pytest.raises(TypeError, match="row 1 is nan"):
        datasets.sentiment_features(pd.Series(["nice", np.nan]), RATINGS)
    with pytest.raises(TypeError, match=r"shape \(1, 2\)"):
        datasets.sentiment_features(pd.DataFrame({"text": ["nice"], "label": [1]}), RATINGS)
    with pytest.raises(TypeError, match="got a bytes"):
        datasets.sentiment_features(b"nice", RATINGS)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("code", "letter"), [(8, "B"), (9, "b"), (11, "h"), (12, "i"), (13, "f"), (14, "d")])
def test_idx_of_every_type(code, letter, pack, tmp_path):
    (path := tmp_path / "numbers").write_bytes(pack(struct.pack(f">HBBII6{letter}", 0, code, 2, 2, 3, *range(6))))
    array = datasets.read_idx(path)
    assert array.tolist() == [[0, 1, 2], [3, 4, 5]] and array.dtype == np.dtype(letter) and array.flags.writeable


def test_idx_that_is_cut_or_foreign(tmp_path):
    path, whole = tmp_path / "numbers", struct.pack(">HBBI3B", 0, 8, 1, 3, 1, 2, 3)
    for data in (whole, gzip.compress(whole)):
        for length in range(len(data)):
            path.write_bytes(data[:length])
            with pytest.raises(ValueError, match="truncated"):
                datasets.read_idx(path)
    path.write_text("label,pixel\n")
    with pytest.raises(ValueError, match="not an IDX file"):
        datasets.read_idx(path)
