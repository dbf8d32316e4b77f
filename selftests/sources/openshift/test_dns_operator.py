"""The controller as OpenShift's DNS operator, under the chart's roles."""
import json

import pytest

from support.chart import chart_objects, helm_template
from support.cluster import collection_of, path_of
from support.net import eventually
from support.objects import namespace, service
from support.openshift import dns_resource, install_crd
from support.wiredns import run

RELEASE, TENTH = "operator", "10.96.0.10"
VALUES = {"mode": "standalone", "openshift": {"dnsOperator": True}}
SERVICE, RESOURCE = service("dns-default", space="kube-system"), dns_resource()
PORTS = [{"name": "dns", "protocol": "UDP", "port": 53, "targetPort": "dns"},
         {"name": "dns-tcp", "protocol": "TCP", "port": 53, "targetPort": "dns-tcp"}]
COREDNS = {"dns.operator.openshift.io/daemonset-dns": "default"}
FINALIZER = "dns.operator.openshift.io/dns-controller"
HEALTHY = {"Available": "True", "Progressing": "False", "Degraded": "False", "Upgradeable": "True"}
REAL_OPERATOR = {
    "apiVersion": "apps/v1", "kind": "Deployment",
    "metadata": {"name": "dns-operator", "namespace": "openshift-dns-operator"},
    "spec": {"replicas": 1, "selector": {"matchLabels": {"name": "dns-operator"}},
             "template": {"metadata": {"labels": {"name": "dns-operator"}},
                          "spec": {"containers": [{"name": "operator", "image": "unused"}]}}}}


def openshift_service(address=TENTH):
    metrics = {"name": "metrics", "port": 9154, "targetPort": "metrics"}
    return service("dns-default", address, space="kube-system", ports=[*PORTS, metrics],
                   selector=COREDNS, trafficDistribution="PreferSameNode")


@pytest.fixture(scope="module")
def chart(control_plane):
    """Installs all but the workloads, and returns those by kind."""
    control_plane.call("POST", "/api/v1/namespaces", namespace("openshift-dns-operator"))
    for plural in ("dnses", "networks"):
        install_crd(control_plane, plural)
    objects = chart_objects(VALUES, RELEASE, "kube-system")
    for each in objects:
        if each["kind"] not in ("DaemonSet", "Deployment"):
            control_plane.call("POST", collection_of(each), each)
    return {each["kind"]: each for each in objects}


