"""Where the large mail providers differ from Dovecot, each played by a stand-in in front of it."""

import contextlib
import re

import pytest

from harness.imap_quirks import in_front_of
from harness.mail import ADDRESS


@pytest.fixture
def connect(world, mail):
    with contextlib.ExitStack() as ending:

        def connect(*options, quirk=lambda _: None, rewrite=bytes):
            _, imap, _, smtp = mail.servers["plain"]
            imap = ending.enter_context(in_front_of(imap, quirk, rewrite))
            result = mail.attempt("--imap", imap, "--smtp", smtp, *options)
            assert result.returncode == 0, result.stderr
            return world.connect()

        yield connect


def found(agent, what="Subject", **query):
    return re.findall(f"^{what}: (.+)$", agent.call("mail__search", **query), re.MULTILINE)


def test_microsoft_searches_only_in_ascii_and_the_rest_is_checked_here(mail, connect):
    refusal = b"NO [BADCHARSET (US-ASCII)] The specified charset is not supported."
    mail.receive("Grüße", "Aus Köln", sender="Jörg <j@work.example>")
    mail.receive("Grand tour", "Kabul, 会議")
    agent = connect(quirk=lambda command: refusal if b"CHARSET" in command else None)
    for query in ({"subject": "grüße"}, {"text": "aus köln"}, {"from": "Jörg"}):
        assert found(agent, **query) == ["Grüße"]
    assert found(agent, text="会議") == ["Grand tour"]
    assert found(agent, to="Jörg") == []


def test_yahoo_is_never_asked_to_search_more_messages_than_it_will(mail, connect):
    spans = []

    def quirk(command):
        if span := re.match(rb"UID SEARCH (\d+):(\d+)", command):
            spans.append(int(span[2]) - int(span[1]) + 1)

    for number in range(25):
        mail.receive(f"Number {number}", "hay" if number else "needle")
    agent = connect(quirk=quirk, rewrite=lambda line: line.replace(b" IDLE", b" MESSAGELIMIT=10"))
    assert (found(agent, text="needle"), spans) == (["Number 0"], [10, 10, 5])


def test_on_gmail_the_archive_is_all_mail(owner, mail, connect):
    def rewrite(line):
        if line.startswith(b"* LIST") and b"Alle" in line:
            return line.replace(b"(", b"(\\All ", 1)
        return b"" if b"Archive" in line else line.replace(b" IDLE", b" X-GM-EXT-1")

    mail.add_folder("Alle Nachrichten")
    mail.receive("Old")
    agent = connect(rewrite=rewrite)
    with owner.says("once"):
        agent.call("mail__move", ids=found(agent, "id"), folder="archive")
    assert [each["Subject"] for each in mail.messages("Alle Nachrichten")] == ["Old"]


def test_a_move_that_is_refused_part_of_the_way_has_an_unknown_outcome(owner, mail, connect):
    mail.receive("One")
    mail.receive("Two")
    agent = connect(quirk=lambda command: b"NO [OVERQUOTA] Full" if b"UID MOVE" in command else None)
    with owner.says("once"):
        result = agent.error("mail__move", ids=found(agent, "id"), folder="Archive")
    assert "some may have moved" in result and "unknown" in result.lower()


def test_icloud_is_tried_with_the_name_alone_when_it_refuses_the_address(mail):
    users = []

    def quirk(command):
        if command.startswith(b"LOGIN"):
            users.append(command.split(b'"')[1].decode())
            return b"NO [AUTHENTICATIONFAILED] Authentication failed"
        return None

    _, imap, _, smtp = mail.servers["plain"]
    with in_front_of(imap, quirk) as imap:
        for provider in ("icloud", "fastmail"):
            mail.attempt("--provider", provider, "--imap", imap, "--smtp", smtp)
    assert users == [ADDRESS, "alice", ADDRESS]


def test_an_address_outside_ascii_goes_as_it_is(owner, mail, connect):
    agent = connect()
    with owner.says("once"):
        agent.call("mail__send", to=["jörg@work.example"], subject="Hello", body="Hello")
    assert mail.sent[0].recipients == ["jörg@work.example"]
    assert "\r\nTo: jörg@work.example\r\n" in mail.sent[0].raw.decode()
