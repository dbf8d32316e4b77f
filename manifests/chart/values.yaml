# wiredns's image. Build it with scripts/image or manifests/Containerfile, and push it to your registry.
image:
  repository: localhost/wiredns
  tag: "" # empty means the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# takeover: answer the queries that pods send to the cluster's DNS Service, and forward to that
#   Service what wiredns cannot answer itself.
# shadow: answer nothing, and report which of wiredns's answers would differ from the cluster's DNS.
# standalone: replace CoreDNS as the backend of the DNS Service, and forward straight to the upstreams.
mode: takeover

# Any of wirednsd's flags, without the dashes. A list repeats the flag.
#   config: {cluster-ttl: 30, pass: [legacy.svc.cluster.local], attach: [eth0]}
config: {}

# The folder where the nodes' container runtime keeps the pods' network namespaces. wiredns enters
# them to check that each pod may reach the cluster's DNS. With cri-dockerd, set /var/run/docker/netns.
# "" mounts nothing.
netnsDir: /var/run/netns

# wiredns follows CoreDNS's Corefile, and may read the usual ConfigMaps for that. List here any other
# ConfigMap from which the DNS pods read a Corefile, an import or a hosts file.
corefileConfigMaps: []

# Records of your own. Each key is a file's name, and its value is the file: Kubernetes objects, a zone
# file, a hosts file or a blocklist (*.block). A change restarts no pod.
records: {}
# Domains to block: they and all names below them get NXDOMAIN. A change restarts no pod.
block: []
# ConfigMaps of your own with more files of records, for what does not fit in the chart's ConfigMap (1 MiB).
recordsConfigMaps: []

# Sends all queries to the cluster's own DNS again, even while the daemon keeps crashing.
# none: on no node. all: on every node. labelled: on the nodes with the label wiredns.io/bypass=true.
bypass: none

# The port on each node to which a Service sends queries, in standalone mode or with stub.enabled.
port: 5300
# The port for the kubelet's probes and for metrics, on each node's loopback address.
healthPort: 8953

metrics:
  enabled: false # serve healthPort on the node's IPv4 addresses too
  podMonitor: false # create a PodMonitor for the Prometheus Operator
  alerts: false # create a PrometheusRule with wiredns's alerts
  labels: {} # labels for those two objects, by which the operator selects them
  dashboard: false # create a ConfigMap with a dashboard, for Grafana's sidecar

# A Service at which CoreDNS can ask for the names that only wiredns has.
stub:
  enabled: false
  clusterIP: ""

# Creates the DNS Service in standalone mode, for a cluster that has none.
dnsService:
  create: false
  name: kube-dns
  clusterIPs: [] # the kubelet's --cluster-dns

# For OpenShift: adds the SecurityContextConstraints, and the right to read the DNS resource's CA bundles.
openshift:
  enabled: false
  # Do the job of OpenShift's DNS operator while it is scaled down. This needs standalone mode. The
  # controller then maintains the Service dns-default in this release's namespace, and the DNS resource's status.
  dnsOperator: false

# Write the addresses that pods resolve into the status of OpenShift's DNSNameResolver objects.
# This gives every node the right to write that status.
nameResolver:
  enabled: false

# Serve the names that ExternalDNS would publish for the cluster's objects.
externalDns:
  # The kinds of object to read: crd, service, ingress, gateway-httproute, gateway-grpcroute,
  # gateway-tlsroute, gateway-tcproute or gateway-udproute.
  sources: []
  # The domains in which those objects may have names. Sources need this, or regex-domain-filter in config.
  domainFilter: []
  # More ExternalDNS flags, without the dashes. They go to both the nodes and the controller.
  #   config: {grant-domain: [shop.example.com=shop], write-status: false}
  #   config: {ingress-class: [internal], gateway-name: internal}
  config: {}
  crd: {apiVersion: externaldns.k8s.io/v1alpha1, kind: DNSEndpoint, plural: dnsendpoints}
  installCrd: false # install the DNSEndpoint CRD, in a cluster that has no ExternalDNS
  # Run a real ExternalDNS in the controller's pod, for the sources that wiredns does not read itself.
  webhook:
    enabled: false
    image: "" # ExternalDNS's image
    args: [] # such as --source=istio-gateway, --policy=sync
    rules: [] # the RBAC rules that those sources need

# Virtual DNS for VMs.
vdns:
  enabled: false
  installCrds: true
  kubevirt: false # read VirtualMachineInstances too
  writable: true # let nodes change these objects: for wirednsctl, and when a VM's link is gone

# The web console and the API for editing virtual DNS. They run in the controller, and need vdns.enabled.
# With neither tlsSecret nor insecure there is no Service, and only `kubectl port-forward` reaches them.
admin:
  enabled: false
  port: 8082
  tokenSecret: "" # a Secret with the key `token`; if empty, the chart creates RELEASE-admin
  tlsSecret: "" # a Secret with tls.crt and tls.key, as cert-manager makes it
  insecure: false # create the Service without TLS, so that tokens travel in the clear
  hosts: [] # more host names by which the console is reached without TLS, such as an Ingress's
  serviceType: ClusterIP

# A Deployment for the cluster-wide work. It refreshes DNSNameResolver objects. For ExternalDNS's objects
# it records which one owns each name, and writes their status and Events.
controller:
  # true, false or auto. auto runs it if externalDns.sources, admin.enabled or openshift.dnsOperator is set.
  enabled: auto
  replicas: 2
  config: {}
  resources:
    requests: {cpu: 10m, memory: 32Mi}

# A FlowSchema for the nodes' lists and watches, on Kubernetes 1.29 and later.
flowControl:
  enabled: true
  shares: 20 # the concurrency shares of the priority level that the chart creates for them
  priorityLevel: "" # an existing priority level, to use instead

# Add a label here to roll out node by node.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
maxUnavailable: 10%
podAnnotations: {}
# There are no limits: memory grows with the cluster, and CPU throttling would delay the daemon's answers.
# The request is what 10,000 Services with 150,000 headless endpoints take, BPF maps included.
resources:
  requests: {cpu: 25m, memory: 48Mi}

# Runs a Job on each of these nodes, which removes BPF programs that an uninstall left behind.
cleanup:
  nodes: []
