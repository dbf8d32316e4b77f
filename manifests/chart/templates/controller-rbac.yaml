{{- if include "wiredns.hasController" . }}
{{- $name := printf "%s-controller" .Release.Name }}
{{- $dns := .Values.externalDns -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Release.Name }}]
    verbs: [get, update]
  {{- if $dns.sources }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Release.Name }}-owners, {{ .Release.Name }}-holders]
    verbs: [list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "wiredns.controllerSubject" . }}
---
# All that a node may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-as-node
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
{{ include "wiredns.controllerSubject" . }}
{{- if $dns.sources }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if has "crd" $dns.sources }}
  - apiGroups: [{{ dir $dns.crd.apiVersion }}]
    resources: [{{ $dns.crd.plural }}/status]
    verbs: [patch]
  {{- end }}
  {{- if $dns.webhook.enabled }}
  {{- with $dns.webhook.rules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "wiredns.controllerSubject" . }}
{{- range list "owners" "holders" }}
---
# Made here, so that the controller need not create ConfigMaps, and an uninstall removes it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  namespace: {{ $.Release.Namespace }}
{{- end }}
{{- end }}
{{- if $dns.webhook.enabled }}
{{- $namespace := $dns.config.namespace | default .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ $namespace }}
rules:
  - apiGroups: [{{ dir $dns.crd.apiVersion }}]
    resources: [{{ $dns.crd.plural }}]
    verbs: [create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-webhook
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-webhook}
{{ include "wiredns.controllerSubject" . }}
{{- end }}
{{- end }}
