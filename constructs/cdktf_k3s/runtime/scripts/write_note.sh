# write_note PATH < TEXT
mkdir -p "$RECORDS"
cat >"$1.new"
mv "$1.new" "$1"
