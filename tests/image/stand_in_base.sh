#!/usr/bin/env bash
# Fills the folder $1 with a stand-in for the Dockerfile's base, so that no registry of images is
# needed: Debian 12 with conda-forge's Python 3.14 in /usr/local.
set -euo pipefail

fail() { echo "$1" >&2; exit 1; }

root=$1
[ "$(id -u)" = 0 ] && command -v apt-get >/dev/null && command -v micromamba >/dev/null \
  || fail "Start Docker, or run this as root on Debian or Ubuntu with micromamba on the PATH."

for tool in buildah debootstrap ip; do
  if ! command -v $tool >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      buildah debootstrap iproute2 >/dev/null
  fi
done

# In a namespace of its own, so that an interrupted run leaves nothing mounted.
unshare --mount debootstrap --variant=minbase bookworm "$root"
rm -r "$root/usr/local" "$root"/var/cache/apt/archives/*.deb
# As in the real base, dpkg does not wait for the disk.
echo force-unsafe-io > "$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
micromamba create --quiet --yes --always-copy --prefix "$root/usr/local" \
  --relocate-prefix /usr/local --channel conda-forge 'python>=3.14.5,<3.15'
# pip and npm must trust what this machine trusts, such as a company's mirror.
cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-certificates.crt"
