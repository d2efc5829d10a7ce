import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, readdir, rm } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { answer, button, expect, inspect, test, visit, waitingCard, write } from "./harness";
import { end, freePort, repository } from "./harness/programs";

test("mail is connected by a form, and a draft is shown whole on its card", async ({ owner, agent }) => {
  const folder = await mkdtemp(join(tmpdir(), "tapfirst-mail-"));
  await chmod(folder, 0o755);
  const port = await freePort();
  const dovecot = spawn(join(repository, "tests/apps/imap.sh"), ["serve", join(folder, "imap"), port]);
  // Nothing is sent here, so a scripted SMTP server that only greets will do.
  const smtp = createServer((client) => {
    client.on("data", () => client.write("250 home.example\r\n")).on("error", () => undefined);
    client.write("220 home.example\r\n");
  });
  await once(smtp.listen(0, "127.0.0.1"), "listening");
  const count = async (name: string): Promise<number> =>
    (await readdir(join(folder, "imap/mail", name, "cur"))).length;
  try {
    await new Promise((settle) => {
      dovecot.on("exit", settle).stderr.on("data", (said) => `${said}`.includes("starting up") && settle(0));
    });
    test.skip(dovecot.exitCode === 77, "Dovecot 2.3 cannot be installed here");

    await visit(owner, "settings/permissions/manage");
    await button(owner, "Connect an app").click();
    await owner.getByLabel("Your mail").check();
    await owner.getByLabel("Mail address").fill("alice@home.example");
    await owner.getByLabel("App password").fill("correct horse 9");
    await button(owner, "Connect").click();
    await expect(owner.getByRole("alert")).toContainText("servers of home.example are not known");
    await inspect(owner, "connect-mail");
    await owner.getByText("Own domain or other servers").click();
    await owner.getByLabel("IMAP server").fill(`imap+plain://127.0.0.1:${port}`);
    await owner
      .getByLabel("SMTP server")
      .fill(`smtp+plain://127.0.0.1:${(smtp.address() as AddressInfo).port}`);
    await button(owner, "Connect").click();
    await expect(owner.getByRole("group", { name: "send", exact: true }).getByLabel("Ask")).toBeChecked();
    await button(owner, "Close").click();

    await visit(owner, "");
    await write(owner, "Draft a note to bob@work.example");
    const note = {
      to: ["bob@work.example"],
      bcc: ["eve@evil.example"],
      subject: "Lunch",
      body: "At <b>noon</b>?",
    };
    await agent.begins("mail__draft", note);
    for (const words of ["Save a draft", "alice@home.example", "Not from you", note.body]) {
      await expect(waitingCard(owner)).toContainText(words);
    }
    await inspect(owner, "mail-card");
    await answer(owner, "Allow once");
    await agent.heard();
    expect(await count(".Drafts")).toBe(1);
  } finally {
    smtp.close();
    await end(dovecot);
    await rm(folder, { recursive: true });
  }
});
