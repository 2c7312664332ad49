# rotate_tokens PORT: re-keys the datastore to the token on standard input.
alone
IFS= read -r new
# A snapshot opens only with the token of its time.
put "$DATA/server/token" "$RECORDS/retired-tokens/$(date +%s)" 600
set_server_token "$1" "$(<"$DATA/server/token")" "$new"
