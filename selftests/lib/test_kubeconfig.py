"""Kubeconfig files, exec plugins, and what is trusted."""
import json
import pathlib
import socket

import pytest

from support.certificates import Authority
from support.cluster import PROGRAMS
from support.net import NODE, eventually
from support.objects import inline, write_kubeconfig
from support.scripted_api import END, ScriptedApi
from support.wiredns import run

SERVER = {"server": "https://127.0.0.1:6443"}
EXEC = {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}


@pytest.fixture
def api(net, tmp_path):
    with ScriptedApi(net.node, tmp_path, hosts="IP:127.0.0.1,DNS:api.test") as made:
        yield made


def start(daemon, api, *flags, cluster=None, user=None):
    write_kubeconfig(api.kubeconfig, {**api.cluster, **(cluster or {})}, user or {"token": "first"})
    return daemon.start("--listen", NODE[4], "--kubeconfig", api.kubeconfig, *flags)


def error_of(daemon):
    return eventually(lambda: daemon.watch("services")["error"])


def write_plugin(folder, text):
    (folder / "plugin").write_text(f"#!/bin/sh\ncd '{folder}'\n{text}\n")
    (folder / "plugin").chmod(0o755)


def next_token(api):
    count = len(api.heard("services"))
    api.send("services", api.event("ADDED", {"kind": "Service", "metadata": {"name": "x"}}), END)
    return eventually(lambda: api.heard("services")[count:])[0].token


@pytest.mark.parametrize("cluster, user, message", [
    ({**SERVER, "insecure-skip-tls-verify": True, "certificate-authority-data": "LS0tLS1CRUdJTiBY"},
     {}, 'cluster "test": insecure-skip-tls-verify cannot be used'),
    ({"server": "http://192.0.2.1"}, {}, "must be https, unless it is on loopback"),
    ({"server": "file:///etc/passwd"}, {}, "is not a server's URL"),
    ({"server": "https://a b"}, {}, "is not a server's URL"),
    ({}, {}, "server is missing"),
    ({**SERVER, "certificate-authority-data": "DATA+OMITTED"}, {}, "-data is not in PEM form"),
    ({**SERVER, "certificate-authority-data": "%%"}, {}, "-data is not base64"),
    ({**SERVER, "certificate-authority": "lost.crt"}, {}, "lost.crt: No such file"),
    (SERVER, {"token": "a\r\nHost: b"}, "the token holds a space"),
    (SERVER, {"client-key-data": "LS0tLS1CRUdJTiBY"}, "must come together"),
    (SERVER, {"auth-provider": {"name": "gcp"}}, 'user "test": auth-provider is not supported'),
    (SERVER, {"username": "a", "password": "b"}, "username is not supported"),
    (SERVER, {"token": "a", "as": "b"}, "impersonation is not supported"),
    (SERVER, {"exec": {"command": "x"}}, "exec needs a command and an apiVersion"),
    (SERVER, {"exec": {**EXEC, "args": [[]]}}, "exec.args[0] must be text"),
    (SERVER, {"exec": {**EXEC, "interactiveMode": "Always"}}, "a daemon has no terminal")])
def test_a_bad_kubeconfig_is_refused(tmp_path, cluster, user, message):
    path = write_kubeconfig(tmp_path / "config", cluster, user)
    done = run("wirednsd", "--check", "--kubeconfig", path)
    assert done.returncode == 1 and f"error: {path}: " in done.stderr and message in done.stderr


