// {{signature}}
// Queues OpenCode's sessions for distilling. Version 1 calls server(), version 2 setup().
import { answerWaitMs, callHook, insideWorker, quitWaitMs } from "./call.ts";

interface InputV1 {
  directory: string;
  client: { tui: { showToast(request: { body: { message: string; variant: "info"; duration: number } }): Promise<unknown> } };
}

interface HooksV1 {
  event?(input: { event: { type: string; properties?: { sessionID?: string } } }): Promise<void>;
  dispose?(): Promise<void>;
}

interface EventV2 {
  type: string;
  data?: { sessionID?: string };
}

// Version 1 calls setup() too, without these.
interface ContextV2 {
  location?: { directory: string };
  event?: { subscribe(options: { signal: AbortSignal }): AsyncIterable<EventV2> };
}

const turnEnds = /^session\.execution\.(succeeded|failed|interrupted)$/;

async function report(reason: "quit" | "turn", cwd: string | undefined, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await callHook(["run", "--agent", "opencode"], quitWaitMs, { reason, cwd, sessions: ids.map((id) => ({ id })) });
}

function showNotice({ client, directory }: InputV1): void {
  callHook(["notice", "--agent", "opencode", "-C", directory], answerWaitMs)
    .then((message) => (message ? client.tui.showToast({ body: { message, variant: "info", duration: 10_000 } }) : undefined))
    .catch(() => {}); // There may be no terminal.
}

async function server(input: InputV1): Promise<HooksV1> {
  if (insideWorker) return {};
  const touched = new Set<string>();
  return {
    // The first status of a turn is used, since its last one may come after the quit.
    async event({ event }) {
      const id = event.properties?.sessionID;
      if (event.type !== "session.status" || !id) return;
      // Any earlier, the terminal is not yet listening.
      if (touched.size === 0) showNotice(input);
      touched.add(id);
    },
    dispose: () => report("quit", input.directory, [...touched]),
  };
}

// Version 2 runs sessions in a service that sees no quit. The end of each turn is
// reported, and hmem-import passes over it if a terminal will report the quit.
function setup(ctx: ContextV2): (() => void) | undefined {
  if (insideWorker || !ctx.event) return;
  const stop = new AbortController();
  const follow = async (events: AsyncIterable<EventV2>): Promise<void> => {
    for await (const { type, data } of events) {
      if (turnEnds.test(type) && data?.sessionID) await report("turn", ctx.location?.directory, [data.sessionID]);
    }
  };
  follow(ctx.event.subscribe({ signal: stop.signal })).catch(() => {}); // The stream ends with the service.
  return () => stop.abort();
}

export default { id: "hmem-import", server, setup };
