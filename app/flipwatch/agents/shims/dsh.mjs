import { randomUUID } from "node:crypto"
import { ask } from "./ask.mjs"

export const name = "flipwatch"

export function apply(ctx) {
  const headers = new Map()
  const rootOf = (id) => (headers.get(id)?.origin === "subagent" ? rootOf(headers.get(id).parentSession) : id)

  const threadOf = (id) => {
    const session = rootOf(id)
    return { session, subagent: session === id ? "" : id, cwd: headers.get(session)?.cwd }
  }

  ctx.on("agent/pre-step", async ({ agent: { session: { header } } }, next) => {
    headers.set(header.id, header)
    const step = await next()
    if (step.kind !== "enter") return step
    const { say } = await ask("dsh", { event: "tool", ...threadOf(header.id), listens: true })
    const note = { id: randomUUID(), role: "user", content: [{ type: "text", text: say }], source: { kind: "flipwatch" } }
    return say ? { ...step, messages: [...step.messages, note] } : step
  })
  ctx.on("tools/pre-execute", async (call, next) => {
    const thread = threadOf(call.agent?.session.header.id ?? [...headers.keys()][0])
    const { deny } = await ask("dsh", { event: "tool", ...thread, tool: call.name, input: call.arguments })
    return deny ? { kind: "deny", reason: deny } : next()
  })
  ctx.on("llm/stream", async function* ({ sessionId, provider, model, purpose }, next) {
    const kind = purpose ? (purpose.includes("compact") ? "compaction" : "side") : "main"
    const call = { ...threadOf(sessionId), provider, model, kind }
    const { stop } = await ask("dsh", { event: "before", ...call })
    if (stop) throw new Error(stop)
    let usage
    try {
      for await (const chunk of next()) {
        usage = chunk.type === "usage" ? chunk.usage : usage
        yield chunk
      }
    } finally {
      await ask("dsh", { event: "after", ...call, usage })
    }
  })
}
