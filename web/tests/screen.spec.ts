import type { Locator, Page } from "@playwright/test";
import { asOwner, button, expect, inspect, PHONE, secondWindow, test, write } from "./harness";
import type { ScriptedAgent } from "./harness/agent";
import type { Site } from "./harness/site";

// Three bands of a third of the screen each, so that a test knows where to press.
const SIGN_IN = `<title>Sign in</title>
<style>body { margin: 0 } input, button { display: block; box-sizing: border-box; width: 100%; height: 33vh; font-size: 40px }</style>
<form method="post" action="/session">
  <input name="user" aria-label="User" placeholder="User">
  <input name="password" type="password" aria-label="Password" placeholder="Password"><button>Sign in</button>
</form>`;

function bands(...controls: string[]): string {
  const style = "display: block; box-sizing: border-box; width: 100%; height: 33vh; font-size: 40px";
  return `<style>body { margin: 0 } a, input, button, select { ${style} }</style>${controls.join("")}
    <script>const post = (fields) => fetch("/told", { method: "POST", body: new URLSearchParams(fields) })</script>`;
}

async function takeOver(owner: Page, agent: ScriptedAgent, site: Site, page = SIGN_IN): Promise<void> {
  site.pages["/"] = page;
  await write(owner, `Check my account at ${site.origin}`);
  await agent.opens(site.origin);
  await agent.begins("ask_owner", {
    question: "Please sign in, then hand the screen back.",
    take_over: true,
  });
  await owner.getByRole("link", { name: "Open the screen" }).waitFor();
  if (page === SIGN_IN) await inspect(owner, "asks-to-take-over");
  await owner.getByRole("link", { name: "Open the screen" }).click();
  await button(owner, "Take over").dblclick();
  await expect(owner.getByText("The agent is paused")).toBeVisible();
}

async function band(owner: Page, index: number): Promise<{ position: { x: number; y: number } }> {
  const box = await owner.locator("canvas").boundingBox();
  return { position: { x: 40, y: ((box?.height ?? 0) * (index + 0.5)) / 3 } };
}

async function press(owner: Page, index: number, by: "click" | "tap" = "click"): Promise<void> {
  await expect(owner.locator(".page-question, .fetching")).toHaveCount(0);
  await owner.locator("canvas")[by](await band(owner, index));
}

function tabs(owner: Page): Locator {
  return owner.getByRole("list", { name: "The browser’s tabs" });
}

test("the owner signs in by hand: no card, and the password reaches neither journal nor model", async ({
  owner,
  agent,
  site,
  context,
}) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  await takeOver(owner, agent, site);
  await owner.locator("canvas").click(await band(owner, 0));
  await owner.keyboard.type("Alice!x");
  await owner.keyboard.press("Backspace");
  const inputMethod = await context.newCDPSession(owner);
  await inputMethod.send("Input.imeSetComposition", { text: "やま", selectionStart: 2, selectionEnd: 2 });
  await inputMethod.send("Input.insertText", { text: "山" });
  await owner.keyboard.press("Tab");
  await owner.keyboard.type("typed-Otter-");
  await owner.evaluate(() => navigator.clipboard.writeText("pasted-Heron"));
  await owner.keyboard.press("Control+v");
  await inspect(owner, "take-over");
  site.pages["/session"] = "<h1>Welcome</h1><p>Your password is typed-Otter-pasted-Heron</p>";
  await owner.locator("canvas").click(await band(owner, 2));
  await expect
    .poll(() => site.received)
    .toEqual([{ user: "Alice!山", password: "typed-Otter-pasted-Heron" }]);

  await owner.keyboard.press("Escape");
  await expect(button(owner, "Hand back")).toBeFocused();
  await owner.keyboard.press("Enter");
  await agent.heard();
  expect(await agent.uses("browser_wait_for", { text: "Welcome" })).toContain("Your password is");
  await agent.says("You are signed in.");
  await expect(owner.locator(".task-state")).toHaveText("Done");

  const task = owner.url().match(/t_\w+/)?.[0];
  const { cards, entries } = await asOwner<{ cards: unknown[]; entries: unknown[] }>(
    owner,
    "GET",
    `/api/tasks/${task}/export`,
  );
  expect(cards).toEqual([]);
  expect(JSON.stringify([entries, agent.requests])).not.toMatch(/Otter|Heron/);
});

