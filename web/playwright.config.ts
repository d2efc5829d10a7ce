import { defineConfig } from "@playwright/test";
import { chromium } from "./tests/harness/programs";

export default defineConfig({
  testDir: "tests",
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // Generous, for a busy machine. Nothing waits this long when all is well.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    locale: "en-GB",
    contextOptions: { reducedMotion: "reduce" },
    viewport: { width: 1280, height: 800 },
    launchOptions: { executablePath: chromium },
  },
});
