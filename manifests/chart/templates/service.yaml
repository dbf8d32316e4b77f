{{- $standalone := eq .Values.mode "standalone" }}
{{- if $standalone | ternary .Values.dnsService.create .Values.stub.enabled -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $standalone | ternary .Values.dnsService.name .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "wiredns.labels" . | nindent 4 }}
spec:
  {{- with $standalone | ternary .Values.dnsService.clusterIPs (compact (list .Values.stub.clusterIP)) }}
  clusterIP: {{ first . | quote }}
  clusterIPs: {{ toJson . }}
  ipFamilyPolicy: {{ gt (len .) 1 | ternary "RequireDualStack" "SingleStack" }}
  {{- end }}
  selector:
    {{- include "wiredns.labels" . | nindent 4 }}
    app.kubernetes.io/component: node
  ports:
    - {name: dns, port: 53, targetPort: dns, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp, protocol: TCP}
{{- end }}
