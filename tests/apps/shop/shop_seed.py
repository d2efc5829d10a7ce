from django.contrib.auth.models import User
from oscar.core.loading import get_model

PRICES = {"Blue kettle": "39.95", "Green teapot": "24.50", "Espresso machine": "649.00"}

User.objects.create_user("alice", "alice@example.com", "correct horse 9")
get_model("address", "Country").objects.create(
    iso_3166_1_a2="NL", printable_name="Netherlands", name="Netherlands", is_shipping_country=True
)
goods = get_model("catalogue", "ProductClass").objects.create(name="Goods")
depot = get_model("partner", "Partner").objects.create(name="Depot")
for title, price in PRICES.items():
    product = get_model("catalogue", "Product").objects.create(
        title=title, description=title, product_class=goods
    )
    get_model("partner", "StockRecord").objects.create(
        product=product, partner=depot, partner_sku=product.slug, price=price, num_in_stock=500
    )
