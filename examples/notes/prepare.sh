#!/usr/bin/env bash
# `./dev run notes` reads this first: it makes a secret for the tokens, and the tables.
export NOTES_SECRET=${NOTES_SECRET:-$(openssl rand -hex 32)}
build/release/bin/gyre migrate build/release/examples/notes/gyre.toml "$@"
