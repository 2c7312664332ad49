# call_api PORT METHOD PATH < BODY: prints the answer and, on a last line, its status.
api "$1" "$3" --max-time 20 -X "$2" -H 'Content-Type: application/merge-patch+json' -w '\n%{http_code}' "${@:4}"
