// A mod: Claude Code runs it in a sandbox of its own, which has no imports.
const SOCKET = "@SOCKET@"
const LONGEST_FETCH_MS = 600_000
let hasAnswered = false

async function ask($, event, more, signal) {
  const body = JSON.stringify({ event, session: await $.session.id(), cwd: await $.session.cwd(), ...more })
  while (!signal?.aborted) {
    try {
      const options = { method: "POST", socketPath: SOCKET, body, timeoutMs: LONGEST_FETCH_MS }
      const answer = JSON.parse((await $.http.fetch("http://flipwatch/claude-code", options)).text)
      hasAnswered = true
      return answer
    } catch {
      // A long hold ends in a timeout. A run that ends removes its socket.
      if (!hasAnswered || !(await $.fs.exists(SOCKET))) return {}
      await $.clock.sleep(1000)
    }
  }
  return { stop: "Interrupted." }
}

export function register(on) {
  on("session.start", async ($, e, next) => {
    await ask($, "hello")
    return next(e)
  })

  on("turn.step", async function* ($, e, next) {
    const call = { subagent: e.agentId, model: e.model }
    const { stop } = await ask($, "before", call, next.signal)
    if (stop) {
      yield { kind: "text", index: 0, text: stop }
      yield { kind: "stop", stopReason: "end_turn", usage: null }
      return { turnId: e.turnId, index: e.index, answer: stop, toolUses: [], stopReason: "end_turn", usage: null }
    }
    let result
    try {
      return (result = yield* next(e))
    } finally {
      const usage = result?.usage
      await ask($, "after", { ...call, model: usage?.model ?? e.model, tier: usage?.speed ?? undefined, usage })
    }
  })

  on("tool.call", async ($, e, next) => {
    const { deny } = await ask($, "tool", { subagent: e.agentId, tool: e.tool, input: e }, next.signal)
    return deny ? { deny } : next(e)
  })

  // At `turn.step` the request is already made up, so this is the last moment to add to it.
  on("classic.PostToolBatch", async ($, e, next) => {
    const result = await next(e)
    const { say } = await ask($, "tool", { subagent: e.agent_id, listens: true }, next.signal)
    return say ? { ...result, additionalContext: [...(result?.additionalContext ?? []), say] } : result
  })

  on("session.compact", async ($, e, next) => {
    const call = { subagent: e.agentId, model: await $.session.model(), kind: "compaction" }
    const { stop } = await ask($, "before", call, next.signal)
    if (stop) return { skip: stop }
    let result
    try {
      return (result = await next(e))
    } finally {
      await ask($, "after", { ...call, usage: result?.usage })
    }
  })
}
