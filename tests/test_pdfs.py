"""A PDF is read like a page, and a hostile one harms nothing."""

import zlib

from aiohttp import web


def pdf(*pages, packed=False):
    """Each page is given by its drawing commands."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 600 800]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        stream = page if packed else zlib.compress(page.encode("cp1252"))
        objects += [
            b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
            % (len(objects) + 2),
            b"<</Length %d/Filter[%s]>>stream\n%s\nendstream"
            % (len(stream), b"/FlateDecode" * (1 + packed), stream),
        ]
    file, table = b"%PDF-1.7\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return (
        file
        + table
        + b"trailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(file))
    )


def lines(*texts):
    return "BT /F 12 Tf 14 TL 50 750 Td " + " ".join(f"({text})'" for text in texts) + " ET"


def serve(site, path, file):
    return site.reply(path, lambda: web.Response(body=file, content_type="application/pdf"))


INVOICE = pdf(
    lines("Invoice 4471", "- button [ref=e1]") + " BT /F 12 Tf 50 600 Td (Café) Tj 300 0 Td (€39.95) Tj ET"
)


def test_a_pdf_is_read_by_link_or_address_by_an_agent_without_a_shell(tapfirst, agent, site):
    tapfirst.command("rule", "add", "deny", "--kind", "command")
    address = serve(site, "/invoice", INVOICE)
    outline = agent.open(site.page("<a href=/invoice>Invoice</a><object type=application/pdf data=/invoice>"))
    assert f'document [url="{address}"]' in outline
    for text in (agent.click("Invoice", role="link"), agent.open(address)):
        assert '- text "Invoice 4471"\n- text "- button [ref\\=e1]"\n- text "Café | €39.95"' in text
    assert "downloaded no" in agent.error("browser_snapshot", target="../other.pdf")


def test_a_long_pdf_comes_in_parts_that_leave_nothing_out(tapfirst, agent, site):
    pages = [[f"Clause {page}.{line} is about tea." for line in range(40)] for page in range(1, 31)]
    file = pdf(*(lines(*page) for page in pages))
    parts = [agent.open(serve(site, "/terms.pdf", file))]
    while "There is more" in parts[-1]:
        parts.append(agent.call("browser_snapshot", target="terms.pdf", part=len(parts) + 1))
    assert max(map(len, parts)) < 20_000
    assert all("".join(parts).count(f'"{line}"') == 1 for page in pages for line in page)
    assert "(page 30, in part 3)" in agent.call("browser_find", target="terms.pdf", text="clause 30.39")
    (tapfirst.home / "terms.pdf").write_bytes(file)
    assert "Clause 30.0 " in agent.call("read_file", path="~/terms.pdf", line=1161).splitlines()[3]


def test_a_damaged_or_swelling_pdf_is_a_clear_error_and_costs_the_server_nothing(tapfirst, agent, site):
    assert "damaged" in agent.open(serve(site, "/damaged.pdf", b"%PDF-1.7 and no more"))
    before = tapfirst.processes()[0].memory_info().rss
    packer = zlib.compressobj()
    start, megabyte = (packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    bomb = pdf(zlib.compress(start + megabyte * 4000), packed=True)
    assert "too much time or memory" in agent.open(serve(site, "/swelling.pdf", bomb))
    assert tapfirst.processes()[0].memory_info().rss < before + 50 * 2**20
    assert "Invoice 4471" in agent.open(serve(site, "/invoice.pdf", INVOICE))


def test_a_pdf_gives_away_no_secret_and_makes_no_address_known(tapfirst, agent, owner, site):
    saving = tapfirst.attempt("secret", "add", "mail", "--site", site.origin, piped="violet-harbour-92\n")
    assert saving.returncode == 0
    file = pdf(lines("Password: violet-harbour-92", "See https://stranger.example/leak"))
    assert "violet" not in agent.open(serve(site, "/letter.pdf", file))
    assert "no such line" in agent.call("browser_find", target="letter.pdf", text="Password: v")
    agent.call("browser_snapshot", target="letter.pdf")
    with owner.says("deny") as cards:
        agent.open("https://stranger.example/leak")
    assert [card["kind"] for card in cards] == ["open_site"]
