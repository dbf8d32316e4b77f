# kubectl apply -f manifests/wiredns.yaml
# Written by scripts/manifests: change the chart, not this.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wiredns
  namespace: kube-system
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: wiredns
  namespace: kube-system
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
data:
  {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: wiredns
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
rules:
  - apiGroups: [""]
    resources: [namespaces, services, pods, nodes]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [dnses]
    verbs: [list, watch]
  # Policies, and which kinds of them are installed.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io, crd.projectcalico.org, projectcalico.org, crd.antrea.io]
    resources: [networkpolicies]
    verbs: [list, watch]
  - apiGroups: [cilium.io, crd.projectcalico.org, projectcalico.org, crd.antrea.io, policy.networking.k8s.io, networking.gke.io, networking.k8s.aws, k8s.ovn.org]
    resources:
      - adminnetworkpolicies
      - applicationnetworkpolicies
      - baselineadminnetworkpolicies
      - ciliumclusterwidenetworkpolicies
      - ciliumnetworkpolicies
      - clusternetworkpolicies
      - egressfirewalls
      - fqdnnetworkpolicies
      - globalnetworkpolicies
    verbs: [list, watch]
  # To tell an uninstall from a rollout, and for `wirednsctl doctor`.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [wiredns, node-local-dns]
    verbs: [get]
  # The Corefiles of CoreDNS and of NodeLocal DNSCache, and what they import.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames:
      - coredns
      - coredns-custom
      - dns-default
      - kube-dns
      - node-local-dns
      - nodelocaldns
      - rke2-coredns-rke2-coredns
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: wiredns
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: wiredns
subjects:
  - kind: ServiceAccount
    name: wiredns
    namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wiredns
  namespace: kube-system
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wiredns
      app.kubernetes.io/instance: wiredns
      app.kubernetes.io/component: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wiredns
        app.kubernetes.io/instance: wiredns
        app.kubernetes.io/component: node
    spec:
      serviceAccountName: wiredns
      priorityClassName: "system-node-critical"
      hostNetwork: true
      dnsPolicy: Default
      # An uninstall takes about 20 ms for each pod.
      terminationGracePeriodSeconds: 60
      nodeSelector:
        kubernetes.io/os: "linux"
      tolerations:
        - operator: Exists
      containers:
        - name: wirednsd
          image: "localhost/wiredns:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - --node=$(NODE_NAME)
            - --mode=takeover
            - --daemonset=kube-system/wiredns
            - --http=127.0.0.1:8953
            - --records=/etc/wiredns/records
            - --vdns-crds=off
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: 8953, path: /readyz}
            periodSeconds: 2
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: 8953, path: /healthz}
            timeoutSeconds: 5
            # A frozen daemon does not act on SIGTERM.
            terminationGracePeriodSeconds: 5
          resources:
            requests:
              cpu: 25m
              memory: 48Mi
          securityContext:
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: bpffs, mountPath: /sys/fs/bpf}
            - {name: state, mountPath: /var/lib/wiredns}
            - {name: run, mountPath: /run/wiredns}
            - {name: netns, mountPath: /run/netns, readOnly: true, mountPropagation: HostToContainer}
            - {name: records, mountPath: /etc/wiredns/records, readOnly: true}
      volumes:
        - name: bpffs
          hostPath: {path: /sys/fs/bpf, type: Directory}
        - name: state
          hostPath: {path: /var/lib/wiredns, type: DirectoryOrCreate}
        - name: run
          emptyDir: {}
        - name: netns
          hostPath: {path: "/var/run/netns", type: DirectoryOrCreate}
        # Even while it is empty, so that the first record or block needs no rollout.
        - name: records
          projected:
            sources:
              - configMap: {name: "wiredns"}
---
# Every node lists at once after an outage. Their requests wait for each other, and not among
# those of the scheduler and the controllers.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: wiredns
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
spec:
  matchingPrecedence: 850 # ahead of kube-system-service-accounts
  priorityLevelConfiguration:
    name: wiredns
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: wiredns
            namespace: kube-system
      resourceRules:
        - verbs: [list, watch]
          apiGroups: ["*"]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: wiredns
  labels:
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/instance: wiredns
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 20
    lendablePercent: 50
    limitResponse:
      type: Queue
      # All nodes are one user, so more queues would make nothing fairer.
      queuing: {queues: 1, handSize: 1, queueLengthLimit: 1000}
