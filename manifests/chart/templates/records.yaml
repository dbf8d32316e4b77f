{{- $files := deepCopy (.Values.records | default dict) }}
{{- /* As a flag, a change of config.block would restart every pod. */}}
{{- $more := (.Values.config | default dict).block | default list }}
{{- with concat (.Values.block | default list) (kindIs "slice" $more | ternary $more (list $more)) }}
{{- if hasKey $files "values.block" }}
{{- fail "records has a file values.block, but the chart uses that name for the domains in block: rename your file" }}
{{- end }}
{{- $_ := set $files "values.block" (join "\n" . | replace "," "\n") }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
