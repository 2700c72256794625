// Calls the routes of the host half as the page does, and has the real DSH run the turns.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'

import { connectToBridge, model, sessionfs, stateOf, step, until } from './dsh.mjs'

const { origin } = new URL(process.env.DSH_URL)
const bridge = connectToBridge()
await bridge('ready')
const cookie = (await fetch(process.env.DSH_URL, { redirect: 'manual' })).headers.get('set-cookie').split(';')[0]

const send = (route, body, headers) =>
  fetch(`${origin}/api/sessionfs/${route}`, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) })
const call = async (route, body) => (await send(route, body, { cookie, origin })).json()
const status = async (id) => (await call(`status?session=${encodeURIComponent(id)}`)).value
const refusal = async (route, body) => (await call(route, body)).failure?.code
const turn = async (text) => assert.equal((await bridge('turn', { id: 'live', text })).kind, 'completed')
let repair

await step('a new home has no trouble', async () => {
  assert.deepEqual(await call('status'), { value: { troubles: [], changes: [] } })
})

await step("a plugin's row is reported while the session still works", async () => {
  await bridge('create', { id: 'live', cwd: '/tmp' })
  await turn('Ask about pears')
  assert.deepEqual((await status('live')).troubles, [])
  assert.doesNotMatch(model.request(), /"name": "[^"]*sessionfs/)
  await turn('Search for quinces')
  const [trouble] = (await status('live')).troubles
  assert.deepEqual([trouble.isOpen, trouble.diagnosis.subject], [true, 'web/brave-search-request'])
  assert.deepEqual(
    trouble.choices.map(({ kind, argv }) => [kind, argv]),
    [['mend', undefined]],
  )
  repair = { trouble: trouble.key, choice: trouble.choices[0].key }
})

await step('a request without the cookie, from elsewhere, or with a path changes nothing', async () => {
  assert.equal((await send('status')).status, 401)
  assert.equal((await send('repair', repair, { origin })).status, 401)
  for (const from of [{}, { origin: 'http://127.0.0.1:1' }, { origin, 'sec-fetch-site': 'same-site' }]) {
    assert.equal((await send('repair', repair, { cookie, ...from })).status, 403)
  }
  assert.equal((await send(`repair?${new URLSearchParams(repair)}`, undefined, { cookie, origin })).ok, false)
  assert.equal(await refusal(`status?session=${encodeURIComponent(process.env.ROOT)}`), 'bad-request')
  assert.equal(await refusal('repair', { ...repair, trouble: process.env.ROOT }), 'changed')
  assert.equal(await refusal('repair', { ...repair, choice: ['quarantine'] }), 'bad-request')
  assert.deepEqual((await status('liv')).troubles, [])
  assert.equal(stateOf('live'), 'broken')
})

await step('a running turn is not interrupted', async () => {
  const running = turn('Wait for me')
  await until(() => model.request().includes('Wait for me'))
  assert.equal(await refusal('repair', repair), 'working')
  assert.equal(await refusal('repair-all', {}), 'working')
  assert.equal(await refusal('release', {}), 'working')
  model.goOn()
  await running
})

await step('of two clicks one repairs, and the session answers again', async () => {
  const answers = await Promise.all([call('repair', repair), call('repair', repair)])
  assert.deepEqual(
    answers.map(({ value, failure }) => value?.ids[0] ?? failure.code).sort(),
    ['changed', 'live'],
    JSON.stringify(answers),
  )
  await bridge('resume', { id: 'live' })
  await turn('Ask once more')
  assert.match(model.request(), /Ask about pears/)
})

await step('an undo drops a later turn only if the user agrees', async () => {
  const change = (await status('live')).changes[0].key
  assert.equal(await refusal('undo', { change }), 'newer-turns')
  assert.deepEqual(await call('undo', { change, mayDropTurns: true }), { value: { ids: ['live'] } })
  await assert.rejects(bridge('resume', { id: 'live' }), /brave-search-request/)
  assert.deepEqual(await call('repair-all', {}), { value: { ids: ['live'] } })
})

