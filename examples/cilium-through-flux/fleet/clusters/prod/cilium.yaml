apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: cilium
  namespace: flux-system
spec:
  url: https://helm.cilium.io
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cilium
  namespace: flux-system
  annotations:
    # Deleting this file must not take the cluster's network away.
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  interval: 10m
  releaseName: cilium
  targetNamespace: kube-system
  chart:
    spec:
      chart: cilium
      version: 1.19.x
      sourceRef: {kind: HelmRepository, name: cilium}
  install:
    remediation: {retries: -1}
  values:
    kubeProxyReplacement: true
    # Without kube-proxy the API's Service leads nowhere until Cilium runs. k3s serves the API here on every node.
    k8sServiceHost: 127.0.0.1
    k8sServicePort: 6444
    # That of Hetzner's private network, which carries the tunnels.
    MTU: 1450
    ipam:
      operator:
        clusterPoolIPv4PodCIDRList:
          - ${pod_range}
