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
{{- if not (kindIs "invalid" .) }}
- {{ printf "--%s=%v" (kebabcase $key) (kindIs "float64" . | ternary (int64 .) .) | quote }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- define "wiredns.pinDir" -}}
{{- $folder := "/sys/fs/bpf/wiredns" }}
{{- range $key, $value := .Values.config }}
{{- if and $value (eq (kebabcase $key) "pin-dir") }}{{ $folder = $value }}{{ end }}
{{- end }}
{{- $folder }}
{{- end }}

{{- define "wiredns.nodeSelector" -}}
nodeSelector:
  {{- range $key, $value := . }}
  {{ $key }}: {{ $value | toString | quote }}
  {{- end }}
{{- end }}

{{- define "wiredns.subject" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}
    namespace: {{ .Release.Namespace }}
{{- end }}

{{/* With --reuse-values, an upgrade from before `admin` has no such key. */}}
{{- define "wiredns.hasAdmin" -}}
{{- if (.Values.admin).enabled }}true{{ end }}
{{- end }}

{{- define "wiredns.adminPort" -}}
{{- .Values.admin.port | default 8082 | int }}
{{- end }}

{{- define "wiredns.adminFlags" -}}
{{- $admin := .Values.admin }}
{{- $port := include "wiredns.adminPort" . }}
{{- $flags := dict "admin-token-file" "/etc/wiredns/admin/token" "admin" (printf "127.0.0.1:%s" $port) "admin-host" $admin.hosts }}
{{- if $admin.tlsSecret }}
{{- $_ := mergeOverwrite $flags (dict "admin" (printf ":%s" $port) "admin-tls-cert" "/etc/wiredns/admin-tls/tls.crt" "admin-tls-key" "/etc/wiredns/admin-tls/tls.key") }}
{{- else if $admin.insecure }}
{{- $service := printf "%s-admin" .Release.Name }}
{{- $scoped := printf "%s.%s" $service .Release.Namespace }}
{{- $domain := index .Values.config "cluster-domain" | default .Values.config.clusterDomain | default "cluster.local" }}
{{- $hosts := concat (list $service $scoped (printf "%s.svc" $scoped) (printf "%s.svc.%s" $scoped $domain)) ($admin.hosts | default list) }}
{{- $_ := mergeOverwrite $flags (dict "admin" (printf ":%s" $port) "admin-insecure" true "admin-host" (uniq $hosts)) }}
{{- end }}
{{- if .Values.vdns.kubevirt }}{{ $_ := set $flags "kubevirt" true }}{{ end }}
{{- include "wiredns.flags" (merge $flags (pick .Values.config "vdns-defaults" "vdnsDefaults" "default-ttl" "defaultTtl")) }}
{{- end }}

{{- define "wiredns.hasController" -}}
{{- $stated := .Values.controller.enabled }}
{{- if kindIs "bool" $stated | ternary $stated (or .Values.externalDns.sources (include "wiredns.hasAdmin" .) .Values.openshift.dnsOperator) }}true{{ end }}
{{- end }}

{{- define "wiredns.controllerSubject" -}}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-controller
    namespace: {{ .Release.Namespace }}
{{- end }}

{{/* The nodes and the controller must evaluate objects alike. */}}
{{- define "wiredns.sourceFlags" -}}
{{- if or .Values.config.source .Values.controller.config.source }}
{{- fail "config.source and controller.config.source cannot be set: name the sources in externalDns.sources" }}
{{- end }}
{{- with .Values.externalDns }}
{{- if .sources }}
{{- $isFiltered := .domainFilter }}
{{- range $key, $value := .config }}
{{- if and $value (eq (kebabcase $key) "regex-domain-filter") }}{{ $isFiltered = true }}{{ end }}
{{- end }}
{{- if not $isFiltered }}
{{- fail "externalDns.sources needs externalDns.domainFilter: list the domains in which objects may have names. Without it, any namespace could take any name" }}
{{- end }}
{{- include "wiredns.flags" (dict "source" .sources "domain-filter" .domainFilter "crd-source-apiversion" .crd.apiVersion "crd-source-kind" .crd.kind) }}
{{- include "wiredns.flags" .config }}
{{- end }}
{{- end }}
{{- end }}
