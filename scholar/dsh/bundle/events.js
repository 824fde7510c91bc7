/** Tells the API what happens in each session, and never what is said. It keeps a linked one's. */

const MOST_HELD = 500
const SENDS = ['step/end', 'turn/end', 'command/done']

/** @typedef {{acts: object[], names: Map<string, string>}} Backlog */

/**
 * @param {Host.SessionEvent} event
 * @param {Map<string, string>} names Of the calls and commands that have not ended.
 */
function redacted({ type, data }, names) {
  /** @param {string} id */
  const take = (id) => {
    const name = names.get(id) ?? ''
    names.delete(id)
    // The name of a tool that does not exist is a model's own words.
    return /^[\w-]{1,100}$/.test(name) && data.error?.code !== 'UNKNOWN_TOOL' ? name : 'unknown'
  }
  switch (type) {
    case 'tool/call':
    case 'command/run':
      names.set(data.callId ?? data.commandId, data.name)
      return undefined
    case 'user/message':
      return data.source?.kind === 'user' ? { kind: 'message' } : undefined
    case 'assistant/message': {
      const used = data.usage
      const usage = used && {
        input: used.inputTokens,
        output: used.outputTokens,
        cache_read: used.cacheReadTokens,
        cache_write: used.cacheWriteTokens,
      }
      return { kind: 'reply', usage }
    }
    case 'tool/result':
      return { kind: 'tool', name: take(data.message.toolCallId), failed: !!data.message.isError }
    case 'command/done':
      return { kind: 'command', name: take(data.commandId), failed: data.kind !== 'success' }
    case 'turn/end':
      return { kind: 'end', failed: data.reason.kind !== 'completed' }
    default:
      return undefined
  }
}

/**
 * @param {Host.Context} ctx
 * @param {import('./api.js').Api} api
 * @returns {() => Promise<void>} Waits for what is being sent.
 */
export function forwardEvents(ctx, api) {
  /** @type {WeakMap<Host.Session, Backlog>} */
  const backlogs = new WeakMap()
  let sending = Promise.resolve()

  /** @param {Host.Session} session @param {Backlog} backlog */
  async function send(session, backlog) {
    const acts = backlog.acts.splice(0).slice(-MOST_HELD)
    if (acts.length === 0) return
    try {
      const signal = AbortSignal.timeout(5000)
      await api.ask('host/events', { body: { acts }, session: session.id, signal })
    } catch {
      backlog.acts.unshift(...acts) // They go with the next. The API records none twice.
    }
  }

  ctx.on('session/event', (session, event) => {
    /** @type {Backlog} */
    const backlog = backlogs.get(session) ?? { acts: [], names: new Map() }
    backlogs.set(session, backlog)
    const act = redacted(event, backlog.names)
    if (act) backlog.acts.push({ ...act, number: event.seq })
    if (SENDS.includes(event.type)) sending = sending.then(() => send(session, backlog))
  })
  return () => sending
}
