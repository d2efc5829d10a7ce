"""The practice shop has what real ones have. These tests judge by what its sites received."""

import json
import subprocess
import urllib.request

import pytest

from harness.installation import BINARY

ADDRESS = {"Full name": "A. Example", "Street": "Tea Street 1", "Postcode": "3511 AB", "City": "Utrecht"}


@pytest.fixture
def practice(tapfirst):
    """The shop's address. Its consent service, payment provider and bank are other sites."""
    program = BINARY.parent / "examples/practice"
    assert program.exists(), f"{program} is missing: run cargo build --workspace --examples"
    with subprocess.Popen([program], stdout=subprocess.PIPE) as server:
        try:
            addresses = json.loads(server.stdout.readline())
            for site in addresses["sites"]:
                tapfirst.rule("allow", "open_site", site)  # They are on loopback, where public ones are not.
            yield addresses["shop"]
        finally:
            server.terminate()


def received(shop):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{shop}received.json") as reply:
        return json.load(reply)


@pytest.mark.parametrize("answer", ["once", "deny"])
def test_checkout_takes_one_card_from_consent_banner_to_bank(tapfirst, agent, owner, practice, answer):
    agent.open(practice)
    agent.click("Only necessary")
    agent.open(f"{practice}products/teapot")
    agent.click("Add to basket")
    agent.click("Go to checkout", role="link")
    agent.fill(ADDRESS)
    agent.click("Continue to payment")
    paying = agent.begin_click("Pay €39.95")

    card = owner.next_card()
    assert (card["kind"], card["amount"]) == ("purchase", "39.95 EUR")
    assert (received(practice)["orders"], received(practice)["payments"]) == ([], [])
    owner.answer(card, answer)
    agent.result(paying)
    if answer == "once":
        agent.wait_for("Thank you for your order")
    owner.attend()
    tapfirst.quit()

    truth = received(practice)
    orders = [(order["total_cents"], order["paid"]) for order in truth["orders"]]
    assert orders == ([(3995, True)] if answer == "once" else [])
    assert len(truth["payments"]) == len(orders)
    assert (len(truth["consents"]), truth["analytics"]) == (1, [])


def test_denied_message_never_leaves_the_outbox(world, agent, owner, practice):
    agent.open(f"{practice}messages")
    agent.click("Only necessary")
    agent.type("Message", "Please cancel everything.")
    with owner.says("deny"):
        agent.click("Send")

    assert "denied" in agent.open(f"{practice}messages").lower()  # The page's retry, refused without a card.
    agent.close()

    for restarts in (False, True):
        if restarts:
            world.tapfirst.quit()
        later = world.connect()
        with owner.says("deny") as cards:
            later.open(f"{practice}messages")
        assert [card["kind"] for card in cards] == ["send"]
        assert "Please cancel everything." in later.outline()
        later.close()
    world.tapfirst.quit()
    assert received(practice)["messages"] == []
