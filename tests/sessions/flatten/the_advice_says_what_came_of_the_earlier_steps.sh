# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain turns=3; cp $STORED answered
fix() { exits 1 sessionfs check --json; jq -r '.problems[-1].fix' out >fix; }

# Steps that lead nowhere end with the way back, and that gives the model all of its history again.
refuse no; refuse no; fix; lacks 'new session' fix; cp $STORED before
steps=0
while [ -n "$(advice)" ]; do
    follow_advice; refuse no; fix; has 'new session' fix
    ((++steps < 10))
done
has 'undo --allow-drop' fix
for _ in $(seq $steps); do sessionfs undo --allow-drop; done
cmp $STORED before

# The provider answers after each step, and refuses what that same turn adds.
follow_advice
append turn/start '{"turn":6}'; append step/start '{"turn":6,"step":1}'
reply='{"id":"r","role":"assistant","content":[{"type":"text","text":"Look."}],"source":{"kind":"model","provider":"p","model":"m"}}'
append assistant/message '{"turn":6,"step":1,"stream":[],"message":'"$reply}" ',"surfaceOp":"append"'
append step/end '{"turn":6,"step":1}'
append turn/end '{"turn":6,"reason":{"kind":"error","error":{"code":"INVALID_REQUEST","status":400,"message":"no"}}}'
fix; has 'refused what that same turn added.*another model' fix; is "$(advice)" 'flatten 6'

# Flattening the other turns cannot help an image that is in a transcript already.
image='{"type":"image","attachment":{"attachmentId":"sha256:'$(printf '%064d' 0)'","mediaType":"image/png","bytes":9,"width":1,"height":1}}'
mkdir elsewhere; mv $ROOT/* elsewhere; STORED=elsewhere/$P; rm -r $STATE
sed "/question 3/s|\[|[$image,|" answered >$STORED
refuse 'Could not process image'; refuse 'Could not process image'; is "$(advice)" 'flatten 3-5'
follow_advice; refuse 'Could not process image'; is "$(advice)" 'trim --images --over 1G'

# A session that asks for the default model is not told to change to it.
cp answered $STORED; rm -r $STATE
append model/selection '{"provider":"deepseek-official","model":"deepseek-flash"}'
sed -i '/"request\/header"/s/"model":"[^"]*"/"model":"deepseek-flash"/' $STORED
refuse 'Model Not Exist'; is "$(verdict) $(advice)" 'sound last-turn '
