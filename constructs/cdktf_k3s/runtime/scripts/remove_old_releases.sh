# remove_old_releases VERSION: all but this one.
alone
for release in "$RELEASES"/*/; do [[ $release == "$RELEASES/$1/" ]] || rm -rf "$release"; done
