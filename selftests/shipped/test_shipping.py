"""The chart, the plain YAML, the image and the systemd unit, short of a running node."""
import json
import os
import re
import shutil
import subprocess

import pytest

from support.chart import chart_objects, helm_template
from support.former import outcome
from support.image import images_in
from support.net import INTERCEPTED
from support.wiredns import BUILD, SERVE, TOP, run

pytestmark = [pytest.mark.shipped, pytest.mark.as_built]
VERSION = re.search('"(.*)"', (TOP / "userspace/lib/base/version.h").read_text())[1]
SOURCES = {"sources": ["crd", "service", "ingress"], "domainFilter": ["example.com"],
           "config": {"fqdn-template": "{{.Name}}.example.com", "merge-targets": True},
           "webhook": {"enabled": True, "image": "external-dns", "args": ["--source=node"]}}


def rendered(**values):
    return {each["kind"]: each for each in chart_objects(values)
            if "-controller" not in each["metadata"]["name"]}


def container_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]


def test_the_plain_yaml_is_the_charts():
    subprocess.run([TOP / "scripts/manifests", "--check"], check=True)
    assert container_of(rendered()["DaemonSet"])["image"] == f"localhost/wiredns:{VERSION}"


def test_a_node_writes_nothing_but_name_resolver_status():
    def writes(**values):
        return [rule["resources"] for rule in rendered(**values)["ClusterRole"]["rules"]
                if set(rule["verbs"]) - {"get", "list", "watch"}]

    assert writes(openshift={"enabled": True}, mode="standalone") == []
    assert writes(externalDns=SOURCES) == []
    assert writes(nameResolver={"enabled": True}) == [["dnsnameresolvers/status"]]


def test_the_admin_is_off_and_then_reached_only_as_told():
    def admin(**values):
        made = {each["kind"]: each for each in chart_objects(
            {"vdns": {"enabled": True, "writable": False}, "admin": values})
            if each["kind"] == "Deployment" or each["metadata"]["name"] == "dns-admin"}
        return made, container_of(made["Deployment"])["args"] if made else []

    assert admin() == ({}, [])
    made, flags = admin(enabled=True)
    assert "--admin=127.0.0.1:8082" in flags and "Service" not in made
    assert len(made["Secret"]["data"]["token"]) == 64
    assert made["ClusterRole"]["rules"][0]["verbs"] == ["create", "patch", "delete"]
    made, flags = admin(enabled=True, tlsSecret="tls", tokenSecret="mine", port=8443)
    assert {"--admin=:8443", "--admin-tls-key=/etc/wiredns/admin-tls/tls.key"} <= set(flags)
    assert made["Service"]["spec"]["ports"][0]["port"] == 8443 and "Secret" not in made
    assert [each["secret"]["secretName"] for each in
            made["Deployment"]["spec"]["template"]["spec"]["volumes"]] == ["mine", "tls"]
    assert "needs vdns.enabled" in helm_template({"admin": {"enabled": True}}).stderr


