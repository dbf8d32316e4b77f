{{- if .Values.metrics.podMonitor }}
{{- if not .Values.metrics.enabled }}
{{- fail "metrics.podMonitor needs metrics.enabled=true, so that Prometheus can reach the nodes' metrics" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
    {{- with .Values.metrics.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "wiredns.labels" . | nindent 6 }}
      app.kubernetes.io/component: node
  podMetricsEndpoints:
    - port: metrics
{{- end }}
{{- if .Values.metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
    {{- with .Values.metrics.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  wiredns.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
