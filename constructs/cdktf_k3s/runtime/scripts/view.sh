# view PORT: etcd's members, the Nodes and the volumes, as one server sees them.
members=$(etcd /v3/cluster/member/list -f --max-time 10 -d '{"linearizable":true}')
nodes=$(api "$1" /api/v1/nodes -f --compressed --max-time 60)
volumes=$(api "$1" /api/v1/persistentvolumes -f --compressed --max-time 60)
field members "$members"
field nodes "$nodes"
field volumes "$volumes"
