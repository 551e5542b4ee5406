import hashlib
import os
import socket
import threading
from dataclasses import FrozenInstanceError
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files

import numpy as np
import pooch
import pytest

import coursekit as ck
from coursekit.datasets.registry import REGISTRY, DatasetSpec

CONTENT = b"x,town,y\n1,Aix,2.5\n2,Pau,3.5\n"
requires_lecture_data = pytest.mark.skipif(
    not os.environ.get("COURSEKIT_DATA"), reason="COURSEKIT_DATA is not set"
)


def test_ozone():
    data = ck.datasets.load("la_ozone")
    assert data.X.shape == (330, 9)
    assert (data.y > 20).mean() == pytest.approx(0.16, abs=0.005)
    assert data.positive is None
    assert all(f"\n{column}: " in data.description for column in data.frame)


def test_meat_has_no_duplicates_and_columns_named_by_wavelength():
    data = ck.datasets.load("meat_nir")
    assert data.X.shape == (193, 100)
    assert not data.X.duplicated().any()
    assert list(data.y.index) == list(data.frame.index) == list(range(193))
    np.testing.assert_allclose(data.X.columns.astype(float), np.linspace(850, 1050, 100), atol=0.05)


def test_bank_predictors_exclude_duration():
    data = ck.datasets.load("bank_deposit")
    assert set(data.frame) - set(data.X) == {"duration", "y"}
    assert (data.y == data.positive).sum() == 521
    assert data.X.select_dtypes("category").shape == (4521, 9)


def test_concrete_groups_are_the_mixtures():
    data = ck.datasets.load("concrete")
    assert (data.X.shape, data.groups.nunique()) == ((1030, 8), 427)
    assert (data.X.drop(columns="age").groupby(data.groups).nunique() == 1).all(axis=None)


def test_penguins():
    data = ck.datasets.load("penguins")
    assert data.y.value_counts().to_dict() == {"Adelie": 152, "Gentoo": 124, "Chinstrap": 68}
    assert (data.X.isna().sum(axis=None), data.positive, data.groups) == (19, None, None)


def test_census_income():
    data = ck.datasets.load("census_income")
    assert (data.X.shape, (data.y == data.positive).sum()) == ((6000, 13), 1461)
    assert all(column in data.description for column in data.frame)


def test_dataset_is_frozen_and_displays_escaped_description():
    data = ck.datasets.load("la_ozone")
    with pytest.raises(FrozenInstanceError):
        data.y = None
    assert "330 rows, 9 features" in repr(data)
    assert "O3 &gt; 20" in data._repr_html_()
    assert "Breiman" in data._repr_html_()


def test_tecator_permission_note_is_packaged():
    terms = (files("coursekit.data") / "README.md").read_text(encoding="utf-8")
    assert "permission note is attached" in terms


@pytest.mark.parametrize("name", ["ozone", None, ["la_ozone"]])
def test_unknown_name_lists_choices(name):
    with pytest.raises(ck.InputError, match="Choose from 'la_ozone', 'meat_nir'"):
        ck.datasets.load(name)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = CONTENT.upper() if "altered" in self.path else CONTENT
        self.send_response(404 if "absent" in self.path else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:10] if "truncated" in self.path else body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.fixture
def load_from(monkeypatch, tmp_path):
    monkeypatch.delenv("COURSEKIT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda project: tmp_path / "cache")

    def load(port, directory="valid"):
        url = f"http://127.0.0.1:{port}/{directory}/example.csv"
        spec = DatasetSpec(
            "Example", "y", "", "", url=url, sha256=hashlib.sha256(CONTENT).hexdigest()
        )
        monkeypatch.setitem(REGISTRY, "example", spec)
        return ck.datasets.load("example")

    return load


def test_download_is_cached_until_corrupted(server, load_from, tmp_path):
    for _ in range(2):
        assert list(load_from(server.server_port).y) == [2.5, 3.5]
    assert len(server.requests) == 1
    (tmp_path / "cache" / "example.csv").write_bytes(CONTENT[:-5])
    assert list(load_from(server.server_port).y) == [2.5, 3.5]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("directory", "cause"),
    [("absent", "404"), ("truncated", "interrupted"), ("altered", "wrong SHA-256")],
)
def test_failed_download_names_cause_and_caches_nothing(
    server, load_from, tmp_path, directory, cause
):
    with pytest.raises(ck.InputError, match=f"{cause}.*COURSEKIT_DATA"):
        load_from(server.server_port, directory)
    assert not list((tmp_path / "cache").iterdir())


def test_refused_connection(load_from):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(ck.InputError, match=r"could not be reached.*COURSEKIT_DATA"):
            load_from(not_listening.getsockname()[1])


def test_data_directory_is_verified_and_disables_downloads(
    server, load_from, monkeypatch, tmp_path
):
    monkeypatch.setenv("COURSEKIT_DATA", str(tmp_path))
    with pytest.raises(ck.InputError, match="does not exist"):
        load_from(server.server_port)
    (tmp_path / "example.csv").write_bytes(CONTENT.upper())
    with pytest.raises(ck.InputError, match="wrong SHA-256"):
        load_from(server.server_port)
    (tmp_path / "example.csv").write_bytes(CONTENT)
    assert load_from(server.server_port).X["town"].dtype == "category"
    assert not server.requests


@requires_lecture_data
def test_mocage_ozone():
    data = ck.datasets.load("mocage_ozone")
    assert (len(data.y), (data.y > 150).sum()) == (1041, 178)
    assert ((data.y - data.X["MOCAGE"]) ** 2).mean() == pytest.approx(1470.3, abs=0.05)
    assert list(data.X.select_dtypes("category")) == ["JOUR", "STATION"]


@requires_lecture_data
def test_cookies():
    data = ck.datasets.load("cookies_nir")
    assert list(data.X.columns.astype(float)) == list(range(1100, 2500, 2))
    assert (data.y.name, data.frame.shape) == ("sucrose", (72, 704))


@requires_lecture_data
@pytest.mark.parametrize(
    ("name", "shape", "positives"), [("visa_premier", (1063, 31), 357), ("clouds", (5000, 2), 2500)]
)
def test_original_classes(name, shape, positives):
    data = ck.datasets.load(name)
    assert (data.X.shape, (data.y == data.positive).sum()) == (shape, positives)
