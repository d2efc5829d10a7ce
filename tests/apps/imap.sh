#!/usr/bin/env bash
# A real mail server: the system's Dovecot, with IMAP on PORT. Sign in as alice@home.example with "correct horse 9".
# With IMAP_CERTIFICATE (a PEM file of key and certificate), PORT offers STARTTLS and IMAP_TLS_PORT speaks TLS.
# IMAP_CAPABILITY replaces the list of what it says that it can do.
# XOAUTH2 takes the token in DATA/tokens, a line of USER:{PLAIN}TOKEN.
# The mail is a Maildir in DATA/mail, with the folders .Archive, .Drafts, .Sent and .Trash.
# Dovecot never reads mail as root, so for root the folders above DATA must let others through.
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"
PATH=$PATH:/usr/sbin

# The IMAP package is unpacked, because installing it would open the machine's mail ports.
unpack_imap() {
  apt_install dovecot-core
  apt-get -qq -o APT::Sandbox::User=root download dovecot-imapd
  dpkg -x ./*.deb pkg
  rm ./*.deb
  find /usr/lib/dovecot -maxdepth 1 -type f -exec ln -sft pkg/usr/lib/dovecot {} +
}

install() {
  with_apt unpack_imap
  [[ $(dovecot --version) = 2.3.* ]] || unavailable "These settings are for Dovecot 2.3, not $(dovecot --version)."
  mkdir -p seed/mail/{.,.Archive,.Drafts,.Sent,.Trash}/{cur,new,tmp}
  echo 'alice@home.example:{PLAIN}correct horse 9' >seed/passwords
  touch seed/tokens
}

serve() {
  local user group tls="ssl = no"
  user=$(id -un)
  [ "$user" != root ] || user=nobody
  group=$(id -gn "$user")
  chmod 755 "$1"
  chown -R "$user:$group" "$1/mail"
  [ -z "${IMAP_CERTIFICATE:-}" ] || tls=$'ssl = yes\n'"ssl_cert = <$IMAP_CERTIFICATE"$'\n'"ssl_key = <$IMAP_CERTIFICATE"
  cat >"$1/dovecot.conf" <<END
$tls
protocols = imap
listen = 127.0.0.1
libexec_dir = $PWD/pkg/usr/lib/dovecot
base_dir = $1/run
state_dir = $1/state
log_path = /dev/stderr
default_login_user = $user
default_internal_user = $user
default_internal_group = $group
first_valid_uid = 1
mail_location = maildir:$1/mail
imap_capability = ${IMAP_CAPABILITY:-}
mail_fsync = never
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
passdb {
  driver = passwd-file
  mechanisms = plain
  args = $1/passwords
}
passdb {
  driver = passwd-file
  mechanisms = xoauth2
  args = $1/tokens
}
userdb {
  driver = static
  args = uid=$user gid=$group home=$1/mail
}
namespace inbox {
  inbox = yes
  mailbox Drafts {
    special_use = \\Drafts
  }
  mailbox Trash {
    special_use = \\Trash
  }
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = $2
  }
  inet_listener imaps {
    port = ${IMAP_TLS_PORT:-0}
  }
}
END
  exec dovecot -F -c "$1/dovecot.conf"
}

main imap "$@"
