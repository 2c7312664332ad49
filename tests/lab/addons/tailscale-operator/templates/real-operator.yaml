{{- /* With an image, the real operator runs in place of operator.sh. */}}
{{- with .Values.operatorConfig.image }}
{{- $values := $.Values }}
{{- $env := dict
  "OPERATOR_SECRET" "operator"
  "OPERATOR_LOGIN_SERVER" $values.loginServer
  "OPERATOR_HOSTNAME" $values.operatorConfig.hostname
  "OPERATOR_INITIAL_TAGS" (join "," $values.operatorConfig.defaultTags)
  "PROXY_TAGS" $values.proxyConfig.defaultTags
  "PROXY_DEFAULT_CLASS" $values.proxyConfig.defaultProxyClass
  "CLIENT_ID" $values.oauth.clientId
  "CLIENT_ID_FILE" "/login/client_id"
  "CLIENT_SECRET_FILE" "/login/client_secret"
}}
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      annotations: {{ toJson $values.operatorConfig.podAnnotations }}
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      containers:
        - name: operator
          image: {{ .repository }}:{{ .tag }}
          imagePullPolicy: {{ .pullPolicy }}
          env:
            {{- range $name, $value := $env }}
            - {{ toJson (dict "name" $name "value" (default "" $value)) }}
            {{- end }}
            {{- range $values.operatorConfig.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          {{- if $values.oauth.audience }}
          volumeMounts: [{name: login, mountPath: /var/run/secrets/tailscale/serviceaccount}]
      volumes:
        - name: login
          projected:
            sources: [{serviceAccountToken: {path: token, audience: {{ $values.oauth.audience }}}}]
          {{- else }}
          volumeMounts: [{name: login, mountPath: /login}]
      volumes: [{name: login, secret: {secretName: operator-oauth}}]
          {{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tailscale-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: operator, namespace: {{ $.Release.Namespace }}}]
{{- range $kind := list "Connector" "DNSConfig" "PeerRelay" "ProxyGroup" "ProxyGroupPolicy" "Recorder" "Tailnet" }}
{{- $plural := printf "%ss" (lower $kind) | replace "policys" "policies" }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: {{ $plural }}.tailscale.com}
spec:
  group: tailscale.com
  scope: {{ eq $kind "ProxyGroupPolicy" | ternary "Namespaced" "Cluster" }}
  names: {kind: {{ $kind }}, plural: {{ $plural }}}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
{{- end }}
{{- end }}
