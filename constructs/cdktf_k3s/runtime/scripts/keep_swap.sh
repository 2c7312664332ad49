# keep_swap MIB: a swap file of this size, now and after a reboot. 0 removes it.
file=$RECORDS/swap unit=cdktf-k3s-swap.service
bytes=$(($1 * 1024 * 1024))
((bytes)) || [[ -e $file || -e $UNITS/$unit ]] || exit 0
alone
if [[ -e $file && $(stat -c %s "$file") != "$bytes" ]]; then
  # Fails, and changes nothing, if memory has no room for what is swapped out.
  if swapon --show=NAME --noheadings | grep -qxF "$file"; then swapoff "$file"; fi
  rm "$file"
fi
if ((bytes == 0)); then
  systemctl disable -q "$unit"
  rm -f "$UNITS/$unit"
  exit 0
fi

mkdir -p "$RECORDS"
if [[ ! -e $file ]]; then
  fallocate -l "$bytes" "$file.new" || { rm -f "$file.new"; fail "the disk has no room for $1 MiB of swap"; }
  mkswap "$file.new" >/dev/null
  mv "$file.new" "$file"
fi
printf '%s\n' '[Service]' 'Type=oneshot' "ExecStart=swapon $file" '[Install]' 'WantedBy=multi-user.target' >"$UNITS/$unit"
chmod 644 "$UNITS/$unit"
systemctl enable -q "$unit"
swapon --show=NAME --noheadings | grep -qxF "$file" || swapon "$file"
