{{- if not .Values.operatorConfig.image }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      annotations: {{ toJson .Values.operatorConfig.podAnnotations }}
      labels: {{ toJson (merge (dict "app" "operator") .Values.operatorConfig.podLabels) }}
    spec:
      containers:
        - name: operator
          image: localhost/busybox:lab
          imagePullPolicy: Never
          command: [/bin/sh, -c, {{ .Files.Get "operator.sh" | toJson }}]
          {{- if not .Values.oauth.audience }}
          volumeMounts: [{name: oauth, mountPath: /oauth}]
      volumes: [{name: oauth, secret: {secretName: operator-oauth}}]
          {{- end }}
{{- end }}
