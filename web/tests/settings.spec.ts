import {
  answer,
  asOwner,
  button,
  expect,
  inspect,
  PHONE,
  proposeMessage,
  test,
  visit,
  waitingCard,
  write,
} from "./harness";

const BOB = "bob@example.com";

test("a saved rule shows in Activity, and Don't allow anymore brings the card back", async ({
  owner,
  agent,
  site,
}) => {
  await write(owner, `Write to ${BOB} at ${site.origin}`);
  await proposeMessage(agent, site, BOB, "One");
  await answer(owner, "Allow on this site");
  await proposeMessage(agent, site, BOB, "Two");
  await agent.heard();
  expect(site.received).toHaveLength(2);

  await visit(owner, "settings/permissions/manage");
  await expect(owner.getByRole("region", { name: "Allowed websites" })).toContainText(BOB);
  await button(owner, "New rule").click();
  await owner.getByLabel("Kind of action").selectOption("purchase");
  await expect(owner.locator(".preview")).toContainText("always ask");
  await owner.getByLabel("Kind of action").selectOption("send");
  await owner.getByLabel("Deny").check();
  await owner.getByLabel("Recipients").fill("@example.com");
  await expect(owner.locator(".preview")).toContainText("It fits 2 recent actions.");
  await inspect(owner, "rule-editor");
  await owner.getByLabel("Recipients").fill("@example.org");
  await button(owner, "Save rule").click();
  await expect(owner.getByText("Deny sends and changes on any site to @example.org")).toBeVisible();
  await owner.getByLabel("Port").fill("3000");
  await button(owner, "Add port").click();
  await expect(owner.getByText("localhost:3000")).toBeVisible();
  await inspect(owner, "manage");

  await owner.getByRole("link", { name: "Activity" }).click();
  await expect(owner.getByText(/Your rule allows sends and changes/)).toBeVisible();
  await inspect(owner, "activity");
  await button(owner, "Don't allow anymore").click();
  await expect(owner.getByText(/A rule that has since been removed/)).toBeVisible();

  await visit(owner, "inbox");
  await proposeMessage(agent, site, BOB, "Three");
  await answer(owner, "Deny");
  await agent.heard();
  await visit(owner, "settings/permissions/activity");
  await button(owner, "Let it ask again").click();
  await expect(owner.getByText(/You lifted the denial/)).toBeVisible();
  await visit(owner, "inbox");
  await proposeMessage(agent, site, BOB, "Three");
  await expect(waitingCard(owner)).toContainText("Three");
  await button(owner, "Stop all").click();
  await expect(owner.getByText("Nothing waits for you")).toBeVisible();
  expect(site.received).toHaveLength(2);
});

test("Activity pages and searches", async ({ owner, agent, site }) => {
  await write(owner, `Look at ${site.origin}`);
  await agent.opens(site.origin);
  await agent.uses("browser_press_key", { key: "Home" });
  const target = await agent.finds('textbox "Message"');
  for (let step = 0; step < 50; step++) await agent.uses("browser_type", { target, text: `Draft ${step}` });
  await agent.says("Seen.");
  await expect(owner.locator(".task-state")).toHaveText("Done");
  await visit(owner, "settings/permissions/activity");
  const rows = owner.locator(".activity > li");
  await expect(rows).toHaveCount(50);
  await button(owner, "Show older").click();
  await expect(owner.getByText("Press Home")).toBeVisible();
  await owner.getByRole("searchbox").fill("home");
  await expect(rows).toHaveCount(1);
  await owner.getByRole("searchbox").fill('"nothing* (like this');
  await expect(owner.getByText("Nothing found")).toBeVisible();
});

test("an agent is added, asked, answered, edited and removed", async ({ owner, agent }) => {
  await visit(owner, "agents");
  await button(owner, "Add an agent").click();
  await owner.getByLabel("Name").fill("default");
  await button(owner, "Save").click();
  await expect(owner.getByRole("alert")).toContainText("already is an agent");
  await owner.getByLabel("Name").fill("Shopper");
  await owner.getByLabel("Instructions").fill("Prefer shops nearby.");
  await inspect(owner, "agent-editor");
  await button(owner, "Save").click();
  await owner.getByRole("link", { name: /shopper/ }).click();

  await write(owner, "Find a teapot");
  await agent.begins("ask_owner", { question: "Which **colour**?" });
  expect(agent.requests.at(-1)).toContain("Prefer shops nearby.");
  await expect(owner.locator(".question")).toContainText("Which colour?");
  await write(owner, "Green");
  expect(await agent.heard()).toContain("Green");
  await agent.says("I found one.");
  await expect(owner.locator(".task-state")).toHaveText("Done");
  await write(owner, "And cups?");
  expect(await agent.heard()).toContain("And cups?");
  await agent.says("Those too.");
  await expect(owner.locator(".markdown").last()).toHaveText("Those too.");

  await visit(owner, "agents/shopper");
  await button(owner, "Edit").waitFor();
  await inspect(owner, "agent");
  await button(owner, "Edit").click();
  await owner.getByLabel("Instructions").fill("Prefer cheap shops.");
  await button(owner, "Save").click();
  await expect
    .poll(() => asOwner(owner, "GET", "/api/agents"))
    .toMatchObject([{}, { instructions: "Prefer cheap shops." }]);
  await button(owner, "Edit").click();
  await button(owner, "Remove").click();
  await button(owner.getByRole("dialog", { name: "Remove shopper?" }), "Remove").click();
  await expect(owner.locator("main .item-title")).toHaveText(["default"]);
});

