# ExternalDNS objects. Serve them with: wirednsd --records manifests/examples --zone example.test
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: web
  namespace: default
spec:
  endpoints:
    - dnsName: web.example.test
      recordType: A
      recordTTL: 60
      targets: [192.0.2.10, 192.0.2.11]
    - dnsName: web.example.test
      recordType: AAAA
      recordTTL: 60
      targets: ["2001:db8::10"]
    - dnsName: www.example.test
      recordType: CNAME
      targets: [web.example.test]
    - dnsName: _http._tcp.example.test
      recordType: SRV
      targets: ["0 50 80 web.example.test."]
    - dnsName: "*.apps.example.test"
      recordType: A
      targets: [192.0.2.20]
    - dnsName: example.test
      recordType: TXT
      targets: ["v=spf1 -all"]
---
# Outside every zone of ours, so it overlays the upstream: this name's other types are forwarded.
apiVersion: externaldns.k8s.io/v1alpha1
kind: DNSEndpoint
metadata:
  name: registry
  namespace: default
spec:
  endpoints:
    - dnsName: registry.example.com
      recordType: A
      targets: [192.0.2.30]
