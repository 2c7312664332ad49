# yaml-language-server: $schema=cluster.schema.json
#
# Edit the two places marked EDIT, export HCLOUD_TOKEN, and run `cdktf deploy`.
# In the manual of cdktf-k3s, docs/cluster-file.md explains this file, and docs/reference.md lists every key.

# Names the stack, its state and the servers. Choose it before the first deploy.
name: prod

hetzner:
  # EDIT: who may reach SSH and the Kubernetes API, such as your own address followed by /32.
  admin_cidrs:
    - 203.0.113.7/32
  # EDIT: your public key, such as the line in ~/.ssh/id_ed25519.pub.
  ssh_public_keys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE/ONLY/PUT/YOUR/OWN/PUBLIC/KEY/HERE// example
  server_pools:
    control:
      count: 3 # outlives the loss of one server, or of one location
      server_type: cx23
      locations: [fsn1, nbg1, hel1]
  agent_pools:
    work:
      count: 2
      server_type: cx23
      locations: [fsn1]

k3s:
  # To upgrade, raise this by at most one minor version and deploy.
  k3s_version: 1.36.4+k3s1
  # Snapshots stay on the servers unless you name a bucket, which takes tokens that you keep yourself.
  # tokens:
  #   server: {env: K3S_SERVER_TOKEN}
  #   agent: {env: K3S_AGENT_TOKEN}
  # backups:
  #   s3: {bucket: my-snapshots, endpoint: fsn1.your-objectstorage.com, region: fsn1}

# Installed once TAILSCALE_OAUTH_CLIENT_ID and TAILSCALE_OAUTH_CLIENT_SECRET are exported, and skipped until then.
tailscale:

# Flux's controllers, which follow a repository once you name one. Delete a section to go without it.
flux:
  # url: ssh://git@git.example.com/me/fleet
  # path: clusters/prod

# The state is prod.tfstate in this folder. A team needs it in a shared place:
# backend:
#   s3: {bucket: my-state, key: prod.tfstate, region: eu-central-1, use_lockfile: true}
