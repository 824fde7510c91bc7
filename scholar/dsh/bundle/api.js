/** The way to Durable Scholar's API, with an agent's token. */

import { execFile } from 'node:child_process'
import { createHmac, randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'

/** What a host may show: a code, and words that hold no path or token. */
export class Refusal extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    const shown = message.replace(/(?<![\w.~/:…>)\]-])\/(?:[^\s/'"`]+\/)+/g, '…/')
    super(`error[${code}]: ${shown}`)
    this.code = code
  }
}

const REINSTALL = 'Run `scholar dsh install` again, and restart DSH.'
const TOO_LARGE = { error: { code: 'LIMIT_EXCEEDED', message: 'the call is too large to send.' } }

export class Api {
  /** @type {{command: string[], home: string, token: string}} */
  #installation
  #closing = new AbortController()
  url = ''

  constructor() {
    try {
      const file = new URL('./installation.json', import.meta.url)
      this.#installation = JSON.parse(readFileSync(file, 'utf8'))
    } catch {
      throw new Refusal('FILE_MISSING', `the plugin has no token. ${REINSTALL}`)
    }
  }

  close() {
    this.#closing.abort()
  }

  /**
   * The command line gives an address only once the API there has proved that it is ours.
   * @param {'--start' | '--no-start'} how
   */
  async connect(how) {
    const [program, ...words] = this.#installation.command
    const env = { ...process.env, SCHOLAR_HOME: this.#installation.home }
    const options = { env, signal: this.#closing.signal }
    /** @type {string} */
    const printed = await new Promise((resolve) => {
      execFile(program, [...words, 'dsh', 'address', how, '--json'], options, (_, out) => resolve(out))
    })
    if (!printed.startsWith('{')) {
      throw new Refusal('PROGRAM_MISSING', `Durable Scholar could not be run. ${REINSTALL}`)
    }
    const { url, error } = JSON.parse(printed)
    if (error) throw new Refusal(error.code, error.message)
    this.url = url
  }

  /** Repeats that proof, since another user may have taken the port of a stack that has stopped. */
  async #isOurs() {
    const { home } = this.#installation
    const key = Buffer.concat([readFileSync(`${home}/run/hello.key`), Buffer.from(home)])
    const nonce = randomUUID()
    const proof = createHmac('sha256', key).update(`${new URL(this.url).port}:${nonce}`).digest('hex')
    const response = await fetch(`${this.url}/v2/hello?nonce=${nonce}`, { signal: AbortSignal.timeout(5000) })
    return JSON.parse(await response.text()).proof === proof
  }

  /**
   * With a body it is a POST. It is sent once more if the API has moved; its key keeps it single.
   * @param {string} path
   * @param {{body?: unknown, session?: string, root?: string, signal?: AbortSignal}} [call]
   * @returns {Promise<any>}
   */
  async ask(path, { body, session, root, signal } = {}) {
    const request = {
      method: body === undefined ? 'GET' : 'POST',
      body: JSON.stringify(body),
      signal: AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]),
      headers: {
        Authorization: `Bearer ${this.#installation.token}`,
        'Content-Type': 'application/json',
        'Idempotency-Key': randomUUID(),
        ...(session && { 'Scholar-Conversation': session }),
        ...(root && { 'Scholar-Root': encodeURIComponent(root) }),
      },
    }
    for (let attempt = 0; attempt < 2; attempt++) {
      // Only loading the plugin starts the stack, so nothing here undoes a `scholar down`.
      if (!(await this.#isOurs().catch(() => false))) await this.connect('--no-start')
      const answer = await fetch(`${this.url}/v2/${path}`, request)
        .then((response) => (response.status === 413 ? TOO_LARGE : response.json()))
        .catch(() => undefined)
      request.signal.throwIfAborted()
      if (answer?.error?.code === 'UNAUTHENTICATED') {
        throw new Refusal(answer.error.code, `the plugin's token has been revoked. ${REINSTALL}`)
      }
      if (answer?.error) throw new Refusal(answer.error.code, answer.error.message)
      if (answer !== undefined) return answer
      this.url = ''
    }
    throw new Refusal('STACK_UNAVAILABLE', 'the API does not answer. See `scholar doctor`.')
  }
}