class Operator:
    def __init__(self, cluster, chart, daemon):
        self.cluster, self.daemon, self.daemonset = cluster, daemon, chart["DaemonSet"]
        self.ours = self.daemonset["spec"]["selector"]["matchLabels"]
        arguments = chart["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
        self.flags = [each for each in arguments if not each.startswith("--http")]

    def start(self, *flags):
        user = {"token": self.cluster.token(f"{RELEASE}-controller")}
        config = self.cluster.kubeconfig_for(self.cluster.folder / "operator.conf", user)
        self.daemon.start("--kubeconfig", config, *self.flags, *flags)

    def set_pods(self, available, updated=10):
        """No kubelet runs here."""
        self.cluster.patch(self.daemonset, {"status": {
            "observedGeneration": 1, "desiredNumberScheduled": 10, "numberAvailable": available,
            "updatedNumberScheduled": updated}}, "/status")

    def get(self, made, part):
        return json.loads(self.cluster.request("GET", path_of(made))[1]).get(part, {})

    def conditions(self, key="status"):
        status = self.get(RESOURCE, "status")
        return {each["type"]: each[key]
                for each in (status.get("conditions", []) if status != "Failure" else [])}

    def versions(self):
        return [self.get(each, "metadata")["resourceVersion"] for each in (SERVICE, RESOURCE)]

    def expect(self, **changed):
        eventually(lambda: self.conditions() == {**HEALTHY, **changed}, pause=0.05)

    def expect_ours(self):
        wanted = {"type": "ClusterIP", "clusterIP": TENTH, "selector": self.ours, "ports": PORTS,
                  "internalTrafficPolicy": "Cluster", "trafficDistribution": None}
        eventually(lambda: {key: spec.get(key) for spec in [self.get(SERVICE, "spec")]
                            for key in wanted} == wanted, pause=0.05)

    def expect_state(self, state, problem=""):
        eventually(lambda: self.daemon.ctl("status")["openshift"]["dns_operator"] == state and
                   problem in str(self.daemon.ctl("problem", "show")), 30, 0.05)


@pytest.fixture
def operator(cluster, chart, daemon):
    cluster.create(chart["DaemonSet"])
    yield Operator(cluster, chart, daemon)
    daemon.stop()
    cluster.request("PATCH", path_of(RESOURCE), {"metadata": {"finalizers": None}},
                    "application/merge-patch+json")
    for made in (SERVICE, RESOURCE):
        cluster.request("DELETE", path_of(made))


@pytest.mark.threads
def test_it_creates_and_repairs_the_service_and_writes_the_status(cluster, operator):
    operator.start()
    operator.expect_ours()
    operator.expect(Available="False", Degraded="True")
    operator.set_pods(10)
    operator.expect()
    status = operator.get(RESOURCE, "status")
    assert (status["clusterIP"], status["clusterDomain"]) == (TENTH, "cluster.local")

    for damage in ({"selector": {"app": "other"}, "type": "NodePort"},
                   {"ports": [{"port": 54}], "internalTrafficPolicy": "Local"},
                   {"type": "ExternalName", "externalName": "a.test"}):
        cluster.patch(SERVICE, {"spec": damage})
        operator.expect_ours()
    cluster.delete(SERVICE)
    operator.expect_ours()
    operator.set_pods(8)
    operator.expect(Degraded="True")
    operator.set_pods(9)
    operator.expect()

    # Once the status tells of the damage, a round has passed in which the Service was left.
    for state, damage in (("Unmanaged", {"selector": COREDNS}), ("Removed", None)):
        cluster.patch(RESOURCE, {"spec": {"managementState": state}})
        operator.expect(Upgradeable="False")
        if damage:
            cluster.patch(SERVICE, {"spec": damage})
            operator.expect(Upgradeable="False", Available="Unknown")
            assert COREDNS.items() <= operator.get(SERVICE, "spec")["selector"].items()
        else:
            cluster.delete(SERVICE)
            operator.expect(Upgradeable="False", Available="False")
            assert not operator.get(SERVICE, "spec")
            assert operator.get(RESOURCE, "status")["clusterIP"] == TENTH
        cluster.patch(RESOURCE, {"spec": {"managementState": "Managed"}})
        operator.expect_ours()
        operator.expect()


def test_it_takes_over_only_from_a_stopped_operator_and_with_pods_that_serve(cluster, operator):
    cluster.create(REAL_OPERATOR, openshift_service(),
                   {**RESOURCE, "metadata": {"name": "default", "finalizers": [FINALIZER]}})
    operator.set_pods(10)
    before = operator.versions()
    operator.start()
    operator.expect_state("yielding", "scale openshift-dns-operator/dns-operator to 0")
    cluster.delete(REAL_OPERATOR)
    operator.expect_state("yielding", "may run outside the cluster")
    assert operator.versions() == before

    # Most of the pods that are available are still those of takeover mode.
    operator.set_pods(9, updated=2)
    cluster.create({**REAL_OPERATOR, "spec": {**REAL_OPERATOR["spec"], "replicas": 0}})
    operator.expect(Available="Unknown", Progressing="True")
    assert operator.versions()[0] == before[0]
    operator.set_pods(10)
    operator.expect_ours()
    operator.expect()

    cluster.patch(REAL_OPERATOR, {"spec": {"replicas": 1}})
    operator.expect_state("yielding")
    cluster.patch(SERVICE, {"spec": {"selector": COREDNS}})
    before = operator.versions()
    cluster.delete(REAL_OPERATOR)
    operator.expect_state("yielding", "may run outside the cluster")
    assert operator.versions() == before
    cluster.patch(RESOURCE, {"metadata": {"finalizers": None}})
    operator.expect_ours()


@pytest.mark.long
def test_what_it_cannot_mend_is_reported(cluster, operator):
    network = {"apiVersion": "config.openshift.io/v1", "kind": "Network",
               "metadata": {"name": "cluster"}}
    squatter = service("squatter", "10.96.4.10")
    cluster.create(network, squatter, openshift_service("10.96.0.11"))
    cluster.patch(network, {"status": {"serviceNetwork": ["10.96.4.0/24"]}}, "/status")
    operator.set_pods(10)
    operator.start("--cluster-domain=ocp.test")
    operator.expect(Degraded="True")
    assert "address 10.96.0.11, not 10.96.4.10" in operator.conditions("message")["Degraded"]
    status = operator.get(RESOURCE, "status")
    assert (status["clusterIP"], status["clusterDomain"]) == ("", "ocp.test")
    cluster.delete(SERVICE)
    operator.expect_state("managed", "already allocated")
    operator.expect(Available="False", Progressing="True", Degraded="True")
    cluster.delete(squatter)
    operator.expect()
    assert operator.get(RESOURCE, "status")["clusterIP"] == "10.96.4.10"
    eventually(lambda: operator.daemon.ctl("problem", "show") == [])
    cluster.delete(operator.daemonset)
    operator.expect_state("managed", "there is no DaemonSet kube-system/operator")
    assert operator.get(SERVICE, "spec")["selector"] == operator.ours


def test_it_writes_nothing_while_it_cannot_see_the_other_operator(cluster, operator):
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
            "metadata": {"name": f"{RELEASE}-dns-operator"}}
    rules, token = operator.get(role, "rules"), cluster.token(f"{RELEASE}-controller")
    watched = collection_of(REAL_OPERATOR) + "?fieldSelector=metadata.name=dns-operator"
    cluster.patch(role, {"rules": [each for each in rules if each["resources"] != ["deployments"]]})
    try:
        eventually(lambda: cluster.request("GET", watched, token=token)[0] == 403)
        operator.start("--service-cidr=10.96.5.0/24")
        operator.expect_state("waiting", "deployments/dns-operator")
        assert not operator.get(SERVICE, "spec") and not operator.conditions()
    finally:
        cluster.patch(role, {"rules": rules})
    eventually(lambda: operator.get(SERVICE, "spec").get("clusterIP") == "10.96.5.10", 30, 0.05)


@pytest.mark.control_plane
def test_settings_that_cannot_work_are_refused():
    for flags, complaint in (("", "needs --controller"),
                             ("--controller --kubeconfig a --dns-service c/d", "own namespace's")):
        done = run("wirednsd", "--dns-operator=a/b", *flags.split())
        assert done.returncode == 2 and complaint in done.stderr
    for values in ({"mode": "takeover"}, {"dnsService": {"create": True}}):
        assert "needs mode=standalone" in helm_template({**VALUES, **values}).stderr
