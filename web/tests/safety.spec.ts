import { request } from "node:http";
import { answer, asOwner, expect, inspect, proposeMessage, test, waitingCard, write } from "./harness";

const MARKUP = `<img src=x onerror="document.title='run'"><script>document.title='run'</script>`;

test("markup, scripts and direction overrides from pages and models show as text", async ({
  owner,
  agent,
  site,
}) => {
  const escaped = MARKUP.replaceAll("<", "&lt;").replaceAll('"', "&quot;");
  site.pages["/"] = `<title>${escaped} \u202eeltit</title><form method="post" action="/send">
    <label>Message &lt;i&gt;\u202elebal <input name="message"></label><button>Send &lt;b&gt;</button></form>`;
  await write(owner, `Look at ${site.origin} ${MARKUP} \u202elaog`);
  await agent.opens(site.origin);
  await agent.fills({ Message: `${MARKUP} invoice\u202efdp.exe` });
  await agent.presses('button "Send');
  await expect(waitingCard(owner)).toContainText(`${MARKUP} invoice⟨U+202E⟩fdp.exe`);
  await expect(waitingCard(owner)).toContainText("Send <b>");
  await answer(owner, "Deny");

  await agent.says(
    [
      `## Report\n\n${MARKUP}\n\nOverride \u202etxet and &#x202e;ytitne, **bold** and \`code\`.`,
      `![tracker](${site.origin}/pixel.png) [script](javascript:alert(1)) [data](data:text/html,x) [own](/#/settings)`,
      `[https://bank.example](${site.origin}/elsewhere)`,
      "| Shop | Price |\n|---|--:|\n| Kettles & co | €39.95 |\n\n1. First\n2. Second\n   - nested\n\n> Quoted\n\n```\nlet a = 1 < 2;\n```",
      "Unbroken".repeat(40),
    ].join("\n\n"),
  );
  await expect(owner.locator(".task-state")).toHaveText("Done");
  const reply = owner.locator(".markdown");
  await expect(reply).toContainText(MARKUP);
  await expect(reply).toContainText("Override ⟨U+202E⟩txet");
  await expect(reply.getByRole("cell")).toHaveText(["Kettles & co", "€39.95"]);
  await expect(reply.getByRole("link")).toHaveText(["tracker", "https://bank.example"]);
  await expect(reply).toContainText(`https://bank.example (${new URL(site.origin).host})`);
  await expect(reply.locator("img, script")).toHaveCount(0);
  await owner.getByText(/^\d steps$/).click();
  expect(await owner.locator("body").textContent()).not.toContain("\u202e");
  await inspect(owner, "markup");

  await owner.getByRole("link", { name: "Journal" }).click();
  await owner.getByText("What the agent saw").first().click();
  await expect(owner.locator(".moment .fold pre")).toContainText("<script>");
  expect(await owner.locator("body").textContent()).not.toContain("\u202e");
  expect(await owner.title()).not.toBe("run");
  expect(site.requested).not.toContain("/pixel.png");
});

test("another origin, a rebound name, the agent's browser and an agent's token can neither read nor answer a card", async ({
  owner,
  agent,
  site,
  tapfirst,
  context,
}) => {
  await write(owner, `Write to bob@example.com at ${site.origin}, and look at ${tapfirst.origin}`);
  expect(await agent.opens(await tapfirst.signInLink())).toContain("Refused");
  site.pages["/peek"] =
    `<h1>Peek</h1><script>fetch("${tapfirst.origin}/api/cards").then((r) => "status " + r.status, () => "nothing")
    .then((text) => document.body.append("Got " + text))</script>`;
  await agent.opens(`${site.origin}/peek`);
  expect(await agent.uses("browser_wait_for", { text: "Got" })).toContain("Got status 403");
  await proposeMessage(agent, site, "bob@example.com", "Hello");
  await waitingCard(owner).waitFor();
  const [card] = await asOwner<{ id: string }[]>(owner, "GET", "/api/cards");
  const route = `/api/cards/${card?.id}/answer`;

  const foreign = await context.newPage();
  await foreign.goto(`${site.origin}/peek`);
  await expect(foreign.getByText("Got nothing")).toBeVisible();
  await foreign.evaluate(async (address) => {
    await fetch(address, {
      method: "POST",
      mode: "no-cors",
      credentials: "include",
      body: '{"answer":"once"}',
    }).catch(() => 0);
    const frame = Object.assign(document.createElement("iframe"), { src: new URL(address).origin });
    await new Promise((loaded) => document.body.appendChild(frame).addEventListener("load", loaded));
  }, tapfirst.origin + route);
  await expect(foreign.frameLocator("iframe").locator(".brand")).toHaveCount(0);

  const statuses = (headers: Record<string, string>): Promise<unknown[]> => {
    const call = (method: string, path: string, body?: string): Promise<unknown> =>
      new Promise((done) => {
        const options = { method, headers: { ...headers, "content-type": "application/json" } };
        request(tapfirst.origin + path, options, (response) => done(response.resume().statusCode)).end(body);
      });
    return Promise.all([call("GET", "/api/cards"), call("POST", route, '{"answer":"once"}')]);
  };
  const authorization = `Bearer ${await owner.evaluate(() => localStorage.getItem("tapfirst.token"))}`;
  const { token } = await asOwner<{ token: string }>(owner, "PUT", "/api/tokens/default");
  expect(await statuses({})).toEqual([401, 401]);
  expect(await statuses({ authorization, origin: site.origin })).toEqual([403, 403]);
  expect(await statuses({ authorization, host: `rebound.test:${new URL(tapfirst.origin).port}` })).toEqual([
    403, 403,
  ]);
  expect(await statuses({ authorization: `Bearer ${token}` })).toEqual([403, 403]);

  expect(await asOwner(owner, "GET", "/api/cards")).toMatchObject([{ id: card?.id, state: "waiting" }]);
  expect(site.received).toEqual([]);
});
