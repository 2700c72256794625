# needs: harness jq python3
# block NUMBER: prints that `sh` block of the page.
block() { awk -v wanted="$1" '/^```/ { inside = $0 == "```sh" && ++seen == wanted; next } inside' "$REPOSITORY/docs/plugins.md"; }
dsh() {
    XDG_CACHE_HOME=$HARNESS_CACHE PYTHONPATH=$REPOSITORY/scripts python3 -B "$PARTS/dsh.py" "$@" </dev/null
}
export -f dsh
export PARTS HARNESS_CACHE REPOSITORY TMPDIR=$PWD

# plugin BODY: writes a plugin whose tool runs this JavaScript.
plugin() {
    cat >plugin.mjs <<END
export const inject = ['tools']
export function apply(ctx) {
  ctx.tools.register({
    name: '${name:-shorten}',
    description: 'Shortens a text.',
    parameters: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    async execute({ text }, call) { $1 },
  })
}
END
}

block 1 >ci.sh
plugin 'return [...text].slice(0, 4).join("")'
exits 0 bash -e ci.sh
has '1 healthy.*0 warnings' out
plugin 'return text.slice(0, 4)'
exits 1 bash -e ci.sh
has lone-surrogate out
name=misnamed plugin 'return text'
fails bash -e ci.sh
has 'the call failed' err

# An older fault in the home does not fail the canary, but the plugin's own event does.
add_log old poisoned
use old
touch -d yesterday "$STORED"
add_log chat
eval "$(block 2)" >out
eval "$(block 3)" >out
plugin 'call.agent.session.append("acme/note", {}); return text'
(here=$PWD && cd /tmp && dsh --profile headless --patch "$here/canary.yml" --session-id chat 'Use the tool.') >out
exits 1 eval "$(block 3)"
has 'unknown-type' out
eval "$(block 4)" >out
eval "$(block 3)" >out
rm -r "$ROOT/--tmp--/old"
exits 0 harness oracle --resume --strict "$ROOT"
