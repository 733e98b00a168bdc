"""Small public data sets, downloaded on first use, and readers for your own texts and images."""

from nn.datasets.dataset import Dataset
from nn.datasets.folders import image_folder
from nn.datasets.given_names import names
from nn.datasets.images import digits, doodles, read_idx
from nn.datasets.sentiment import SENTIMENT_FEATURES, lexicon, sentences, sentiment_features, words

__all__ = [
    "SENTIMENT_FEATURES",
    "Dataset",
    "digits",
    "doodles",
    "image_folder",
    "lexicon",
    "names",
    "read_idx",
    "sentences",
    "sentiment_features",
    "words",
]
