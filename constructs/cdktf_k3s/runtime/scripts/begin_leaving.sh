# begin_leaving: k3s exits when its etcd member is removed, and would join again if systemd restarted it.
alone
touch "$LEAVING"
[[ ! -e $UNITS/$KEEPALIVED_UNIT ]] || systemctl stop "$KEEPALIVED_UNIT"
