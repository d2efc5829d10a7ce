// Fails unless every language has the same phrases as English, each with the same placeholders.

import { readdir, readFile } from "node:fs/promises";

const read = async (file) => JSON.parse(await readFile(`src/words/${file}`, "utf8"));
const placeholders = (text) => (text?.trim() ? String(text.match(/\{\w+\}/g)?.sort()) : "missing");

const english = await read("en.json");
for (const file of (await readdir("src/words")).filter((name) => name.endsWith(".json"))) {
  const phrases = await read(file);
  for (const phrase of Object.keys({ ...english, ...phrases })) {
    if (placeholders(phrases[phrase]) !== placeholders(english[phrase])) {
      console.error(`${file} and en.json differ in "${phrase}": it is missing, or has other placeholders`);
      process.exitCode = 1;
    }
  }
}
