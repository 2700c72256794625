// Drives DSH's page in Chromium. With $SCREENSHOTS set to a folder, the tests leave pictures of the plugin there.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'

import { PATIENCE_MS, until } from './dsh.mjs'

const onPath = (program) => execFileSync('sh', ['-c', 'command -v "$0"', program], { encoding: 'utf8' }).trim()
const { chromium } = createRequire(fs.realpathSync(onPath('playwright-core')))('playwright-core')

const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']

/** Calls `use` with DSH's page, and prints what the page showed if that fails. */
export async function inBrowser(use) {
  const browser = await chromium.launch({ executablePath: onPath('chromium'), args: QUIET, timeout: PATIENCE_MS })
  const open = async (options) => {
    const page = await browser.newPage({ viewport: { width: 1100, height: 720 }, reducedMotion: 'reduce', ...options })
    page.setDefaultTimeout(PATIENCE_MS)
    page.on('console', (message) => message.type() === 'error' && console.error(`page: ${message.text()}`))
    // With only a loopback interface, the page would think that it is offline.
    await page.addInitScript("Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true })")
    await page.goto(process.env.DSH_URL)
    return new DshPage(page)
  }
  try {
    await use(open)
  } catch (error) {
    for (const page of browser.contexts().flatMap((context) => context.pages())) {
      console.error(await page.locator('body').ariaSnapshot())
      await new DshPage(page).screenshot('failure')
    }
    throw error
  } finally {
    await browser.close()
  }
}

class DshPage {
  constructor(page) {
    this.page = page
    this.banner = page.locator('.sessionfs-banner')
    this.input = page.locator('[contenteditable="true"]')
    this.list = page.locator('.sessionfs-list')
  }

  button(name, within = this.page) {
    return within.getByRole('button', { name, exact: true })
  }

  /** Waits until the text is shown. */
  shows(text, within = this.page) {
    return within.getByText(text).filter({ visible: true }).first().waitFor()
  }

  dismissPreviewNotice() {
    return this.button('Continue').click()
  }

  /** Opens a session of the project /tmp from the sidebar, where that project may still be folded. */
  async select(id) {
    const row = this.page.locator(`[data-row-key="session:${id}"]`)
    const folded = this.page.getByRole('treeitem', { name: /^tmp/, expanded: false })
    await until(async () => {
      // DSH may unfold the project by itself at any moment, so this click must not wait.
      if (await folded.isVisible()) await folded.click({ timeout: 2000 }).catch(() => {})
      return row.isVisible()
    })
    await row.click()
    await row.and(this.page.getByRole('treeitem', { selected: true })).waitFor()
  }

  async send(prompt) {
    await this.input.fill(prompt)
    await this.input.press('Enter')
  }

  /** Sends a prompt, and waits for the model's answer to it. */
  async ask(prompt) {
    await this.send(prompt)
    await this.shows(`Answer to: ${prompt}`)
  }

  async screenshot(name, options) {
    if (!process.env.SCREENSHOTS) return
    await this.page.mouse.move(0, 0)
    for (const colorScheme of ['dark', 'light']) {
      await this.page.emulateMedia({ colorScheme })
      const file = path.join(process.env.SCREENSHOTS, `${name}-${colorScheme}.png`)
      await this.page.screenshot({ path: file, animations: 'disabled', ...options })
    }
  }
}
