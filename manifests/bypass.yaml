# kubectl apply -f manifests/bypass.yaml
# Written by scripts/manifests: change the chart, not this.
---
# Where one of these pods runs, all traffic bypasses wiredns. It needs no daemon and no API server.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wiredns-bypass
  namespace: kube-system
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wiredns-bypass
      app.kubernetes.io/instance: wiredns
  # The new pod holds the bypass before the old one lets go.
  updateStrategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wiredns-bypass
        app.kubernetes.io/instance: wiredns
    spec:
      # For the SecurityContextConstraints on OpenShift.
      serviceAccountName: wiredns
      automountServiceAccountToken: false
      priorityClassName: "system-node-critical"
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        kubernetes.io/os: "linux"
        wiredns.io/bypass: "true"
      tolerations:
        - operator: Exists
      containers:
        - name: hold
          image: "localhost/wiredns:0.2.0"
          imagePullPolicy: IfNotPresent
          command: [wirednsctl, --pin-dir, /sys/fs/bpf/wiredns, bypass, hold]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: bpffs, mountPath: /sys/fs/bpf}
      volumes:
        - name: bpffs
          hostPath: {path: /sys/fs/bpf, type: Directory}
