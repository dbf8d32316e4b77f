"""Who is let in to --admin."""
import concurrent.futures
import contextlib
import shutil
import socket
import ssl
import time

import pytest

from support.admin import TOKEN, Admin
from support.certificates import Authority
from support.keystone import keystone
from support.net import NODE, eventually
from support.wiredns import run

OTHER = "fedcba9876543210-the-next"


@pytest.fixture
def admin(net, daemon, tmp_path):
    made = Admin(net.node, tmp_path)
    daemon.start(*made.flags, "--admin-host", "dns.example")
    return made


def status(admin, token=TOKEN, **headers):
    return admin.request("GET", "/session", token=token, headers={
        name.replace("_", "-"): value for name, value in headers.items()}).status


def log_in(admin, version, password):
    """As Contrail's vnc_api does."""
    if version == 2:
        return admin.request("POST", "/v2.0/tokens", token=None, body={"auth": {
            "passwordCredentials": {"username": "admin", "password": password}, "tenantName": "a"}})
    domain = {"name": "default"}
    return admin.request("POST", "/v3/auth/tokens", token=None, body={"auth": {
        "identity": {"methods": ["password"], "password": {
            "user": {"name": "admin", "domain": domain, "password": password}}},
        "scope": {"project": {"domain": domain, "name": "a"}}}})


@pytest.mark.threads
def test_the_token_and_its_rotation(daemon, admin):
    assert [status(admin, token) for token in (None, TOKEN[:-1], TOKEN + "0")] == [401] * 3
    assert admin.request("GET", "/data?command=status", token=None).status == 401
    assert admin.request("GET", "/session").json == {"caller": "the token from 127.0.0.1 (uid 0)"}
    assert admin.request("GET", "/data?command=vdns+show").json["result"] == []
    assert admin.request("GET", "/data?command=vdns+add&name=a&domain=a.test").status == 404

    assert log_in(admin, 3, TOKEN).headers["X-Subject-Token"] == TOKEN
    assert log_in(admin, 2, TOKEN).json["access"]["token"]["id"] == TOKEN
    assert [log_in(admin, 3, OTHER).status, log_in(admin, 2, None).status] == [401] * 2

    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        admin.token_file.write_bytes(f"{OTHER}\r\n".encode(encoding))
        assert [status(admin, OTHER), status(admin)] == [200, 401]
    for text in ("", "secret"):
        admin.token_file.write_text(text)
        assert status(admin, OTHER) == status(admin, "secret") == 503
    eventually(lambda: "admin-token is too weak" in daemon.log)
    assert not any(secret in daemon.log for secret in (TOKEN[:-1], OTHER, "secret"))


def test_other_sites_and_malformed_requests(admin):
    assert [status(admin, Host=name) for name in (
        "localhost:1", "[::1]:1", "DNS.example:1", "rebound.example:8082", "a/b")] == [
        200, 200, 200, 403, 400]
    assert [status(admin, Origin=origin) for origin in (
        admin.url, "http://127.0.0.1:1", "https://other.example", "null")] == [200, 403, 403, 403]
    assert [status(admin, Sec_Fetch_Site=site) for site in (
        "same-origin", "same-site", "cross-site")] == [200, 403, 403]
    preflight = admin.request("OPTIONS", "/session", token=None, headers={
        "Origin": "https://other.example", "Access-Control-Request-Method": "PUT"})
    assert preflight.status == 403 and "Access-Control" not in str(preflight.headers)
    assert preflight.headers["X-Frame-Options"] == "DENY"
    assert [admin.request("GET", path).status for path in (
        "/session%00", "/session?a=%00", "/session?bare&&=")] == [400, 400, 200]
    assert admin.request("POST", "/session", "x" * (2**20 + 1)).status == 413


def test_idle_connections_and_guesses_keep_nobody_else_out(net, daemon, tmp_path):
    remote = Admin(net.pod, tmp_path, NODE[4])
    local = Admin(net.node, tmp_path)
    daemon.start("--admin", ":8082", "--admin-token-file", local.token_file, "--admin-insecure")
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(remote.connect()).sendall(b"GET /sess")
        assert status(local) == 200
    assert {status(remote, OTHER) for _ in range(15)} == {401}
    guesses = [log_in(remote, 3, f"guess{number}") for number in range(20)]
    assert [each.status for each in guesses[:9]] == [401] * 9
    refused = next(each for each in guesses if each.status == 429)
    assert 1 <= int(refused.headers["Retry-After"]) <= 6
    assert status(local) == 200


