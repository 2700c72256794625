# needs: jq
add_log gone; mkdir work; sessionfs move gone work; rmdir work
sessionfs check --json gone >report || true
is "$(jq -c '[.problems[].choices[] | [.argv[1], .needs_user]]' report)" '[["move",true],["-p",null]]'
