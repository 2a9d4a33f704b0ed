#!/usr/bin/env bash
# `./dev run chat` reads this first. The secrets are made once, so that logins outlast a restart.
(
  umask 077
  secrets=build/release/examples/chat/secrets
  mkdir -p "$secrets"
  for name in login push; do
    [[ -s $secrets/$name ]] || openssl rand -hex 32 >"$secrets/$name"
  done
)
