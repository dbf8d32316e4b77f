# One tenant's DNS, for `kubectl apply -f` or `wirednsd --records`.
apiVersion: vdns.wiredns.io/v1alpha1
kind: VirtualDNS
metadata: {name: shop}
spec: {domain: shop.test, ttl: 60, order: round-robin, floatingName: vm-name-tenant-name}
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: VirtualDNSRecord
metadata: {name: shop-www}
spec: {vdns: shop, dnsName: www, type: CNAME, data: web1}
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: NetworkIPAM
metadata: {name: shop}
spec: {tenant: sales, mode: virtual, vdns: shop}
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: VirtualNetwork
metadata: {name: front}
spec:
  tenant: sales
  ipam: shop
  subnets: [10.0.0.0/24, "fd00:10::/64", 198.51.100.0/24]
  gateways: [10.0.0.1]
  dns: [10.0.0.2]
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: VirtualInterface
metadata: {name: web1}
# Add `host` and `dev` to answer this VM's own queries, on that link of that host.
spec: {network: "sales:front", addresses: [10.0.0.5, "fd00:10::5"]}
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: FloatingIP
metadata: {name: shop-public}
spec: {address: 198.51.100.7, network: "sales:front", vm: "front:web1"}
---
apiVersion: vdns.wiredns.io/v1alpha1
kind: LinkLocalService
metadata: {name: metadata}
spec: {addresses: [169.254.169.254]}
