exits 2 sessionfs redact --from "$(cat secrets)"; lacks plum err
exits 2 sessionfs redact --from secrets "$(cat secrets)"; lacks plum err
exits 2 sessionfs redact --from /dev/null; has 'lists no secret' err
mkdir empty; exits 2 sessionfs redact --from secrets empty; has 'no log here' err
