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
    # Without kube-proxy the API's Service leads nowhere until Cilium runs.
    k8sServiceHost: ${api_host}
    k8sServicePort: 6443
    ipam:
      operator:
        clusterPoolIPv4PodCIDRList:
          - ${pod_range}
