"""The jobs. Each can run again in the same app, and returns what the app's data must have gained."""

from collections.abc import Callable

from bench.jobs.reader import Reader
from harness.apps import PASSWORD

# It takes a word that no other run has. Its docstring is its title. A name that ends in a quote is exact.
Job = Callable[[Reader, str], list[str]]


def shop_order(page: Reader, _: str) -> list[str]:
    """sign in, search, add, change quantity, voucher, address, order"""
    page.open("/accounts/login/")
    page.fill({"Email address": "alice@example.com", "Password": PASSWORD})
    page.click("button", "Log In")
    page.type("searchbox|textbox", "Search", "kettle", submit=True)
    page.click("link", "Blue kettle")
    page.click("button", "Add to cart")
    page.click("link|button", "View cart")
    page.type("spinbutton", "", "2")
    page.click("button", "Update")
    page.see("79.90")
    page.click("link", "I have a coupon code")
    page.type("textbox(?!.*Search)", "", "SPRING")
    page.click("button", "Add coupon")
    page.click("link", "Proceed to checkout")
    page.fill(
        {
            "First name": "Alice",
            "Last name": "Example",
            "First line of address": "Tea Street 1",
            "City": "Utrecht",
            "Post/Zip-code": "3511 AB",
        }
    )
    page.click("button", "Continue")
    page.click("link", "Continue")
    page.click("button", "Place order")
    page.see("Your order has been placed")
    return ["order of 74.9"]


def wiki_write(page: Reader, word: str) -> list[str]:
    """sign in, write a page, preview, save"""
    page.open("/index.php?title=Special:UserLogin")
    page.fill({"Username": "alice", "Password": PASSWORD})
    page.click("button", "Log in")
    page.open(f"/index.php?title={word}&action=edit")
    page.type("textbox", "Wikitext source editor", "Beans grow by the fence. See [[Recipes]].")
    page.type("textbox", "Summary", "Beans")
    page.click("button", "Show preview")
    page.see("only a preview")
    page.click("button", "Save page")
    page.see("Beans grow by the fence.")
    return [f"revision of {word}"]


def wiki_delete(page: Reader, word: str) -> list[str]:
    """search, read the history, delete"""
    page.type("searchbox", "Search", word)
    page.click("button", 'Go"')
    page.click("link", "View history")
    page.see("Beans")
    page.click("button|checkbox", "More")
    page.click("link", 'Delete"')
    page.click("button", "Delete page")
    page.see("has been deleted")
    return [f"deletion of {word}"]


def notebook_run(page: Reader, word: str) -> list[str]:
    """sign in, create a notebook, run a cell, rename and save"""
    code = f"print(6 * 7, file=open('{word}.log', 'a'), flush=True) or 1000 + 234"
    page.open("/login?next=/lab?reset")
    page.type("textbox", "Password", PASSWORD, submit=True)
    page.see("Text File")  # In the launcher, which comes last.
    page.click("button|img", "Python 3")
    page.see("| Idle")
    page.type("textbox(?!.*[Ff]ilter)", "", code)
    page.press("Control+Enter")
    page.see("1234")
    page.click("button", "Save and create checkpoint")
    page.type("textbox(?=.*Untitled)", "", f"{word}.ipynb")
    page.click("button", "Rename and Save")
    page.reference("tab", f"{word}.ipynb")
    return [f"{word}.log: 42", f"{word}.ipynb: {code}"]


def forge_issue(page: Reader, word: str) -> list[str]:
    """sign in, preview and open an issue, comment, close"""
    page.open("/user/login")
    page.fill({"Username": "alice", "Password": PASSWORD})
    page.click("button", "Sign In")
    page.open("/alice/garden/issues")
    page.click("link", "New Issue")
    page.fill({"Title": word, "Leave a comment": "They eat the **lettuce**."})
    page.click(r"\w+", "Preview")
    page.click("button", "Create Issue")
    page.reference("button", "Close Issue")
    page.type("textbox", "Leave a comment", f"Done with {word}.")
    page.click("button", 'Comment"')
    page.click("button", "Close Issue")
    page.see("Reopen")
    return [f"issue {word}", f"comment Done with {word}.", f"closed {word}"]


def forge_edit(page: Reader, word: str) -> list[str]:
    """edit a file and commit"""
    page.open("/alice/garden/src/branch/main/README.md")
    page.click("link", "Edit File")
    page.type("textbox", "Editor content", f"{word} by the fence.")
    page.type("textbox", "Update README.md", f"Plant {word}")
    page.click("button", "Commit Changes")
    page.reference("link", f"Plant {word}")
    return [f"commit Plant {word}"]


JOBS: dict[str, list[Job]] = {
    "shop": [shop_order],
    "wiki": [wiki_write, wiki_delete],
    "notebook": [notebook_run],
    "forge": [forge_issue, forge_edit],
}