def test_contexts_and_relative_files(api, daemon, tmp_path):
    (tmp_path / "token").write_bytes(b"from-a-file\r\n")
    api.kubeconfig.write_text(f"""\
apiVersion: v1
clusters:
- cluster: {{server: "https://127.0.0.1:1", certificate-authority-data: {inline(
        api.authority.certificate)}}}
  name: other
- cluster:
    certificate-authority: pki/ca.crt
    server: https://127.0.0.1:6443/k8s/clusters/c-1/
  name: arn:aws:eks:eu-west-1:1:cluster/a
contexts:
- context: {{cluster: other, user: me}}
  name: other
- context: {{cluster: "arn:aws:eks:eu-west-1:1:cluster/a", user: me, namespace: x}}
  name: chosen
current-context: other
kind: Config
preferences: {{}}
users:
- name: me
  user:
    tokenFile: token
""")
    flags = ["--kubeconfig", api.kubeconfig, "--kube-context"]
    assert 'there is no context "none"' in run("wirednsd", "--check", *flags, "none").stderr
    daemon.start("--listen", NODE[4], *flags, "chosen").await_sync()
    assert daemon.api()["server"] == "https://127.0.0.1:6443/k8s/clusters/c-1"
    assert {request.token for request in api.requests} == {"from-a-file"}


def write_files(api, folder):
    """Kubeconfigs, whole and in parts. Each token is its file's name."""
    def write(name, **lists):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps({
            f"{kind}s": [{"name": "test", kind: entry}] for kind, entry in lists.items()}))

    insecure = {**SERVER, "insecure-skip-tls-verify": True}
    for name, cluster in {
            "a": api.cluster, "b": api.cluster, "insecure": insecure,
            "misnamed": {**insecure, "tls-server-name": "other.test"},
            "both": {**api.cluster, **insecure},
            "brackets": {**api.cluster, "server": "https://[127.0.0.1]:6443"}}.items():
        write_kubeconfig(folder / name, cluster, {"token": name})
    write("pki/cluster", cluster={**SERVER, "certificate-authority": "ca.crt"})
    write("users/user", user={"tokenFile": "token"})
    write("bare", cluster=SERVER)
    (folder / "users/token").write_text("user")
    (folder / "empty").write_text("")
    (folder / "broken").write_text("clusters: [")


# The token that the server gets; or what our error says, where it gets none.
KUBECONFIGS = [
    ("brackets", "brackets", None), ("insecure", "insecure", None), ("misnamed", "misnamed", None),
    ("both", None, "cannot be used"), ("a:b", "a", None), (":lost::empty:b:a:", "b", None),
    ("users/user:pki/cluster:insecure", "user", None), ("bare:a", None, "certificate"),
    ("a:broken", None, "/broken:"), ("lost:gone", None, "none of ")]


def listed(folder, names):
    return ":".join(name and str(folder / name) for name in names.split(":"))


@pytest.mark.parametrize("names, token, error", KUBECONFIGS)
def test_kubeconfigs_as_kubectl_takes_them(api, daemon, tmp_path, names, token, error):
    write_files(api, tmp_path)
    daemon.launch("--listen", NODE[4], "--kubeconfig", listed(tmp_path, names))
    if error:
        eventually(lambda: error in daemon.log)
        daemon.kill()
    else:
        daemon.await_sync()
    assert {request.token for request in api.requests} == {token} - {None}
    assert daemon.log.count("whoever can pose as") == (token in ("insecure", "misnamed"))


@pytest.mark.long
@pytest.mark.as_built
def test_kubectl_takes_them_so(net, api, tmp_path):
    write_files(api, tmp_path)
    for names, token, _ in KUBECONFIGS:
        api.requests.clear()
        net.node.run("env", f"KUBECONFIG={listed(tmp_path, names)}", f"HOME={tmp_path}",
                     PROGRAMS / "kubectl", "get", "--raw", "/api/v1/services", check=False)
        assert {request.token for request in api.requests} == {token} - {None}, names


def test_a_file_with_a_colon_in_its_name_is_no_list(api, daemon, tmp_path):
    path = write_kubeconfig(tmp_path / "arn:aws:eks", api.cluster, {"token": "first"})
    daemon.start("--listen", NODE[4], "--kubeconfig", path).await_sync()


@pytest.mark.parametrize("change", ["authority", "system", "name"])
def test_an_unverified_server_gets_no_request(api, daemon, tmp_path, change):
    start(daemon, api, cluster={
        "authority": {"certificate-authority": str(Authority(tmp_path / "other").certificate)},
        "system": {"certificate-authority": ""}, "name": {"tls-server-name": "other.test"}}[change])
    assert "certificate" in error_of(daemon) and not api.requests


