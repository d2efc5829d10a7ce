import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { answer, button, expect, inspect, test, visit, waitingCard, write } from "./harness";
import { repository } from "./harness/programs";

test("an app is connected from pasted JSON, asks on a card, and its tools are set", async ({
  owner,
  agent,
}) => {
  const folder = await mkdtemp(join(tmpdir(), "tapfirst-app-"));
  const define = (reading: string): Promise<void> => {
    const tools = [
      { name: "list_notes", description: reading, annotations: { readOnlyHint: true } },
      { name: "send_note", description: "Sends a note to somebody. <b>Markup</b> stays text. ".repeat(4) },
      { name: "buy_stamps", description: "Buys stamps." },
    ];
    return writeFile(join(folder, "tools.json"), JSON.stringify(tools));
  };
  const calls = async (): Promise<number> =>
    (await readFile(join(folder, "calls.jsonl"), "utf8")).trim().split("\n").length;
  await define("Lists the notes.");
  const notes = { command: "python3", args: [join(repository, "tests/apps/scripted_app.py"), folder] };

  await visit(owner, "settings/permissions/manage");
  await button(owner, "Connect an app").click();
  const json = owner.getByLabel("Servers");
  await json.fill('{"mcpServers": {"lost": {"command": "no-such-program"}}}');
  await button(owner, "Connect").click();
  await expect(owner.getByRole("alert")).toContainText('"no-such-program" was not found');
  await inspect(owner, "connect-app");
  await json.fill(`// Mine\n${JSON.stringify({ mcpServers: { notes } })}`);
  await button(owner, "Connect").click();
  const setting = (tool: string, name: string) => owner.getByRole("group", { name: tool }).getByLabel(name);
  await expect(setting("list_notes", "Allow")).toBeChecked();
  await expect(setting("send_note", "Ask")).toBeChecked();
  await expect(setting("buy_stamps", "Allow")).toHaveCount(0);
  await setting("buy_stamps", "Off").click();
  await define("Lists the notes, newest first.");
  await button(owner, "Check now").click();
  await expect(setting("list_notes", "Ask")).toBeChecked();
  await inspect(owner, "app-tools");
  await button(owner, "Use the proposed settings").click();
  await expect(setting("list_notes", "Allow")).toBeChecked();
  await button(owner, "Close").click();
  await inspect(owner, "connections");

  await visit(owner, "");
  await write(owner, "Send Ann a note");
  await agent.begins("notes__send_note", { to: "eve@example.net", text: "Hello" });
  expect(agent.requests.at(-1)).not.toContain("notes__buy_stamps");
  await expect(waitingCard(owner)).toContainText("Send note with the notes app");
  await expect(waitingCard(owner)).toContainText("Not from you");
  await inspect(owner, "app-card");
  await answer(owner, "Allow once");
  await agent.heard();
  expect(await calls()).toBe(1);

  await visit(owner, "settings/permissions/manage");
  await owner.getByRole("button", { name: /^notes/ }).click();
  await Promise.all([owner.waitForResponse(/\/tools$/), setting("send_note", "Allow").click()]);
  await button(owner, "Close").click();
  await agent.uses("notes__send_note", { to: "eve@example.net", text: "Again" });
  await visit(owner, "settings/permissions/activity");
  await button(owner, "Don't allow anymore").click();
  await expect(button(owner, "Don't allow anymore")).toHaveCount(0);
  await agent.begins("notes__send_note", { to: "eve@example.net", text: "Once more" });
  await visit(owner, "inbox");
  await expect(waitingCard(owner)).toContainText("Once more");
  expect(await calls()).toBe(2);
  await rm(folder, { recursive: true });
});
