"""/metrics, the chart's alerts and dashboard, and the log."""
import json
import os
import pathlib
import re
import subprocess
import time

import pytest
import yaml

from support.chart import chart_objects
from support.net import INTERCEPTED, NODE, eventually
from support.queries import ask, exchange
from support.servers import reply_with, scripted
from support.vms import Hypervisor, add_tenant
from support.wiredns import HTTP, TOP, UPSTREAM, parse_metrics

pytestmark = pytest.mark.monitoring
PROMTOOL = pathlib.Path(os.environ["WIREDNS_CACHE"]) / "prometheus/usr/bin/promtool"
# For each alert: series that set it off, and series that are just short of that.
CASES = {
    "NotReady": ({"ready": "0x30"}, {"ready": "1x25 0x5"}),
    "KernelPathDown": ({"links_failed": "1x30"}, {"links_failed": "0x30", "kernel_failed": "0x30"}),
    "NoPodServed": tuple({'pods{state="nothing"}': "3x30", 'pods{state="exempt"}': "2x30",
                          'pods{state="udp"}': f"{served}x30"} for served in (0, 1)),
    "ForwardsFailing": tuple({"daemon_forward_failed_total": f"0+{failed}x30",
                              "daemon_forwarded_total": "0+6000x30"} for failed in (400, 200)),
    "UpstreamDown": ({"upstream_up": "0x30"}, {"upstream_up": "0x20 1 0x9"}),
    "UpstreamLoops": ({"upstream_loops": "1x30"}, {"upstream_loops": "1x20 0 1x9"}),
    "ErrorsHigh": tuple({'responses_total{by="daemon",rcode="SERVFAIL"}': f"0+{failed}x30",
                         'responses_total{by="kernel",rcode="NXDOMAIN"}': "0+6000x30"}
                        for failed in (200, 170)),
    "UpstreamSlow": tuple({
        f'upstream_request_duration_seconds_bucket{{le="{bound}"}}': f"0+{count}x30"
        for bound, count in (("0.512", quick), ("4.096", 100), ("+Inf", 100))}
        for quick in (80, 95)),
    "ShadowDiffers": ({"shadow_differences": "2x30"}, {"shadow_differences": "2x20 0x10"}),
    "SourceNeverRead": ({"source_never_read": "1x30"}, {"source_never_read": "1x8 0x22"}),
    "SourceStale": ({"source_stale_seconds": "0+60x30"}, {"source_stale_seconds": "200x30"}),
    "CorefileNotFollowed": tuple({"corefile_failed": "0x30", "corefile_leaves_domain": left}
                                 for left in ("1x30", "1x20 0x10")),
    "TableFull": ({"table_withheld_names": "3x30"}, {"table_withheld_names": "0x30"}),
    "DnstapIncomplete": tuple({"dnstap_down": "0x30", "dnstap_dropped_queries_total": dropped}
                              for dropped in ("0+5x30", "0+5x10 50x20")),
    "DaemonOverloaded": tuple({f'kernel_passed_total{{reason="{reason}"}}': "0+600x30"}
                              for reason in ("ring_full", "unknown_name"))}

# A node's traffic in a second, and what the dashboard makes of it.
RATES = {'requests_total{type="A"}': 100, 'responses_total{by="kernel",rcode="NOERROR"}': 80,
         'responses_total{by="daemon",rcode="NXDOMAIN"}': 20, "daemon_forwarded_total": 10,
         **{f'{whose}request_duration_seconds_bucket{{le="{bound}"}}': count
            for whose in ("", "upstream_")
            for bound, count in (("0.00025", 0), ("0.064", 0), ("0.128", 20), ("+Inf", 20))}}
SHOWN = {("Queries by type", "{{type}}"): 100, ("Replies by rcode", "{{rcode}}"): 100,
         ("Hits: answered with no wait for another server", "share"): 0.9,
         ("Time to reply, in the daemon", "50%"): 0.096,
         ("Time to reply, with kernel hits as under 0.25 ms", "50%"): 0,
         ("Time to reply, with kernel hits as under 0.25 ms", "90%"): 0.096,
         ("Upstreams: time to reply", "{{upstream}} 50%"): 0.096}


