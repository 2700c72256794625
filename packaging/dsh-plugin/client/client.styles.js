// The plugin's style sheet. Every colour and radius is one of DSH's variables, so the plugin follows DSH's theme.
window.__ModuleLoader__.load({
  id: 'dsh-sessionfs',
  chunk: 'client.styles.js',
  /** @returns {Page.Chunks['./client.styles.js']} */
  factory: () => ({
    css: `
      .sessionfs-banner {
        box-sizing: border-box;
        display: grid;
        gap: 6px;
        width: calc(100% - 2 * var(--dsh-composer-side-clearance, 16px));
        max-width: var(--dsh-composer-card-max-width, 720px);
        max-height: 50vh;
        margin: 0 auto;
        overflow-y: auto;
        outline: none;
      }
      /* An empty banner takes no room, but stays in the page so that a screen reader announces its first card. */
      .sessionfs-banner:empty { position: absolute; }

      .sessionfs-list {
        box-sizing: border-box;
        display: grid;
        grid-template-columns: minmax(0, 960px);
        place-content: start center;
        gap: 10px;
        height: 100%;
        padding: 28px clamp(24px, 4vw, 48px) 48px;
        overflow-y: auto;
        color: var(--dsw-alias-label-primary);
        outline: none;
      }
      .sessionfs-list > header { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 16px; margin-bottom: 14px; }
      .sessionfs-list h1 { margin: 0; font-size: 20px; font-weight: 500; line-height: 28px; }
      .sessionfs-list > header p, .sessionfs-list > footer {
        margin: 4px 0 0;
        color: var(--dsw-alias-label-secondary);
        font-size: 13px;
        line-height: 20px;
      }

      .sessionfs-card {
        display: flex;
        gap: 10px;
        min-width: 0;
        padding: 10px 12px;
        border: 1px solid var(--dsw-alias-border-l2);
        border-radius: var(--dsw-radius-md, 12px);
        background: var(--dsw-alias-bg-layer-1);
        color: var(--dsw-alias-label-secondary);
        font-size: 13px;
        line-height: 20px;
      }
      .sessionfs-icon { display: flex; flex: none; align-items: center; height: 28px; }
      [data-tone='error'] > .sessionfs-icon { color: var(--dsw-alias-state-error-primary); }
      [data-tone='warning'] > .sessionfs-icon { color: var(--dsw-alias-state-warn-primary); }
      [data-tone='done'] > .sessionfs-icon { color: var(--dsw-alias-state-success-primary); }
      .sessionfs-text { flex: 1; min-width: 0; padding: 4px 0; overflow-wrap: anywhere; }
      .sessionfs-text :is(p, ul, pre) { margin: 0; }
      .sessionfs-text ul { padding-left: 18px; }
      .sessionfs-text pre { font-size: 12px; white-space: pre-wrap; user-select: all; }
      .sessionfs-text :is(li, .sessionfs-purpose)::first-letter { text-transform: uppercase; }
      .sessionfs-text summary { width: fit-content; margin-top: 4px; cursor: pointer; }
      .sessionfs-text :is(summary, input):focus-visible {
        border-radius: 4px;
        outline: 2px solid var(--dsw-alias-state-business-primary);
        outline-offset: 1px;
      }
      .sessionfs-heading { color: var(--dsw-alias-label-primary); font-weight: 500; }
      .sessionfs-purpose { color: var(--dsw-alias-label-primary); }
      .sessionfs-choice { display: flex; align-items: start; gap: 8px; margin-top: 6px; cursor: pointer; }
      .sessionfs-choice input { flex: none; margin: 3px 0 0 3px; accent-color: var(--dsw-alias-state-business-primary); }
      .sessionfs-buttons { display: flex; flex: none; flex-wrap: wrap; align-items: start; gap: 8px; }
      .sessionfs-buttons [aria-disabled='true'] { opacity: 0.4; cursor: progress; }
    `,
  }),
})
