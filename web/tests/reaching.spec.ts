import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { button, expect, inspect, test, visit, write } from "./harness";
import { serve } from "./harness/programs";

function selfSigned(): { key: string; cert: string } {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=attic";
  const pem = execFileSync("openssl", request.split(" "), { encoding: "utf8", stdio: "pipe" });
  return { key: pem, cert: pem };
}

test("a certificate is trusted by its fingerprint, a changed one warns, and it is removed", async ({
  owner,
}) => {
  const [first, second] = [selfSigned(), selfSigned()];
  const fingerprint = ({ cert }: { cert: string }): string => new X509Certificate(cert).fingerprint256;
  const server = createServer(first);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const dialog = owner.getByRole("dialog");
  const look = async (): Promise<void> => {
    await button(owner, "Trust a certificate").click();
    await owner.getByLabel("Server’s address").fill(`https://${host}/files`);
    await button(owner, "Show its certificate").click();
  };

  await visit(owner, "settings/certificates");
  await look();
  await expect(dialog).toContainText(fingerprint(first));
  await expect(dialog).toContainText("CN=attic");
  await inspect(owner, "certificate-shown");
  await button(owner, "Trust this certificate").click();
  await expect(owner.getByRole("listitem").filter({ hasText: host })).toContainText(fingerprint(first));
  await inspect(owner, "certificates");

  server.setSecureContext(second);
  await look();
  await expect(dialog).toContainText("This is not the certificate that you trusted here");
  server.setSecureContext(selfSigned());
  await button(owner, "Trust this certificate").click();
  await expect(dialog).toContainText("another fingerprint, so nothing was trusted");
  await button(owner, "Cancel").click();

  await button(owner, `Remove the certificate for ${host}`).click();
  await button(dialog, "Remove").click();
  await expect(owner.getByText("No certificates of your own")).toBeVisible();
  server.close();
});

test("a search service is tested before it is saved, and the agent then searches there", async ({
  owner,
  agent,
}) => {
  let status = 403;
  const results = [{ title: "Green tea", url: "https://tea.example/", content: "How to brew it" }];
  const searxng = await serve((_, __, response) =>
    response.writeHead(status).end(JSON.stringify({ results })),
  );
  await visit(owner, "settings/search");
  await owner.getByRole("radio", { name: /Brave Search/ }).check();
  await expect(owner.getByLabel("Key", { exact: true })).toHaveAttribute("type", "password");
  await owner.getByRole("radio", { name: /SearXNG/ }).check();
  await owner.getByLabel("Address", { exact: true }).fill(searxng.origin);
  await button(owner, "Test and save").click();
  await expect(owner.getByRole("alert")).toContainText("Add json to search.formats");
  status = 200;
  await button(owner, "Test and save").click();
  await expect(owner.getByText("In use: SearXNG")).toBeVisible();
  await inspect(owner, "search");

  await visit(owner, "");
  await write(owner, "Find out about tea");
  expect(await agent.uses("web_search", { query: "tea" })).toContain("How to brew it");

  await visit(owner, "settings/search");
  await owner.getByRole("radio", { name: /Results page/ }).check();
  await owner.getByLabel("Address", { exact: true }).fill("https://find.example/?q={query}");
  await button(owner, "Save").click();
  await expect(owner.getByText("In use: Results page, at find.example")).toBeVisible();
  searxng.close();
});
