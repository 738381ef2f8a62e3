#!/usr/bin/env bash
# Makes a certificate authority, certificates and tokens for compose.yaml in a
# new folder. usage: make_secrets.sh FOLDER [SERVER_NAME...]
set -euo pipefail

if [[ ${1:--} == -* ]]; then
  echo "usage: make_secrets.sh FOLDER [SERVER_NAME...]" >&2
  exit 2
fi
folder=$1
shift
names=IP:127.0.0.1
for name in localhost server replica "$@"; do
  if [[ ! $name =~ ^[A-Za-z0-9*.-]+$ ]]; then
    echo "make_secrets.sh: '$name' is no host name or IPv4 address" >&2
    exit 1
  fi
  [[ $name =~ ^[0-9.]+$ ]] && names+=,IP:$name || names+=,DNS:$name
done
if [[ -e $folder ]]; then
  echo "make_secrets.sh: $folder exists already" >&2
  exit 1
fi

work=$(mktemp -d -- "$folder.XXXXXX")
trap 'rm -rf -- "$work"' EXIT

# certify NAME OPENSSL_FLAGS...
certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 825 \
    -subj "/CN=croupier $1" -keyout "$work/$1.key" -out "$work/$1.pem" "${@:2}" 2>"$work/log" ||
    { cat "$work/log" >&2 && exit 1; }
  rm "$work/log"
}

certify ca -addext keyUsage=critical,keyCertSign
signed=(-CA "$work/ca.pem" -CAkey "$work/ca.key" -addext "basicConstraints=critical,CA:false")
certify server "${signed[@]}" -addext "subjectAltName=$names" -addext extendedKeyUsage=serverAuth
certify client "${signed[@]}" -addext extendedKeyUsage=clientAuth
openssl rand -hex 32 >"$work/read-token"
openssl rand -hex 32 >"$work/write-token"
openssl rand -hex 32 >"$work/replica-token"

# The containers' user must read the files that are mounted for it. The folder
# keeps other users of this machine out.
chmod a+r "$work"/*
mv -T -- "$work" "$folder"
