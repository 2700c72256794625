tree >before; exits 1 sessionfs repair; tree | diff before -
                   eval "$(grep '^    sessionfs ' out | sed -n ${CHOICE}p)" >&2; sessionfs check >&2
