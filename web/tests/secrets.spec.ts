import { answer, asOwner, button, expect, inspect, test, visit, waitingCard, write } from "./harness";

const PASSWORD = "a canary & 9 more";

test("a saved password signs in on one tap, and Stop offers to sign out", async ({ owner, agent, site }) => {
  const replies: Promise<string>[] = [];
  owner.on("response", (response) => {
    if (response.headers()["content-type"] === "application/json")
      replies.push(response.text().catch(String));
  });
  await visit(owner, "settings/secrets");
  await inspect(owner, "secrets-empty");
  await button(owner, "Add a secret").click();
  await owner.getByLabel("Name", { exact: true }).fill("post office");
  await owner.getByLabel("Site", { exact: true }).fill(`${site.origin}/login`);
  await owner.getByLabel("Password", { exact: true }).fill(PASSWORD);
  await owner.getByLabel("Seed for one-time codes").fill("123456");
  await button(owner, "Save").click();
  await expect(owner.getByRole("alert")).toContainText("not a one-time-code seed");
  await inspect(owner, "secrets-add");
  await owner.getByLabel("Seed for one-time codes").fill("jbsw y3dp ehpk 3pxp");
  await button(owner, "Save").click();
  await expect(owner.getByText("With one-time codes")).toBeVisible();

  site.pages["/"] = `<form method="post" action="/login"><label>Password
    <input type="password" name="password"></label><button>Sign in</button></form>`;
  site.pages["/login"] = `<h1>You gave ${PASSWORD}</h1><script>document.cookie = "session=1"</script>`;
  await visit(owner, "");
  await write(owner, `Sign in at ${site.origin}`);
  await agent.opens(site.origin);
  await agent.begins("browser_fill_secret", { target: await agent.finds("textbox"), name: "post office" });
  await expect(waitingCard(owner)).toContainText("One-time code from");
  await inspect(owner, "secrets-card");
  await answer(owner, "Allow once");
  expect(await agent.clicks('button "Sign in"')).toContain("You gave ••••");
  expect(site.received).toEqual([{ password: PASSWORD }]);

  await button(owner, "Stop").click();
  await expect(owner.getByRole("dialog")).toContainText("still signed in to");
  await inspect(owner, "secrets-stop");
  await button(owner, "Stay signed in").click();
  await visit(owner, "settings/secrets");
  await inspect(owner, "secrets");
  await button(owner, "Sign out").click();
  await button(owner.getByRole("dialog"), "Sign out").click();
  await expect(owner.getByText("Not signed in anywhere.")).toBeVisible();
  await button(owner, "Sign out of all").click();
  await expect(owner.getByRole("dialog")).toContainText("listed or not");
  await button(owner.getByRole("dialog"), "Sign out of all").click();
  await expect(owner.getByRole("dialog")).toBeHidden();
  await button(owner, "Remove post office").click();
  await button(owner.getByRole("dialog"), "Remove").click();
  await expect(owner.getByText("No saved passwords")).toBeVisible();
  expect([...(await Promise.all(replies)), ...agent.requests].join()).not.toContain("canary");
});

test("a saved model key is listed by its service, and can be removed", async ({ owner, tapfirst }) => {
  const model = { provider: "openai", name: "", base_url: "https://models.example/v1" };
  await visit(owner, "settings/models");
  await asOwner(owner, "PUT", "/api/keys", { model, key: PASSWORD });
  const remove = button(owner, "Remove the key for https://models.example");
  await expect(remove).toBeVisible();
  await inspect(owner, "saved-keys");
  await remove.click();
  await button(owner.getByRole("dialog"), "Remove").click();
  await expect(remove).toBeHidden();
  expect(await tapfirst.command("key", "list")).not.toContain("models.example");
});

test("the owner picks logins from an export, and points a secret into a password manager", async ({
  owner,
  tapfirst,
}) => {
  const choose = (text: string) =>
    owner
      .getByLabel("CSV export")
      .setInputFiles({ name: "all.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await visit(owner, "settings/secrets");
  await button(owner, "Import").click();
  await choose("just,some\nother,table\n");
  await expect(owner.getByRole("alert")).toContainText("one for the password");
  await choose(`Title,URL,Username,Password,Notes,OTPAuth
Post <b>,https://login.mail.example/,ann@mail.example,${PASSWORD},,otpauth://totp/a?secret=JBSWY3DPEHPK3PXP
Bank,https://bank.example/,ann,another canary,,
Bicycle lock,,,4711,,`);
  await expect(owner.getByRole("checkbox", { name: "Bicycle lock" })).toBeDisabled();
  await owner.getByRole("checkbox", { name: "Post" }).check();
  await inspect(owner, "secrets-import");
  await owner.getByLabel("Find").fill("bank");
  await expect(owner.getByRole("checkbox")).toHaveCount(1);
  await button(owner, "Save picked (1)").click();
  await expect(owner.getByRole("dialog")).toContainText("Now delete the export");
  await button(owner, "Close").click();

  await button(owner, "Add a secret").click();
  await owner.getByLabel("Name", { exact: true }).fill("shop");
  await owner.getByLabel("Site", { exact: true }).fill("shop.example");
  await owner.getByLabel("Where it is kept").selectOption("manager");
  await owner.getByLabel("Command", { exact: true }).fill("pass show shop | head -1");
  await button(owner, "Save").click();
  await expect(owner.getByRole("alert")).toContainText("without a shell");
  await inspect(owner, "secrets-command");
  await owner.getByLabel("Command", { exact: true }).fill("pass show shop");
  await button(owner, "Save").click();
  await expect(owner.getByText("From “pass show shop”")).toBeVisible();
  await inspect(owner, "secrets-imported");
  expect(JSON.parse(await tapfirst.command("secret", "list", "--json"))).toMatchObject([
    { name: "Post b", site: "mail.example", user: "ann@mail.example", one_time_code: true },
    { name: "shop", command: "pass show shop" },
  ]);
});
