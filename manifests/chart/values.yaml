# Build it with scripts/image or manifests/Containerfile.
image:
  repository: localhost/wiredns
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# takeover: answer for the cluster's DNS Service, and send it the misses.
# shadow: answer nothing, and report what would differ.
# standalone: be that Service's backend, and forward straight upstream.
mode: takeover

# Any of wirednsd's flags, without the dashes. A list repeats the flag.
#   config: {cluster-ttl: 30, pass: [legacy.svc.cluster.local], attach: [eth0]}
config: {}

# Where the nodes' container runtime keeps the pods' network namespaces, from which their paths
# to the cluster's DNS are checked. cri-dockerd has /var/run/docker/netns. "" mounts nothing.
netnsDir: /var/run/netns

# The ConfigMaps that the DNS pods read a Corefile, its imports or a hosts file from, besides the usual ones.
corefileConfigMaps: []

# Records files, by name: objects, zone files, hosts or *.block. A change restarts no pod.
records: {}
# Domains that get NXDOMAIN, with all below them. A change restarts no pod.
block: []
# ConfigMaps of your own with more such files, for what does not fit in the chart's 1 MiB.
recordsConfigMaps: []

# Hands DNS back to the cluster's own, even while the daemon crash-loops: on `all` nodes, or on
# those that are `labelled` wiredns.io/bypass=true.
bypass: none

# The node's port for the Service below, in standalone mode or with the stub.
port: 5300
# The probes' port, on the node's loopback.
healthPort: 8953

metrics:
  enabled: false # serve that port on the node's IPv4 addresses too
  podMonitor: false # these two are for the Prometheus Operator
  alerts: false
  labels: {} # by which it selects them
  dashboard: false # a ConfigMap for Grafana's sidecar

# A Service at which CoreDNS can ask for the names that only wiredns has.
stub:
  enabled: false
  clusterIP: ""

# In standalone mode, for a cluster that has no DNS Service to take over.
dnsService:
  create: false
  name: kube-dns
  clusterIPs: [] # the kubelet's --cluster-dns

# The SecurityContextConstraints, and the right to read the DNS resource's CA bundles.
openshift:
  enabled: false
  # In standalone mode, while OpenShift's DNS operator does not run: the controller keeps the
  # Service dns-default in this release's namespace, and the DNS resource's status.
  dnsOperator: false

# Fill OpenShift's DNSNameResolver objects: the one thing that a node ever writes.
nameResolver:
  enabled: false

# Serve what is written for ExternalDNS.
externalDns:
  # crd, service, ingress; gateway-httproute, and likewise grpcroute, tlsroute, tcproute and udproute
  sources: []
  domainFilter: [] # where they may have names. A source needs one, or regex-domain-filter
  # More of its flags, for the nodes and the controller alike.
  #   config: {grant-domain: [shop.example.com=shop], write-status: false}
  #   config: {ingress-class: [internal], gateway-name: internal}
  config: {}
  crd: {apiVersion: externaldns.k8s.io/v1alpha1, kind: DNSEndpoint, plural: dnsendpoints}
  installCrd: false # for a cluster that has no ExternalDNS
  # A real ExternalDNS beside the controller, for its other sources.
  webhook:
    enabled: false
    image: ""
    args: [] # such as --source=istio-gateway, --policy=sync
    rules: [] # the RBAC rules that those sources need

# Virtual DNS for VMs.
vdns:
  enabled: false
  installCrds: true
  kubevirt: false # read VirtualMachineInstances too
  writable: true # by wirednsctl on any node, and by a node that finds a VM's link gone

# The console and the API that edit virtual DNS, in the controller. They need vdns.enabled.
# With neither tlsSecret nor insecure there is no Service, and only `kubectl port-forward` reaches them.
admin:
  enabled: false
  port: 8082
  tokenSecret: "" # one of your own, with the key `token`; or else the chart makes RELEASE-admin
  tlsSecret: "" # with tls.crt and tls.key, as cert-manager makes it
  insecure: false # let the Service carry tokens in the clear
  hosts: [] # more names by which it is reached without TLS, such as an Ingress's
  serviceType: ClusterIP

# Does what is done once for a cluster: it refreshes DNSNameResolver objects, and records
# the owners, status and Events of ExternalDNS's.
controller:
  enabled: auto # with externalDns.sources, admin.enabled or openshift.dnsOperator; or true or false
  replicas: 2
  config: {}
  resources:
    requests: {cpu: 10m, memory: 32Mi}

# A FlowSchema for the nodes' lists and watches, on Kubernetes 1.29 and later.
flowControl:
  enabled: true
  shares: 20 # of the API server's concurrency, for a priority level of their own
  priorityLevel: "" # an existing one, in its place

# Add a label here to roll out node by node.
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
maxUnavailable: 10%
podAnnotations: {}
# No limit: the memory follows the cluster's size, and throttling would delay every miss.
# The request is what 10,000 Services with 150,000 headless endpoints take, BPF maps included.
resources:
  requests: {cpu: 25m, memory: 48Mi}

# A Job for each of these nodes, which removes the programs where an uninstall did not.
cleanup:
  nodes: []
