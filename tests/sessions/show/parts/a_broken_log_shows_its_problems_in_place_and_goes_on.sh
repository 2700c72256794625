exits 1 sessionfs show --full $STORED
grep -A 1 'turn 1 completed' out >next; has '^ +8 +6 +ERROR +unknown-type: ' next
has '^ +12 +NOT JSON .*answer 2' out; has '^ +12 +ERROR +json: ' out; has '^ +16 +ERROR +damaged: ' out
has 'assistant +answer 3' out; has 'errors and .* sessionfs check /' out