test("only Hand back hands back", async ({ owner, agent, site }) => {
  await takeOver(owner, agent, site);
  const screen = owner.url();
  await owner.reload();
  await expect(button(owner, "Hand back")).toBeVisible();
  await owner.getByRole("link", { name: "Conversation" }).click();
  await expect(owner.getByText("You still have the screen")).toBeVisible();
  await inspect(owner, "still-taken-over");
  const second = await secondWindow(owner, screen);
  await expect(button(second, "Hand back")).toBeVisible();
  await second.close();

  await owner.getByRole("link", { name: "Open the screen" }).click();
  await press(owner, 0);
  await owner.keyboard.type("alice\n");
  await expect.poll(() => site.received).toEqual([{ user: "alice", password: "" }]);
  const entries = await asOwner<{ event: string }[]>(
    owner,
    "GET",
    `/api/tasks/${screen.match(/t_\w+/)}/journal`,
  );
  expect(entries.map(({ event }) => event).filter((event) => /took_over|handed_back/.test(event))).toEqual([
    "took_over",
  ]);

  const third = await secondWindow(owner, screen);
  await button(third, "Hand back").click();
  await expect(button(owner, "Take over")).toBeVisible();
  expect(await agent.heard()).toContain("handed it back");
});

test("tabs, Back and Reload work as in any browser, and nothing is lost or sent again unasked", async ({
  owner,
  agent,
  site,
}) => {
  const address = owner.getByLabel("Address of the page");
  const guard = "<script>onbeforeunload = (event) => event.preventDefault()</script>";
  site.pages["/note"] = bands("<title>Note</title><input oninput=post({typed:value})>", guard);
  const form = "<form method=post action=/order><button name=order value=tea>Order</button></form>";
  await takeOver(owner, agent, site, bands("<title>Home</title><a href=/note target=_blank>Write</a>", form));

  await press(owner, 0);
  await expect(button(tabs(owner), "Note")).toHaveAttribute("aria-current", "true");
  await press(owner, 0);
  await owner.keyboard.type("x");
  await expect.poll(() => site.received).toEqual([{ typed: "x" }]);
  await button(tabs(owner), "Home").click();
  await expect(button(tabs(owner), "Home")).toHaveAttribute("aria-current", "true");
  await button(owner, "Close Note").click();
  await expect(owner.getByText("Leave this page?")).toBeVisible();
  await inspect(owner, "take-over-tabs");
  await button(owner, "Stay").click();
  await expect(owner.locator(".page-question")).toHaveCount(0);
  await button(owner, "Close Note").click();
  await button(owner, "Leave").click();
  await expect(tabs(owner)).toHaveCount(0);

  const loads = () => site.requested.filter((path) => path === "/").length;
  await press(owner, 1);
  await expect(address).toHaveAttribute("title", `${site.origin}/order`);
  await button(owner, "Reload").click();
  await expect(owner.getByRole("dialog", { name: "Send the form again?" })).toBeVisible();
  expect(site.received).toHaveLength(2);
  await button(owner, "Send again").click();
  await expect.poll(() => site.received.slice(1)).toEqual([{ order: "tea" }, { order: "tea" }]);
  await expect(owner.locator(".fetching")).toHaveCount(0);
  await button(owner, "Back").click();
  await expect(address).toHaveAttribute("title", `${site.origin}/`);
  const before = loads();
  await button(owner, "Reload").click();
  await expect.poll(loads).toBe(before + 1);

  await button(owner, "New tab").click();
  await expect(button(tabs(owner), "Empty tab")).toHaveAttribute("aria-current", "true");
  await address.fill(`${site.origin}/note`);
  await address.press("Enter");
  await expect(button(tabs(owner), "Note")).toBeVisible();
  await button(owner, "Hand back").click();
  expect(await agent.heard()).toContain(`URL: ${site.origin}/note`);
});

const MONTHS = "January February March April May June July August September October November December Never";
const QUESTIONS = bands(
  `<select onchange=post({month:value})>${MONTHS.replace(/\w+/g, "<option>$&")}</select>`,
  `<button onclick="alert('<b>Hello</b>'); post({ sure: confirm('Sure?'), name: prompt('Name?', 'Ann') })">Ask</button>`,
  `<input type=file multiple onchange="Promise.all([...files].map(async (it) => [it.name, await it.text()])).then(post)">`,
);