def promtool(*words, text=None):
    done = subprocess.run([PROMTOOL, *words], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def scrape(daemon):
    status, text = daemon.probe("/metrics")
    assert status == 200
    promtool("check", "metrics", text=text)
    return parse_metrics(text)


def counted(metrics, name):
    """Its series that are not 0, by their labels' values."""
    return {" ".join(re.findall('"(.*?)"', key)): value for key, value in metrics.items()
            if key.startswith(name + "{") and value}


@pytest.mark.threads
def test_metrics_follow_the_counters(net, served):
    before = scrape(served)
    for name in ("web.z.test", "no.z.test", "far.example", "a.corp.example"):
        ask(net.pod, NODE[4], name)
    after = scrape(served)
    assert before.keys() == after.keys()
    assert [after[key] for key in (
        'queries_answered_total{by="kernel"}', 'queries_answered_total{by="daemon"}',
        'kernel_passed_total{reason="unknown_name"}', "daemon_forward_failed_total",
        f'upstream_up{{upstream="{UPSTREAM}:53"}}', "ready", "links_attached",
        "cache_entries")] == [2, 2, 2, 1, 1, 1, 1, 1]
    assert after['upstream_failures_total{upstream="127.0.0.54:53"}'] >= 1


@pytest.mark.parametrize("hook", ["tc", "native"])
def test_each_query_is_counted_once_by_type_and_rcode(net, served, hook):
    net.allow_native_xdp()
    served.ctl("link", "attach", "veth0", "hook", hook)
    for name, kind in [("web.z.test", "A"), ("web.z.test", "AAAA"), ("no.z.test", "SRV"),
                       ("web.z.test", "TYPE257"), ("a.wild.z.test", "A"), ("far.example", "A"),
                       ("a.corp.example", "MX")]:
        ask(net.pod, INTERCEPTED[4], name, kind)
    served.settle()
    ask(net.pod, NODE[6], "far.example")
    ask(net.pod, INTERCEPTED[6], "no.z.test", "HINFO", tcp=True)
    with net.pod.client(NODE[4]) as client:
        exchange(client, bytes(12))
    metrics = scrape(served)
    assert counted(metrics, "requests_total") == {"A": 4, "AAAA": 1, "SRV": 1, "MX": 1, "other": 3}
    assert counted(metrics, "responses_total") == {
        "kernel NOERROR": 4, "kernel NXDOMAIN": 1, "daemon NOERROR": 2, "daemon NXDOMAIN": 1,
        "daemon SERVFAIL": 1, "daemon FORMERR": 1}
    assert metrics["request_duration_seconds_count"] == 5


def test_a_restart_or_an_unload_counts_nothing_twice(net, served):
    def ask_and_count(hits, misses):
        for name in ["web.z.test"] * hits + ["a.wild.z.test"] * misses:
            ask(net.pod, NODE[4], name)
        return counted(served.metrics(), "requests_total")

    assert ask_and_count(5, 3) == {"A": 8}
    served.stop()
    ask(net.pod, NODE[4], "web.z.test")
    served.start()
    assert ask_and_count(1, 0) == {"A": 2}
    ask(net.pod, NODE[4], "web.z.test")
    served.ctl("unload")
    assert ask_and_count(0, 1) == {"A": 4}


def test_histograms(net, daemon):
    def slow(asked, _):
        time.sleep(0.07)
        return [reply_with(asked)]

    daemon.start("--listen", NODE[4], "--http", HTTP)
    with scripted(net.node, UPSTREAM, slow):
        for _ in range(3):
            ask(net.pod, NODE[4], "far.example")
    metrics = scrape(daemon)
    own = counted(metrics, "request_duration_seconds_bucket")
    assert (own["0.064"], own["8.192"], own["+Inf"]) == (2, 3, 3)
    theirs = counted(metrics, "upstream_request_duration_seconds_bucket")
    assert f"{UPSTREAM}:53 0.064" not in theirs and theirs[f"{UPSTREAM}:53 8.192"] == 1
    assert 0.07 <= metrics[f'upstream_request_duration_seconds_sum{{upstream="{UPSTREAM}:53"}}'] \
        < metrics["request_duration_seconds_sum"] < 8


def test_every_counter_of_stats_is_a_metric(net, served):
    for name in ("web.z.test", "far.example", "far.example"):
        ask(net.pod, NODE[4], name)
    before, metrics, after = served.ctl("stats"), scrape(served), served.ctl("stats")
    assert before["daemon"]["forwarded"] > 0 and before["kernel"]["answered"] > 0
    for side, counters in before.items():
        for key, value in counters.items():
            if key == "passed":
                for reason, count in value.items():
                    assert count <= metrics[f'kernel_passed_total{{reason="{reason}"}}'] \
                        <= after[side][key][reason]
            else:
                name = f'queries_answered_total{{by="{side}"}}' if key == "answered" \
                    else f"{side}_{key}_total"
                assert value <= metrics[name] <= after[side][key], name


def test_labels_are_bounded(daemon):
    daemon.start("--http", HTTP, *(f"--forward=z{n}.test=127.1.{n >> 8}.{n & 255}"
                                   for n in range(300)))
    assert sum(key.startswith("upstream_up") for key in scrape(daemon)) == 256


@pytest.mark.as_built
def test_the_charts_alerts_and_dashboard(daemon, tmp_path):
    made = {each["kind"]: each for each in chart_objects({"metrics": {
        "enabled": True, "podMonitor": True, "alerts": True, "dashboard": True,
        "labels": {"release": "x"}}})
        if each["kind"] != "ConfigMap" or "grafana_dashboard" in each["metadata"]["labels"]}
    container = made["DaemonSet"]["spec"]["template"]["spec"]["containers"][0]
    assert "--http=0.0.0.0:8953" in container["args"]
    assert container["ports"] == [{"containerPort": 8953, "name": made["PodMonitor"]["spec"][
        "podMetricsEndpoints"][0]["port"]}]
    assert made["PrometheusRule"]["metadata"]["labels"]["release"] == "x"

    rules = made["PrometheusRule"]["spec"]
    assert [rule["alert"] for rule in rules["groups"][0]["rules"]] == [
        f"Wiredns{name}" for name in CASES]
    panels = {(panel["title"], target["legendFormat"]):
              target["expr"].replace("$__rate_interval", "5m").replace("$instance", ".*")
              for panel in json.loads(made["ConfigMap"]["data"]["wiredns.json"])["panels"]
              for target in panel["targets"]}
    rules["groups"].append({"name": "panels", "rules": [
        {"record": f"panel{n}", "expr": text} for n, text in enumerate(panels.values())]})
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": [
        {"interval": "1m",
         "input_series": [{"series": f"wiredns_{key}", "values": values}
                          for key, values in series.items()],
         "promql_expr_test": [{
             "expr": f'count(ALERTS{{alertname="Wiredns{name}", alertstate="firing"}})',
             "eval_time": "30m", "exp_samples": [] if is_quiet else [{"value": 1}]}]}
        for name, both in CASES.items() for is_quiet, series in enumerate(both)] + [
        {"interval": "1m",
         "input_series": [{"series": f"wiredns_{key}", "values": f"0+{60 * rate}x6"}
                          for key, rate in RATES.items()],
         "promql_expr_test": [{"expr": f"round(1000 * sum({panels[panel]}))", "eval_time": "6m",
                               "exp_samples": [{"value": round(1000 * value)}]}
                              for panel, value in SHOWN.items()]}]}))
    promtool("test", "rules", tmp_path / "tests.yaml")

    daemon.start("--http", HTTP, "--contrail", "http://127.0.0.1:1")
    metrics = scrape(daemon)
    assert counted(metrics, "source_never_read") == {"contrail": 1}
    known = {key.partition("{")[0] for key in metrics}
    assert set(re.findall(r"wiredns_(\w+)", json.dumps(rules))) <= known
    manual = (TOP / "docs/operating/observing.md").read_text()
    assert [name for name in known if f"`{re.sub('_(bucket|sum|count)$', '', name)}`" not in manual
            and not name.startswith("daemon_")] == []
    ours = re.findall(r"^\| `.*?` \| (.*)", manual.partition("| `coredns_` |")[2].split("\n\n")[0],
                      re.M)
    assert {name for name in re.findall(r"`(\w+_\w+)`", " ".join(ours))
            if not {name, f"{name}_count"} & known} == set() and len(ours) > 10


