# hold_lock FILE HOLDER SECONDS: prints who holds the lock. If that is us, keeps it until a heartbeat is SECONDS late.
lock=$1
exec 9>>"$lock"
if flock -w 1 9; then
  echo "$2" | tee "$lock"
  while read -r -t "$3"; do :; done
else
  cat "$lock"
fi
