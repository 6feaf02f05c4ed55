"""The password, and the checks on Host and Origin, over HTTP to real servers."""

import gzip
import http.client
import re
import socket
from contextlib import closing
from urllib.parse import quote, urlencode

import pytest

from backend.errors import InputError
from backend.limits import UPLOAD_BYTES
from ionsight import serve
from ionsight.server.access import access_for
from ionsight.server.factory import create_app
from tests.processes import Server

PASSWORD = "correct horse"
CALLBACK = "/_dash-update-component"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("local"), "--workers", 1) as server:
        yield server


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder, environment = tmp_path_factory.mktemp("shared"), {"IONSIGHT_PASSWORD": PASSWORD}
    with Server(folder, "--workers", 1, environment=environment) as server:
        yield server


def ask(server, path, method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=90)) as connection:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def log_in(server, password=PASSWORD, path="/login", name=""):
    form = urlencode({"password": password, "name": name})
    return ask(server, path, "POST", form, Content_Type="application/x-www-form-urlencoded")


def cookies(response):
    return "; ".join(line.partition(";")[0] for line in response.headers.get_all("Set-Cookie"))


def test_only_the_login_its_assets_and_healthz_answer_without_the_password(shared):
    rules = list(create_app().server.url_map.iter_rules())
    paths = {re.sub("<[^>]+>", "runs.css", rule.rule) for rule in rules}
    assert {CALLBACK, "/upload", "/assets/runs.css", "/download/runs.csv", "/_dash-layout"} <= paths
    paths |= {"/runs", "/login/../runs", "/healthz/x", "/%6cogin/x", "//runs", "/assets/theme.css"}
    answering = {
        (method, path)
        for path in paths
        for method in ("GET", "HEAD", "POST", "OPTIONS")
        if ask(shared, path, method).status != 401
    }
    assert {path for _, path in answering} == {"/login", "/healthz", "/assets/theme.css"}


def test_a_link_leads_through_the_login_to_its_result(shared):
    login = ask(shared, "/compare?job=12ab", Accept="text/html").headers["Location"]
    admitted = log_in(shared, path=login)
    assert admitted.headers["Location"] == "/compare?job=12ab"
    assert any("HttpOnly" in line and "Lax" in line for line in admitted.headers.values())
    assert ask(shared, "/_dash-layout", Cookie=cookies(admitted)).status == 200
    assert ask(shared, "/download/run/12ab", Cookie=cookies(admitted)).status == 404
    altered = cookies(admitted).replace(f"{shared.port}=", f"{shared.port}=x")
    assert ask(shared, "/_dash-layout", Cookie=altered).status == 401


@pytest.mark.parametrize(
    "target", ["//a.invalid", "/\\a.invalid", "/\t/a.invalid", "http://a.invalid"]
)
def test_the_login_never_leads_to_another_site(shared, target):
    assert log_in(shared, path=f"/login?next={quote(target)}").headers["Location"] == "/"


def test_guessing_is_slowed_and_a_login_outlives_a_restart(shared):
    cookie = cookies(log_in(shared))
    assert "&lt;b&gt;" in log_in(shared, "wrong", name="<b>").text
    assert [log_in(shared, "wrong").status for _ in range(10)][::9] == [401, 429]
    assert log_in(shared).status == 429
    shared.kill()
    shared.start()
    assert ask(shared, "/_dash-layout", Cookie=cookie).status == 200


def test_any_address_but_loopback_gets_a_password(tmp_path, monkeypatch):
    monkeypatch.delenv("IONSIGHT_PASSWORD", raising=False)
    for host in ("127.0.0.1", "localhost", "::1"):
        assert not access_for(host, tmp_path).password
    generated = access_for("0.0.0.0", tmp_path)
    assert generated.generated and len(generated.password) == 20
    assert access_for("", tmp_path) == access_for("rig.invalid", tmp_path) == generated
    (tmp_path / "other").mkdir()
    assert access_for("::", tmp_path / "other").password != generated.password
    monkeypatch.setenv("IONSIGHT_PASSWORD", "chosen")
    assert access_for("0.0.0.0", tmp_path).signing_key != generated.signing_key


def test_a_local_server_answers_only_to_local_names(local):
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8050"):
        assert ask(local, "/", Host=host).status == 200
    for host in ("a.invalid", "localhost.a.invalid", "127.0.0.1.a.invalid", "[", "a@localhost"):
        assert ask(local, "/_dash-layout", Host=host).status in (400, 403)


def test_another_site_can_link_here_and_do_nothing_else(local):
    def call(**headers):
        return ask(local, "/logout", "POST", **headers).status

    assert call() == call(Origin=local.url, Sec_Fetch_Site="same-origin") == 303
    for origin in ("http://a.invalid", "null", "http://127.0.0.1:1"):
        assert call(Origin=origin) == ask(local, CALLBACK, "POST", Origin=origin).status == 403
    assert call(Sec_Fetch_Site="same-site", Sec_Fetch_Mode="navigate") == 403
    foreign = {"Sec_Fetch_Site": "cross-site"}
    assert ask(local, "/download/runs.csv", Sec_Fetch_Mode="no-cors", **foreign).status == 403
    linked = ask(local, "/runs", Sec_Fetch_Mode="navigate", **foreign)
    assert linked.status == 200
    assert "frame-ancestors 'none'" in linked.headers["Content-Security-Policy"]


def test_only_a_dated_asset_is_kept_by_browsers(local):
    (dated,) = re.findall(r"/assets/runs.css\?m=[\d.]+", ask(local, "/").text)
    assert "max-age" in ask(local, dated).headers["Cache-Control"]
    assert ask(local, "/assets/runs.css").headers["Cache-Control"] == "no-cache"


def test_scripts_are_compressed_for_other_machines_only():
    client, gzipped = create_app().server.test_client(), {"Accept-Encoding": "gzip"}
    index = client.get("/runs").text
    assert "polyfill" not in index and "/dash_table/" not in index
    (plotly,) = re.findall(r"/assets/plotly.js\?m=[\d.]+", index)
    near = client.get(plotly, headers=gzipped)
    far = client.get(plotly, headers=gzipped, environ_base={"REMOTE_ADDR": "192.0.2.1"})
    assert gzip.decompress(far.data) == near.data and len(far.data) < len(near.data) / 3


def test_an_oversized_upload_is_refused_before_it_is_sent(local):
    for path in (CALLBACK, "/upload"):
        assert ask(local, path, "POST", Content_Length=UPLOAD_BYTES + 1).status == 413


def test_only_the_servers_own_pages_may_upload(local):
    assert ask(local, "/upload", "POST", b"1,2", Origin=local.url).status == 201
    assert ask(local, "/upload", "POST", b"1,2", Sec_Fetch_Site="cross-site").status == 403


def test_a_busy_port_is_named(local, tmp_path):

    with pytest.raises(InputError, match=f"port {local.port}: .* Choose another --port"):
        serve(port=local.port, data_dir=tmp_path)


def test_a_stop_signal_ends_the_server_cleanly(local):
    local.process.terminate()
    assert local.process.wait(60) == 0
    assert "Traceback" not in local.output()
    with pytest.raises(ConnectionError):
        socket.create_connection(("127.0.0.1", local.port))
