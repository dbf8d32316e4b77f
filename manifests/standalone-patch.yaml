# Makes wiredns, in standalone mode, the backend of the cluster's DNS Service:
#   kubectl patch service -n kube-system kube-dns --patch-file manifests/standalone-patch.yaml
spec:
  selector:
    $patch: replace
    app.kubernetes.io/name: wiredns
    app.kubernetes.io/component: node
  ports:
    - $patch: replace
    - {name: dns, port: 53, targetPort: dns, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: dns-tcp, protocol: TCP}
