#!/usr/bin/env bash
# A real shop: django-oscar on SQLite, with three products.
# Sign in at /accounts/login/ as alice@example.com with "correct horse 9".
# The footer's form or Accept-Language picks the language.
# What happened is in DATA/shop.db:
#   orders: order_order (total_incl_tax)
#   basket: basket_line, joined to the basket_basket whose status is 'Open'
#   other:  reviews_productreview, address_useraddress, wishlists_line, customer_productalert
set -euo pipefail
# shellcheck source=tests/apps/app.sh
source "$(dirname "$0")/app.sh"

export DJANGO_SETTINGS_MODULE=shop_settings PYTHONPATH=$here/shop

install() {
  python_packages django-oscar==4.2.1 Django==5.2.8 sorl-thumbnail==12.11.0 Whoosh==2.7.4
  export SHOP_DATA=$PWD/seed
  mkdir -p seed/media
  cp venv/lib/python*/site-packages/oscar/static/oscar/img/image_not_found.jpg seed/media/
  venv/bin/python -m django migrate -v0
  venv/bin/python -m django shell -v0 -c 'import shop_seed'
  venv/bin/python -m django rebuild_index --noinput -v0
}

serve() {
  SHOP_DATA=$1 exec venv/bin/python -m django runserver --noreload --skip-checks "127.0.0.1:$2"
}

main shop "$@"
