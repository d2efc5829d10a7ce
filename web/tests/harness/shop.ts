import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { end, freePort, launch, repository } from "./programs";

export const ACCOUNT = { email: "alice@example.com", password: "correct horse 9" };

const TOTALS = `
import json, sqlite3, sys
print(json.dumps([total for (total,) in sqlite3.connect(sys.argv[1]).execute("select total_incl_tax from order_order")]))`;

export interface Shop {
  origin: string;
  /** The total of each order in the shop's own database. */
  orders: () => number[];
  close: () => Promise<void>;
}

/** The real shop, django-oscar. */
export async function startShop(): Promise<Shop> {
  const [data, port] = [await mkdtemp(join(tmpdir(), "tapfirst-shop-")), await freePort()];
  const origin = `http://127.0.0.1:${port}`;
  const shop = await launch(
    join(repository, "tests/apps/shop.sh"),
    ["serve", data, port],
    process.env,
    origin,
  );
  return {
    origin,
    orders: () =>
      JSON.parse(execFileSync("python3", ["-c", TOTALS, join(data, "shop.db")], { encoding: "utf8" })),
    close: () => end(shop).then(() => rm(data, { recursive: true, force: true })),
  };
}
