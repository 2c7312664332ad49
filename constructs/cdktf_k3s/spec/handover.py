"""The names by which synth hands work to the runtime. Paths start at the stack's folder, where Terraform runs."""

LAUNCHER = "cdktf-k3s-runtime"
BLOB_FOLDER = "cdktf-k3s-blobs"
PROJECT_VARIABLE = "CDKTF_K3S_PROJECT"
INPUT_VARIABLE = "CDKTF_K3S_INPUT_"

# In a document, {BLOB: digest} stands for a file in BLOB_FOLDER, and {PASSED: index} for a secret that is a token.
BLOB = "$blob"
PASSED = "$passed"
MEMORY_NAME = "$memory"

# Each of our Helm releases has a key that starts with this in its values, by which a lost one is known for ours.
RELEASE_MARK = "cdktf-k3s/"

# On own machines HAProxy has the usual port.
API_PORT = 6443
API_PORT_BEHIND_HAPROXY = 8443

# Set by `cdktf-k3s restore` for the deploy that it runs.
RESTORE_VARIABLE = "CDKTF_K3S_RESTORE"
RESTORE_OVER_RUNNING_VARIABLE = "CDKTF_K3S_RESTORE_OVER_RUNNING"
# Set by `cdktf-k3s replace`, to a machine's id.
REPLACE_VARIABLE = "CDKTF_K3S_REPLACE"
