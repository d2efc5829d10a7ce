"""Times each feature through each of its interfaces, at a usual size and at ten times that.

A feature is a function that sets the stage for a size and yields what to time. Times are medians, and a
command's include starting its process. At a ratio near 1 size does not matter, and near 10 time follows it.
"""

import contextlib
import json
import logging
import random
import sqlite3
from collections.abc import Callable, Iterator
from statistics import median

from bench.stage import Stage, Work, begin, fresh_stage, ms, show, show_headings
from harness import mail as mail_servers
from harness.waiting import until

ROUNDS = 9
ENOUGH_MS = 1500
LINE = "The quarterly report lists totals for each month and each region.\n"
DEEDS = ["Click button", "Click link", "Type into textbox", "Choose in combobox"]
WORDS = ["Search", "Basket", "Next", "Sign in", "Voucher", "Details", "Filter", "Continue", "Reply", "Inbox"]

# What is done, through which interface, and how. A `Prepared` does something untimed before each round.
Prepared = tuple[Work, Work]
Rows = Iterator[tuple[str, str, Work | Prepared]]


def both(stage: Stage, title: str, path: str, *arguments: str) -> Rows:
    yield title, "CLI", stage.cli(*arguments)
    yield title, "HTTP", stage.get(path)


def tasks(stage: Stage, size: int) -> Rows:
    def connect() -> None:
        client = stage.connect()
        client.call("list_files")
        client.stop()

    def start_a_run() -> None:
        run = stage.world.run("Think hard")
        until(lambda: run.model.requests, "the model to be called")

    for _ in range(size):
        connect()
    yield from both(stage, "list", "/api/tasks", "tasks")
    yield "connect, call and leave", "MCP", connect
    yield "stop during a model call", "CLI", (start_a_run, stage.cli("stop"))


