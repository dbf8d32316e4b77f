{{- if and .Values.vdns.enabled .Values.vdns.installCrds }}
{{- range $kind := (.Files.Get "vdns-kinds.yaml" | fromYaml).kinds }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ .names.plural }}.vdns.wiredns.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: vdns.wiredns.io
  scope: Cluster
  names:
    categories: [wiredns]
    {{- toYaml .names | nindent 4 }}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        {{- range .columns }}
        {{- $type := eq (get $kind.fields .).type "boolean" | ternary "boolean" "string" }}
        - {name: {{ title . }}, type: {{ $type }}, jsonPath: .spec.{{ . }}}
        {{- end }}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: {{ .description }}
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              {{- with .required }}
              required: [{{ join ", " . }}]
              {{- end }}
              properties:
                {{- toYaml .fields | nindent 16 }}
{{- end }}
{{- end }}
