#!/usr/bin/env bash
# Real webmail: the system's Roundcube, on the mail server of imap.sh, with three mails in the inbox.
# Sign in at / as alice@home.example with "correct horse 9".
# What happened is in the Maildirs DATA/imap/mail and DATA/sent (all that was sent), and in DATA/webmail.db:
#   contacts where del = 0    identities
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

install() {
  "$here/imap.sh" install
  need_php
  with_apt unpack roundcube-core libjs-{bootstrap4,jquery,jquery-minicolors,jquery-ui,jstimezonedetect} node-jquery \
    php-{auth-sasl,mail-mime,masterminds-html5,net-smtp,net-socket,pear}
  sed -i "s|'/var/lib/roundcube/'|'$PWD/pkg/var/lib/roundcube/'|" pkg/usr/share/roundcube/program/include/iniset.php
  cp "$here/webmail/settings.php" pkg/etc/roundcube/config.inc.php
  python_packages aiosmtpd==1.4.6
  mkdir -p seed/temp
}

deliver() {
  printf 'From: %s\nTo: alice@home.example\nDate: %s\nSubject: %s\n\n%s\n' "$3" "$(date -R)" "$4" "$5" >"$1/$2.seed"
}

serve() {
  export WEBMAIL_DATA=$1 IMAP_PORT SMTP_PORT
  IMAP_PORT=$(free_port)
  SMTP_PORT=$(free_port)
  # shellcheck disable=SC2046 # One word for each process.
  trap 'kill $(jobs -p); wait' EXIT
  chmod 755 "$1"
  "$here/imap.sh" serve "$1/imap" "$IMAP_PORT" &
  venv/bin/python -m aiosmtpd -n -l "127.0.0.1:$SMTP_PORT" -c aiosmtpd.handlers.Mailbox "$1/sent" &
  until [ -e "$1/imap/run/master.pid" ] && [ -d "$1/sent/new" ]; do
    [ "$(jobs -rp | wc -l)" = 2 ] || fail "The mail servers did not start."
    sleep 0.1
  done
  printf '%s\n' Archive Drafts Sent Trash >"$1/imap/mail/subscriptions"
  deliver "$1/imap/mail/new" 1 bob@work.example "Lunch on Friday" "Shall we meet at noon?"
  deliver "$1/imap/mail/new" 2 news@seeds.example "Spring catalogue" "Beans, peas and lettuce."
  deliver "$1/imap/mail/new" 3 carol@work.example "Minutes" "We agreed to plant tomatoes."
  php -d opcache.enable_cli=1 -d "include_path=$PWD/pkg/usr/share/php" -S "127.0.0.1:$2" -t pkg/var/lib/roundcube &
  wait -n
}

main webmail "$@"
