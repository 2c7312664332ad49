# pull_image IMAGE
podman image exists "$1" || podman pull --quiet "$1"
