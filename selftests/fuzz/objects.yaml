kind: Service
metadata:
  name: web
  namespace: default
  labels: {a: B, dns: route53}
  annotations:
    external-dns.kubernetes.io/hostname: web.test,www.test
    external-dns.alpha.kubernetes.io/ttl: 1h30m
    domainName: old.test
  creationTimestamp: "2020-01-01T00:00:00Z"
  managedFields: [{a: "]"}]
spec:
  type: NodePort
  clusterIP: 10.96.0.1
  clusterIPs: [10.96.0.1, "fd00::1"]
  ports: [{name: http, port: 80, nodePort: 30080, protocol: TCP}]
  rules: [{host: in.test}]
  tls: [{hosts: [tls.test]}]
status:
  loadBalancer: {ingress: [{ip: 192.0.2.1}, {hostname: lb.test}]}
  addresses: [{type: InternalIP, address: 10.0.0.1}]
---
kind: Service
metadata: {name: db, namespace: default}
spec: {clusterIP: None, selector: {a: b}}
---
kind: Service
metadata: {name: out, namespace: default}
spec: {type: ExternalName, externalName: web.default.svc.cluster.local}
---
kind: EndpointSlice
metadata: {name: db-1, namespace: default, labels: {kubernetes.io/service-name: db}}
addressType: IPv4
ports: [{name: sql, port: 5432}]
endpoints: [{addresses: [10.1.0.1], hostname: a, conditions: {ready: true}, targetRef: {kind: Pod, name: a}}]
---
apiVersion: operator.openshift.io/v1
kind: DNS
metadata: {name: default}
spec:
  cache: {positiveTTL: 1h, negativeTTL: 0.5m}
  upstreamResolvers: {policy: Random, upstreams: [{type: Network, address: 192.0.2.1, port: 53}]}
  servers:
    - name: a
      zones: [a.test]
      forwardPlugin:
        upstreams: ["192.0.2.2:853"]
        transportConfig: {transport: TLS, tls: {serverName: a.test, caBundle: {name: ca}}}
status: {clusterDomain: k.test, clusterIP: 10.96.0.10}
---
kind: VirtualMachineInstance
metadata: {name: vm, namespace: default}
spec: {hostname: h, networks: [{name: a, pod: {}}, {name: b, multus: {networkName: x/y}}]}
status: {phase: Running, interfaces: [{name: a, ipAddresses: [10.0.0.5]}]}
---
virtual-DNSs:
  - virtual-DNS:
      uuid: v
      fq_name: [d, v]
      virtual_DNS_data: {domain_name: v.test, record_order: fixed, dynamic_records_from_client: true}
---
virtual-networks:
  - virtual-network:
      uuid: n
      fq_name: [d, p, n]
      network_ipam_refs:
        - {to: [d, p, i], attr: {ipam_subnets: [{subnet: {ip_prefix: 10.0.0.0, ip_prefix_len: 24}}]}}
---
kind: HTTPRoute
metadata: {name: default, namespace: default, labels: {a: b}}
spec:
  hostnames: ["*.route.test", www.route.test]
  parentRefs: [{name: default}, {kind: ListenerSet, name: more}]
  listeners:
    - name: web
      port: 80
      protocol: HTTP
      hostname: "*.test"
      allowedRoutes: {kinds: [{kind: HTTPRoute}], namespaces: {from: Selector, selector: {matchLabels: {a: b}}}}
status:
  addresses: [{value: 192.0.2.1}, {value: lb.test}]
  parents: [{parentRef: {name: default, sectionName: web, port: 80}, conditions: [{type: Accepted, status: "True"}]}]
