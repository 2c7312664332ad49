"""A stand-in for the `k3s` binary. It is not k3s.

It reads k3s's configuration, speaks to its peers, and starts real etcd, kube-apiserver, kube-controller-manager,
kube-scheduler, kube-proxy, containerd and kubelet, with nginx in the place of k3s's own listener. `pack.executable`
makes the file that hosts download; `images` and `bucket_server` also serve tests; the rest runs on a host, with
Debian's Python.

To make k3s hang, run `systemctl kill --signal=STOP k3s`. To get certificates that expire soon, start it once with
CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS in its environment, as with k3s.

It is stricter than k3s:
- An unknown key in a configuration file is fatal. A k3s server only warns.
- The listener's certificate names this server and its `tls-san` only. k3s shares names between servers.
- A removed member always exits after ten seconds, and rejoins if systemd restarts it.

It is quicker than k3s, so the lab's failover times are not k3s's:
- etcd elects a leader after 1 s, not 5 s, and never calls fsync. Learners are promoted at once, not every 15 s.
- A silent node turns NotReady after 16 s, not 50 s, and controllers change leader within about 8 s.

It does not imitate:
- Versions. Whatever `--version` says, the components are the lab's, and so is a Node's kubeletVersion.
- SQLite, external datastores, servers without etcd or without an API server, rootless mode, Docker and IPv6.
- CoreDNS, Traefik, ServiceLB, metrics-server, network policy, the Helm controller, and k3s's custom resources.
  The local-path StorageClass exists, but nothing provisions its volumes.
- The tunnel from API server to kubelet (it dials port 10250), and flannel backends other than VXLAN and none.
- Registry mirrors (registries.yaml is only parsed), SELinux, cgroup limits, and most of the rarer controllers.
- Eviction of a stalled learner, bootstrap tokens, S3 settings in a Secret, and repair of a deleted server/tls.
- The commands `certificate`, `secrets-encrypt`, `crictl` and `check-config`.
- k3s's wire protocol between nodes. Only /ping, /cacerts, /db/info, /v1-k3s/readyz and /v1-k3s/token are k3s's.
Flags of k3s that concern these are accepted without effect, unless `flags.NOT_IMITATED` lists them.
"""