def test_values_become_flags_that_the_daemon_takes():
    made = rendered(mode="standalone", nodeSelector={"wiredns.io/enabled": True},
                    dnsService={"create": True, "clusterIPs": list(INTERCEPTED.values())},
                    openshift={"enabled": True}, config={
                        "cacheSize": 64000000, "match-endpoints": False, "stop-delay": 1,
                        "upstream": ["tls://192.0.2.1#a.example", "[2001:db8::1]:53"]})
    flags = container_of(made["DaemonSet"])["args"]
    assert {"--cache-size=64000000", "--dns-service=infra/kube-dns", "--daemonset=infra/dns",
            "--endpoints=all", "--upstream=tls://192.0.2.1#a.example"} <= set(flags)
    assert [flag for flag in flags if flag.startswith("--stop-delay")] == ["--stop-delay=1"]
    done = run("wirednsd", *(flag.replace("$(NODE_NAME)", "a") for flag in flags),
               "--kubeconfig=unread", "--version")
    assert done.returncode == 0, done.stderr

    pod = made["DaemonSet"]["spec"]["template"]
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux",
                                           "wiredns.io/enabled": "true"}
    assert made["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    constraints = made["SecurityContextConstraints"]
    assert constraints["users"] == ["system:serviceaccount:infra:dns"]
    assert {kind for volume in pod["spec"]["volumes"] for kind in volume} - {"name"} <= set(
        constraints["volumes"])


def test_the_nodes_port_is_for_private_clients_unless_told_otherwise():
    def allowed(**values):
        return [flag.partition("=")[2]
                for flag in container_of(rendered(**values)["DaemonSet"])["args"]
                if flag.startswith("--allow-query=")]

    assert allowed(mode="standalone") == allowed(stub={"enabled": True}) == ["private"]
    assert allowed() == allowed(mode="standalone", config={"external-listen": "192.0.2.1"}) == []
    for key in ("allow-query", "allowQuery"):
        assert allowed(mode="standalone", config={key: ["192.0.2.0/24"]}) == ["192.0.2.0/24"]


def test_the_nodes_and_the_controller_get_the_same_sources():
    made = rendered(externalDns=SOURCES, config={"cluster-domain": "k.test",
                                                 "namespace-memory": ["1G", "shop=2G"]})
    for workload in ("DaemonSet", "Deployment"):
        flags = container_of(made[workload])["args"]
        assert {"--source=ingress", "--domain-filter=example.com", "--merge-targets=true",
                "--lease=infra/dns", "--cluster-domain=k.test", "--namespace-memory=1G",
                "--namespace-memory=shop=2G"} <= set(flags)
        done = run("wirednsd", *(flag.replace("$(NODE_NAME)", "a") for flag in flags),
                   "--kubeconfig=unread", "--version")
        assert done.returncode == 0, done.stderr
    assert made["Deployment"]["spec"]["template"]["spec"]["containers"][1]["args"] == [
        "--provider=webhook", "--webhook-provider-url=http://127.0.0.1:8888", "--source=node"]


def test_a_regular_expression_will_do_as_the_domain_filter():
    made = rendered(externalDns={"sources": ["gateway-tlsroute"],
                                 "config": {"regexDomainFilter": r"^\w+\.test$"}})
    assert {"--source=gateway-tlsroute", r"--regex-domain-filter=^\w+\.test$"} <= set(
        container_of(made["DaemonSet"])["args"])


@pytest.mark.parametrize("operates, own, expected", [
    (False, {}, []), (True, {}, ["10.0.0.0/16"]),
    (True, {"service-cidr": "10.1.0.0/16"}, ["10.1.0.0/16"])])
def test_only_an_operator_with_none_gets_the_nodes_service_network(operates, own, expected):
    made = rendered(mode="standalone", openshift={"dnsOperator": operates},
                    config={"serviceCidr": "10.0.0.0/16"}, nameResolver={"enabled": True},
                    controller={"enabled": True, "config": own})
    assert [each.split("=")[1] for each in container_of(made["Deployment"])["args"]
            if each.startswith("--service-cidr")] == expected


def test_the_schema_takes_each_flag_however_it_is_spelt():
    """And Helm makes the daemon's flag of each spelling."""
    settings = [each for each in json.loads(run("wirednsd", "--settings").stdout)
                if each["argument"] and each["name"] not in ("source", "block")]
    assert len(settings) > 90
    values = {each["name"]: (each["choices"] or [each["max"] or "x"])[-1] for each in settings}
    assert values["txt-owner-id"] == "x"
    rendered(config={each["name"]: each["default"] for each in settings})
    for spell in ("-".join, "_".join, lambda words: "_".join(words).upper(),
                  lambda words: "".join(map(str.title, words)),
                  lambda words: words[0] + "".join(map(str.title, words[1:])),
                  lambda words: "".join(words[:1] + [words[-1].upper()]) if len(words) == 2
                  else " ".join(words)):
        made = rendered(config={spell(name.split("-")): value for name, value in values.items()})
        assert {f"--{name}={value}" for name, value in values.items()} <= set(
            container_of(made["DaemonSet"])["args"])


def test_blocks_and_records_leave_the_pod_template_alone(tmp_path):
    made = rendered(block=["a.test", "*.B.test."], config={"block": "c.test,d.test"},
                    records={"more.block": "e.test"})
    assert made["DaemonSet"] == rendered()["DaemonSet"]
    assert made["ConfigMap"]["data"] == {"more.block": "e.test",
                                         "values.block": "a.test\n*.B.test.\nc.test\nd.test"}


def test_the_flow_schema_is_left_out_only_on_request():
    """An upgrade with --reuse-values lacks the values that the former chart did not have."""
    both = {"FlowSchema", "PriorityLevelConfiguration"}
    assert both <= set(rendered(flowControl=None))
    assert not both & set(rendered(flowControl={"enabled": False}))


@pytest.mark.parametrize("values, complaint", [
    ({"externalDns": {"sources": ["crd"]}}, "needs externalDns.domainFilter"),
    ({"config": {"source": "crd"}}, "in externalDns.sources"),
    ({"externalDns": {**SOURCES, "sources": ["service"]}}, "crd in externalDns.sources"),
    ({"config": {"cluster-tll": 30}}, "cluster-tll"), ({"config": {"statedir": "/a"}}, "statedir"),
    ({"config": {"check": True}}, "check"), ({"config": {"logLevel": "verbose"}}, "logLevel"),
    ({"config": {"stop-delay": 301}}, "stop-delay"), ({"config": {"zone": {"a": "b"}}}, "zone"),
    ({"controller": {"config": {"leese": "a/b"}}}, "leese"), ({"modes": "shadow"}, "modes"),
    ({"externalDns": {"config": {"txt-owner": "a"}}}, "txt-owner"), ({"block": ["."]}, "block"),
    ({"metrics": {"enable": True}}, "enable"), ({"stub": {"enabled": "false"}}, "enabled"),
    ({"mode": "fast"}, "mode"), ({"controller": {"enabled": True}}, "needs nameResolver.enabled")])
def test_bad_values_are_refused(values, complaint):
    done = helm_template(values)
    assert done.returncode == 1 and complaint in done.stderr


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    subprocess.run([TOP / "scripts/image", "image.tar"], cwd=folder, check=True)
    return folder / "image.tar"


def readelf(path, *options):
    return subprocess.run(["readelf", *options, path], stdout=subprocess.PIPE, text=True,
                          check=True, env={"LC_ALL": "C"}).stdout


@pytest.mark.parametrize("arch, machine", [("amd64", "X86-64"), ("arm64", "AArch64")])
def test_each_image_has_all_that_its_programs_load(archive, tmp_path, arch, machine):
    images_in(archive)[arch].unpack(tmp_path)
    programs = list(tmp_path.glob("usr/bin/*"))
    libraries = [path for path in tmp_path.glob("lib*/**/*") if path.is_file()]
    converters = list(tmp_path.glob("usr/lib/*/gconv/*.so"))
    assert {path.stem for path in converters} == {"UTF-16", "UTF-32", "CP1252"}
    assert (converters[0].parent / "gconv-modules").exists()
    assert {path.name for path in programs} == {"wirednsd", "wirednsctl"}
    needed = set()
    for path in programs + libraries + converters:
        assert machine in readelf(path, "--file-header"), path
        needed |= set(re.findall(r"NEEDED.*\[(.*)\]", readelf(path, "--dynamic")))
    assert needed == {path.name for path in libraries}
    loader = re.search("interpreter: /(.*)]", readelf(programs[0], "--segments"))[1]
    assert os.access(tmp_path / loader, os.X_OK)
    assert list(tmp_path.glob("usr/lib/*/bpf/xdp-dispatcher.o"))
    for package in ("libc6", "libcurl4", "libxdp1"):
        assert (tmp_path / "usr/share/doc" / package / "copyright").exists()


@pytest.mark.parametrize("encoding, name, module", [
    ("utf-16", "UTF-16LE", "UTF-16"), ("utf-32-be", "UTF-32BE", "UTF-32"),
    ("cp1252", "CP1252", "CP1252")])
def test_the_image_reads_files_that_are_not_utf8(archive, tmp_path, encoding, name, module):
    def dump():
        return subprocess.run([shutil.which("chroot"), "--userspec=65534:65534", tmp_path,
                               "/usr/bin/wirednsd", "--dump", "--records", "/z.test.zone",
                               "--state-dir", "/none"], capture_output=True, text=True, env={})

    images_in(archive)["arm64" if os.uname().machine == "aarch64" else "amd64"].unpack(tmp_path)
    tmp_path.chmod(0o755)
    (tmp_path / "z.test.zone").write_text('t 60 TXT "\u20ac"\n', encoding=encoding)
    done = dump()
    assert done.stdout == 't.z.test. 60 IN TXT "\\226\\130\\172"\n', done.stderr

    next(tmp_path.glob(f"usr/lib/*/gconv/{module}.so")).unlink()
    done = dump()
    assert done.returncode == 1 and f"it is in {name}, and glibc's gconv module" in done.stderr


def test_the_images_are_small_and_as_the_containerfile_has_them(archive):
    recipe = (TOP / "manifests/Containerfile").read_text()
    assert "scripts/image-root /image $TARGETARCH" in recipe
    for arch, image in images_in(archive).items():
        assert len(image.layer) < 20 << 20 and image.config["architecture"] == arch
        config = image.config["config"]
        assert recipe.endswith(f"COPY --from=build /image /\nENV {config['Env'][0]}\n"
                               f"ENTRYPOINT {json.dumps(config['Entrypoint'])}\n")


def test_skopeo_copies_both_images(archive, tmp_path):
    subprocess.run(["skopeo", "copy", "--all", f"oci-archive:{archive}",
                    f"oci-archive:{tmp_path}/copy.tar"], check=True)
    copied = images_in(tmp_path / "copy.tar")
    assert set(copied) == {"amd64", "arm64"} and copied == images_in(archive)


def test_one_image_alone_is_the_same(archive, tmp_path):
    subprocess.run([TOP / "scripts/image", "--arch", "arm64", tmp_path / "one.tar"], check=True)
    assert images_in(tmp_path / "one.tar") == {"arm64": images_in(archive)["arm64"]}


def test_the_units_capabilities_suffice(net, daemon, tmp_path):
    text = (TOP / "manifests/wirednsd.service").read_text()
    (unit := tmp_path / "wirednsd.service").write_text(text.replace("/usr/local/bin", str(BUILD)))
    verified = subprocess.run([shutil.which("systemd-analyze"), "verify", "--man=no", unit],
                              capture_output=True,
                              text=True)
    assert verified.returncode == 0 and "wirednsd" not in verified.stderr, verified.stderr

    kept = re.search("CapabilityBoundingSet=(.*)", text)[1].lower().replace("cap_", "+").split()
    net.allow_native_xdp()
    daemon.write("z.test.zone", "web A 192.0.2.1\n")
    (daemon.records / "y.test.zone").write_text("web A 192.0.2.2\n", encoding="utf-16")
    for _ in range(2):
        daemon.start(*SERVE, "--attach", "veth0:native",
                     wrapper=["setpriv", "--no-new-privs", "--bounding-set",
                              ",".join(["-all", *kept])])
        for tcp in (False, True):
            assert outcome(net.pod, INTERCEPTED[4], "web.z.test", tcp=tcp) == ["192.0.2.1"]
        assert outcome(net.pod, INTERCEPTED[4], "web.y.test") == ["192.0.2.2"]
        assert not daemon.warnings
        daemon.stop()
    assert "adopted" in daemon.log
