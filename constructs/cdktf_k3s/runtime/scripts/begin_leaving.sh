# begin_leaving: a k3s whose etcd member was removed would join again at its next start.
alone
touch "$LEAVING"
[[ ! -e $UNITS/$KEEPALIVED_UNIT ]] || systemctl stop "$KEEPALIVED_UNIT"
