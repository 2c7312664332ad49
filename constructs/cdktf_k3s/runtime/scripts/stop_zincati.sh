# stop_zincati: it reads the file that turns its updates off only when it starts, and could reboot all servers at once.
[[ $(systemctl show --value -p LoadState zincati.service) != loaded ]] || systemctl stop zincati.service
