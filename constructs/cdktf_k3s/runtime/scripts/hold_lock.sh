# hold_lock HOLDER: prints who holds the lock. If that is us, keeps it for as long as heartbeats come.
lock=/run/cdktf-k3s.lock
exec 9>>$lock
if flock -w 1 9; then
  echo "$1" | tee $lock
  while read -r -t 60; do :; done
else
  cat $lock
fi