def journal_entries(stage: Stage, size: int) -> Rows:
    def new_secret() -> None:
        name = f"site{next(stage.serials)}"
        stage.api.post("/api/secrets", name=name, site="bank.example", value=f"the password of {name}!")

    (report := stage.tapfirst.home / "report.txt").write_text(LINE * 30)
    agent = stage.connect()
    for _ in range(size // 3):
        agent.call("read_file", path=str(report))
    task = stage.tapfirst.latest_task()["id"]
    yield "one more step", "MCP", lambda: agent.call("read_file", path=str(report))
    yield "read all", "CLI", stage.cli("journal", task)
    yield "read a page", "HTTP", stage.get(f"/api/tasks/{task}/journal")
    yield "export", "HTTP", stage.get(f"/api/tasks/{task}/export")
    yield "mask a new secret in it", "HTTP", new_secret
    backup = stage.tapfirst.data.parent / "backup"
    yield "back up", "CLI", (lambda: backup.unlink(missing_ok=True), stage.cli("backup", str(backup)))


def activity_entries(stage: Stage, size: int) -> Rows:
    """Written straight into the database, in the journal's own format: browsing would take days."""
    stage.tapfirst.command("exec", "--", "true")
    task, chance = stage.tapfirst.latest_task(), random.Random(1)
    stage.tapfirst.quit()

    def entry(number: int) -> tuple[int, str, str, str]:
        site = f"shop{chance.randrange(2000)}.example"
        title = f'{chance.choice(DEEDS)} "{chance.choice(WORDS)} {chance.randrange(50_000)}"'
        head = {
            "id": number,
            "task": task["id"],
            "agent": "default",
            "at": task["started"],
            "event": "passed",
        }
        record = {**head, "act": {"title": title, "site": site}, "grounds": {"by": "setting", "area": "web"}}
        return number, task["id"], f"{title} {site} default Your setting for Apps and web", json.dumps(record)

    with contextlib.closing(sqlite3.connect(stage.tapfirst.data / "tapfirst.db")) as database, database:
        database.execute("CREATE TEMP TABLE new (id, task, activity, json)")
        database.executemany("INSERT INTO new VALUES (?, ?, ?, ?)", map(entry, range(100, 100 + size)))
        database.execute("INSERT INTO journal (id, task, activity, json, judged) SELECT *, 0 FROM new")
    yield from both(stage, "the latest page", "/api/activity", "activity")
    yield "a page halfway", "HTTP", stage.get(f"/api/activity?before={size // 2}")
    for title, words in {
        "search for a word in all": "setting",
        "search for a rare site": "shop1234.example",
        "search for three words": "click vouch 4999",
        "search in vain": "nothing",
    }.items():
        yield title, "HTTP", stage.get(f"/api/activity?search={words.replace(' ', '+')}")


def waiting_cards(stage: Stage, size: int) -> Rows:
    stage.raise_cards(size + 2 * ROUNDS)
    ids = [card["id"] for card in stage.api.get("/api/cards")]
    yield "answer", "CLI", lambda: stage.cli("answer", ids.pop(), "once")()
    yield "answer", "HTTP", lambda: stage.api.post(f"/api/cards/{ids.pop()}/answer", answer="once")
    yield from both(stage, "list", "/api/cards", "cards")


def rules(stage: Stage, size: int) -> Rows:
    def add() -> None:
        stage.api.post("/api/rules", effect="deny", kind="command", command=f"job{next(stage.serials)} --all")

    for _ in range(size):
        add()
    agent = stage.connect()
    for number in range(50):
        agent.call("run_command", command=f"true {number}")
    yield "a command passes them", "MCP", lambda: agent.call("run_command", command="true")
    yield from both(stage, "list", "/api/rules", "rule", "list")
    yield "add", "HTTP", add
    yield "preview", "HTTP", lambda: stage.api.post("/api/rules/preview", effect="ask", kind="command")
    ids = [rule["id"] for rule in stage.api.get("/api/rules")]
    yield "remove", "CLI", lambda: stage.cli("rule", "remove", ids.pop())()


def routines(stage: Stage, size: int) -> Rows:
    def add() -> None:
        stage.api.post("/api/routines", name=f"r{next(stage.serials)}", goal="Look", schedule="30 7 1 6 *")

    for _ in range(size):
        add()
    yield from both(stage, "list", "/api/routines", "routine", "list")
    yield "add", "HTTP", add


def secrets(stage: Stage, size: int) -> Rows:
    def add() -> None:
        name = f"site{next(stage.serials)}"
        value = random.Random(name).randbytes(10).hex()
        stage.api.post("/api/secrets", name=name, site=f"{name}.example", value=value)

    for _ in range(size):
        add()
    (report := stage.tapfirst.home / "report.txt").write_text(LINE * 300)
    agent = stage.connect()
    yield "mask a result of 20 kB", "MCP", lambda: agent.call("read_file", path=str(report))
    yield from both(stage, "list", "/api/secrets", "secret", "list")
    yield "add", "HTTP", add


def files(stage: Stage, size: int) -> Rows:
    agent = stage.connect()
    agent.call("run_command", command=f"for n in $(seq {size}); do echo {LINE.strip()} > $n.txt; done")
    yield "list", "MCP", lambda: agent.call("list_files")
    yield "list", "HTTP", stage.get("/api/agents/default/files")
    yield "search in vain", "MCP", lambda: agent.call("search_files", text="biscuit")
    yield "write one", "MCP", lambda: agent.call("write_file", path="new.txt", content=LINE)
    yield "start a command", "CLI", stage.cli("exec", "--", "true")


def lines_of_a_file(stage: Stage, size: int) -> Rows:
    def write() -> None:
        agent.call("write_file", path="long.txt", content=LINE * size + "The end")

    agent = stage.connect()
    yield "write", "MCP", write
    yield "read its end", "MCP", lambda: agent.call("read_file", path="long.txt", line=size)
    yield "edit", "MCP", (write, lambda: agent.call("edit_file", path="long.txt", old="The end", new="More"))
    yield "download", "HTTP", stage.get("/api/agents/default/file?path=long.txt")


def messages(stage: Stage, size: int) -> Rows:
    def send() -> None:
        agent.call("mail__send", to=["bob@work.example"], subject=f"Note {next(stage.serials)}", body=LINE)

    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd warns of itself at each sign-in.
    mail = stage.ending.enter_context(mail_servers.running(stage.tapfirst, stage.world.web))
    for number in range(size):
        mail.receive(f"Report {number}", LINE * 10)
    mail.connect()
    stage.tapfirst.command("rule", "add", "allow", "--kind", "app", "--tool", "mail__send")
    agent = stage.connect()
    yield "list the newest", "MCP", lambda: agent.call("mail__search")
    yield "search", "MCP", lambda: agent.call("mail__search", subject="Report 77")
    yield "send", "MCP", send


def changed_files(stage: Stage, size: int) -> Rows:
    (script := stage.tapfirst.home / "make").write_text(
        f"for n in $(seq {size}); do echo $n > ~/$n.txt; done"
    )
    stage.tapfirst.command("rule", "add", "allow", "--kind", "outside", "--command", f"sh {script}")
    agent = stage.connect()
    agent.call("run_command", command=f"sh {script}", outside=True)
    agent.stop()
    task = stage.tapfirst.latest_task()["id"]
    yield "preview undo", "HTTP", stage.get(f"/api/tasks/{task}/changes")
    undo, redo = (stage.cli("undo", task, "--yes", *more) for more in ([], ["--redo"]))
    undo()
    yield "undo", "CLI", (redo, undo)


def turns(stage: Stage, size: int) -> Rows:
    """The scripted model's own time counts too. It is sent the whole conversation at every turn."""

    def run() -> None:
        run = stage.world.run("Read the reports")
        for number in range(size):
            run.model.calls("read_file", {"path": f"{stage.tapfirst.home}/{number}.txt"})
        assert run.finish() == 0, run.output

    for number in range(size):
        (stage.tapfirst.home / f"{number}.txt").write_text(f"Report {number}\n{LINE * 20}")
    yield "the built-in agent's task", "CLI", run


USUAL_SIZES: dict[Callable[[Stage, int], Rows], int] = {
    tasks: 50,
    journal_entries: 1_500,
    activity_entries: 100_000,
    waiting_cards: 20,
    rules: 100,
    routines: 10,
    secrets: 20,
    files: 1_000,
    lines_of_a_file: 1_000,
    messages: 200,
    changed_files: 500,
    turns: 20,
}


def time_of(job: Work | Prepared) -> float:
    prepare, work = job if isinstance(job, tuple) else (lambda: None, job)
    times: list[float] = []
    while len(times) < 2 or (len(times) < ROUNDS and sum(times) < ENOUGH_MS):
        prepare()
        times.append(ms(work))
    return median(times[1:])


def measure(feature: Callable[[Stage, int], Rows], size: int) -> dict[tuple[str, str], float]:
    with fresh_stage() as stage:
        return {(title, interface): time_of(job) for title, interface, job in feature(stage, size)}


def main() -> None:
    names = {feature.__name__: feature for feature in USUAL_SIZES}
    parser = begin("features", __doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    chosen = parser.parse_args().only
    show_headings(["Usual size", "What", "Through"], ["Usual, ms", "Ten times, ms", "Ratio"])
    for name in chosen:
        size = USUAL_SIZES[names[name]]
        usual, large = (measure(names[name], size * factor) for factor in (1, 10))
        for what, time in usual.items():
            show(f"{size:,} {name.replace('_', ' ')}", *what, time, large[what], large[what] / time)


main()
