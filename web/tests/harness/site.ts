import { type Served, serve } from "./programs";

export interface Site extends Served {
  /** The pages that it serves, by path. A test adds its own. */
  pages: Record<string, string>;
  /** The `user:password` that HTTP authentication wants, by path. */
  logins: Record<string, string>;
  /** The fields of each form that was posted to it. */
  received: Record<string, string>[];
  /** The path of every request. */
  requested: string[];
}

const MESSAGE = `<title>Post office</title><h1>Write a message</h1>
<form method="post" action="/send">
  <p><label>To <input name="to" type="email"></label>
  <p><label>Message <textarea name="message"></textarea></label>
  <p><button>Send</button>
</form>`;

/** A small site that remembers what reached it. */
export async function startSite(): Promise<Site> {
  const [pages, received, requested]: [Site["pages"], Site["received"], string[]] = [
    { "/": MESSAGE },
    [],
    [],
  ];
  const logins: Site["logins"] = {};
  const served = await serve((request, body, response) => {
    requested.push(request.url ?? "");
    const login = logins[request.url ?? ""];
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="Family photos"' }).end();
      return;
    }
    if (request.method === "POST") received.push(Object.fromEntries(new URLSearchParams(body)));
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" });
    response.end(`<!doctype html>${pages[request.url ?? ""] ?? "<h1>Thank you</h1>"}`);
  });
  return { ...served, pages, logins, received, requested };
}
