import { spawn } from "node:child_process";

/** Whether this agent was started to distill, by hmem-import or by pi-memories. */
export const insideWorker: boolean = Boolean(process.env.HMEM_WORKER || process.env.PI_MEMORIES_CHILD);

/** The hook needs milliseconds. Should it take longer, it goes on without the agent. */
export const quitWaitMs = 500;
export const answerWaitMs = 30_000;

/**
 * Runs `hmem-import hook ...args` and gives what it printed within waitMs.
 * It never fails: a missing or broken hmem-import must not disturb the agent.
 */
export function callHook(args: string[], waitMs: number, payload?: object): Promise<string> {
  return new Promise((resolve) => {
    let output = "";
    const finish = (): void => {
      clearTimeout(timer);
      resolve(output.trim());
    };
    const timer = setTimeout(finish, waitMs);
    try {
      const child = spawn("/bin/sh", ["-c", "exec {{program}} hook \"$@\"", "sh", ...args], {
        cwd: "/",
        detached: true,
        stdio: ["pipe", payload ? "ignore" : "pipe", "ignore"],
      });
      child.on("error", finish).on("close", finish).unref();
      child.stdout?.setEncoding("utf8").on("data", (text: string) => (output += text));
      child.stdin?.on("error", () => {}).end(payload ? JSON.stringify(payload) : "");
    } catch {
      finish();
    }
  });
}
