/** Real Dovecot and aiosmtpd, on loopback. */

import { type ChildProcess, spawn } from "node:child_process";
import { chmod, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { end, freePort, repository } from "./programs";

export interface Mail {
  imapPort: string;
  smtpPort: string;
  receive: (message: string) => Promise<void>;
  count: (folder: string) => Promise<number>;
  /** What the SMTP server accepted. */
  delivered: () => string[];
  close: () => Promise<void>;
}

function started(server: ChildProcess, words: string): Promise<unknown> {
  return new Promise((settle) => {
    server.on("exit", settle).stderr?.on("data", (said) => `${said}`.includes(words) && settle(0));
  });
}

/** Nothing, where Dovecot cannot be installed. */
export async function startMail(): Promise<Mail | undefined> {
  const folder = await mkdtemp(join(tmpdir(), "tapfirst-mail-"));
  await chmod(folder, 0o755);
  const [imapPort, smtpPort] = [await freePort(), await freePort()];
  const dovecot = spawn(join(repository, "tests/apps/imap.sh"), ["serve", join(folder, "imap"), imapPort]);
  const python = join(process.env.TAPFIRST_TEST_VENV ?? join(repository, ".cache/venv"), "bin/python");
  const smtp = spawn(python, ["-u", "-m", "aiosmtpd", "-n", "-d", "-l", `127.0.0.1:${smtpPort}`]);
  let printed = "";
  smtp.stdout.on("data", (piece) => {
    printed += piece;
  });
  const close = async (): Promise<void> => {
    await Promise.all([end(dovecot), end(smtp)]);
    await rm(folder, { recursive: true });
  };
  await Promise.all([started(dovecot, "starting up"), started(smtp, "listening")]);
  if (dovecot.exitCode === 77) return close().then(() => undefined);
  return {
    imapPort,
    smtpPort,
    receive: (message) => writeFile(join(folder, "imap/mail/new/1700000000.test"), message),
    count: async (name) => (await readdir(join(folder, "imap/mail", name, "cur"))).length,
    delivered: () => printed.split("MESSAGE FOLLOWS").slice(1),
    close,
  };
}
