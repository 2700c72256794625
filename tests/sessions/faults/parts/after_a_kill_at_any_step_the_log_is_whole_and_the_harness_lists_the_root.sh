harness oracle left-* >verdicts || test $? = 1
is "$(grep -c '"listed": true, .*"list_error": null' verdicts)" "$(ls -d left-* | wc -l)"
