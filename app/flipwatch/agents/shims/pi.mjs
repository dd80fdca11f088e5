import { ask } from "./ask.mjs"

export default function (pi) {
  const tell = (event, { sessionManager, cwd, model }, more) =>
    ask("pi", { event, session: sessionManager.getSessionId(), cwd, model: model?.id, provider: model?.provider, ...more })

  pi.on("session_start", async (_event, ctx) => void (await tell("hello", ctx)))
  pi.on("context", async (_event, ctx) => {
    if ((await tell("before", ctx)).stop) ctx.abort()
  })
  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role === "assistant") await tell("after", ctx, { usage: message.usage })
  })
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const { deny } = await tell("tool", ctx, { tool: toolName, input })
    if (deny) return { block: true, reason: deny }
  })
  pi.on("turn_end", async (_event, ctx) => {
    const { say } = await tell("tool", ctx, { listens: true })
    if (say) pi.sendMessage({ customType: "flipwatch", content: say, display: true }, { deliverAs: "steer" })
  })
  pi.on("session_before_compact", async (_event, ctx) => {
    if ((await tell("before", ctx)).stop) return { cancel: true }
  })
  pi.on("session_compact", async ({ compactionEntry }, ctx) => {
    await tell("after", ctx, { kind: "compaction", usage: compactionEntry.usage })
  })
  pi.on("session_compact_failed", async (_event, ctx) => void (await tell("after", ctx)))
}
