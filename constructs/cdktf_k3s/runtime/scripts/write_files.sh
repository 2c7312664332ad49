# write_files PATH_TO_REMOVE... < TAR
alone
receive "$@"
rm -f "$LEAVING"
record live
