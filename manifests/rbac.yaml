# All that wirednsd may do in a cluster, unless it fills DNSNameResolver objects.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wiredns
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: wiredns
rules:
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [operator.openshift.io]
    resources: [dnses]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: wiredns
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: wiredns
subjects:
  - kind: ServiceAccount
    name: wiredns
    namespace: kube-system
