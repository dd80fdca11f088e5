import { ask } from "./ask.mjs"

const KINDS = { title: "side", compaction: "compaction" }

export const Flipwatch = async ({ directory }) => {
  const parents = new Map(), calls = new Map(), notes = []
  const rootOf = (id) => (parents.get(id) ? rootOf(parents.get(id)) : id)
  let told // OpenCode does not wait for `event`, and the supervisor must know of one call before it admits the next

  const tell = (event, id, more) => {
    const session = rootOf(id)
    return ask("opencode", { event, session, subagent: session === id ? "" : id, cwd: directory, ...calls.get(id), ...more })
  }

  return {
    "chat.params": async ({ sessionID, agent, model }) => {
      const call = { model: model.id, provider: model.providerID, kind: KINDS[agent] ?? "main" }
      if (call.kind !== "side") calls.set(sessionID, call)
      await told
      const { stop } = await tell("before", sessionID, call)
      if (stop) throw new Error(stop)
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const { deny } = await tell("tool", sessionID, { tool, input: args, ends_reply: true })
      if (deny) throw new Error(deny)
    },
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const last = messages.at(-1)?.info, user = messages.findLast(({ info }) => info.role === "user")?.info
      if (!user) return
      await told
      const { say } = await tell("tool", user.sessionID, { listens: true })
      if (say) notes.push({ after: last.id, text: say })
      for (const { after, text } of notes.toReversed()) { // OpenCode does not store them
        const place = messages.findIndex(({ info }) => info.id === after) + 1
        if (place) messages.splice(place, 0, { info: { ...user, id: `${after}-note` }, parts: [{ type: "text", text }] })
      }
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties
      if (type === "session.created") parents.set(info.id, info.parentID)
      if (part?.type === "step-finish") told = tell("after", part.sessionID, { id: part.id, usage: part.tokens })
      if (type === "session.idle") tell("after", sessionID)
    },
  }
}
