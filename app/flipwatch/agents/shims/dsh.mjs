import { ask } from "./ask.mjs"

export const name = "flipwatch"

export function apply(ctx) {
  const headers = new Map()
  const rootOf = (id) => (headers.get(id)?.origin === "subagent" ? rootOf(headers.get(id).parentSession) : id)

  ctx.on("agent/pre-step", ({ agent }, next) => {
    headers.set(agent.session.header.id, agent.session.header)
    return next()
  })
  ctx.on("llm/stream", async function* ({ sessionId, provider, model, purpose }, next) {
    const session = rootOf(sessionId)
    const kind = purpose ? (purpose.includes("compact") ? "compaction" : "side") : "main"
    const call = { session, subagent: session === sessionId ? "" : sessionId, cwd: headers.get(session)?.cwd, provider, model, kind }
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
