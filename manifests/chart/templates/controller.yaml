{{- $webhook := .Values.externalDns.webhook }}
{{- $hasAdmin := include "wiredns.hasAdmin" . }}
{{- if and $webhook.enabled (not (and (include "wiredns.hasController" .) (has "crd" .Values.externalDns.sources))) }}
{{- fail "externalDns.webhook needs the controller, and crd in externalDns.sources: add crd to that list, and leave controller.enabled on auto" }}
{{- end }}
{{- if include "wiredns.hasController" . }}
{{- if not (or .Values.nameResolver.enabled .Values.externalDns.sources $hasAdmin .Values.openshift.dnsOperator) }}
{{- fail "controller.enabled needs nameResolver.enabled or externalDns.sources, or admin.enabled or openshift.dnsOperator. Without one of them the controller has nothing to do, so set controller.enabled=auto" }}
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
      serviceAccountName: {{ .Release.Name }}-controller
      {{- if .Values.openshift.dnsOperator }}
      # The cluster has no DNS without it.
      priorityClassName: system-cluster-critical
      {{- end }}
      nodeSelector:
        kubernetes.io/os: linux
      {{- include "wiredns.pullSecrets" . }}
      {{- if $hasAdmin }}
      securityContext: {fsGroup: 65534}
      volumes:
        - name: admin
          secret:
            secretName: {{ .Values.admin.tokenSecret | default (printf "%s-admin" .Release.Name) | quote }}
            defaultMode: 0440
        {{- with .Values.admin.tlsSecret }}
        - name: admin-tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
      {{- end }}
      containers:
        - name: wirednsd
          {{- include "wiredns.image" . | nindent 10 }}
          args:
            - --controller
            - --lease={{ .Release.Namespace }}/{{ .Release.Name }}
            - --http=:8080
            {{- if not .Values.nameResolver.enabled }}
            - --name-resolver-refresh=off
            {{- end }}
            {{- if .Values.openshift.dnsOperator }}
            - --dns-operator={{ .Release.Namespace }}/{{ .Release.Name }}
            {{- end }}
            {{- if $webhook.enabled }}
            - --webhook=127.0.0.1:8888
            {{- end }}
            {{- if $hasAdmin }}
            {{- include "wiredns.adminFlags" . | trim | nindent 12 }}
            {{- end }}
            {{- with include "wiredns.sourceFlags" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- $shared := pick .Values.config "cluster-domain" "clusterDomain" "namespace-memory" "namespaceMemory" }}
            {{- if and .Values.openshift.dnsOperator (not (pick (.Values.controller.config | default dict) "service-cidr" "serviceCidr")) }}
            {{- $shared = merge $shared (pick .Values.config "service-cidr" "serviceCidr") }}
            {{- end }}
            {{- range list $shared .Values.controller.config }}
            {{- with include "wiredns.flags" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- end }}
          {{- if $hasAdmin }}
          ports:
            - {name: admin, containerPort: {{ include "wiredns.adminPort" . }}}
          volumeMounts:
            - {name: admin, mountPath: /etc/wiredns/admin, readOnly: true}
            {{- if .Values.admin.tlsSecret }}
            - {name: admin-tls, mountPath: /etc/wiredns/admin-tls, readOnly: true}
            {{- end }}
          {{- end }}
          readinessProbe:
            httpGet: {port: 8080, path: /readyz}
            periodSeconds: 2
          livenessProbe:
            httpGet: {port: 8080, path: /healthz}
          resources:
            {{- toYaml .Values.controller.resources | nindent 12 }}
          securityContext: &unprivileged
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
        {{- if $webhook.enabled }}
        - name: external-dns
          image: {{ required "externalDns.webhook.enabled needs externalDns.webhook.image: set it to ExternalDNS's image" $webhook.image | quote }}
          args:
            - --provider=webhook
            - --webhook-provider-url=http://127.0.0.1:8888
            {{- range $webhook.args }}
            - {{ quote . }}
            {{- end }}
          securityContext: *unprivileged
        {{- end }}
{{- end }}
