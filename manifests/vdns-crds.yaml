# kubectl apply -f manifests/vdns-crds.yaml
# Written by scripts/manifests: change the chart, not this.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualdnses.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: VirtualDNS
    plural: virtualdnses
    shortNames:
    - vdns
    singular: virtualdns
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Domain, type: string, jsonPath: .spec.domain}
        - {name: Order, type: string, jsonPath: .spec.order}
        - {name: Next, type: string, jsonPath: .spec.next}
        - {name: External, type: boolean, jsonPath: .spec.external}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A virtual DNS server, which is authoritative for one domain.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [domain]
              properties:
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                domain:
                  maxLength: 181
                  minLength: 1
                  type: string
                dynamic:
                  description: VMs and floating IPs get records. The default.
                  type: boolean
                external:
                  description: Outside clients see its zones.
                  type: boolean
                externalSince:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                fallthrough:
                  description: Names that its domain lacks go to the next server.
                  type: boolean
                floatingName:
                  description: The default is dashed-ip-tenant-name.
                  enum:
                  - dashed-ip
                  - dashed-ip-tenant-name
                  - vm-name
                  - vm-name-tenant-name
                  type: string
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
                negativeTTL:
                  description: For negative answers. The default is 30.
                  format: int64
                  maximum: 2147483647
                  minimum: 0
                  type: integer
                next:
                  description: 'Where other names go: a VirtualDNS, @host, or up to 8 addresses with
                    commas.'
                  maxLength: 512
                  type: string
                order:
                  description: The default is random.
                  enum:
                  - fixed
                  - round-robin
                  - random
                  type: string
                reverse:
                  description: Its networks have PTR records. The default.
                  type: boolean
                ttl:
                  description: For records that state none.
                  format: int64
                  maximum: 2147483647
                  minimum: 0
                  type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualdnsrecords.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: VirtualDNSRecord
    plural: virtualdnsrecords
    singular: virtualdnsrecord
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Vdns, type: string, jsonPath: .spec.vdns}
        - {name: DnsName, type: string, jsonPath: .spec.dnsName}
        - {name: Type, type: string, jsonPath: .spec.type}
        - {name: Data, type: string, jsonPath: .spec.data}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: One static record of a virtual DNS server.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [vdns, dnsName, type, data]
              properties:
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                data:
                  description: An NS's may be a VirtualDNS or an address.
                  maxLength: 4096
                  type: string
                dnsName:
                  description: It gains the domain. A PTR's may be an address.
                  maxLength: 255
                  type: string
                external:
                  description: Outside clients see it if they see its server. The default.
                  type: boolean
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
                ttl:
                  format: int64
                  maximum: 2147483647
                  minimum: 0
                  type: integer
                type:
                  maxLength: 16
                  type: string
                vdns:
                  maxLength: 255
                  type: string
                vm:
                  description: The whole name of the VM that has registered it by UPDATE.
                  maxLength: 255
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: networkipams.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: NetworkIPAM
    plural: networkipams
    shortNames:
    - ipam
    singular: networkipam
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .spec.mode}
        - {name: Vdns, type: string, jsonPath: .spec.vdns}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Chooses the DNS of the networks that refer to it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                domain:
                  description: For default and tenant mode.
                  maxLength: 181
                  type: string
                mode:
                  description: The default is default.
                  enum:
                  - none
                  - default
                  - tenant
                  - virtual
                  type: string
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
                servers:
                  description: 'For tenant mode: what DHCP tells of.'
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                tenant:
                  description: Its project, for a name that has none.
                  maxLength: 255
                  type: string
                vdns:
                  description: For virtual mode.
                  maxLength: 255
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualnetworks.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: VirtualNetwork
    plural: virtualnetworks
    singular: virtualnetwork
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Ipam, type: string, jsonPath: .spec.ipam}
        - {name: Subnets, type: string, jsonPath: .spec.subnets}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A tenant's network.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                dhcpTag:
                  description: Its tag in the dnsmasq options file.
                  maxLength: 255
                  type: string
                dns:
                  description: What VMs are to ask. The default is the gateway.
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                gateways:
                  description: The default is each subnet's first address.
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                ipam:
                  description: The default is its project's default IPAM, else the global one.
                  maxLength: 255
                  type: string
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
                nameServers:
                  description: Each subnet whose VMs DHCP sends to other servers, followed by those
                    as /32 or /128.
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+/[0-9]+$
                    type: string
                  maxItems: 64
                  type: array
                subnets:
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+/[0-9]+$
                    type: string
                  maxItems: 64
                  type: array
                tenant:
                  description: Its project, for a name that has none.
                  maxLength: 255
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualinterfaces.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: VirtualInterface
    plural: virtualinterfaces
    singular: virtualinterface
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Network, type: string, jsonPath: .spec.network}
        - {name: Addresses, type: string, jsonPath: .spec.addresses}
        - {name: Host, type: string, jsonPath: .spec.host}
        - {name: Dev, type: string, jsonPath: .spec.dev}
        - {name: Running, type: boolean, jsonPath: .spec.running}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A VM's interface in one network.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [network]
              properties:
                addresses:
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                attachment:
                  description: A new value binds it to the link that now has that name.
                  format: int64
                  type: integer
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                dev:
                  description: That link.
                  maxLength: 15
                  type: string
                external:
                  description: Outside clients see it if they see its server. The default.
                  type: boolean
                host:
                  description: The host that has its link.
                  maxLength: 255
                  type: string
                hostname:
                  description: Its name in DNS. The default is its name.
                  maxLength: 255
                  type: string
                leased:
                  description: Set by its host, from dnsmasq's leases.
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                mac:
                  pattern: ^([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}$
                  type: string
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
                network:
                  maxLength: 255
                  type: string
                running:
                  description: The default. A stopped VM has no records.
                  type: boolean
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: floatingips.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: FloatingIP
    plural: floatingips
    singular: floatingip
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Address, type: string, jsonPath: .spec.address}
        - {name: Network, type: string, jsonPath: .spec.network}
        - {name: Vm, type: string, jsonPath: .spec.vm}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: An address that has a name while it belongs to a running VM.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [address, network]
              properties:
                address:
                  maxLength: 49
                  pattern: ^[0-9a-fA-F:.]+$
                  type: string
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                external:
                  description: Outside clients see it if they see its server. The default.
                  type: boolean
                network:
                  description: The one that the address is from.
                  maxLength: 255
                  type: string
                vm:
                  description: A VirtualInterface, as NETWORK:NAME.
                  maxLength: 255
                  type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: linklocalservices.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    kind: LinkLocalService
    plural: linklocalservices
    singular: linklocalservice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Addresses, type: string, jsonPath: .spec.addresses}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A name that every VM in default or virtual mode can resolve.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [addresses]
              properties:
                addresses:
                  items:
                    maxLength: 49
                    pattern: ^[0-9a-fA-F:.]+$
                    type: string
                  maxItems: 64
                  type: array
                created:
                  description: Set by wirednsctl. Microseconds since 1970.
                  format: int64
                  type: integer
                name:
                  description: Its colon-joined name, or the last part of that. The default is metadata.name.
                  maxLength: 255
                  type: string
