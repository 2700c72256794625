// Adds the plugin through DSH's page, while DSH has a session open, and then takes its binary away.
import assert from 'node:assert/strict'
import fs from 'node:fs'

import { inBrowser } from './browser.mjs'
import { stateOf, step } from './dsh.mjs'

const { BINARY, SESSIONFS, TARBALL } = process.env

await inBrowser(async (open) => {
  const dsh = await open()
  const { page, banner } = dsh

  await step('Plugins → Add plugin enables it without a restart', async () => {
    await dsh.dismissPreviewNotice()
    await dsh.select('early')
    await dsh.ask('Ask before the plugin is there')
    await dsh.button('Plugins').click()
    await page.getByRole('button', { name: 'Add plugin' }).click()
    const dialog = page.getByRole('dialog')
    await dialog.getByRole('textbox').fill(TARBALL)
    await dsh.button('Install', dialog).click()
    await dsh.button('Enable now', dialog).click()
    await dsh.button('Session repair', page.getByRole('navigation')).waitFor()
    await dsh.select('one-search')
    await dsh.button('Repair', banner).click()
    await dsh.shows('This session was repaired', banner)
    await dsh.ask('Ask about zstd')
  })

  await step('a session that was open before the plugin came cannot be released, and goes on working', async () => {
    await dsh.select('early')
    await dsh.shows('Ask before the plugin is there')
    await dsh.button('Release for editing').click()
    await dsh.shows('DSH cannot release this session. Restart DSH', banner)
    await dsh.ask('Ask all the same')
  })

  await step('without its binary, or with a slow one, DSH works and the banner says what to do', async () => {
    fs.unlinkSync(SESSIONFS)
    await dsh.ask('Ask without the binary')
    await dsh.shows('the sessionfs program cannot be started', banner)
    await dsh.screenshot('missing')
    fs.writeFileSync(SESSIONFS, '#!/bin/sh\necho "$SESSIONFS_DSH_EVENT_TYPES" >"$0.types"\nexec sleep 1000\n', {
      mode: 0o755,
    })
    await dsh.ask('Ask with a slow binary')
    await dsh.ask('Ask while it is being slow')
    await dsh.shows('sessionfs took too long', banner)
    assert.match(fs.readFileSync(`${SESSIONFS}.types`, 'utf8'), /^turn\/end$/m)
    fs.unlinkSync(SESSIONFS)
    fs.symlinkSync(BINARY, SESSIONFS)
    await page.close()
  })

  await step('it speaks Chinese', async () => {
    const chinese = await open({ locale: 'zh-CN' })
    await chinese.select('two-searches')
    await chinese.shows(
      '此会话无法打开，因为某个插件写入了 DSH 不认识的事件（web/brave-search-request）。',
      chinese.banner,
    )
    await chinese.screenshot('chinese')
    await chinese.button('修复', chinese.banner).click()
    await chinese.button('撤销', chinese.banner).waitFor()
    await chinese.ask('Ask in Chinese')
    assert.equal(stateOf('two-searches'), 'sound')
  })
})
