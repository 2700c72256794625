# needs: jq zstd
source "$PARTS/machines.sh"
for id in edited rewound thinned hidden pruned gone; do add_log $id; done
add_log secret turns=1
two_machines
go_on b secret 'sk-live-4471'; update a b

on a sessionfs edit edited -- sed 's/question 2/question two/' >out
on a sessionfs drop rewound 3 >out
on a sessionfs drop thinned 2 >out
on a sessionfs hide hidden 2 >out
on a sessionfs redact --from <(echo live-4471) a/home >out
on a sessionfs quarantine a/home/sessions/*/gone >out
before=$(tree a/home)
update a b; is "$(tree a/home)" "$before"
has 'session edited; skipped the incoming text' said
has 'session secret; skipped the incoming text' said
has 'session rewound; skipped the incoming turn 3, which had been dropped here' said
has 'session thinned; skipped the incoming turn 2, which had been dropped here' said
has 'skipped the session gone, because it was quarantined here' said

# The turns that follow still arrive, renumbered for the log as it is here.
for id in edited rewound thinned hidden gone; do go_on b $id "after-$id"; done
go_on b secret harmless
update a b
is "$(prompts a edited)" '1 two 3 after-edited'
is "$(prompts a rewound)" '1 2 after-rewound'
is "$(prompts a thinned)" '1 3 after-thinned'
is "$(prompts a secret)" '1 sk-[REDACTED] harmless'
on a sessionfs show --context hidden >out; has after-hidden out; lacks 'question 2' out
stay_still

# A twin starts with the rows of the log here.
go_on a rewound apple; go_on b rewound berry
update a b; is "$(prompts a "$(twin a)")" '1 2 after-rewound berry'
# A twin that was quarantined is not made again, even when its conversation goes on.
on a sessionfs quarantine a/home/sessions/*/"$(twin a)" >out
go_on b rewound cherry
update a b; has 'skipped the session rewound, because it was quarantined' said; lacks '^session-' <(ids a)

# A secret does not come back in a later turn or in a fork.
fork=$(on b sessionfs fork secret 2>/dev/null)
go_on b secret 'again live-4471'
update a b
for id in secret "$fork"; do has "skipped the session $id, because .* secret that was redacted here" said; done
lacks live-4471 said
exits 1 on a sessionfs grep --all live-4471
on b sessionfs redact --from <(echo live-4471) b/home >out
update a b; is "$(prompts a secret)" '1 sk-[REDACTED] harmless [REDACTED]'; has "$fork" <(ids a)

# Nor does it come back if its turn was dropped as well.
go_on b hidden 'sk-live-9902'; update a b
on a sessionfs drop hidden 5 >out
on a sessionfs redact --from <(echo live-9902) a/home >out
go_on b hidden 'again live-9902'
update a b; has 'skipped the session hidden, because .* secret that was redacted here' said
exits 1 on a sessionfs grep --all live-9902
on b sessionfs redact --from <(echo live-9902) b/home >out; update a b

# All this holds when the old versions and the quarantine have been pruned.
on a sessionfs drop pruned 3 >out
on a sessionfs prune --older-than 0s --quarantine >out
before=$(tree a/home)
update a b; is "$(tree a/home)" "$before"
go_on b pruned later
update a b; is "$(prompts a pruned)" '1 2 later'
