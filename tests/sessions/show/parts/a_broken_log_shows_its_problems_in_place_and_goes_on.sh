exits 1 sessionfs show --full $STORED
grep -A 1 'turn 1 completed' out >next; has '^ +9 +7 +ERROR +unknown-type: ' next
has '^ +13 +NOT JSON .*answer 2' out; has '^ +13 +ERROR +json: ' out; has '^ +17 +ERROR +damaged: ' out
has 'assistant +answer 3' out; has 'errors and .* sessionfs check /' out
