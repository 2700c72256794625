exits 1 sessionfs check it*
lacks $'\e|\u009b' out
eval "$(grep '^ *sessionfs edit' out)"
sessionfs check it*; test ! -e owned
