// Goes through each flow of the plugin in DSH's real page. DSH has started while a misnamed log was in its root.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import path from 'node:path'

import { inBrowser } from './browser.mjs'
import { model, sessionfs, stateOf, step, until } from './dsh.mjs'

await inBrowser(async (open) => {
  const dsh = await open()
  const { page, banner, list } = dsh
  const card = (text) => list.locator('.sessionfs-card', { hasText: text })
  const repair = async () => {
    await dsh.button('Repair', banner).click()
    await dsh.shows('This session was repaired', banner)
  }

  await step('the list repairs the log that emptied the sidebar, and shows a title as text', async () => {
    await dsh.button('Session repair').click()
    await dsh.shows('5 sessions need help', list)
    await dsh.shows('No sessions yet')
    await dsh.shows('<img src=x onerror=alert(1)>', list)
    assert.equal(await list.locator('img').count(), 0)
    await dsh.screenshot('list')
    await dsh.button('Repair', card('DSH will not list any session')).click()
    await dsh.dismissPreviewNotice()
    await dsh.shows('“Pear jam” was repaired', list)
    await dsh.select('misnamed')
    await dsh.shows('In October')
    await dsh.ask('Ask about the jam')
  })

  await step('the banner repairs a session that does not open, by keyboard, and takes that back', async () => {
    await dsh.select('one-search')
    await dsh.shows('This session will not open, because a plugin wrote', banner)
    await dsh.screenshot('broken')
    assert.equal(stateOf('one-search'), 'broken')
    await banner.locator('summary').press('Enter')
    await dsh.shows('(unknown-type)', banner)
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await dsh.shows('Here is what I found')
    await dsh.shows('This session was repaired', banner)
    await until(async () => (await page.locator('.sessionfs-banner:focus').count()) === 1)
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await dsh.shows('Failed to load history')
    assert.equal(stateOf('one-search'), 'broken')
    await repair()
    await dsh.ask('Ask about zstd')
  })

  await step('an undo asks before it drops a turn', async () => {
    await dsh.button('Undo', banner).click()
    await dsh.button('Undo anyway', banner).waitFor()
    assert.equal(stateOf('one-search'), 'sound')
    await dsh.button('Dismiss', banner).last().click()
    await banner.locator('.sessionfs-card').first().waitFor({ state: 'detached' })
  })

  await step("the banner warns as soon as a plugin's row is written", async () => {
    await dsh.ask('Search for more')
    await dsh.shows('web/brave-search-request', banner)
    await dsh.shows('It works for now', banner)
    await dsh.screenshot('warning')
    await repair()
    await dsh.ask('Ask after the warning')
  })

  await step('a stuck session offers its choices, and runs the one that was chosen', async () => {
    await dsh.select('5f3a9c1e')
    await dsh.shows('Every turn of this session will fail', banner)
    await dsh.shows('The model forgets those turns', banner)
    await dsh.screenshot('stuck')
    await banner.getByRole('radio', { name: /lose their middle/ }).check()
    await repair()
    await dsh.ask('Ask about the harvest')
    assert.match(model.request(), /When are quinces ripe/)
  })

  await step('after a refusal with no known cause, the button runs the next step', async () => {
    await dsh.select('misnamed')
    await dsh.shows('Ask about the jam')
    const turns = () => JSON.parse(sessionfs('ls', '--json', 'misnamed').stdout).turns
    for (const prompt of ['Ask about zqx-refused-phrase', 'Ask it again']) {
      const before = turns()
      await dsh.send(prompt)
      await until(async () => turns() > before && (await dsh.button('Send message').isVisible()))
    }
    await dsh.shows('because the provider refuses', banner)
    await dsh.screenshot('refused')
    await repair()
    await dsh.ask('Ask something harmless')
  })

  await step('a running turn is not released, and an idle session is edited on the mount', async () => {
    await dsh.send('Wait for the edit')
    await until(() => model.request().includes('Wait for the edit'))
    await dsh.button('Release for editing').click()
    await dsh.shows('The session is still working', banner)
    model.goOn()
    await dsh.shows('Answer to: Wait for the edit')
    await dsh.button('Send message').waitFor()
    await dsh.input.fill('Ask with this draft')
    await dsh.button('Release for editing').click()
    await dsh.shows('DSH has released this session', banner)
    await dsh.shows('Pear jam', page.getByRole('tree'))
    await dsh.screenshot('released')

    assert.equal(sessionfs('mount', process.env.MNT).status, 0)
    const log = path.join(process.env.MNT, 'sessions/--tmp--/misnamed/session.v4.jsonl')
    execFileSync('sed', ['-i', 's/Pear jam/Plum jam/; s/Ask something harmless/Ask something edited/', log])
    assert.equal(sessionfs('unmount', process.env.MNT).status, 0)
    await dsh.button('Open again', banner).click()
    await dsh.shows('Plum jam', page.getByRole('tree'))
    await dsh.shows('Ask with this draft')
    await dsh.ask('Ask after the edit')
    assert.match(model.request(), /Ask something edited/)
  })

  await step('the list repairs all, takes that back, and releases all', async () => {
    await dsh.button('Session repair').click()
    await dsh.shows('2 sessions need help', list)
    await dsh.button('Repair all', list).click()
    await dsh.shows('No session needs help', list)
    await dsh.button('Undo', card('2 sessions were repaired')).click()
    await dsh.shows('2 sessions need help', list)
    await dsh.button('Repair all', list).click()
    await dsh.shows('No session needs help', list)
    assert.equal(sessionfs('hide', 'one-search', '1', '--dry-run').status, 1)
    await dsh.button('Release all for editing', list).click()
    await dsh.shows('DSH has released every session', list)
    assert.equal(sessionfs('hide', 'one-search', '1', '--dry-run').status, 0)
    await dsh.select('two-searches')
    await dsh.ask('Ask about FUSE')
  })
})
