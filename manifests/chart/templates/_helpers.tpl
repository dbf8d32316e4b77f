{{- define "wiredns.labels" -}}
app.kubernetes.io/name: wiredns
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "wiredns.metadata" -}}
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "wiredns.labels" . | nindent 2 }}
{{- end }}

{{- define "wiredns.image" -}}
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "wiredns.pullSecrets" -}}
{{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
{{- end }}
{{- end }}

{{/* Helm reads every number as a float, and would print a large one with an exponent. */}}
{{- define "wiredns.flags" -}}
{{- range $key, $values := . }}
{{- range kindIs "slice" $values | ternary $values (list $values) }}
- {{ printf "--%s=%v" (kebabcase $key) (kindIs "float64" . | ternary (int64 .) .) | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "wiredns.subject" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}
    namespace: {{ .Release.Namespace }}
{{- end }}
