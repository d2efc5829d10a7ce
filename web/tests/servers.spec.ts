import { createSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { button, expect, inspect, test, visit, write } from "./harness";

/** It shows the cookies that it gets, greets over a WebSocket, and wants to be told at `elsewhere` of what is blocked. */
function server(elsewhere: string): string {
  return `
import base64, hashlib, http.server
class Server(http.server.BaseHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    def do_GET(self):
        if self.path == '/drop':
            self.close_connection = True
            return
        if key := self.headers['Sec-WebSocket-Key']:
            proof = hashlib.sha1((key + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11').encode()).digest()
            self.send_response(101)
            self.send_header('Upgrade', 'websocket')
            self.send_header('Connection', 'Upgrade')
            self.send_header('Sec-WebSocket-Accept', base64.b64encode(proof).decode())
            self.end_headers()
            self.wfile.write(b'\\x81\\x08Reloaded')
            return self.rfile.read()
        page = f'''<h1>Cookies: {self.headers['Cookie']}</h1><p id=said></p><script>
            new WebSocket('ws://' + location.host).onmessage = event => said.textContent = event.data</script>'''
        is_script = self.path.endswith('.js')
        self.send_response(302 if self.path == '/old' else 200)
        self.send_header('Location', 'http://localhost:8123/')
        self.send_header('Set-Cookie', 'own=1; SameSite=Strict')
        self.send_header('Content-Security-Policy-Report-Only', "script-src 'none'; report-uri ${elsewhere}")
        self.send_header('Content-Type', 'text/javascript' if is_script else 'text/html')
        self.send_header('Content-Length', 0 if is_script else len(page))
        self.end_headers()
        self.wfile.write(b'' if is_script else page.encode())
http.server.ThreadingHTTPServer(('127.0.0.1', 8123), Server).serve_forever()`;
}

test("the owner opens a task's server, whose page reaches nothing else and ends with the task", async ({
  owner,
  agent,
}) => {
  let reached = 0;
  const tcp = createServer((connection) => connection.destroy(void reached++)).listen(0, "127.0.0.1");
  const udp = createSocket("udp4", () => reached++).bind(0, "127.0.0.1");
  await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
  const elsewhere = `http://127.0.0.1:${(tcp.address() as AddressInfo).port}/`;
  const theirs = ["localhost", "127.0.0.1"].map((domain) => ({
    name: "theirs",
    value: "1",
    domain,
    path: "/",
  }));
  await owner.context().addCookies(theirs);

  await visit(owner, "");
  await write(owner, "Show me the app");
  await agent.begins("run_command", { command: `/usr/bin/python3 - <<'END'\n${server(elsewhere)}\nEND` });
  const link = owner.getByRole("link", { name: "Open port 8123" });
  await expect(link).toBeVisible();
  await inspect(owner, "task-servers");
  const [window] = await Promise.all([owner.context().waitForEvent("page"), link.click()]);
  const app = window.frameLocator("iframe");
  await expect(window.getByRole("banner")).toContainText("This page is the agent's code");
  await expect(app.getByText("Reloaded")).toBeVisible();
  await expect(app.getByRole("heading")).toHaveText("Cookies: None");

  // Its own address leads back into the frame, and its cookies and redirects work there.
  const own = String(await window.locator("iframe").getAttribute("src"));
  await window.goto(`${own}old`);
  await expect(window.getByRole("banner")).toBeVisible();
  await expect(app.getByRole("heading")).toHaveText("Cookies: own=1");

  const stun = `stun:127.0.0.1:${udp.address().port}`;
  const outcomes = await app.locator("body").evaluate(
    async (body, [to, urls]) => {
      body.insertAdjacentHTML(
        "beforeend",
        `<link rel=preconnect href=${to}><img src=${to}><iframe src=${to}></iframe>`,
      );
      const call = async () => {
        const peer = new RTCPeerConnection({ iceServers: [{ urls }] });
        peer.createDataChannel("");
        await peer.setLocalDescription();
      };
      await call().catch(() => {});
      const broken = Object.assign(document.createElement("iframe"), { src: "/drop" });
      await new Promise((loaded) => body.appendChild(broken).addEventListener("load", loaded));
      const tries = [
        async () => broken.contentWindow?.fetch(to, { mode: "no-cors" }),
        () => fetch(to, { mode: "no-cors" }),
        () => navigator.serviceWorker.register("/worker.js"),
        async () => open(to)?.focus() ?? Promise.reject(),
        async () => top?.location.replace(to),
      ];
      return (await Promise.allSettled(tries.map((attempt) => attempt()))).map(({ status }) => status);
    },
    [elsewhere, stun] as const,
  );
  expect(outcomes).toEqual(Array(5).fill("rejected"));
  await app.locator("body").evaluate((_, to) => location.assign(to), elsewhere);
  await expect(app.getByText("Cookies")).toHaveCount(0);

  const byNumber = `http://127.0.0.1:${new URL(own).port}/`;
  expect((await fetch(byNumber)).status).toBe(403);
  await button(owner, "Stop").click();
  await expect(link).toHaveCount(0);
  await expect(fetch(byNumber)).rejects.toThrow();
  expect(reached).toBe(0);
  tcp.close();
  udp.close();
});
