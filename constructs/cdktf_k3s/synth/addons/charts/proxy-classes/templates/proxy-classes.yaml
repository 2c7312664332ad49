{{- range $name, $spec := .Values.classes }}
---
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata:
  name: {{ toJson $name }}
  annotations:
    # Helm cannot uninstall an object whose CRD is already gone, so the runtime deletes these.
    helm.sh/resource-policy: keep
spec: {{ toJson $spec }}
{{- end }}
