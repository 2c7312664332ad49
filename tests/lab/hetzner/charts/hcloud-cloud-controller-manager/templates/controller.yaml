apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:controller:node-controller"}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy: {{ toJson .Values.strategy }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      hostNetwork: {{ .Values.networking.enabled }}
      dnsPolicy: Default
      terminationGracePeriodSeconds: 1
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations:
        - {key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}
        {{- range .Values.additionalTolerations }}
        - {{ toJson . }}
        {{- end }}
      volumes:
        - {name: host, hostPath: {path: /}}
      containers:
        - name: controller
          image: localhost/busybox:lab
          imagePullPolicy: Never
          ports:
            - containerPort: 8233
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true}
          env:
            - {name: HCLOUD_TOKEN, valueFrom: {secretKeyRef: {name: hcloud, key: token}}}
            {{- range $name, $source := .Values.env }}
            - {{ toJson (set $source "name" $name) }}
            {{- end }}
          command:
            - /bin/sh
            - -c
            - |
              taint=node.cloudprovider.kubernetes.io/uninitialized
              kubectl() {
                chroot /host /opt/tools/bin/kubectl --kubeconfig=/dev/null --insecure-skip-tls-verify \
                  --server="https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT" --cache-dir= \
                  --token="$(cat /var/run/secrets/kubernetes.io/serviceaccount/token)" "$@"
              }
              while sleep 1; do
                for node in $(kubectl get nodes --no-headers -o 'custom-columns=:.metadata.name,:.spec.taints[*].key' |
                  grep "$taint" | cut -d ' ' -f 1); do
                  kubectl taint node "$node" "$taint-"
                done
              done
