"""The reconciler's decision, held against a model of machines, etcd and Kubernetes.

world.py is how k3s behaves, sight.py what a run can see of that, and deploy.py what a run does, piece by piece.
promises.py judges each piece by the world's own state, never by the decision's arithmetic. histories.py plays the user
and the faults.

The model leaves out time, partitions between nodes, the run lock, restores, settings with which k3s cannot start, and
any failure between a look and the step that follows it, other than during a drain. Its etcd accepts every removal,
though the real one refuses some that would cost the quorum.
"""