def test_the_query_log_names_the_vm(daemon):
    daemon.start("--log-queries", "all", "--log-format", "json")
    add_tenant(daemon, "red")
    with Hypervisor(daemon) as host:
        host.vm("a", "red").ask("no.corp.test", tcp=True)
    [line] = [json.loads(line) for line in daemon.log.splitlines() if "query from" in line]
    assert (line["vm"], line["pod"], line["rcode"], line["by"]) == (
        "default-domain:default-project:red:a", None, "NXDOMAIN", "daemon")


def test_the_log_as_json_and_its_limit(daemon):
    def lines():
        return [json.loads(line) for line in daemon.log.split("\n")[:-1]]

    for number in range(900):
        daemon.write(f'"{number}\x1b.yaml', "a: [")
    daemon.launch("--log-format", "json")
    eventually(lambda: "ready" in daemon.log, 30)
    about_files = [each for each in lines() if ".yaml" in each["message"]]
    assert 500 <= len(about_files) < 800 and '/"0\\x1b.yaml' in about_files[0]["message"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z", about_files[0]["time"])

    def breaks_again():
        daemon.write("again.yaml", f"a: [{len(daemon.log)}{os.urandom(4).hex()}")
        return any("were left out" in each["message"] for each in lines())

    eventually(breaks_again, pause=0.2)
