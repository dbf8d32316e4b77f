# For --name-resolver on, and for --controller.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: wiredns-name-resolver
rules:
  - apiGroups: [network.openshift.io]
    resources: [dnsnameresolvers]
    verbs: [get, list, watch]
  - apiGroups: [network.openshift.io]
    resources: [dnsnameresolvers/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: wiredns-name-resolver
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: wiredns-name-resolver
subjects:
  - kind: ServiceAccount
    name: wiredns
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wiredns-lease
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [wiredns]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wiredns-lease
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wiredns-lease
subjects:
  - kind: ServiceAccount
    name: wiredns
    namespace: kube-system
