#!/bin/sh
# fetch.sh ROOT: put esbuild under ROOT, and npm if the base has none. Debian's are too old for current projects.
set -eu
root=$1

esbuild=0.28.2
x64_sha512=e314d9af5154992a105b85c85a68addedcd0ad44d933e3773f45d5f3144e298179d177c8ef178ef74fb56d9bcdc3122e7d0f610d0551247e588603d517c03f1d
arm64_sha512=a56e000b43f78adf1cedda3d315338a79d45cc7cdd33f4d9adeaeeae045c1c9d964dad55435088ab5f319dc7e9049c38a23922659aca5b6c8805604ff768fa52
npm=11.19.1
npm_sha512=cedb312b1b7f92421a02cfb68b4194e88f8346651dacd6acc5364a25ef5309d4a32b19616a1ff8aff865e7280c0fa5c0835a99f5cd93368991e2a80ec9da75d2

# unpack PACKAGE SHA512 FOLDER
unpack() {
    archive=$($client pack --silent --ignore-scripts "$1") || { echo "E: npm could not fetch $1"; exit 1; }
    echo "$2  $archive" | sha512sum --check --status || { echo "E: $1 has the wrong checksum"; exit 1; }
    mkdir -p "$3"
    tar --extract --file "$archive" --strip-components 1 --no-same-owner --directory "$3"
}

[ ! -f /settings/variables ] || . /settings/variables
cd "$(mktemp -d)"
mkdir -p "$root/usr/local/bin" "$root/opt/prooftier/kit/bin"

if command -v npm >/dev/null; then
    client=npm
else
    # Corepack comes with Node and is quick, but an old one gets through no proxy and sends no token.
    client="corepack npm@$npm+sha512.$npm_sha512"
    if ! timeout 60 $client --version; then
        apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends npm
        client=npm
    fi
    unpack "npm@$npm" "$npm_sha512" "$root/usr/local/lib/node_modules/npm"
    ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
fi

case $(node --print process.arch) in
    x64) unpack "@esbuild/linux-x64@$esbuild" "$x64_sha512" esbuild ;;
    arm64) unpack "@esbuild/linux-arm64@$esbuild" "$arm64_sha512" esbuild ;;
    *) echo "E: esbuild is pinned only for x64 and arm64"; exit 1 ;;
esac
install -m 755 esbuild/bin/esbuild "$root/opt/prooftier/kit/bin/esbuild"
ln -s /opt/prooftier/kit/bin/esbuild "$root/usr/local/bin/esbuild"
