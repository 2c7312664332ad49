# rotate_tokens PORT: re-keys the datastore to the token on standard input.
alone
IFS= read -r new
# A snapshot opens only with the token of its time.
put "$DATA/server/token" "$RECORDS/retired-tokens/$(date +%s)" 600
set_server_token "$1" "$(<"$DATA/server/token")" "$new"
printf %s "$new" >"$RECORDS/token.new"
put "$RECORDS/token.new" "$TOKEN" 600
rm "$RECORDS/token.new"
