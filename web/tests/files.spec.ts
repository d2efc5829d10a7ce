import { readFile } from "node:fs/promises";
import { button, expect, inspect, test, visit, write } from "./harness";

test("a command's output shows as it runs, and what it made can be downloaded", async ({ owner, agent }) => {
  await visit(owner, "");
  await write(owner, "Make a report");
  const command =
    "mkdir reports; echo 'a,b' > 'reports/March #1.csv'; ln -s /etc/hosts out; seq 12; sleep 500";
  await agent.begins("run_command", { command });
  await expect(owner.getByRole("figure", { name: "Output of the running command" })).toContainText("12");
  await inspect(owner, "command-output");
  await button(owner, "Stop").click();

  await visit(owner, "agents/default");
  await owner.getByRole("link", { name: /Its own folder/ }).click();
  await button(owner, "Download out").click();
  await expect(owner.getByRole("alert")).toContainText("leads out of the folder");
  await inspect(owner, "files");
  await owner.getByRole("link", { name: /reports/ }).click();
  const download = owner.waitForEvent("download");
  await button(owner, "Download March #1.csv").click();
  expect(await readFile(await (await download).path(), "utf8")).toBe("a,b\n");
});

test("the owner chooses which folders an agent may read", async ({ owner }) => {
  await visit(owner, "agents/default");
  await owner.getByRole("button", { name: /What it may read/ }).click();
  await owner.getByLabel("Only the folders that you list").check();
  await owner.getByLabel("Folders that it may read").fill("/proc");
  await button(owner, "Save").click();
  await expect(owner.getByRole("alert")).toContainText("belongs to the system");
  await inspect(owner, "folders");
  await owner.getByLabel("Folders that it may read").fill("/usr/share");
  await button(owner, "Save").click();
  await expect(owner.getByRole("button", { name: /What it may read/ })).toContainText("/usr/share");
  await inspect(owner, "agent-files");
});
