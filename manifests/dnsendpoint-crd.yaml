# kubectl apply -f manifests/dnsendpoint-crd.yaml
# Written by scripts/manifests: change the chart, not this.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnsendpoints.externaldns.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, a compatible definition for clusters with no ExternalDNS
    helm.sh/resource-policy: keep
spec:
  group: externaldns.k8s.io
  scope: Namespaced
  names: {kind: DNSEndpoint, listKind: DNSEndpointList, plural: dnsendpoints, singular: dnsendpoint}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: First, type: string, jsonPath: ".spec.endpoints[0].dnsName"}
        - {name: Type, type: string, jsonPath: ".spec.endpoints[0].recordType"}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: DNS records. One object owns each name and type.
          type: object
          properties:
            status:
              type: object
              properties:
                observedGeneration:
                  description: The last generation that was read, whether or not it is served.
                  type: integer
                  format: int64
            spec:
              type: object
              properties:
                endpoints:
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    required: [dnsName, recordType]
                    x-kubernetes-validations:
                      - rule: >-
                          !(self.recordType in ['SRV', 'NAPTR']) || !has(self.targets) ||
                          self.targets.all(target, target.endsWith('.'))
                        message: each SRV or NAPTR target must end in a dot
                      - rule: >-
                          self.recordType != 'PTR' ||
                          self.dnsName.lowerAscii().endsWith('.in-addr.arpa') ||
                          self.dnsName.lowerAscii().endsWith('.ip6.arpa')
                        message: a PTR's dnsName must end in .in-addr.arpa or .ip6.arpa
                      - rule: size(self.dnsName) < 254 || self.dnsName.endsWith('.')
                        message: dnsName is longer than 253 characters
                    properties:
                      dnsName:
                        description: Its first label may be *, or a registry's name for that.
                        type: string
                        maxLength: 254
                        pattern: '^[-\w*]{1,63}(\.[-\w]{1,63})*\.?$'
                      recordType:
                        description: Any type but SOA, by its name or as TYPEn.
                        type: string
                        maxLength: 16
                        anyOf:
                          - enum: [A, AAAA, CNAME, DNAME, MX, NAPTR, NS, PTR, SRV, TXT, CAA, HTTPS,
                                   SVCB, SSHFP, TLSA, URI, A6, AFSDB, AMTRELAY, APL, ATMA, AVC,
                                   BRID, CDNSKEY, CDS, CERT, CSYNC, DHCID, DLV, DNSKEY, DOA, DS,
                                   DSYNC, EID, EUI48, EUI64, GID, GPOS, HHIT, HINFO, HIP, IPSECKEY,
                                   ISDN, KEY, KX, L32, L64, LOC, LP, MB, MD, MF, MG, MINFO, MR,
                                   NID, NIMLOC, NINFO, NSAP, NSAP-PTR, NSEC, NSEC3, NSEC3PARAM,
                                   "NULL", NXT, OPENPGPKEY, PX, RESINFO, RKEY, RP, RRSIG, RT, SIG,
                                   SINK, SMIMEA, SPF, TA, TALINK, UID, UINFO, UNSPEC, WALLET, WKS,
                                   X25, ZONEMD]
                          - pattern: '^TYPE[1-9][0-9]{0,4}$'
                      recordTTL:
                        description: In seconds. 0 is the server's default.
                        type: integer
                        format: int64
                        minimum: 0
                        maximum: 2147483647
                      targets:
                        type: array
                        maxItems: 1000
                        items: {type: string, minLength: 1, maxLength: 4096}
                      setIdentifier: {type: string, maxLength: 255}
                      labels:
                        type: object
                        additionalProperties: {type: string}
                      providerSpecific:
                        type: array
                        maxItems: 100
                        items:
                          type: object
                          properties:
                            name: {type: string, maxLength: 253}
                            value: {type: string, maxLength: 4096}
