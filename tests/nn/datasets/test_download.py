"""Downloads, from a server on loopback that stands in for the real host."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pooch
import pytest

from nn import datasets
from nn.datasets import sources

BODY = b"fine\t0.8\t0.6\t[1, 1]\ngrim\t-2.7\t0.4\t[-3, -2]\n"
RATINGS = {"fine": 0.8, "grim": -2.7}
ADDRESS = "/cjhutto/vaderSentiment/44fc044cd877310ee8278a0eadf34bcd50d41d06/vaderSentiment/vader_lexicon.txt"


@pytest.fixture(autouse=True)
def host(tmp_path, monkeypatch):
    state = SimpleNamespace(body=BODY, status=200, first=[], asked=[], cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            status, body = state.first.pop(0) if state.first else (state.status, state.body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("GLASSGRAD_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(pooch, "os_cache", lambda project: state.cache)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))
        hashes = sources.SOURCES["vader-lexicon"].hashes
        monkeypatch.setitem(hashes, "vader_lexicon.txt", hashlib.sha256(BODY).hexdigest())
        yield state
        server.shutdown()


def test_a_file_comes_once_from_its_pinned_address(host):
    assert datasets.lexicon() == datasets.lexicon() == RATINGS
    assert host.asked == [ADDRESS]


def test_a_damaged_cache_is_fetched_again(host):
    datasets.lexicon()
    (host.cache / "vader-lexicon" / "vader_lexicon.txt").write_bytes(BODY[:9])
    assert datasets.lexicon() == RATINGS and len(host.asked) == 2


@pytest.mark.parametrize(
    "failures", [[(429, BODY)], [(200, BODY[:9])], [(503, BODY), (200, BODY.upper()), (429, BODY)]]
)
def test_a_passing_failure_is_retried(failures, host):
    host.first = list(failures)
    assert datasets.lexicon() == RATINGS and len(host.asked) == len(failures) + 1


@pytest.mark.parametrize(("status", "body"), [(404, BODY), (200, BODY.upper()), (200, BODY[:9])])
def test_a_failed_download_keeps_nothing_and_gives_the_way_out(status, body, host):
    host.status, host.body = status, body
    with pytest.raises(OSError, match=r"(?s)Could not download.*GLASSGRAD_DATA"):
        datasets.lexicon()
    assert not [path for path in host.cache.rglob("*") if path.is_file()]


def test_the_cache_can_serve_as_glassgrad_data(host, monkeypatch):
    datasets.lexicon()
    monkeypatch.setenv("GLASSGRAD_DATA", str(host.cache))
    assert datasets.lexicon() == RATINGS and len(host.asked) == 1


def test_with_glassgrad_data_nothing_is_fetched_or_written(host, tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSGRAD_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"GLASSGRAD_DATA is set.*vader_lexicon\.txt"):
        datasets.lexicon()
    assert not list(tmp_path.iterdir())
    (folder := tmp_path / "vader-lexicon").mkdir()
    (copy := folder / "vader_lexicon.txt").write_bytes(edited := BODY.replace(b"0.8", b"0.9"))
    with pytest.raises(ValueError, match="differs from the published file"):
        datasets.lexicon()
    assert copy.read_bytes() == edited and not host.asked and not host.cache.exists()
