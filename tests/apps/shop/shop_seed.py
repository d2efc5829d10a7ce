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

everything = get_model("offer", "Range").objects.create(name="Everything", includes_all_products=True)
five_off = get_model("offer", "ConditionalOffer").objects.create(
    name="Five off",
    offer_type="Voucher",
    condition=get_model("offer", "Condition").objects.create(range=everything, type="Count", value=1),
    benefit=get_model("offer", "Benefit").objects.create(range=everything, type="Absolute", value=5),
)
get_model("voucher", "Voucher").objects.create(
    name="Spring", code="SPRING", start_datetime="2000-01-01T00:00Z", end_datetime="2100-01-01T00:00Z"
).offers.add(five_off)
