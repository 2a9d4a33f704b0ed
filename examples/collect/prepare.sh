#!/usr/bin/env bash
# `./dev run collect` reads this first. It turns --import FILE into a setting.
arguments=()
while (($# > 0)); do
  [[ $1 != --import=* ]] || set -- --import "${1#*=}" "${@:2}"
  if [[ $1 == --import ]]; then
    (($# > 1)) || fail "--import needs a file"
    file=$2
    [[ $file == /* ]] || file=${called_from:?}/$file
    [[ -f $file && -r $file ]] || fail "cannot read the file $file"
    arguments+=(--set "settings.collect.import=$file")
    shift
  else
    arguments+=("$1")
  fi
  shift
done
