/** Prints the first load's size, how long a held request takes to be a card on screen, and a full inbox's pace. */

import { answer, asOwner, expect, proposeMessage, test, waitingCard, write } from "../tests/harness";

const ROUNDS = 21;

test("first load", async ({ owner }) => {
  const devtools = await owner.context().newCDPSession(owner);
  await devtools.send("Network.enable");
  await devtools.send("Network.setCacheDisabled", { cacheDisabled: true });
  const sizes: number[] = [];
  devtools.on("Network.loadingFinished", ({ encodedDataLength }) => sizes.push(encodedDataLength));
  await owner.reload();
  await owner.getByRole("textbox").waitFor();
  await owner.waitForTimeout(1000);
  const bytes = sizes.reduce((sum, size) => sum + size);
  console.log(`First load: ${(bytes / 1000).toFixed(1)} kB on the wire, in ${sizes.length} responses`);
});

// The page puts its clock in the request as it sends it, which is a little before the request is held.
const FORM = `<form method="post" action="/send" onsubmit="this.message.value = 'sent at ' + Date.now()">
  <label>Message <input name="message"></label><button>Send</button></form>`;

test("held request to card on screen", async ({ owner, agent, site }) => {
  await write(owner, `Write at ${site.origin}`);
  await agent.heard();
  const times: number[] = [];
  await owner.exposeFunction("measured", (time: number) => times.push(time));
  await owner.evaluate(() => {
    const seen = new WeakSet<Element>();
    new MutationObserver(() => {
      const card = document.querySelector("article.waiting");
      if (!card || seen.has(card)) return;
      seen.add(card);
      const sent = Number(card.textContent?.match(/sent at (\d{13})/)?.[1]);
      // A timer set in an animation frame runs once that frame is painted.
      requestAnimationFrame(() => setTimeout(() => Reflect.get(window, "measured")(Date.now() - sent)));
    }).observe(document.body, { childList: true, subtree: true });
  });
  for (let round = 1; round <= ROUNDS; round++) {
    // The same page over and over would count as a loop, and end the task.
    site.pages[`/page-${round}`] = `<h1>Message ${round}</h1>${FORM}`;
    await agent.opens(`${site.origin}/page-${round}`);
    await owner.waitForTimeout(500);
    await agent.presses('button "Send"');
    await owner.waitForTimeout(500);
    await expect.poll(() => times.length).toBe(round);
    await answer(owner, "Allow once");
  }
  times.sort((a, b) => a - b);
  console.log(
    `Request to card on screen: median ${times[(ROUNDS - 1) / 2]} ms, from ${times[0]} to ${times.at(-1)}, of ${ROUNDS}`,
  );
});

// One real card, copied in the server's answer: `bench/measure load` times the server's own share.
test("inbox with many cards", async ({ owner, agent, site, tapfirst }) => {
  await write(owner, `Write at ${site.origin}`);
  await agent.heard();
  await proposeMessage(agent, site, "bob@work.example", "Hello");
  await waitingCard(owner).waitFor();
  const [card] = await asOwner<object[]>(owner, "GET", "/api/cards");
  for (const count of [20, 1000]) {
    const json = Array.from({ length: count }, (_, number) => ({ ...card, id: `c_${number}` }));
    await owner.route("**/api/cards", (route) => route.fulfill({ json }));
    const times: number[] = [];
    for (let round = 0; round < 5; round++) {
      await owner.goto("about:blank");
      const began = Date.now();
      await owner.goto(`${tapfirst.origin}/#/inbox`);
      await waitingCard(owner).nth(19).waitFor();
      times.push(Date.now() - began);
    }
    console.log(`Opening the inbox with ${count} cards: median ${times.sort((a, b) => a - b)[2]} ms, of 5`);
  }
});
