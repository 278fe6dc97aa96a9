#!/bin/sh
# Writes what compose.yaml needs, in the current folder: .env with passwords, and tls/ with a key.
set -eu
if [ -e .env ] || [ -e tls ]; then
    echo "There is a .env or a tls here already. Remove both to make new ones." >&2
    exit 1
fi
umask 077
mkdir tls
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 825 \
    -subj /CN=biodivdask -keyout tls/key.pem -out tls/cert.pem 2>/dev/null
chmod 644 tls/*.pem # for the containers' user; the folder keeps other users out
cat >.env <<END
POSTGRES_PASSWORD=$(openssl rand -hex 24)
PREFECT_LOGIN=admin:$(openssl rand -hex 24)
END