await step("a released session can be edited, and an undo does not take back someone else's edit", async () => {
  await bridge('resume', { id: 'live' })
  await turn('Ask again')
  const edit = () => sessionfs('edit', 'live', '--substitute', 's/pears/plums/g')
  assert.match(edit().stderr, /: busy: /)
  assert.deepEqual(await call('release', { session: 'live' }), { value: { ids: ['live'] } })
  await until(() => edit().status === 0)
  assert.equal(
    await refusal('undo', { change: (await call('status')).value.changes[0].key, mayDropTurns: true }),
    'changed',
  )
  await bridge('resume', { id: 'live' })
  await turn('Ask for the last time')
  assert.match(model.request(), /Ask about plums/)
})

await step(
  'a file in the wrong place, or without a header, is repaired from the list, and put back by its undo',
  async () => {
    const folder = (name) => path.join(process.env.ROOT, '--tmp--', name)
    const files = () =>
      execFileSync('sh', ['-c', 'find "$ROOT" -name "*.jsonl*" | sort | xargs sha256sum'], { encoding: 'utf8' })
    const faults = {
      misnamed: () => fs.renameSync(folder('misnamed'), folder('elsewhere')),
      copied: (log) => fs.writeFileSync(log.replace(/\.zstd$/, ''), sessionfs('cat', log).stdout),
      headless: (log) =>
        execFileSync('sh', ['-c', 'zstd -dc "$0" | sed 1d | zstd -qo "$0.new" && mv "$0.new" "$0"', log]),
    }
    for (const [id, spoil] of Object.entries(faults)) {
      execFileSync(process.env.RUNNER, ['--add-log', id, 'format=0'])
      spoil(path.join(folder(id), 'session.jsonl.zstd'))
      const before = files()
      const [{ key, choices }] = (await call('status')).value.troubles
      const request = { trouble: key, choice: choices[0].key }
      assert.deepEqual(await call('repair', request), { value: { ids: [id] } })
      assert.deepEqual(await call('undo', { change: (await status(id)).changes[0].key }), { value: { ids: [id] } })
      assert.equal(files(), before)
      await call('repair', request)
      assert.deepEqual((await call('status')).value.troubles, [])
    }
  },
)

await step('an undo takes back its own change, although another session was changed later', async () => {
  for (const id of ['first', 'second']) {
    execFileSync(process.env.RUNNER, ['--add-log', id, 'format=0', 'poisoned'])
    const [{ key, choices }] = (await status(id)).troubles
    await call('repair', { trouble: key, choice: choices[0].key })
  }
  await call('undo', { change: (await status('first')).changes[0].key })
  assert.deepEqual([(await status('first')).troubles.length, (await status('second')).troubles.length], [1, 0])
})

await step('a repair of all leaves alone a session that was not listed', async () => {
  execFileSync(process.env.RUNNER, ['--add-log', 'unlisted', 'format=0'])
  const round = '"kind":"goal","goalId":"lost","revision":1,"round":1'
  assert.equal(sessionfs('edit', 'unlisted', '--substitute', `s/"kind":"user"/${round}/`).status, 0)
  const before = sessionfs('cat', 'unlisted').stdout
  assert.deepEqual(await call('repair-all', {}), { value: { ids: ['first'] } })
  assert.equal(sessionfs('cat', 'unlisted').stdout, before)
})

await step('a missing folder is made again, and a choice that needs a terminal is not run', async () => {
  const work = path.join(process.env.HOME, 'work')
  fs.mkdirSync(work)
  await bridge('create', { id: 'homeless', cwd: work })
  await bridge('turn', { id: 'homeless', text: 'Ask from there' })
  fs.rmSync(work, { recursive: true })
  const [trouble] = (await status('homeless')).troubles
  // The older releases go on without the folder.
  if (!trouble && process.env.RELEASE !== '0.2.1rc2') return
  const choose = (kind) => ({
    trouble: trouble.key,
    choice: trouble.choices.find((choice) => choice.kind === kind).key,
  })
  assert.equal(await refusal('repair', choose('move')), 'changed')
  assert.deepEqual(await call('repair', choose('mkdir')), { value: { ids: ['homeless'] } })
  assert.equal((await bridge('turn', { id: 'homeless', text: 'Ask again' })).kind, 'completed')
})

await step('a log is judged for the release that is running', async () => {
  execFileSync(process.env.RUNNER, ['--add-log', 'newest', 'format=4'])
  const causes = (await status('newest')).troubles.map(({ diagnosis }) => diagnosis.cause)
  assert.deepEqual(causes, process.env.RELEASE === '0.2.1rc2' ? [] : ['newer-release'])
})
