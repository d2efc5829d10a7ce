import { spawn } from "node:child_process";
import { once } from "node:events";
import { button, expect, inspect, test, visit } from "./harness";

test("the owner signs an agent in, in a window of their own", async ({ owner, tapfirst, site }) => {
  site.pages["/"] = `<script>document.cookie = "session=1"; fetch("/in")</script>`;
  const open = async (): Promise<void> => {
    await button(owner, "Sign in to a site").click();
    await owner.getByLabel("Site", { exact: true }).fill(site.origin);
    await button(owner, "Open the window").click();
  };
  await visit(owner, "settings/secrets");
  await open();
  await expect(owner.getByRole("dialog").getByRole("alert")).toContainText("no display");
  await inspect(owner, "sign-in-window-dialog");

  const display = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp", "-noreset"]);
  try {
    const [number] = await once(display.stdout, "data");
    await tapfirst.crash();
    await tapfirst.start({ DISPLAY: `:${Number(number)}` });
    await owner.reload();
    await open();
    await expect(owner.getByText("cannot use its browser")).toBeVisible();
    await expect(owner.getByRole("dialog")).toBeHidden();
    await inspect(owner, "sign-in-window-open");
    await button(owner, "Cancel").click();
    await expect(owner.getByText("cannot use its browser")).toBeHidden();
    await expect(owner.getByText("Not signed in anywhere.")).toBeVisible();

    site.requested.length = 0;
    await open();
    await expect.poll(() => site.requested).toContain("/in");
    await expect(owner.getByRole("dialog")).toBeHidden();
    await button(owner, "I’m signed in").click();
    await expect(owner.getByRole("listitem")).toContainText([new URL(site.origin).host]);
  } finally {
    display.kill();
  }
});
