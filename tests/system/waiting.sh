#!/usr/bin/env bash
# What the tests that are scripts share.

# eventually COMMAND... tries it for a minute.
eventually() {
  for _ in {1..600}; do
    "$@" && return
    sleep 0.1
  done
  return 1
}

# answers SOCKET PATH PATTERN
answers() {
  curl --silent --noproxy '*' --unix-socket "$1" "http://localhost$2" | grep -E "$3"
}
