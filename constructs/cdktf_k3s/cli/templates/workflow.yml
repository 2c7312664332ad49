# Plans on a pull request, and deploys once it is merged. Before the first run:
#   - set `backend` in cluster.yaml, so that the state outlives the runner;
#   - add the secrets below to the repository. SSH_PRIVATE_KEY belongs to one of `ssh_public_keys`.
# A plan runs the pull request's code with these secrets, so whoever can push a branch can reach the cluster.
name: Cluster

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# One deploy at a time, and never cut short.
concurrency:
  group: cluster-${{ github.ref }}
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  cluster:
    # Pull requests from forks and from Dependabot get no secrets.
    if: github.event_name != 'pull_request' || (github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]')
    runs-on: ubuntu-latest
    env:
      CDKTF_K3S_PYTHON: python
      CHECKPOINT_DISABLE: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: "~1.15"
          terraform_wrapper: false

      - name: Install
        run: |
          pip install --requirement requirements.txt
          npm install --global cdktf-cli@0.21.0

      - name: Validate
        run: |
          cdktf-k3s validate
          if [[ $(cdktf-k3s validate --json) == *'"backend": "local"'* ]]; then
            echo "::error file=cluster.yaml::Set a remote backend. A state on this runner would be lost with it."
            exit 1
          fi

      # `admit` opens Hetzner's firewall to this runner while the command runs. With your own machines, take it out.
      - name: Plan, or deploy from main
        env:
          SSH_PRIVATE_KEY: ${{ secrets.SSH_PRIVATE_KEY }}
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_TOKEN }}
          # For an s3 backend.
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          # Optional. Also add each variable that cluster.yaml names with {env: ...}.
          TAILSCALE_OAUTH_CLIENT_ID: ${{ secrets.TAILSCALE_OAUTH_CLIENT_ID }}
          TAILSCALE_OAUTH_CLIENT_SECRET: ${{ secrets.TAILSCALE_OAUTH_CLIENT_SECRET }}
        run: |
          eval "$(ssh-agent -s)"
          trap 'ssh-agent -k >/dev/null' EXIT
          printenv SSH_PRIVATE_KEY | ssh-add -
          if [ "$GITHUB_REF" = refs/heads/main ]; then
            cdktf-k3s admit -- cdktf deploy --auto-approve
          else
            echo '```' >>"$GITHUB_STEP_SUMMARY"
            cdktf-k3s admit -- cdktf-k3s plan | tee --append "$GITHUB_STEP_SUMMARY"
            echo '```' >>"$GITHUB_STEP_SUMMARY"
          fi
