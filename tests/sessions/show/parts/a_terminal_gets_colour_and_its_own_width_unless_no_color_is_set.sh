unset CI; export TERM=xterm
script -qec 'sessionfs show $STORED' /dev/null >out; has $'\e\\[1muser' out
NO_COLOR=1 script -qec 'stty rows 24 cols 70; sessionfs show $STORED' /dev/null >out
lacks $'\e' out; is "$(wc -L <out)" 70
