# needs: harness jq
source "$PARTS/helpers.sh"
base64 -d >dot.png <<<iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
hash=$(sha256sum <dot.png | cut -c 1-64)
object=$DSH_HOME/attachments/v1/objects/${hash:0:2}/$hash
image='{"type":"image","attachment":{"attachmentId":"sha256:'$hash'","mediaType":"image/png","bytes":70,"width":1,"height":1}}'
add_log chat plain; sed -i "/question 2/s|\[|[$image,|" $STORED
install -D dot.png $object
is "$(verdict)" sound

# The harness verifies what the log says of an image. It retries for a while, so it is asked about one.
cp $STORED whole
for change in 'bytes":70/bytes":71' 'image.png/image\/gif' 'width":1/width":2'; do
    sed "s/$change/" whole >$STORED; is "$(verdict)" 'sound attachment'
done
exits 1 harness oracle --resume --model deepseek-flash $ROOT; has 'transport failed' out
cp whole $STORED; harness oracle --resume --model deepseek-flash $ROOT

echo >>$object; is "$(verdict)" 'sound attachment'
rm $object; fail_turn TRANSPORT 'DeepSeek Messages transport failed'
exits 1 sessionfs check; has "error: attachment: .*$object is missing" out; has 'fix: restoring that file' out

mkdir copy; cp -r $ROOT copy/
is "$(verdict copy/sessions)" 'sound last-turn'
install -D dot.png $object
is "$(verdict)" 'sound last-turn'
