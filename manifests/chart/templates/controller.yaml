{{- if .Values.controller.enabled }}
{{- if not .Values.nameResolver.enabled }}
{{- fail "controller.enabled needs nameResolver.enabled: it has no other work" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      {{- include "wiredns.labels" . | nindent 6 }}
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        {{- include "wiredns.labels" . | nindent 8 }}
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: {{ .Release.Name }}
      nodeSelector:
        kubernetes.io/os: linux
      {{- include "wiredns.pullSecrets" . }}
      containers:
        - name: wirednsd
          {{- include "wiredns.image" . | nindent 10 }}
          args:
            - --controller
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}
            - --http=:8080
            {{- with include "wiredns.flags" .Values.controller.config | trim }}
            {{- . | nindent 12 }}
            {{- end }}
          readinessProbe:
            httpGet: {port: 8080, path: /readyz}
            periodSeconds: 2
          livenessProbe:
            httpGet: {port: 8080, path: /healthz}
          resources:
            {{- toYaml .Values.controller.resources | nindent 12 }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Release.Name }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}
{{ include "wiredns.subject" . }}
{{- end }}
