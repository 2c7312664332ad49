{{- if .Values.oauth.clientSecret }}
apiVersion: v1
kind: Secret
metadata: {name: operator-oauth}
stringData:
  client_secret: {{ quote .Values.oauth.clientSecret }}
{{- end }}
