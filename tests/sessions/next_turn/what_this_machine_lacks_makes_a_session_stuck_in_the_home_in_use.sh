# needs: jq
source "$PARTS/helpers.sh"
source "$PARTS/../../session_edits/parts/export.sh"
state() { sessionfs ls --json "$@" | jq -r .state; }
add_log chat plain format=3
mkdir work; sessionfs move chat "$PWD/work"; use chat
is "$(state)" sound
rmdir work
is "$(state)" stuck; is "$(verdict)" 'stuck cwd'
is "$(state --harness 0.1.5rc1)" sound
cp -r "$DSH_HOME" copy; is "$(verdict copy)" 'sound cwd'
in_use=$DSH_HOME; is "$(DSH_HOME=$PWD/elsewhere state "$in_use")" sound

# The choice of a folder is the user's, and the session can still be changed.
old=$(tree); exits 1 sessionfs repair; has 'sessionfs move' out; is "$(tree)" "$old"
sessionfs edit chat -- sed 's/question 1/the question/'
sessionfs move chat /tmp; sessionfs move chat /not/here; sessionfs move chat /tmp; use chat
rm -r "${ROOT:?}"/*

# with_model NAME: the session has an image that is gone, and the user has selected this model.
with_model() {
    rm -rf "${ROOT:?}"/*; add_log chat plain; with_attachments "$STORED"
    last=$(tail -n 1 "$STORED")
    jq -c --arg model "$1" '{type: "model/selection", seq: (.seq + 1), time, data: {provider: "deepseek-official", $model}}' \
        <<<"$last" >>"$STORED"
}
mkdir -p "$DSH_HOME/attachments/v1"
with_model deepseek-v4-flash; is "$(state)" sound
with_model deepseek-v4-flash-vision-exp; is "$(state)" sound
with_model deepseek-flash; is "$(state)" stuck
rm -r copy; cp -r "$DSH_HOME" copy; is "$(state copy)" sound
old=$(tree); exits 1 sessionfs repair; has 'repair .*--warnings' out; is "$(tree)" "$old"
exits 1 sessionfs repair --json; is "$(jq -r '.choices[0].argv | .[1], .[-1]' out | xargs)" 'repair --warnings'
sessionfs edit chat -- sed 's/question 2/the question/'
install -D image "$DSH_HOME/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"; is "$(state)" sound
rm -r "$DSH_HOME/attachments"; is "$(state)" stuck
sessionfs repair --warnings; is "$(state)" sound

# Settings can have any model sent images. A turn that failed as a missing image makes it fail outweighs the model's name.
mkdir -p "$DSH_HOME/attachments/v1"
with_model deepseek-v4-flash
append turn/start '{"turn":4}'; append step/start '{"turn":4,"step":1}'
append request/header '{"header":{"config":{"provider":"deepseek-official","model":"deepseek-v4-flash"}},"reason":"change"}'
append step/end '{"turn":4,"step":1}'
append turn/end '{"turn":4,"reason":{"kind":"error","error":{"code":"TRANSPORT","message":"DeepSeek Messages transport failed"}}}'
is "$(verdict)" 'stuck attachment'
sessionfs repair; is "$(state)" sound
