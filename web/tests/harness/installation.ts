import { type ChildProcess, execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { chromium, end, freePort, launch, repository } from "./programs";

const binary = resolve(repository, process.env.TAPFIRST_BIN ?? "target/debug/tapfirst");

/** The real binary, serving a fresh data folder. */
export class Installation {
  private server?: ChildProcess;
  readonly origin: string;
  private readonly env: NodeJS.ProcessEnv;

  private constructor(
    readonly folder: string,
    private readonly port: string,
  ) {
    this.origin = `http://127.0.0.1:${port}`;
    this.env = {
      PATH: process.env.PATH,
      HOME: folder,
      TAPFIRST_HOME: join(folder, ".tapfirst"),
      TAPFIRST_CHROMIUM: chromium,
      TAPFIRST_ALLOW_SCRIPTS: "1",
    };
  }

  static async create(): Promise<Installation> {
    const installation = new Installation(await mkdtemp(join(tmpdir(), "tapfirst-web-")), await freePort());
    await installation.start();
    return installation;
  }

  async start(more: NodeJS.ProcessEnv = {}): Promise<void> {
    this.server = await launch(
      binary,
      ["serve", "--listen", this.port],
      { ...this.env, ...more },
      this.origin,
    );
  }

  command(...args: string[]): Promise<string> {
    return this.commandIn(process.cwd(), ...args);
  }

  async commandIn(cwd: string, ...args: string[]): Promise<string> {
    return (await promisify(execFile)(binary, args, { cwd, env: this.env, maxBuffer: 2 ** 26 })).stdout;
  }

  /** For a server that is not running. */
  async database(statement: string): Promise<void> {
    const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
    await promisify(execFile)("python3", [
      "-c",
      script,
      join(this.folder, ".tapfirst/tapfirst.db"),
      statement,
    ]);
  }

  async signInLink(): Promise<string> {
    return JSON.parse(await this.command("device", "pair", "--json")).url;
  }

  async crash(): Promise<void> {
    if (this.server) await end(this.server, "SIGKILL");
  }

  /** Open windows find the new server at the same address. */
  async restart(): Promise<void> {
    await this.crash();
    await this.start();
  }

  async remove(): Promise<void> {
    if (this.server) await end(this.server);
    await rm(this.folder, { recursive: true, force: true, maxRetries: 10 });
  }
}