async function answerQuestions(owner: Page, site: Site, by: "click" | "tap"): Promise<void> {
  const asked = owner.locator(".page-question");
  await press(owner, 0, by);
  await expect(button(asked, "January")).toBeFocused();
  await inspect(owner, `take-over-list-${by}`);
  if (by === "tap") await button(asked, "October").tap();
  else await owner.keyboard.type("oct\n");
  await expect.poll(() => site.received.splice(0)).toEqual([{ month: "October" }]);

  await press(owner, 1, by);
  await expect(asked).toContainText(`${new URL(site.origin).host} says<b>Hello</b>OK`);
  await button(asked, "OK")[by]();
  await button(asked, "Cancel")[by]();
  await expect(asked.getByLabel("Your reply")).toHaveValue("Ann");
  await inspect(owner, `take-over-prompt-${by}`);
  await asked.getByLabel("Your reply").fill("Bea");
  await owner.keyboard.press("Enter");
  await expect.poll(() => site.received.splice(0)).toEqual([{ sure: "false", name: "Bea" }]);

  await press(owner, 2, by);
  const picker = owner.waitForEvent("filechooser");
  await button(asked, "Choose from this device")[by]();
  const files = { "één & twee.txt": "Tea", "empty.txt": "" };
  await (await picker).setFiles(
    Object.entries(files).map(([name, text]) => ({
      name,
      mimeType: "text/plain",
      buffer: Buffer.from(text),
    })),
  );
  await expect.poll(() => site.received).toEqual([files]);
}

test("the owner answers a page's drop-down, dialogs and file chooser", async ({ owner, agent, site }) => {
  await takeOver(owner, agent, site, QUESTIONS);
  await answerQuestions(owner, site, "click");
});

test.describe("on a phone", () => {
  test.use(PHONE);

  test("the owner answers the browser's own password prompt", async ({ owner, agent, site }) => {
    site.logins["/"] = "ann:secret words";
    await takeOver(owner, agent, site, "<h1>Albums</h1>");
    const asked = owner.locator(".page-question");
    for (const [title, password] of [
      ["asks for a password", "the old one"],
      ["turned that login down", "secret words"],
    ] as const) {
      await expect(asked).toContainText(`${new URL(site.origin).host} ${title}Not encrypted`);
      await asked.getByLabel("User name").fill("ann");
      await asked.getByLabel("Password").fill(password);
      if (password === "the old one") await inspect(owner, "take-over-password");
      await button(asked, "Sign in").tap();
    }
    await expect.poll(() => site.requested.filter((path) => path === "/").length).toBe(5);
    await button(owner, "Hand back").tap();
    expect(await agent.heard()).toContain("Albums");
  });

  test("a page's questions fit and take taps", async ({ owner, agent, site }) => {
    await owner.setViewportSize({ width: 360, height: 700 });
    await takeOver(owner, agent, site, QUESTIONS);
    await answerQuestions(owner, site, "tap");
  });

  test("taps and the phone's keyboard drive the page", async ({ owner, agent, site }) => {
    await takeOver(owner, agent, site);
    await button(owner, "Zoom in").tap();
    await owner.locator("canvas").tap(await band(owner, 0));
    await button(owner, "Keyboard").tap();
    // A phone's keyboard sends text, not keys.
    await owner.keyboard.insertText("alice");
    await inspect(owner, "take-over-phone");
    await owner.locator("canvas").tap(await band(owner, 1));
    await owner.keyboard.insertText("secret words");
    await owner.locator("canvas").tap(await band(owner, 2));
    await expect.poll(() => site.received).toEqual([{ user: "alice", password: "secret words" }]);
    await button(owner, "Hand back").tap();
    expect(await agent.heard()).toContain("handed it back");
  });
});

test("a request for a passkey reaches the Inbox, and the screen points to signing in by hand", async ({
  owner,
  agent,
  site,
}) => {
  const origin = site.origin.replace("127.0.0.1", "localhost");
  site.pages["/"] =
    "<h1>Sign in</h1><script>navigator.credentials.get({publicKey: {challenge: new Uint8Array(16)}}).catch(() => {})</script>";
  await write(owner, `Check my account at ${origin}`);
  await agent.opens(origin);
  await expect(owner.getByText("asked for a passkey").first()).toBeVisible();
  await inspect(owner, "barrier");
  await owner.getByRole("link", { name: "Inbox" }).first().click();
  await expect(owner.locator(".inbox-card")).toContainText("tapfirst sign-in localhost");
  await inspect(owner, "barrier-in-inbox");
  await owner.getByRole("link", { name: "Open the screen" }).click();
  await button(owner, "Take over").click();
  const notice = owner.getByRole("form", { name: "asked for a passkey" });
  await expect(notice).toContainText("tapfirst sign-in localhost");
  await inspect(owner, "barrier-on-screen");
  await button(owner, "OK").click();
  await expect(notice).toHaveCount(0);
});
