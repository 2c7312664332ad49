"""The names by which synth hands work to the runtime. Paths start at the stack's folder, where Terraform runs."""

LAUNCHER = "cdktf-k3s-runtime"
BLOB_FOLDER = "cdktf-k3s-blobs"
PROJECT_VARIABLE = "CDKTF_K3S_PROJECT"
INPUT_VARIABLE = "CDKTF_K3S_INPUT_"

# In a document, {BLOB: digest} stands for a file in BLOB_FOLDER, and {PASSED: index} for a secret that is a token.
BLOB = "$blob"
PASSED = "$passed"
