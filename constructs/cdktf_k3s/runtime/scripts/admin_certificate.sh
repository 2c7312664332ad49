# admin_certificate: the one in k3s's own kubeconfig.
certificate=$(<"$TLS/client-admin.crt")
key=$(<"$TLS/client-admin.key")
field certificate "$certificate"
field key "$key"
