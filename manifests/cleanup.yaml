# sed s/NODE/NAME/ manifests/cleanup.yaml | kubectl create -f -
# Written by scripts/manifests: change the chart, not this.
---
apiVersion: batch/v1
kind: Job
metadata:
  generateName: wiredns-cleanup-
  namespace: kube-system
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      nodeName: "NODE"
      restartPolicy: Never
      hostNetwork: true
      dnsPolicy: Default
      automountServiceAccountToken: false
      priorityClassName: "system-node-critical"
      tolerations:
        - operator: Exists
      containers:
        # It refuses while a daemon runs on the node.
        - name: unload
          image: "localhost/wiredns:0.2.0"
          imagePullPolicy: IfNotPresent
          command: [wirednsctl, --pin-dir, /sys/fs/bpf/wiredns, unload]
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: bpffs, mountPath: /sys/fs/bpf}
      volumes:
        - name: bpffs
          hostPath: {path: /sys/fs/bpf, type: Directory}
