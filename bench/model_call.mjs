// Both ends of a model call, for bench/guard.py. `serve PEM` prints its port; `call URL BYTES CALLS` prints the
// milliseconds from sending each call until the first byte of its reply. They are in Node, as most agents are.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request as ask } from "node:http";
import { Agent, createServer, request } from "node:https";
import { connect as dial } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, createSecureContext } from "node:tls";

const START = { type: "message_start", message: { usage: { input_tokens: 100, output_tokens: 1 } } };

async function serve(file) {
  const pem = readFileSync(file);
  const server = createServer({ key: pem, cert: pem }, async (call, reply) => {
    await once(call.resume(), "end");
    reply.writeHead(200, { "content-type": "text/event-stream" });
    reply.write(`data: ${JSON.stringify(START)}\n\n`);
    await sleep(2);
    reply.end('data: {"type": "message_stop"}\n\n');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  console.log(server.address().port);
}

/** About 1 kB of code, with the escapes that JSON gives it. */
function step(number) {
  const line = (row) => `\tif (beds[${row}] && soil !== "dry") water(${number}, "bed\\n");\n`;
  const content = Array.from({ length: 16 }, (_, row) => line(row)).join("");
  return { role: "user", content: [{ type: "tool_result", tool_use_id: `call_${number}`, content }] };
}

/** A sandbox's proxy is used although the model is on loopback, since that is what is timed. */
async function reach({ host, port }) {
  if (!process.env.HTTPS_PROXY) return dial(port, "127.0.0.1");
  const proxy = new URL(process.env.HTTPS_PROXY);
  const login = btoa(decodeURIComponent(`${proxy.username}:${proxy.password}`));
  const headers = { host, "proxy-authorization": `Basic ${login}` };
  const tunnel = ask({ host: "127.0.0.1", port: proxy.port, method: "CONNECT", path: host, headers });
  const [answer, socket] = await once(tunnel.end(), "connect");
  if (answer.statusCode !== 200) throw new Error(`the proxy answers ${answer.statusCode}`);
  return socket;
}

/** A conversation that has a new last step in each call. The first call opens the connection for all. */
async function call(address, bytes, calls) {
  const url = new URL(address);
  const messages = Array.from({ length: bytes / JSON.stringify(step(100)).length }, (_, at) => step(at));
  const headers = { "content-type": "application/json", "x-api-key": process.env.ANTHROPIC_API_KEY ?? "" };
  const [agent, secureContext] = [new Agent({ keepAlive: true }), createSecureContext()];
  agent.createConnection = (_, done) => {
    const secure = (socket) =>
      connect({ socket: socket.setNoDelay(), servername: url.hostname, secureContext });
    reach(url).then((socket) => done(null, secure(socket)), done);
  };
  for (let round = 0; round < calls; round++) {
    messages.splice(-1, 1, step(-round));
    const body = Buffer.from(
      JSON.stringify({ model: "claude-sonnet-4-5", max_tokens: 32000, stream: true, messages }),
    );
    await sleep(10);
    const began = performance.now();
    const [reply] = await once(request(url, { method: "POST", headers, agent }).end(body), "response");
    const ended = once(reply, "end");
    const [first] = await once(reply, "data");
    const took = performance.now() - began;
    if (!String(first).includes(START.type)) throw new Error(String(first));
    console.log(took);
    await ended;
  }
  agent.destroy();
}

const [role, ...rest] = process.argv.slice(2);
await (role === "serve" ? serve : call)(...rest);
