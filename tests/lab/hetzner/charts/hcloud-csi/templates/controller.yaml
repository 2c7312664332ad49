{{- if .Values.standInController }}
# Like the real controller, it needs the pod network.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-controller
spec:
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      tolerations: {{ toJson .Values.controller.tolerations }}
      containers:
        - {name: controller, image: "localhost/busybox:lab", imagePullPolicy: Never}
{{- end }}
