/** The browser half: a tab in the conversation, and a card of settings. All text stays text. */

window.__ModuleLoader__.load({
  id: 'dsh-scholar',
  factory(load) {
    const { createElement: h, useEffect, useState, useSyncExternalStore } = load('react')
    const ROUTE = 'api/scholar'
    const PAUSE = 4000
    const column = { display: 'grid', gap: 12, alignContent: 'start', justifyItems: 'start' }
    const row = { display: 'flex', flexWrap: 'wrap', gap: 8, alignItems: 'center', margin: 0, padding: 0 }
    const box = {
      border: '1px solid #8888',
      borderRadius: 8,
      padding: '4px 10px',
      font: 'inherit',
      color: 'inherit',
      background: 'none',
    }

    /** @param {object} wanted @param {AbortSignal} signal @returns {Promise<Browser.Answer>} */
    async function ask(wanted, signal) {
      const headers = { 'Content-Type': 'application/json' }
      const request = { method: 'POST', headers, body: JSON.stringify(wanted), signal }
      return fetch(ROUTE, request)
        .then((response) => response.json())
        .catch(() => ({ refusal: 'DSH does not answer. Start it again, and reload this page.' }))
    }

    /** @param {{session: string}} props */
    function Tab({ session }) {
      const [answer, setAnswer] = useState(/** @type {Browser.Answer} */ ({}))
      const [order, setOrder] = useState(/** @type {object | null} */ (null))
      const [refusal, setRefusal] = useState('')
      useEffect(() => {
        const leaving = new AbortController()
        let timer = 0
        /** @param {object | null} given */
        async function refresh(given) {
          if (given || !document.hidden) {
            const got = await ask({ session, ...given }, leaving.signal)
            if (leaving.signal.aborted) return
            if (given) setRefusal(got.refusal ?? '')
            if (!given || got.view) setAnswer(got)
          }
          timer = window.setTimeout(() => refresh(null), PAUSE)
        }
        refresh(order)
        return () => {
          leaving.abort()
          window.clearTimeout(timer)
        }
      }, [session, order])
      const { view } = answer
      const fault = answer.refusal || refusal
      return h(
        'section',
        { 'aria-label': 'dsh Scholar', style: { ...column, padding: 24, overflow: 'auto' } },
        fault && h('p', { role: 'alert' }, fault),
        view && (view.project ? h(Project, view) : h(Choice, { view, setOrder })),
      )
    }

    /** @param {{view: Browser.View, setOrder: (order: object) => void}} props */
    function Choice({ view, setOrder }) {
      const [name, setName] = useState('')
      /** @param {string} label @param {object} order */
      const button = (label, order) =>
        h('button', { style: box, disabled: !name.trim(), onClick: () => setOrder(order) }, label)
      /** @param {Browser.Change} event */
      const onChange = (event) => setName(event.target.value)
      return h(
        'div',
        { style: column },
        h('p', null, 'This conversation has no project. Once it has one, it keeps it.'),
        h(
          'div',
          { style: row },
          h('label', { style: row }, 'Project', h('input', { style: box, maxLength: 120, value: name, onChange })),
          button('Create', { create: name }),
          button('Link', { link: name }),
        ),
        h('p', { style: { whiteSpace: 'pre-wrap' } }, view.assistant_text),
      )
    }

    /** @param {Required<Browser.View>} view */
    function Project({ project, stages, next_action: next, page }) {
      const jobs = Object.entries(project.jobs).map(([state, count]) => `${count} ${state}`)
      const steps = stages.map(({ id, state }) => {
        const isNow = state === 'current' || state === 'blocked'
        const style = { ...box, listStyle: 'none', fontWeight: isNow ? 700 : 400 }
        return h('li', { key: id, style, 'aria-current': isNow && 'step' }, `${id}: ${state}`)
      })
      return h(
        'div',
        { style: column },
        h('h2', { style: { margin: 0 } }, project.name),
        h('ol', { style: row }, steps),
        h('div', null, `Next: ${next.reason}`),
        next.command && h('code', null, next.command),
        h('div', null, `Jobs: ${jobs.join(', ')}. Open gates: ${project.open_gates}. Claims: ${project.claims}.`),
        h('a', { href: page, target: '_blank', rel: 'noopener noreferrer', style: box }, 'Open the console'),
      )
    }

    /** @param {{form: Browser.Form}} props */
    function Card({ form }) {
      const { value, writable } = useSyncExternalStore(
        (listener) => form.subscribe(listener),
        () => form.getSnapshot(),
      )
      const [edits, setEdits] = useState({})
      const [outcome, setOutcome] = useState('')
      if (!value) return null
      const shown = { ...value, ...edits }
      /** @param {string} label @param {keyof Browser.Settings} key @param {string} [placeholder] */
      const field = (label, key, placeholder) => {
        const isFlag = typeof shown[key] === 'boolean'
        /** @param {Browser.Change} event */
        const onChange = ({ target }) => setEdits({ ...edits, [key]: isFlag ? target.checked : target.value })
        const held = isFlag ? { type: 'checkbox', checked: shown[key] } : { value: shown[key], style: box }
        return h('label', { style: row }, label, h('input', { ...held, placeholder, onChange }))
      }
      async function save() {
        const changes = Object.entries(edits).map(([key, to]) => ({ op: 'set', path: [key], value: to }))
        const isSaved = await form.mutate(changes)
        if (isSaved) setEdits({})
        setOutcome(isSaved ? 'Saved.' : 'error[INVALID_SETTINGS]: DSH refused a value. Nothing was saved.')
      }
      return h(
        'section',
        { 'aria-label': 'dsh Scholar settings', style: column },
        h('div', null, 'Mode: gate-only. A person decides each gate of a project that begins here.'),
        field('Unattended: refuse what needs approval, without asking', 'unattended'),
        field('Language of replies (en or zh)', 'language'),
        field("The console's address", 'consoleUrl', "The running stack's"),
        field('Shortcut to the console (Alt+Shift+letter)', 'shortcut', 'None'),
        h('button', { style: box, disabled: !writable || !Object.keys(edits).length, onClick: save }, 'Save'),
        h('div', { role: 'status' }, outcome),
      )
    }

    /** @param {Browser.Context} ctx */
    function apply(ctx) {
      const form = ctx.configForms.get('dsh-scholar')
      /** @param {{name: string, [option: string]: unknown}} slot @param {(props: any) => unknown} component */
      const fill = (slot, component) => ctx.slots.inject(slot.name, () => ctx.slots.register(slot, component))
      /** @param {string} session */
      const inject = (session) => ({ session })
      // The key keeps one session's order from being sent for the next.
      fill({ name: 'conversation.view', id: 'dsh-scholar', order: 20, label: 'dsh Scholar', inject }, ({ session }) =>
        h(Tab, { session, key: session }),
      )
      fill({ name: 'plugins.bundle.config', key: 'dsh-scholar' }, () => h(Card, { form }))

      /** @param {KeyboardEvent} event */
      function onKey({ altKey, shiftKey, ctrlKey, metaKey, repeat, code }) {
        const isChord = altKey && shiftKey && !ctrlKey && !metaKey && !repeat
        if (isChord && form.getSnapshot().value?.shortcut === `Alt+Shift+${code.replace('Key', '')}`) {
          window.open(ROUTE, '_blank', 'noopener,noreferrer')
        }
      }
      ctx.effect(() => {
        window.addEventListener('keydown', onKey)
        return () => window.removeEventListener('keydown', onKey)
      })
    }

    return { inject: ['slots', 'configForms'], apply }
  },
})
