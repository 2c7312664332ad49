# call_etcd PATH < BODY
etcd "$1" --max-time 20 --data-binary @-