test("a phone is paired by a link that works once, and signed out from another device", async ({
  owner,
  browser,
}) => {
  await visit(owner, "settings/devices");
  await button(owner, "Pair a phone").click();
  await expect(owner.getByAltText("QR code")).not.toHaveJSProperty("naturalWidth", 0);
  await inspect(owner, "pairing");
  const link = await owner.getByRole("dialog").locator("pre").innerText();

  const phone = await browser.newPage(PHONE);
  await phone.goto(link);
  await expect(phone.getByRole("heading")).toHaveText("What would you like done?");
  await expect(owner.getByRole("dialog")).toHaveCount(0);
  await button(owner.getByRole("listitem").filter({ hasText: "Last seen" }), "Sign out").click();
  await button(owner.getByRole("dialog"), "Sign out").click();
  await expect(phone.getByRole("heading")).toHaveText("Sign in");
  await phone.goto(link);
  await expect(phone.getByRole("alert")).toContainText("has been used or has expired");
  await inspect(phone, "sign-in");
  await phone.close();
});

test("settings hold, and a token is shown once", async ({ owner }) => {
  await visit(owner, "settings/permissions");
  await owner.getByRole("group", { name: "Apps and web" }).getByLabel("Always ask").click();
  await expect
    .poll(() => asOwner(owner, "GET", "/api/settings"))
    .toMatchObject({ permissions: { web: "always_ask" } });
  await visit(owner, "settings/outside-agents");
  await owner.getByLabel("Cursor").check();
  await expect(owner.locator("pre").first()).toContainText("mcpServers");
  await button(owner, "Make a token").click();
  await expect(owner.getByRole("dialog")).toContainText("Authorization: Bearer");
  await owner.keyboard.press("Escape");
  await expect(button(owner, "Revoke")).toBeFocused();
  await expect(owner.getByText("Bearer")).toHaveCount(0);
});

test("a push message becomes a notification that cannot answer", async ({ owner, context, tapfirst }) => {
  await context.grantPermissions(["notifications"]);
  const devtools = await context.newCDPSession(owner);
  const registered = new Promise<string>((found) =>
    devtools.on(
      "ServiceWorker.workerRegistrationUpdated",
      ({ registrations: [first] }) => first && found(first.registrationId),
    ),
  );
  await devtools.send("ServiceWorker.enable");
  await owner.evaluate(() =>
    navigator.serviceWorker
      .register("/sw.js")
      .then(() => navigator.serviceWorker.ready)
      .then(() => 0),
  );
  const data = JSON.stringify({ card: "c_1", task: "t_1" });
  const message = { origin: tapfirst.origin, registrationId: await registered, data };
  const shown = async (): Promise<unknown> => {
    await devtools.send("ServiceWorker.deliverPushMessage", message);
    return owner.evaluate(async () => {
      const all = await (await navigator.serviceWorker.ready).getNotifications();
      return all.map((one) => [one.body, one.data, Reflect.get(one, "actions").length]);
    });
  };
  await expect.poll(shown).toEqual([["A card waits for your answer.", "/#/tasks/t_1", 0]]);
});

const SCREENS = {
  "": "What would you like done",
  inbox: "Inbox",
  tasks: "Tasks",
  "tasks/t_gone": "Task",
  agents: "Agents",
  "agents/default/files": "Files of default",
  settings: "Settings",
  "settings/permissions": "Permissions",
  "settings/permissions/activity": "Permissions",
  "settings/permissions/manage": "Permissions",
  "settings/routines": "Routines",
  "settings/models": "Models",
  "settings/spending": "Spending",
  "settings/limits": "Task limits",
  "settings/outside-agents": "Outside agents",
  "settings/secrets": "Secrets",
  "settings/devices": "Devices",
  "settings/notifications": "Notifications",
  nowhere: "Not found",
};

for (const [look, options] of Object.entries({
  light: {},
  dark: { ...PHONE, colorScheme: "dark" },
} as const)) {
  test.describe(look, () => {
    test.use(options);

    test("every screen passes axe-core while it is empty", async ({ owner }) => {
      for (const [path, title] of Object.entries(SCREENS)) {
        await visit(owner, path);
        await expect(owner.getByRole("heading", { level: 1 })).toHaveText(new RegExp(title));
        await inspect(owner, `empty-${look}-${path.replaceAll("/", "-")}`);
      }
    });
  });
}
