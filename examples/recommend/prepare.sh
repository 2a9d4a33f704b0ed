#!/usr/bin/env bash
# `./dev run recommend` reads this first. It trains a model, stores the items' features where the
# settings will look for them, and leaves the arguments that are for `gyre run`.
folder=build/release/examples/recommend
data=()
arguments=()
declare -A given=([state_dir]=$folder/state [redis.features.url]=redis://127.0.0.1)
while (($# > 0)); do
  if [[ $1 == --hold-out ]]; then
    data+=("$1")
    shift
    continue
  elif [[ $1 == --*=* ]]; then
    set -- "${1%%=*}" "${1#*=}" "${@:2}"
  fi
  (($# > 1)) || fail "$1 needs a value"
  if [[ $1 == --set ]]; then
    given[${2%%=*}]=${2#*=}
    arguments+=("$1" "$2")
  else
    data+=("$1" "$2")
  fi
  shift 2
done

mkdir -p "${given[state_dir]}"
features=sqlite:${given[state_dir]}/features.db
[[ ${given[settings.features.store]:-} != redis ]] || features=${given[redis.features.url]}
if [[ " ${data[*]} " != *" --ratings "* && " ${data[*]} " != *" --catalogue "* ]]; then
  "$folder/recommend-tool" generate --out "$folder/generated"
  data+=(--ratings "$folder/generated/ratings.csv" --catalogue "$folder/generated/catalogue.csv")
fi
"$folder/recommend-tool" train "${data[@]}" --features "$features" \
  --model "${given[snapshot.model.file]:-$folder/model.snapshot}"
