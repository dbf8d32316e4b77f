{{- if include "wiredns.hasAdmin" . }}
{{- if not (and .Values.vdns.enabled (include "wiredns.hasController" .)) }}
{{- fail "admin.enabled needs vdns.enabled and the controller: set vdns.enabled=true, and leave controller.enabled on auto" }}
{{- end }}
{{- $name := printf "%s-admin" .Release.Name }}
{{- $admin := .Values.admin -}}
# The controller's own, so that the nodes can do without vdns.writable.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  - apiGroups: [vdns.wiredns.io]
    resources: [virtualdnses, virtualdnsrecords, networkipams]
    verbs: [create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "wiredns.controllerSubject" . }}
{{- if not $admin.tokenSecret }}
---
# An upgrade keeps the token that is there.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 48 | b64enc) (lookup "v1" "Secret" .Release.Namespace $name) | quote }}
{{- end }}
{{- if or $admin.tlsSecret $admin.insecure }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
spec:
  type: {{ $admin.serviceType | default "ClusterIP" }}
  # A replica sees another's change a moment later, and a script reads what it has just written.
  sessionAffinity: ClientIP
  selector:
    {{- include "wiredns.labels" . | nindent 4 }}
    app.kubernetes.io/component: controller
  ports:
    - {name: admin, port: {{ include "wiredns.adminPort" . }}, targetPort: admin}
{{- end }}
{{- end }}
