apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [namespaces, services, pods, nodes]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [dnses]
    verbs: [list, watch]
  # Policies, and which kinds of them are installed.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io, crd.projectcalico.org, projectcalico.org, crd.antrea.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [cilium.io, crd.projectcalico.org, projectcalico.org, crd.antrea.io, policy.networking.k8s.io, networking.gke.io, networking.k8s.aws, k8s.ovn.org]
    resources:
      - adminnetworkpolicies
      - applicationnetworkpolicies
      - baselineadminnetworkpolicies
      - ciliumclusterwidenetworkpolicies
      - ciliumnetworkpolicies
      - clusternetworkpolicies
      - egressfirewalls
      - fqdnnetworkpolicies
      - globalnetworkpolicies
    verbs: [list, watch]
  # To tell an uninstall from a rollout, and for `wirednsctl doctor`.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ .Release.Name }}, node-local-dns]
    verbs: [get]
  # The Corefiles of CoreDNS and of NodeLocal DNSCache, and what they import.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - coredns
      - coredns-custom
      - dns-default
      - kube-dns
      - node-local-dns
      - nodelocaldns
      - rke2-coredns-rke2-coredns
      {{- range .Values.corefileConfigMaps }}
      - {{ quote . }}
      {{- end }}
    verbs: [get, list, watch]
  {{- with .Values.externalDns }}
  {{- if has "crd" .sources }}
  - apiGroups: [{{ dir .crd.apiVersion }}]
    resources: [{{ .crd.plural }}]
    verbs: [list, watch]
  {{- end }}
  {{- if has "ingress" .sources }}
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list, watch]
  {{- end }}
  {{- $routes := list }}
  {{- range .sources }}
  {{- if hasPrefix "gateway-" . }}{{ $routes = append $routes (printf "%ss" (trimPrefix "gateway-" .)) }}{{ end }}
  {{- end }}
  {{- if $routes }}
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, {{ join ", " $routes }}]
    verbs: [list, watch]
  {{- end }}
  {{- if .sources }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $.Release.Name }}-owners]
    verbs: [list, watch]
  {{- end }}
  {{- end }}
  {{- if .Values.vdns.enabled }}
  - apiGroups: [vdns.wiredns.io]
    resources: [{{ range $i, $kind := (.Files.Get "vdns-kinds.yaml" | fromYaml).kinds }}{{ if $i }}, {{ end }}{{ .names.plural }}{{ end }}]
    verbs: [list, watch{{ if .Values.vdns.writable }}, create, patch, delete{{ end }}]
  {{- if .Values.vdns.kubevirt }}
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list, watch]
  {{- end }}
  {{- end }}
  {{- if .Values.nameResolver.enabled }}
  - apiGroups: [network.openshift.io]
    resources: [dnsnameresolvers]
    verbs: [get, list, watch]
  - apiGroups: [network.openshift.io]
    resources: [dnsnameresolvers/status]
    verbs: [update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name }}
{{ include "wiredns.subject" . }}
