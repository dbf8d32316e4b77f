{{- if .Values.openshift.dnsOperator }}
{{- if or (ne .Values.mode "standalone") .Values.dnsService.create (not (include "wiredns.hasController" .)) }}
{{- fail "openshift.dnsOperator needs mode=standalone and the controller, which creates the DNS Service: set mode=standalone, leave controller.enabled on auto, and leave dnsService.create off" }}
{{- end }}
{{- $name := printf "%s-dns-operator" .Release.Name -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [operator.openshift.io]
    resources: [dnses]
    verbs: [create]
  - apiGroups: [operator.openshift.io]
    resources: [dnses/status]
    resourceNames: [default]
    verbs: [patch]
  # OpenShift's own operator, whose namespace may not exist.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [dns-operator]
    verbs: [list, watch]
  # The service network.
  - apiGroups: [config.openshift.io]
    resources: [networks]
    resourceNames: [cluster]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [servicecidrs]
    resourceNames: [kubernetes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "wiredns.controllerSubject" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [create]
  - apiGroups: [""]
    resources: [services]
    resourceNames: [dns-default]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ .Release.Name }}]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "wiredns.controllerSubject" . }}
{{- if eq .Release.Namespace "openshift-dns" }}
---
# OpenShift's operator leaves a policy there that denies all, and the controller must reach the API.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      {{- include "wiredns.labels" . | nindent 6 }}
      app.kubernetes.io/component: controller
  policyTypes: [Egress]
  egress: [{}]
{{- end }}
{{- end }}
