"""Builds one stack from cluster.yaml, or from the file that CLUSTER_FILE names."""

from cdktf import App

from stacks.cluster import ClusterStack

app = App()
ClusterStack.load(app)
app.synth()
