#!/usr/bin/env bash
# A real TLS front for another app: the system's nginx, with HTTP/2 and WebSockets.
# FRONT_FOR is that app's host and port. FRONT_CERTIFICATE names a file with the key and the chain.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  with_apt unpack nginx
  mkdir seed
}

serve() {
  cat >"$1/nginx.conf" <<CONF
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
  map \$http_upgrade \$connection_wanted { "" close; default upgrade; }
  server {
    listen 127.0.0.1:$2 ssl http2;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate $FRONT_CERTIFICATE;
    ssl_certificate_key $FRONT_CERTIFICATE;
    location / {
      proxy_pass http://$FRONT_FOR;
      proxy_http_version 1.1;
      proxy_buffering off;
      proxy_set_header Host \$http_host;
      proxy_set_header X-Forwarded-Proto https;
      proxy_set_header Upgrade \$http_upgrade;
      proxy_set_header Connection \$connection_wanted;
    }
  }
}
CONF
  exec pkg/usr/sbin/nginx -p "$1" -c nginx.conf -e stderr
}

main front "$@"
