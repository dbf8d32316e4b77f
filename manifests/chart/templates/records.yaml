{{- with .Values.records -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "wiredns.metadata" $ | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
