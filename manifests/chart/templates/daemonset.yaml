{{- $standalone := eq .Values.mode "standalone" }}
{{- $listens := or $standalone .Values.stub.enabled }}
{{- /* An upgrade with --reuse-values lacks the values that the former chart did not have. */}}
{{- $netnsDir := hasKey .Values "netnsDir" | ternary .Values.netnsDir "/var/run/netns" }}
{{- $defaults := dict }}
{{- if $listens }}
{{- /* Longer than kube-proxy takes to stop sending here. */}}
{{- $_ := set $defaults "stop-delay" 5 }}
{{- /* The port is on every address of the node. Outside clients need --allow-query too. */}}
{{- if not (pick .Values.config "allow-query" "allowQuery" "external-listen" "externalListen") }}
{{- $_ := set $defaults "allow-query" "private" }}
{{- end }}
{{- end }}
{{- if $standalone }}
{{- $_ := set $defaults "endpoints" "all" }}
{{- if .Values.dnsService.create }}
{{- $_ := set $defaults "dns-service" (printf "%s/%s" .Release.Namespace .Values.dnsService.name) }}
{{- else if .Values.openshift.dnsOperator }}
{{- $_ := set $defaults "dns-service" (printf "%s/dns-default" .Release.Namespace) }}
{{- end }}
{{- end }}
{{- /* The daemon warns of a flag that is given twice. */}}
{{- range $key, $value := .Values.config }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := unset $defaults (kebabcase $key) }}{{ end }}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "wiredns.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "wiredns.labels" . | nindent 6 }}
      app.kubernetes.io/component: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "wiredns.labels" . | nindent 8 }}
        app.kubernetes.io/component: node
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      hostNetwork: true
      dnsPolicy: Default
      # An uninstall takes about 20 ms for each pod.
      terminationGracePeriodSeconds: 60
      {{- include "wiredns.nodeSelector" .Values.nodeSelector | nindent 6 }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      {{- include "wiredns.pullSecrets" . }}
      containers:
        - name: wirednsd
          {{- include "wiredns.image" . | nindent 10 }}
          args:
            - --node=$(NODE_NAME)
            - --mode={{ .Values.mode }}
            - --daemonset={{ .Release.Namespace }}/{{ .Release.Name }}
            - --http={{ .Values.metrics.enabled | ternary "0.0.0.0" "127.0.0.1" }}:{{ .Values.healthPort }}
            {{- if $listens }}
            - --{{ $standalone | ternary "listen" "stub-listen" }}=0.0.0.0:{{ .Values.port }}
            - --{{ $standalone | ternary "listen" "stub-listen" }}=[::]:{{ .Values.port }}
            {{- end }}
            - --records=/etc/wiredns/records
            {{- if not .Values.vdns.enabled }}
            - --vdns-crds=off
            {{- else if .Values.vdns.kubevirt }}
            - --kubevirt=on
            {{- end }}
            {{- if .Values.nameResolver.enabled }}
            - --name-resolver=on
            {{- end }}
            {{- with include "wiredns.sourceFlags" . | trim }}
            - --lease={{ $.Release.Namespace }}/{{ $.Release.Name }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- range list $defaults (omit .Values.config "block") }}
            {{- with include "wiredns.flags" . | trim }}
            {{- . | nindent 12 }}
            {{- end }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          {{- if or $listens .Values.metrics.enabled }}
          ports:
          {{- end }}
          {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.healthPort }}}
          {{- end }}
          {{- if $listens }}
            - {name: dns, containerPort: {{ .Values.port }}, protocol: UDP}
            - {name: dns-tcp, containerPort: {{ .Values.port }}, protocol: TCP}
          {{- end }}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: {{ .Values.healthPort }}, path: /readyz}
            periodSeconds: 2
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: {{ .Values.healthPort }}, path: /healthz}
            timeoutSeconds: 5
            # A frozen daemon does not act on SIGTERM.
            terminationGracePeriodSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: bpffs, mountPath: /sys/fs/bpf}
            - {name: state, mountPath: /var/lib/wiredns}
            - {name: run, mountPath: /run/wiredns}
            {{- if $netnsDir }}
            - {name: netns, mountPath: /run/netns, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            - {name: records, mountPath: /etc/wiredns/records, readOnly: true}
      volumes:
        - name: bpffs
          hostPath: {path: /sys/fs/bpf, type: Directory}
        - name: state
          hostPath: {path: /var/lib/wiredns, type: DirectoryOrCreate}
        - name: run
          emptyDir: {}
        {{- with $netnsDir }}
        - name: netns
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
        {{- end }}
        # Even while it is empty, so that the first record or block needs no rollout.
        - name: records
          projected:
            sources:
              {{- range prepend (.Values.recordsConfigMaps | default list) .Release.Name }}
              - configMap: {name: {{ quote . }}}
              {{- end }}
