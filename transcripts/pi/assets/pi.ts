// {{signature}}
// Queues Pi's sessions for distilling on quit, and hands /memory-review its candidates.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { answerWaitMs, callHook, insideWorker, quitWaitMs } from "./call.ts";

interface Session {
  id: string;
  file: string;
  leaf: string | null;
}

// Pi loads its extensions afresh for each session, so what must last until the quit
// is kept on the process.
const shared = globalThis as { hmemImportSessions?: Map<string, Session> };
const touched = (shared.hmemImportSessions ??= new Map<string, Session>());

function remember({ sessionManager }: ExtensionContext): void {
  const file = sessionManager.getSessionFile();
  if (file) {
    touched.set(file, { id: sessionManager.getSessionId(), file, leaf: sessionManager.getLeafId() });
  }
}

function showNotice(ctx: ExtensionContext): void {
  callHook(["notice", "--agent", "pi", "-C", ctx.cwd], answerWaitMs)
    .then((line) => line && ctx.ui.notify(line, "info"))
    .catch(() => {}); // The session may have been replaced meanwhile.
}

export default function (pi: ExtensionAPI): void {
  if (insideWorker) return;

  pi.on("session_start", (event, ctx) => {
    if (event.reason === "startup" && ctx.hasUI) showNotice(ctx);
  });

  pi.on("before_agent_start", async (event, ctx) => {
    if (!("prompt" in event) || !event.prompt.includes("{{marker}}")) return;
    const content = await callHook(["candidates", "--agent", "pi", "-C", ctx.cwd], answerWaitMs);
    return content ? { message: { customType: "hmem-import-candidates", content, display: false } } : undefined;
  });

  pi.on("session_shutdown", async (event, ctx) => {
    if (event.reason === "reload") return;
    remember(ctx);
    if (event.reason !== "quit" || touched.size === 0) return;
    const sessions = [...touched.values()];
    touched.clear();
    await callHook(["run", "--agent", "pi"], quitWaitMs, { reason: "quit", cwd: ctx.cwd, sessions });
  });
}
