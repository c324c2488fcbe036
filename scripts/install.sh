# shellcheck shell=bash
# Sourced by ./dev: installs what is missing, and touches nothing that is there.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# The lines of these sections of packages.txt, with a space between alternatives.
wanted_packages() {
  awk -v sections=" $* " '
    /^\[/ { wanted = index(sections, " " substr($1, 2, length($1) - 2) " "); next }
    wanted && NF && !/^#/ { gsub(/ *\| */, " "); print }' "$(dirname "${BASH_SOURCE[0]}")/packages.txt"
}

is_met() {
  local installed=$1 choice
  for choice in $2; do
    if [[ $choice == command:* ]]; then
      command -v "${choice#command:}" >/dev/null && return
    elif [[ $installed == *"ii $choice;"* ]]; then
      return
    fi
  done
  return 1
}

first_offered() {
  local choice
  for choice in $1; do
    if [[ $(LC_ALL=C apt-cache policy "$choice") == *"Candidate: "[0-9]* ]]; then
      echo "$choice"
      return
    fi
  done
  echo "dev: this system offers no package for: $1" >&2
  return 1
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "dev: there is no apt here; if a step fails, see scripts/packages.txt for what it needs" >&2
    return
  fi
  local installed line missing=() chosen=()
  installed=$(dpkg-query --show --showformat '${db:Status-Abbrev}${Package};')
  while read -r line; do
    is_met "$installed" "$line" || missing+=("$line")
  done < <(wanted_packages "$@")
  ((${#missing[@]})) || return 0

  echo "dev: installing ${missing[*]%% *}" >&2
  as_root apt-get update --quiet
  for line in "${missing[@]}"; do chosen+=("$(first_offered "$line")"); done
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --no-install-recommends "${chosen[@]}"
}

# No package's install script runs but Claude Code's, which puts its native program in place.
install_clients() (
  cd tests/clients || exit
  cmp --silent package-lock.json node_modules/.installed && exit
  npm ci --ignore-scripts --no-audit --no-fund
  npm --prefix node_modules/@anthropic-ai/claude-code run postinstall
  cp package-lock.json node_modules/.installed
)

# Whether build/SECTION was made from what that section of packages.txt lists now.
is_unpacked() {
  wanted_packages "$1" | cmp --silent - "build/$1/.unpacked"
}

unpack_packages() {
  local place=build/$1
  rm -rf "$place.draft"
  mkdir -p "$place.draft"
  (cd "$place.draft" && apt-get download --quiet "${@:2}" &&
    for package in *.deb; do dpkg-deb --extract "$package" . || exit; done && rm ./*.deb)
  wanted_packages "$1" >"$place.draft/.unpacked"
  chmod -R a+rX "$place.draft"
  rm -rf "$place"
  mv "$place.draft" "$place"
}

unpack_servers() {
  local line chosen=() libraries
  is_unpacked servers && return
  as_root apt-get update --quiet
  while read -r line; do chosen+=("$(first_offered "$line")"); done < <(wanted_packages servers)
  mapfile -t libraries < <(LC_ALL=C apt-cache depends --important "${chosen[@]}" |
    awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /^libpam-/ { print $2 }')
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --quiet --no-install-recommends --no-upgrade "${libraries[@]}"
  unpack_packages servers "${chosen[@]}"
}

# For the microVM's tests. Ubuntu has the modules in a package of their own.
unpack_kernel() {
  local packages
  is_unpacked kernel && return
  as_root apt-get update --quiet
  mapfile -t packages < <(LC_ALL=C apt-cache depends --recurse --important \
    "$(first_offered "$(wanted_packages kernel)")" | grep -E '^linux-(image|modules)-[0-9]')
  unpack_packages kernel "${packages[@]}"
}

# For the tests of reftable repositories, which are skipped without a git that knows them.
fetch_recent_git() {
  if [[ -x build/git/bin/git || $(git init -h 2>&1) == *ref-format* ]]; then return; fi
  command -v micromamba >/dev/null || return 0
  micromamba create --yes --quiet --prefix "$PWD/build/git" --channel conda-forge 'git>=2.45'
}

# For the tests of uv, which are skipped without it.
fetch_uv() {
  if [[ -x build/uv/bin/uv ]] || ! command -v micromamba >/dev/null; then return 0; fi
  micromamba create --yes --quiet --prefix "$PWD/build/uv" --channel conda-forge uv
}

# For the tests of --root: build/debian/root.tar, a small Debian with the user dev, who may sudo, and
# beside it a flat repository of the packages that those tests install.
# shellcheck disable=SC2016  # mmdebstrap gives its hooks the root as $1
make_debian_root() {
  local draft=$PWD/build/debian.draft
  is_unpacked debian && return
  rm -rf "$draft"
  mkdir -p "$draft/repository"
  as_root env DRAFT="$draft" WANTED="$(wanted_packages debian | xargs)" \
    mmdebstrap --quiet --variant=apt --include=sudo,ca-certificates --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/'{doc,info,locale}'/*' \
    --aptopt='APT::Install-Recommends "false"' \
    --customize-hook='APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install --yes --quiet=2 \
      --download-only -o Dir::Cache::Archives="$DRAFT/repository" $WANTED' \
    --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash --groups users dev' \
    --customize-hook='echo "dev ALL=(ALL) NOPASSWD: ALL" | install -m 440 /dev/stdin "$1/etc/sudoers.d/dev"' \
    --customize-hook='echo "deb [trusted=yes] https://deb.test/ ./" >"$1/etc/apt/sources.list"' \
    --customize-hook='rm -r "$1"/var/lib/apt/lists/*; : >"$1/etc/resolv.conf"; : >"$1/etc/hostname"' \
    bookworm "$draft/root.tar"
  as_root rm -rf "$draft"/repository/{lock,partial}
  (cd "$draft/repository" && dpkg-scanpackages . >Packages)
  wanted_packages debian >"$draft/.unpacked"
  rm -rf build/debian
  mv "$draft" build/debian
}

# For the test that checks the catalogue against the real APIs. Those from conda-forge are skipped
# without micromamba. Nothing in these packages is installed, and npm fetches no dependency.
fetch_api_descriptions() {
  local list=tests/e2e/catalogue/packages.txt place=$PWD/build/api-descriptions
  local registry name version files archive
  cmp --silent "$list" "$place/.unpacked" && return
  rm -rf "$place"
  while read -r registry name version files; do
    if [[ $registry == npm ]]; then
      mkdir -p "$place/$name"
      archive=$place/$(npm pack --silent --pack-destination "$place" "$name@$version")
      # shellcheck disable=SC2086  # a list of words
      tar --extract --file "$archive" --directory "$place/$name" --strip-components 1 \
        --no-same-owner --exclude '*.map' --exclude '*.mjs' --exclude '*.mts' package/${files// / package/}
      rm "$archive"
    elif [[ $registry == conda ]] && command -v micromamba >/dev/null; then
      micromamba create --yes --quiet --no-deps --prefix "$place/$name" --channel conda-forge \
        "$name=$version" </dev/null
    fi
  done <"$list"
  cp "$list" "$place/.unpacked"
}
