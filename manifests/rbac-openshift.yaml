# On OpenShift: the CA bundles that the DNS resource names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: wiredns
  namespace: openshift-config
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wiredns
  namespace: openshift-config
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: wiredns
subjects:
  - kind: ServiceAccount
    name: wiredns
    namespace: kube-system