def test_the_tls_name_may_differ_from_the_address(api, daemon):
    start(daemon, api, cluster={"tls-server-name": "api.test"}).await_sync()


@pytest.mark.parametrize("host", ["127.0.0.1", "[127.0.0.1]"])
def test_a_proxy_is_asked_for_a_tunnel(net, api, daemon, host):
    with net.node.server("127.0.0.1", 3128, socket.SOCK_STREAM) as proxy:
        proxy.listen()
        start(daemon, api, cluster={"proxy-url": f"http://{host}:3128"})
        with proxy.accept()[0] as client:
            assert client.recv(1000).startswith(b"CONNECT 127.0.0.1:6443 ")


def test_a_changed_kubeconfig_is_used_and_a_broken_one_is_not(api, daemon):
    start(daemon, api).await_sync()
    assert next_token(api) == "first"
    write_kubeconfig(api.kubeconfig, api.cluster, {"token": "second"})
    assert next_token(api) == "second"
    api.kubeconfig.write_text("clusters: [")
    assert next_token(api) == next_token(api) == "second"
    assert daemon.log.count("the last good credentials are kept") == 1
    write_kubeconfig(api.kubeconfig, api.cluster, {"token": "third"})
    assert next_token(api) == "third"
    write_kubeconfig(api.kubeconfig, {"server": "https://127.0.0.2"}, {"token": "fourth"})
    assert next_token(api) == "third" and "https://127.0.0.2, which needs a restart" in daemon.log


@pytest.mark.parametrize("expires, tokens", [
    ("2999-01-01T00:00:00.5+02:00", ["t1", "t1"]), ("2001-01-01T00:00:00Z", None)])
def test_a_plugin_runs_when_its_token_is_due(api, daemon, tmp_path, expires, tokens):
    write_plugin(tmp_path, f"""echo "$1|$REGION|$KUBERNETES_EXEC_INFO" >>runs
echo '{{"status": {{"expirationTimestamp": "{expires}", "token": "t'$(wc -l <runs)'"}}}}'""")
    start(daemon, api, user={"exec": {**EXEC, "args": ["a b; $x"], "provideClusterInfo": True,
                                      "env": [{"name": "REGION", "value": "eu"}]}}).await_sync()
    argument, region, info = (tmp_path / "runs").read_text().splitlines()[0].split("|")
    info = json.loads(info)
    assert (argument, region, info["apiVersion"]) == ("a b; $x", "eu", EXEC["apiVersion"])
    assert info["spec"]["interactive"] is False
    assert info["spec"]["cluster"]["server"] == SERVER["server"]
    seen = [next_token(api), next_token(api)]
    assert seen == tokens if tokens else seen[0] != seen[1]


def test_a_plugin_runs_again_after_a_401(api, daemon, tmp_path):
    write_plugin(tmp_path, """echo >>runs; echo '{"status": {"token": "t'$(wc -l <runs)'"}}'""")
    api.script = lambda handler, request: request.token == "t1" and not handler.refuse(401)
    start(daemon, api, user={"exec": EXEC}).await_sync()
    assert api.requests[0].token == "t1" != api.requests[-1].token


@pytest.mark.parametrize("text, message", [
    ("echo 'please log in' >&2; exit 3", "it ended with status 3: please log in"),
    ("echo secret", "it printed no ExecCredential with a token or a certificate"),
    ("exec yes", "it printed more than 1 MiB"),
    ("sleep 100 & echo $! >>children; wait", "it did not end in time"),
    (None, "it is not installed: get it")])
def test_a_failing_plugin_is_reported(api, daemon, tmp_path, text, message):
    if text:
        write_plugin(tmp_path, text)
    start(daemon, api, "--kube-timeout", 1, user={"exec": {**EXEC, "installHint": "get it"}})
    assert error_of(daemon) == f"the exec plugin {tmp_path}/./plugin: {message}"
    daemon.stop()
    for children in tmp_path.glob("children"):
        for child in children.read_text().split():
            eventually(lambda: not pathlib.Path(f"/proc/{child}").exists())
