apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: proxyclasses.tailscale.com
spec:
  group: tailscale.com
  scope: Cluster
  names: {kind: ProxyClass, plural: proxyclasses}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-preserve-unknown-fields: true
