groups:
  - name: wiredns
    rules:
      - alert: WirednsNotReady
        expr: wiredns_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} is not ready. Its /readyz, or wirednsctl status, says why."}
      - alert: WirednsKernelPathDown
        expr: wiredns_kernel_failed == 1 or wiredns_links_failed > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} cannot load or attach its BPF programs. See wirednsctl link show."}
      - alert: WirednsNoPodServed
        expr: >-
          sum without (state) (wiredns_pods{state="nothing"}) > 0 and
          sum without (state) (wiredns_pods{state=~"all|udp|own_names"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} serves none of the node's pods. wirednsctl link says why."}
      - alert: WirednsForwardsFailing
        expr: >-
          rate(wiredns_daemon_forward_failed_total[5m]) > 0.1 and
          rate(wiredns_daemon_forward_failed_total[5m]) > 0.05 * rate(wiredns_daemon_forwarded_total[5m])
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 5% of the queries that wiredns on {{ $labels.instance }} forwards get no answer. See wirednsctl upstream show."}
      - alert: WirednsUpstreamDown
        expr: wiredns_upstream_up == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} gets no answers from the upstream {{ $labels.upstream }}. See wirednsctl upstream show."}
      - alert: WirednsUpstreamLoops
        expr: wiredns_upstream_loops == 1
        for: 15m
        labels: {severity: info}
        annotations: {summary: "The upstream {{ $labels.upstream }} forwards queries back to wiredns on {{ $labels.instance }}, in a loop. Change where one of them forwards."}
      - alert: WirednsErrorsHigh
        expr: >-
          sum without (by, rcode) (rate(wiredns_responses_total{rcode="SERVFAIL"}[5m])) > 0.1 and
          sum without (by, rcode) (rate(wiredns_responses_total{rcode="SERVFAIL"}[5m])) >
          0.03 * sum without (by, rcode) (rate(wiredns_responses_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 3% of the replies of wiredns on {{ $labels.instance }} are SERVFAIL. See wirednsctl trace rcode SERVFAIL."}
      - alert: WirednsUpstreamSlow
        expr: histogram_quantile(0.9, rate(wiredns_upstream_request_duration_seconds_bucket[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The upstream {{ $labels.upstream }} takes over a second for a tenth of its replies to wiredns on {{ $labels.instance }}."}
      - alert: WirednsShadowDiffers
        expr: wiredns_shadow_differences > 0
        for: 15m
        labels: {severity: info}
        annotations: {summary: "Some answers of wiredns on {{ $labels.instance }} would differ from those of the cluster's DNS. See wirednsctl shadow."}
      - alert: WirednsSourceNeverRead
        expr: wiredns_source_never_read == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} has not been able to read {{ $labels.source }} since it started. See wirednsctl status."}
      - alert: WirednsSourceStale
        expr: wiredns_source_stale_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} has not been able to update {{ $labels.source }} for over 5 minutes. See wirednsctl status."}
      - alert: WirednsCorefileNotFollowed
        expr: wiredns_corefile_failed == 1 or wiredns_corefile_leaves_domain == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} cannot read the Corefile, or a rule in it leaves all the cluster's names to CoreDNS. See wirednsctl corefile."}
      - alert: WirednsTableFull
        expr: wiredns_table_withheld_names > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Names on {{ $labels.instance }} do not fit in the kernel's table, so the daemon answers for them. Raise config.table-memory."}
      - alert: WirednsDnstapIncomplete
        expr: wiredns_dnstap_down == 1 or rate(wiredns_dnstap_dropped_queries_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} cannot write all queries to dnstap. See wirednsctl status."}
      - alert: WirednsDaemonOverloaded
        expr: sum without (reason) (rate(wiredns_kernel_passed_total{reason=~"ring_full|over_budget|daemon_late"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "wiredns on {{ $labels.instance }} cannot keep up, and lets queries go on to the cluster's DNS. wirednsctl top shows who asks most."}
