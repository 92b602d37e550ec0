set -e  # `sayso ask` exits with 75 to park the run

sayso step build -- sh -c '
  echo build >> builds.log
  tar -czf site.tar.gz site
  echo "Packed $(ls site | wc -l) files: $(cksum site.tar.gz)"'

note=$(sayso ask "What should the release note say?")

sayso step publish -- sh -c '
  mkdir -p live && tar -xzf site.tar.gz -C live
  printf "%s\n" "$1" > live/NOTE.txt' publish "$note"

printf 'Published with the note: %s\n' "$(cat live/NOTE.txt)"
echo "Times the build has run: $(wc -l < builds.log)"
