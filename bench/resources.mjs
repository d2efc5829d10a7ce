// The site for bench/proxy.py: `node resources.mjs KEY CERTIFICATE` prints its HTTP and HTTPS ports.
// It is in Node for HTTP/2, and because a slow server would hide what the proxy adds.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createSecureServer } from "node:http2";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const PADDING = "padding ".repeat(1250);
const KINDS = {
  css: ["text/css", `p { margin: 1px } /* ${PADDING} */`],
  js: ["text/javascript", `window.scripts = (window.scripts ?? 0) + 1; // ${PADDING}`],
  svg: [
    "image/svg+xml",
    `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><!-- ${PADDING} --></svg>`,
  ],
};
const MEGABYTE = Buffer.alloc(1e6);
let loads = 0;

/** 10 style sheets, 20 scripts and 70 pictures of 10 kB, none seen before. It reports its own load time. */
function page(delay) {
  const query = `delay=${delay}&load=${++loads}`;
  const many = (count, tag) => Array.from({ length: count }, (_, number) => tag(number)).join("");
  return `<!doctype html><link rel=icon href=data:,>
    ${many(10, (number) => `<link rel=stylesheet href="/${number}.css?${query}">`)}
    ${many(20, (number) => `<script src="/${number}.js?${query}"></script>`)}
    ${many(70, (number) => `<img src="/${number}.svg?${query}">`)}
    <script>onload = () => {
      const ms = performance.now();
      const whole = scripts == 20 && [...document.images].every((image) => image.naturalWidth);
      fetch("/took?ms=" + (whole ? ms : "broken"));
    }</script>`;
}

async function answer(request, response) {
  const { pathname, searchParams } = new URL(request.url, "http://site");
  const delay = Number(searchParams.get("delay"));
  const send = ([type, body]) =>
    response.writeHead(200, { "content-type": type, "content-length": body.length }).end(body);
  if (delay) await sleep(delay);
  if (pathname === "/") return send(["text/html", page(delay)]);
  if (pathname === "/took") console.log(searchParams.get("ms"));
  if (pathname !== "/large.bin") return send(KINDS[pathname.split(".")[1]] ?? ["text/plain", "Fine"]);
  const megabytes = Number(searchParams.get("megabytes"));
  response.writeHead(200, { "content-disposition": "attachment", "content-length": megabytes * 1e6 });
  Readable.from(Array(megabytes).fill(MEGABYTE)).pipe(response);
}

const [key, cert] = process.argv.slice(2).map((path) => readFileSync(path));
const servers = [
  createServer({ keepAliveTimeout: 60_000 }, answer),
  createSecureServer({ key, cert }, answer),
];
await Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
console.log(servers.map((server) => server.address().port).join(" "));
