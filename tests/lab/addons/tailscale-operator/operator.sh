# A stand-in for the operator. It reads its secret once, as the real one does, and the secret's start picks its fate.
trap 'exit 0' TERM
say() { echo "{\"level\":\"$1\",\"logger\":\"startup\",\"msg\":\"$2\"}"; }
secret=$(cat /oauth/client_secret)
say info "stand-in, secret $(printf %s "$secret" | sha256sum | cut -c1-12)"
case $secret in
rejected*) say fatal "creating operator authkey: ${secret#rejected }"; exit 1 ;;
silent*) ;;
*) say info "Startup complete, operator running, version: stand-in" ;;
esac
sleep 2147483647 &
wait
