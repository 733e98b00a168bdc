"""Where the public files live, and how to get their bytes."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

HOST = "https://raw.githubusercontent.com"
RETRIES = 3  # pooch waits 1, 2 and 3 seconds before them


class Source(NamedTuple):
    """A folder at one commit of a repository, with the SHA-256 of each file that is read from it."""

    repository: str
    commit: str
    path: str
    hashes: dict[str, str]


SOURCES = {
    "uci-sentiment": Source(
        "microsoft/ML-Server-Python-Samples",
        "602efb8f561998d438fed0c51f63a6ecd3077248",
        "microsoftml/202/data/sentiment_analysis/",
        {
            "amazon_cells_labelled.txt": "47003fc0a0d4840b00e96e715b6189bad09e7443a3da41c4cbe12ffc79f86ae3",
            "imdb_labelled.txt": "aef2e49e3da25714d61175e3a6e68eeef74a20a2f914318dc3be9947ea86512d",
            "yelp_labelled.txt": "c76468b7b5c6e56a0804d728345c5f84aa2142ddb214420f61cc9cfd4c00d2ea",
        },
    ),
    "vader-lexicon": Source(
        "cjhutto/vaderSentiment",
        "44fc044cd877310ee8278a0eadf34bcd50d41d06",
        "vaderSentiment/",
        {
            "vader_lexicon.txt": "ec636f884f36b5de6a4d681b2f61c08c2ec90eeb440472033f3307d0d6fa8bc9",
        },
    ),
    "quickdraw-cat-dog": Source(
        "learodrigo/doodle-classifier",
        "02fe9941b513dc6cf79e0cd8d118c57c85d43a2a",
        "data/",
        {
            "cats1000.bin": "1113ad3d68212b0ade4ab19fd8ffe4c10a2239d00a8434d7d2aae169e8121cd0",
            "dogs1000.bin": "d476ca2297073bd82f6ec26e0c40b6895d7acf50e87bcd6e1f26081f3d7ae689",
        },
    ),
    "mnist": Source(
        "fgnt/mnist",
        "ae608a02b796c9ee908c082585a5f006fe05258e",
        "",
        {
            "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        },
    ),
    "names": Source(
        "karpathy/makemore",
        "988aa59e4d8fefa526d06f3b453ad116258398d4",
        "",
        {
            "names.txt": "0a30b5557f192f32ab962680889aac5f6fda0f4cecf40a6d0b5694f58ea8cc4d",
        },
    ),
}


def fetch(folder: str, name: str) -> bytes:
    """A file's checked bytes: from `GLASSGRAD_DATA` if that is set, and otherwise downloaded once and cached."""
    source = SOURCES[folder]
    url = f"{HOST}/{source.repository}/{source.commit}/{source.path}{name}"
    if root := os.environ.get("GLASSGRAD_DATA"):
        return _read_copy(Path(root).expanduser() / folder / name, url, source.hashes[name])
    return _download(folder, name, url, source.hashes[name])


def _read_copy(path: Path, url: str, sha256: str) -> bytes:
    way_out = f"Put {url} there, or unset GLASSGRAD_DATA to have it downloaded."
    if not path.is_file():
        raise FileNotFoundError(f"GLASSGRAD_DATA is set, but there is no {path}. {way_out}")
    data = path.read_text("utf-8-sig", "replace").encode() if path.suffix == ".txt" else path.read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise ValueError(
            f"{path} differs from the published file, whose SHA-256 is {sha256}: "
            f"it was cut short or edited, or its encoding was changed. {way_out}"
        )
    return data


def _download(folder: str, name: str, url: str, sha256: str) -> bytes:
    import pooch

    cache = pooch.os_cache("glassgrad") / folder
    store = pooch.Pooch(cache, "", registry={name: f"sha256:{sha256}"}, urls={name: url}, retry_if_failed=RETRIES)
    try:
        return Path(store.fetch(name)).read_bytes()
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong hash, and keeps nothing
        raise OSError(
            f"Could not download {url} into {cache}: {error}\n"
            f"Try again, or set GLASSGRAD_DATA to a folder that holds {folder}/{name}."
        ) from error