def test_requests_beyond_the_rate_wait(admin):
    """A second's worth goes at once, so the rest take a second. A slow machine only adds to it."""
    began = time.monotonic()
    for _ in range(1000):
        with admin.connect() as connection:
            connection.sendall(b"GET /session HTTP/1.0\r\nHost: localhost\r\n\r\n")
            assert b" 401 " in connection.recv(4096)
    assert time.monotonic() - began > 0.95


def test_calls_whose_clients_have_left_are_bounded(net, daemon, tmp_path):
    """Each edit waits for an etcd that never answers."""
    def leave_an_edit():
        with admin.connect() as connection:
            connection.sendall("DELETE /virtual-DNS/a HTTP/1.0\r\nHost: localhost\r\n"
                               f"X-Auth-Token: {TOKEN}\r\n\r\n".encode())
        return admin.request("GET", "/session")

    admin = Admin(net.node, tmp_path)
    with net.node.server("127.0.0.1", 2379, socket.SOCK_STREAM) as etcd:
        etcd.listen()
        daemon.start(*admin.flags, "--etcd", "http://127.0.0.1:2379")
        etcd.settimeout(30)
        with etcd.accept()[0]:
            replies = [leave_an_edit() for _ in range(100)]
            daemon.kill()
    assert {each.status for each in replies[:60]} == {200}
    assert (503, "wirednsd is busy: try again\n") in {(each.status, each.text) for each in replies}


def test_tls_and_a_renewal(net, daemon, tmp_path):
    def subject():
        with admin.connect() as connection:
            return connection.getpeercert()["subject"][0][0][1]

    authority = Authority(tmp_path / "ca")
    certificate, key = authority.issue("first", hosts=f"IP:{NODE[4]}")
    renewed = authority.issue("second", hosts=f"IP:{NODE[4]}")
    admin = Admin(net.pod, tmp_path, NODE[4],
                  tls=ssl.create_default_context(cafile=authority.certificate))
    daemon.start(*admin.flags, "--admin-tls-cert", certificate, "--admin-tls-key", key)
    assert [status(admin), status(admin, Host="any.example"), status(admin, None)] == [
        200, 200, 401]
    assert admin.request("POST", "/session", "x" * 2**20).status == 200
    shutil.copy(renewed[0], certificate)
    assert subject() == "first"
    eventually(lambda: "the last good certificate stays in use" in daemon.log)
    shutil.copy(renewed[1], key)
    assert subject() == "second" and status(admin) == 200


@pytest.mark.threads
def test_keystones_tokens(net, daemon, tmp_path):
    admin = Admin(net.node, tmp_path)
    with keystone(net.node, tmp_path) as cloud, concurrent.futures.ThreadPoolExecutor(17) as pool:
        cloud.tokens.update(ann=("ann", "admin"), bob=("bob", "member"), cy=("cy", "admin"),
                            di=("di", "admin"))
        daemon.start(*admin.flags, "--openstack", "test", "--neutron", "off", wrapper=cloud.wrapper)
        assert admin.request("GET", "/session", token="ann").json == {
            "caller": "Keystone's user ann of project ops from 127.0.0.1 (uid 0)"}
        assert [status(admin, token) for token in ("bob", "eve")] == [403, 401]

        cloud.is_answering.clear()
        waiting = pool.submit(status, admin, "cy")
        eventually(lambda: "cy" in cloud.asked)
        assert status(admin) == status(admin, "ann") == 200
        cloud.is_answering.set()
        assert waiting.result() == 200 and cloud.asked.count("ann") == 1

        cloud.is_answering.clear()
        crowd = concurrent.futures.as_completed(
            [pool.submit(status, admin, "di") for _ in range(17)], 30)
        assert next(crowd).result() == 503 and status(admin) == 200
        cloud.is_answering.set()
        assert [each.result() for each in crowd] == [200] * 16

        cloud.faults["/v3/auth/tokens"] = 500
        assert status(admin, "dan") == 503 and TOKEN not in cloud.asked


@pytest.mark.parametrize("token, flags, reason", [
    (None, "", "--admin needs --admin-token-file"), ("\n", "", "has no token"),
    ("ab" * 20, "", "too weak"), (f"{TOKEN}\n{OTHER}\n", "", "one word"),
    (TOKEN, "--admin-tls-cert a", "given together"),
    (TOKEN, "--admin-tls-cert {0} --admin-tls-key {0}", "no usable PEM certificate"),
    (TOKEN, "--admin :8082", "is not on loopback")])
def test_what_does_not_start(tmp_path, token, flags, reason):
    (path := tmp_path / "token").write_text(token or "")
    done = run("wirednsd", "--check", *([] if "--admin " in flags else ["--admin", "[::1]:8082"]),
               *(["--admin-token-file", path] if token else []), *flags.format(path).split())
    assert done.returncode and reason in done.stderr, done.stderr
