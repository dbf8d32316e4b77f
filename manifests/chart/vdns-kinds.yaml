# The fields and printer columns of each virtual DNS kind, for templates/vdns-crds.yaml.
shared:
  text: &text {type: string, maxLength: 255}
  name: &name
    <<: *text
    description: Its colon-joined name, or the last part of that. The default is metadata.name.
  seconds: &seconds {type: integer, format: int64, minimum: 0, maximum: 2147483647}
  time: &time {type: integer, format: int64, description: Set by wirednsctl. Microseconds since 1970.}
  address: &address {type: string, maxLength: 49, pattern: "^[0-9a-fA-F:.]+$"}
  addresses: &addresses {type: array, maxItems: 64, items: *address}
  shown: &shown {type: boolean, description: Outside clients see it if they see its server. The default.}
  tenant: &tenant {<<: *text, description: "Its project, for a name that has none."}

kinds:
  - names: {kind: VirtualDNS, plural: virtualdnses, singular: virtualdns, shortNames: [vdns]}
    description: A virtual DNS server, which is authoritative for one domain.
    required: [domain]
    columns: [domain, order, next, external]
    fields:
      name: *name
      domain: {type: string, minLength: 1, maxLength: 181}
      ttl: {<<: *seconds, description: For records that state none.}
      negativeTTL: {<<: *seconds, description: For negative answers. The default is 30.}
      order: {type: string, enum: [fixed, round-robin, random], description: The default is random.}
      next:
        type: string
        maxLength: 512
        description: "Where other names go: a VirtualDNS, @host, or up to 8 addresses with commas."
      dynamic: {type: boolean, description: VMs and floating IPs get records. The default.}
      reverse: {type: boolean, description: Its networks have PTR records. The default.}
      fallthrough: {type: boolean, description: Names that its domain lacks go to the next server.}
      external: {type: boolean, description: Outside clients see its zones.}
      floatingName:
        type: string
        enum: [dashed-ip, dashed-ip-tenant-name, vm-name, vm-name-tenant-name]
        description: The default is dashed-ip-tenant-name.
      externalSince: *time
      created: *time

  - names: {kind: VirtualDNSRecord, plural: virtualdnsrecords, singular: virtualdnsrecord}
    description: One static record of a virtual DNS server.
    required: [vdns, dnsName, type, data]
    columns: [vdns, dnsName, type, data]
    fields:
      name: *name
      vdns: *text
      dnsName: {<<: *text, description: It gains the domain. A PTR's may be an address.}
      type: {type: string, maxLength: 16}
      data: {type: string, maxLength: 4096, description: An NS's may be a VirtualDNS or an address.}
      ttl: *seconds
      external: *shown
      vm: {<<: *text, description: The whole name of the VM that has registered it by UPDATE.}
      created: *time

  - names: {kind: NetworkIPAM, plural: networkipams, singular: networkipam, shortNames: [ipam]}
    description: Chooses the DNS of the networks that refer to it.
    columns: [mode, vdns]
    fields:
      name: *name
      tenant: *tenant
      mode: {type: string, enum: [none, default, tenant, virtual], description: The default is default.}
      vdns: {<<: *text, description: For virtual mode.}
      servers: {<<: *addresses, description: "For tenant mode: what DHCP tells of."}
      domain: {type: string, maxLength: 181, description: For default and tenant mode.}
      created: *time

  - names: {kind: VirtualNetwork, plural: virtualnetworks, singular: virtualnetwork}
    description: A tenant's network.
    columns: [ipam, subnets]
    fields:
      name: *name
      tenant: *tenant
      ipam: {<<: *text, description: "The default is its project's default IPAM, else the global one."}
      subnets: &prefixes
        type: array
        maxItems: 64
        items: {type: string, maxLength: 49, pattern: "^[0-9a-fA-F:.]+/[0-9]+$"}
      gateways: {<<: *addresses, description: The default is each subnet's first address.}
      dns: {<<: *addresses, description: What VMs are to ask. The default is the gateway.}
      nameServers:
        <<: *prefixes
        description: Each subnet whose VMs DHCP sends to other servers, followed by those as /32 or /128.
      dhcpTag: {<<: *text, description: Its tag in the dnsmasq options file.}
      created: *time

  - names: {kind: VirtualInterface, plural: virtualinterfaces, singular: virtualinterface}
    description: A VM's interface in one network.
    required: [network]
    columns: [network, addresses, host, dev, running]
    fields:
      name: *name
      network: *text
      hostname: {<<: *text, description: Its name in DNS. The default is its name.}
      addresses: *addresses
      mac: {type: string, pattern: "^([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}$"}
      leased: {<<: *addresses, description: "Set by its host, from dnsmasq's leases."}
      host: {<<: *text, description: The host that has its link.}
      dev: {type: string, maxLength: 15, description: That link.}
      running: {type: boolean, description: The default. A stopped VM has no records.}
      external: *shown
      attachment: {<<: *time, description: A new value binds it to the link that now has that name.}
      created: *time

  - names: {kind: FloatingIP, plural: floatingips, singular: floatingip}
    description: An address that has a name while it belongs to a running VM.
    required: [address, network]
    columns: [address, network, vm]
    fields:
      address: *address
      network: {<<: *text, description: The one that the address is from.}
      vm: {<<: *text, description: "A VirtualInterface, as NETWORK:NAME."}
      external: *shown
      created: *time

  - names: {kind: LinkLocalService, plural: linklocalservices, singular: linklocalservice}
    description: A name that every VM in default or virtual mode can resolve.
    required: [addresses]
    columns: [addresses]
    fields:
      name: *name
      addresses: *addresses
      created: *time
