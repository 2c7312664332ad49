{{- range .Values.storageClasses }}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ .name }}
  annotations: {storageclass.kubernetes.io/is-default-class: {{ quote .defaultStorageClass }}}
provisioner: csi.hetzner.cloud
reclaimPolicy: {{ .reclaimPolicy }}
volumeBindingMode: WaitForFirstConsumer
{{- end }}
