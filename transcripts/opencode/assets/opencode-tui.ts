// {{signature}}
// The terminal's half of the plugin. In OpenCode 2 only the terminal sees a quit.
import { answerWaitMs, callHook, insideWorker, quitWaitMs } from "./call.ts";

interface Context {
  location?: { directory: string };
  data: { on(type: "session.execution.started", handler: (event: { data: { sessionID: string } }) => void): () => void };
  ui: {
    router: { current(): { sessionID?: string } };
    tabs?: { list(): readonly { sessionID: string }[] };
    toast: { show(options: { message: string; variant: "info"; duration: number }): void };
  };
}

function setup(ctx: Context): (() => Promise<void>) | undefined {
  if (insideWorker) return;
  const cwd = ctx.location?.directory ?? process.cwd();
  const touched = new Set<string>();
  const report = (reason: "open" | "quit", ids: string[]): Promise<string> =>
    callHook(["run", "--agent", "opencode"], quitWaitMs, { reason, cwd, pid: process.pid, sessions: ids.map((id) => ({ id })) });

  callHook(["notice", "--agent", "opencode", "-C", cwd], answerWaitMs)
    .then((message) => message && ctx.ui.toast.show({ message, variant: "info", duration: 10_000 }))
    .catch(() => {}); // The terminal may have closed meanwhile.

  // Every terminal hears of every session that the service runs.
  const unsubscribe = ctx.data.on("session.execution.started", ({ data: { sessionID } }) => {
    const shown = [ctx.ui.router.current(), ...(ctx.ui.tabs?.list() ?? [])];
    if (!shown.some((view) => view.sessionID === sessionID)) return;
    touched.add(sessionID);
    void report("open", [sessionID]);
  });

  return async () => {
    unsubscribe();
    if (touched.size > 0) await report("quit", [...touched]);
  };
}

export default { id: "hmem-import-tui", setup };
